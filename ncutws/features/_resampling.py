"""Sampling part of a plane on another grid, with the same result however it is cut into parts."""

import math
from collections.abc import Sequence

import numpy as np

from ncutws._core import memory
from ncutws._core.checks import frozen
from ncutws._core.grid import mirrored
from ncutws._core.threads import bands, parallel_map, spread_if_many
from ncutws.features._kernels.resampling import mix_columns, mix_rows

Taps = tuple[np.ndarray, np.ndarray]  # for each result, the pixels under it and their weights


def resample(
    pixels: np.ndarray, corner: Sequence[int], wanted: Sequence[range], steps: Sequence[float]
) -> np.ndarray:
    """The `wanted` rows and columns of a grid whose pixels are `steps` old ones wide, as float32.

    The (H, W, C) `pixels` start at `corner` of the old grid. A triangle filter interpolates, and
    on a coarser grid it widens, so as to average.
    """
    if all(step == 1 for step in steps):
        for axis, (run, start) in enumerate(zip(wanted, corner, strict=True)):
            indices = np.arange(run.start, run.stop) - start
            inside = indices[0] >= 0 and indices[-1] < pixels.shape[axis]
            key = (
                slice(indices[0], indices[-1] + 1)
                if inside
                else mirrored(indices, pixels.shape[axis])
            )
            pixels = pixels[(slice(None),) * axis + (key,)]
        return np.ascontiguousarray(pixels, np.float32)
    centres = (
        (np.arange(run.start, run.stop) + 0.5) * step - 0.5
        for run, step in zip(wanted, steps, strict=True)
    )
    return _mix_plane(pixels, *map(_taps, centres, steps, corner, pixels.shape))


def decimate(pixels: np.ndarray, strides: Sequence[int]) -> np.ndarray:
    """Every so many of (*shape, channels) pixels, each averaged with those round it, as float32."""
    *deep, down, across = (
        _taps(np.arange(0, side, stride), stride, 0, side)
        for side, stride in zip(pixels.shape, strides, strict=False)
    )
    if not deep:
        return _mix_plane(pixels, down, across)
    planes = np.stack(spread_if_many(lambda plane: _mix_plane(plane, down, across), list(pixels)))
    result = np.empty((len(deep[0][0]), *planes.shape[1:]), np.float32)
    mix_rows(frozen(planes).reshape(len(planes), -1), *deep[0], result.reshape(len(result), -1))
    return result


def _mix_plane(pixels: np.ndarray, vertical: Taps, horizontal: Taps) -> np.ndarray:
    (rows, down), (columns, across) = vertical, horizontal
    first, channels = columns.min(), pixels.shape[2]
    source = frozen(pixels[rows.min() : rows.max() + 1, first : columns.max() + 1])
    tall = memory.empty((len(rows), source.shape[1], channels), np.float32)
    result = memory.empty((len(rows), len(columns), channels), np.float32)
    source, rows, columns = source.reshape(len(source), -1), rows - rows.min(), columns - first

    def mix(run: slice) -> None:
        mix_rows(source, rows[run], down[run], tall[run].reshape(-1, source.shape[1]))
        mix_columns(tall[run], columns, across, result[run])

    parallel_map(mix, bands(len(rows), max(len(columns), tall.shape[1])))
    return result


def _taps(centres: np.ndarray, step: float, start: int, length: int) -> Taps:
    radius, centres = max(step, 1), centres[:, np.newaxis]
    indices = np.floor(centres - radius).astype(np.intp) + 1 + np.arange(math.ceil(2 * radius))
    weights = np.maximum(1 - np.abs(indices - centres) / radius, 0)
    return mirrored(indices - start, length), (weights / weights.sum(axis=1, keepdims=True)).astype(
        np.float32
    )
