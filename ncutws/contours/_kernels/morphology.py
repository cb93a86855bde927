"""The range of colours over 3x3 pixels."""

import numpy as np

from ncutws._core._kernels.machine import greater, lesser
from ncutws._core.jit import inline, kernel
from ncutws.features._kernels.colour import _ONE, berkeley_lab, split_channels

_LAB_WEIGHTS = np.array([1, 1.68**2, 1.68**2], np.float32)  # back to colour differences, over 100


@inline
def _add_squared_range(
    rows: np.ndarray, channel: int, weight: float, ends: np.ndarray, out: np.ndarray
) -> None:
    one, two, three = rows[0, channel], rows[1, channel], rows[2, channel]
    low, high, width = ends[0], ends[1], len(out)
    for x in range(width):
        low[x + 1] = lesser(lesser(one[x], two[x]), three[x])
        high[x + 1] = greater(greater(one[x], two[x]), three[x])
    low[0], high[0], low[width + 1], high[width + 1] = low[1], high[1], low[width], high[width]
    for x in range(width):
        span = greater(greater(high[x], high[x + 1]), high[x + 2])
        span -= lesser(lesser(low[x], low[x + 1]), low[x + 2])
        out[x] += weight * span * span


@kernel
def range_rows(
    pixels: np.ndarray,
    scaling: tuple[float, float],
    first: int,
    rows: np.ndarray,
    ends: np.ndarray,
    out: np.ndarray,
) -> None:
    """The morphological gradient of the rows from `first` on, of (H, W * C) pixels.

    `rows` is (3, C, W) scratch, which holds three rows in turn, and `ends` is (2, W + 2).
    """
    channels = rows.shape[1]
    for y in range(-2, len(out)):
        newest = rows[(y + 2) % 3]
        split_channels(pixels[min(max(first + y + 1, 0), len(pixels) - 1)], scaling, newest)
        if channels == 3:
            berkeley_lab(newest)
        if y >= 0:
            row = out[y]
            for x in range(len(row)):
                row[x] = 0
            for channel in range(channels):
                weight = _LAB_WEIGHTS[channel] if channels == 3 else np.float32(1 / channels)
                _add_squared_range(rows, channel, weight, ends, row)
            for x in range(len(row)):
                row[x] = np.sqrt(lesser(row[x], _ONE))
