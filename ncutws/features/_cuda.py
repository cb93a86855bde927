"""The twins of the filters and the distance transform, on a GPU.

CuPy has both. But its filters leave a residue on flat areas, which would break up plateaus, and
its distance transform pads a stack to a cube.
"""

import dataclasses
import math
from typing import Any

import numpy as np

from ncutws._core.device import launch
from ncutws._core.gpu import cupy
from ncutws._core.grid import Grid
from ncutws._core.image import Image
from ncutws.features._gaussian import gaussian_taps, working_type
from ncutws.features._kernels import cuda as kernels
from ncutws.features._kernels.distance import REACH

_ENVELOPE_VALUES = 1 << 25  # of the lines that get an envelope at a time; each needs 32 bytes


def _along(array: Any, axis: int) -> kernels.Axis:
    return array.shape[axis], math.prod(array.shape[axis + 1 :])


def _filtered(values: Any, axis: int, taps: np.ndarray, order: int) -> Any:
    result, sign = cupy.empty(values.shape, taps.dtype), taps.dtype.type(1 - 2 * order)
    arguments = values.reshape(-1), _along(values, axis), taps[order], sign, result.reshape(-1)
    launch(kernels.filter_axis, values.size, *arguments)
    return result


def smooth(image: Image, sigma: float) -> Image:
    pixels = image.pixels
    for axis, step in enumerate(image.grid.relative_spacing):
        pixels = _filtered(pixels, axis, gaussian_taps(sigma, step, working_type(pixels)), 0)
    return dataclasses.replace(image, pixels=pixels)


def norm_of_slopes(pixels: Any, taps: list[np.ndarray], scale: float) -> Any:
    totals = cupy.zeros(pixels.shape[:-1], taps[0].dtype)
    for channel in range(pixels.shape[-1]):
        smoothed = cupy.ascontiguousarray(pixels[..., channel])
        slopes: list[Any] = []
        for axis, own in enumerate(taps):
            for index in range(axis):
                slopes[index] = _filtered(slopes[index], axis, own, 0)
            slopes.append(_filtered(smoothed, axis, own, 1))
            smoothed = _filtered(smoothed, axis, own, 0) if axis < len(taps) - 1 else None
        launch(
            kernels.add_squares,
            totals.size,
            totals.reshape(-1),
            tuple(each.reshape(-1) for each in slopes),
        )
    cupy.sqrt(totals, out=totals)
    totals *= totals.dtype.type(scale)
    return totals.astype(np.float32, copy=False)


def box_means(pixels: Any, shape: tuple[int, int]) -> Any:
    result = cupy.empty((*shape, pixels.shape[-1]), np.result_type(pixels.dtype, np.float32))
    launch(kernels.average_boxes, result.size, pixels, result)
    return result


def find_distances(mask: Any, grid: Grid, factor: float) -> Any:
    squares = cupy.where(mask, np.float32(np.inf), np.float32(0))
    for axis, step in enumerate(grid.relative_spacing):
        squares = _spread(squares, axis, step)
    cupy.sqrt(squares, out=squares)
    squares *= np.float32(factor)
    return squares


def _spread(squares: Any, axis: int, step: float) -> Any:
    """The squared distances, with one more axis taken into account."""
    (length, after), lengths = _along(squares, axis), step * np.arange(REACH + 1)
    if axis == 0:  # rounded as on the host, where ties then fall alike
        lengths = np.float32(step) * np.arange(REACH + 1, dtype=np.float32)
    source, result = (
        squares.reshape(-1, length, after),
        cupy.empty((squares.size // (length * after), length, after), np.float32),
    )
    costs, is_open = (lengths**2).astype(np.float32), cupy.zeros((len(source), after), bool)
    arguments = squares.reshape(-1), (length, after), costs, result.reshape(-1), is_open
    launch(kernels.search_nearby, squares.size, *arguments)
    (outer, inner), batch = is_open.nonzero(), max(1, _ENVELOPE_VALUES // length)
    for first in range(0, len(outer), batch):
        chosen = outer[first : first + batch], inner[first : first + batch]
        lines = cupy.ascontiguousarray(source.transpose(0, 2, 1)[chosen])
        launch(
            kernels.envelop_lines,
            len(lines),
            lines,
            float(step),
            cupy.empty((len(lines), 4, length + 1)),
        )
        result.transpose(0, 2, 1)[chosen] = lines
    return result.reshape(squares.shape)


def corner_means(values: Any, grid: Grid) -> Any:
    means = cupy.empty(grid.solid, np.float32)
    launch(kernels.average_corner, values.size, values.reshape(grid.solid), means)
    return means.reshape(values.shape)
