"""Sampling part of a plane on another grid, with the same result however it is cut into parts."""

import math
from collections.abc import Sequence

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.grid import mirrored
from ncutws._core.threads import bands, parallel_map
from ncutws.features._kernels.resampling import mix_columns, mix_rows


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
    (rows, down), (columns, across) = map(_taps, wanted, steps, corner, pixels.shape)
    first, channels = columns.min(), pixels.shape[2]
    source = frozen(pixels[rows.min() : rows.max() + 1, first : columns.max() + 1])
    tall = np.empty((len(rows), source.shape[1], channels), np.float32)
    result = np.empty((len(rows), len(columns), channels), np.float32)
    source, rows, columns = source.reshape(len(source), -1), rows - rows.min(), columns - first

    def mix(run: slice) -> None:
        mix_rows(source, rows[run], down[run], tall[run].reshape(-1, source.shape[1]))
        mix_columns(tall[run], columns, across, result[run])

    parallel_map(mix, bands(len(rows), max(len(columns), tall.shape[1])))
    return result


def _taps(wanted: range, step: float, start: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    radius, centres = (
        max(step, 1),
        (np.arange(wanted.start, wanted.stop)[:, np.newaxis] + 0.5) * step - 0.5,
    )
    indices = np.floor(centres - radius).astype(np.intp) + 1 + np.arange(math.ceil(2 * radius))
    weights = np.maximum(1 - np.abs(indices - centres) / radius, 0)
    return mirrored(indices - start, length), (weights / weights.sum(axis=1, keepdims=True)).astype(
        np.float32
    )
