"""Pixels as planes of L, a and b, and the range of those over 3x3 pixels."""

import numpy as np

from ncutws._jit import float_inline, float_kernel, inline, kernel
from ncutws._kernels.adjacency import greater, lesser

# Linear RGB to XYZ, over the white point.
_XYZ = (
    np.array(
        [
            [0.412453, 0.357580, 0.180423],
            [0.212671, 0.715160, 0.072169],
            [0.019334, 0.119193, 0.950227],
        ]
    )
    / [[0.950456], [1], [1.088754]]
).astype(np.float32)
_KNEE, _ONE, _THIRD = np.float32(0.008856), np.float32(1), np.float32(1 / 3)
_LAB_WEIGHTS = np.array([1, 1.68**2, 1.68**2], np.float32)  # back to colour differences, over 100


@kernel
def split_channels(pixels: np.ndarray, scaling: tuple[float, float], planes: np.ndarray) -> None:
    """``(value / 2 - offset) * gain`` of interleaved pixels, in [0, 1]. Halves cannot overflow."""
    channels, (offset, gain) = len(planes), scaling
    for channel in range(channels):
        source, plane = pixels[channel:], planes[channel]
        if channels == 3:  # a constant stride vectorises
            for at in range(len(plane)):
                plane[at] = (0.5 * source[3 * at] - offset) * gain
        else:
            for at in range(len(plane)):
                plane[at] = (0.5 * source[np.uintp(channels * at)] - offset) * gain
        for at in range(len(plane)):
            plane[at] = lesser(greater(plane[at], np.float32(0)), _ONE)


@float_inline
def lab_curve(red: float, green: float, blue: float, row: int) -> float:
    value = _XYZ[row, 0] * red + _XYZ[row, 1] * green + _XYZ[row, 2] * blue
    above = max(value, _KNEE)
    # A cube root does not vectorise. Guess its inverse from the bits, and refine without dividing.
    third = np.int32(np.float32(np.float32(above).view(np.int32)) * _THIRD)
    inverse = np.int32(0x54A21D2A - third).view(np.float32)
    for _ in range(2):
        error = _THIRD - _THIRD * above * inverse * inverse * inverse
        inverse += inverse * error * (_ONE + error + error)
    return above * inverse * inverse + np.float32(7.787) * (value - above)


@float_inline
def _linear(value: float) -> float:
    return value * value * np.sqrt(value)


@float_kernel
def to_lab(planes: np.ndarray) -> None:
    """Turn (3, n) RGB in [0, 1] into L / 100, (a + 73) / 168 and (b + 73) / 168, in place."""
    first, second, third = planes[0], planes[1], planes[2]
    for at in range(len(first)):
        red, green, blue = _linear(first[at]), _linear(second[at]), _linear(third[at])
        x, y = lab_curve(red, green, blue, 0), lab_curve(red, green, blue, 1)
        z = lab_curve(red, green, blue, 2)
        first[at] = np.float32(1.16) * y - np.float32(0.16)
        second[at] = np.float32(500 / 168) * (x - y) + np.float32(73 / 168)
        third[at] = np.float32(200 / 168) * (y - z) + np.float32(73 / 168)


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
            to_lab(newest)
        if y >= 0:
            row = out[y]
            for x in range(len(row)):
                row[x] = 0
            for channel in range(channels):
                weight = _LAB_WEIGHTS[channel] if channels == 3 else np.float32(1 / channels)
                _add_squared_range(rows, channel, weight, ends, row)
            for x in range(len(row)):
                row[x] = np.sqrt(lesser(row[x], _ONE))
