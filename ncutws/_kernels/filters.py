"""Separable Gaussian filters on rows of interleaved channels, with reflected borders.

Taps are the right half of a filter, centre first: ``taps[0]`` smooths, ``taps[1]`` differentiates.
"""

import numpy as np

from ncutws._jit import float_kernel, inline


@inline
def reflect(index: int, length: int) -> int:
    if 0 <= index < length:
        return index
    index %= 2 * length
    return min(index, 2 * length - 1 - index)


@float_kernel
def filter_across(
    rows: np.ndarray, centre: int, taps: np.ndarray, smooth: np.ndarray, slope: np.ndarray
) -> None:
    """Smooth and differentiate along the first axis of `rows`, at one of them."""
    here, weight, real = rows[centre], taps[0, 0], smooth.dtype.type
    for x in range(len(here)):
        smooth[x] = weight * real(here[x])
        slope[x] = 0
    for reach in range(1, taps.shape[1]):
        before = rows[reflect(centre - reach, len(rows))]
        after = rows[reflect(centre + reach, len(rows))]
        weight, tilt = taps[0, reach], taps[1, reach]
        for x in range(len(here)):
            first, second = real(before[x]), real(after[x])
            smooth[x] += weight * (second + first)
            slope[x] += tilt * (second - first)  # exactly 0 where the image is flat


@inline
def pad_row(row: np.ndarray, width: int, channels: int, radius: int) -> None:
    """Reflect a row that starts `radius` pixels into its buffer."""
    for reach in range(1, radius + 1):
        for x in (-reach, width - 1 + reach):
            source = (reflect(x, width) + radius) * channels
            for channel in range(channels):
                row[(x + radius) * channels + channel] = row[source + channel]


@float_kernel
def filter_along(
    row: np.ndarray, channels: int, taps: np.ndarray, order: int, result: np.ndarray
) -> None:
    """Smooth (order 0) or differentiate (order 1) a row that starts a radius into its buffer."""
    radius = taps.shape[1] - 1
    pad_row(row, len(result) // channels, channels, radius)
    here, weight = row[radius * channels :], taps[order, 0]
    for x in range(len(result)):
        result[x] = weight * here[x]
    for reach in range(1, radius + 1):
        before, after = row[(radius - reach) * channels :], row[(radius + reach) * channels :]
        weight = taps[order, reach]
        if order == 0:
            for x in range(len(result)):
                result[x] += weight * (after[x] + before[x])
        else:
            for x in range(len(result)):
                result[x] += weight * (after[x] - before[x])


@float_kernel
def gradient_rows(
    plane: np.ndarray,
    depth_slope: np.ndarray,
    first: int,
    taps: tuple[np.ndarray, np.ndarray],
    scale: float,
    scratch: np.ndarray,
    result: np.ndarray,
) -> None:
    """Gradient norm of rows of a (H, W * C) plane, from `first` on.

    For a volume, `plane` is already smoothed in depth; for an image, `depth_slope` is empty.
    """
    down, along = taps
    length, width = plane.shape[1], result.shape[1]
    channels = length // width
    margin = (along.shape[1] - 1) * channels
    smooth, slope = scratch[0], scratch[1]
    dx, dy, dz = scratch[2, :length], scratch[3, :length], scratch[4, :length]
    factor = scratch.dtype.type(scale)
    for y in range(len(result)):
        filter_across(plane, first + y, down, smooth[margin:], slope[margin:])
        filter_along(smooth, channels, along, 1, dx)
        filter_along(slope, channels, along, 0, dy)
        if len(depth_slope):
            filter_across(depth_slope, first + y, down, smooth[margin:], slope[margin:])
            filter_along(smooth, channels, along, 0, dz)
        for x in range(length):
            dx[x] = dx[x] * dx[x] + dy[x] * dy[x] + dz[x] * dz[x]
        squares = dx
        if channels == 3:  # a constant stride vectorises
            squares = dy
            for x in range(width):
                dy[x] = dx[3 * x] + dx[3 * x + 1] + dx[3 * x + 2]
        elif channels > 1:
            for x in range(width):
                total = dx[x * channels]
                for channel in range(1, channels):
                    total += dx[x * channels + channel]
                dx[x] = total
        row = result[y]
        for x in range(width):
            row[x] = factor * np.sqrt(squares[x])
