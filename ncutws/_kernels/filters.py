"""Separable Gaussian filters on rows of interleaved channels, with reflected borders.

Taps are the right half of a filter, centre first: ``taps[0]`` smooths, ``taps[1]`` differentiates.
They are applied two at a time, so the radius is even. Sums keep their written order, so that a
pixel rounds alike wherever it lies in a row, and chunks give the result of the whole array.
"""

import numpy as np

from ncutws._jit import inline, kernel

_TILE = 2048  # values that stay in the first cache between taps


@inline
def reflect(index: int, length: int) -> int:
    if 0 <= index < length:
        return index
    index %= 2 * length
    return min(index, 2 * length - 1 - index)


@kernel
def filter_across(
    rows: np.ndarray, centre: int, taps: np.ndarray, smooth: np.ndarray, slope: np.ndarray
) -> None:
    """Smooth and differentiate along the first axis of `rows`, at one of them."""
    real, count = smooth.dtype.type, len(rows)
    for start in range(0, rows.shape[1], _TILE):
        here, sums, slopes = rows[centre, start : start + _TILE], smooth[start:], slope[start:]
        weight = taps[0, 0]
        for x in range(len(here)):
            sums[x] = weight * real(here[x])
            slopes[x] = 0
        for near in range(1, taps.shape[1], 2):
            far = near + 1
            above, below = reflect(centre - near, count), reflect(centre + near, count)
            top, bottom = reflect(centre - far, count), reflect(centre + far, count)
            row1, row2 = rows[above, start:], rows[below, start:]
            row0, row3 = rows[top, start:], rows[bottom, start:]
            weight, far_weight = taps[0, near], taps[0, far]
            tilt, far_tilt = taps[1, near], taps[1, far]
            for x in range(len(here)):
                a, b, c, d = real(row0[x]), real(row1[x]), real(row2[x]), real(row3[x])
                sums[x] += weight * (c + b) + far_weight * (d + a)
                slopes[x] += tilt * (c - b) + far_tilt * (d - a)  # exactly 0 where it is flat


@inline
def pad_row(row: np.ndarray, width: int, channels: int, radius: int) -> None:
    """Reflect a row that starts `radius` pixels into its buffer."""
    for reach in range(1, radius + 1):
        for x in (-reach, width - 1 + reach):
            source = (reflect(x, width) + radius) * channels
            for channel in range(channels):
                row[(x + radius) * channels + channel] = row[source + channel]


@kernel
def filter_along(
    row: np.ndarray, channels: int, taps: np.ndarray, order: int, result: np.ndarray
) -> None:
    """Smooth (order 0) or differentiate (order 1) a row that starts a radius into its buffer."""
    radius = taps.shape[1] - 1
    pad_row(row, len(result) // channels, channels, radius)
    for start in range(0, len(result), _TILE):
        centre, sums = start + radius * channels, result[start : start + _TILE]
        here, weight = row[centre:], taps[order, 0]
        for x in range(len(sums)):
            sums[x] = weight * here[x]
        for near in range(1, radius + 1, 2):
            far = near + 1
            a, b = row[centre - far * channels :], row[centre - near * channels :]
            c, d = row[centre + near * channels :], row[centre + far * channels :]
            weight, far_weight = taps[order, near], taps[order, far]
            if order == 0:
                for x in range(len(sums)):
                    sums[x] += weight * (c[x] + b[x]) + far_weight * (d[x] + a[x])
            else:
                for x in range(len(sums)):
                    sums[x] += weight * (c[x] - b[x]) + far_weight * (d[x] - a[x])


@kernel
def smooth_rows(
    plane: np.ndarray,
    channels: int,
    first: int,
    taps: tuple[np.ndarray, np.ndarray],
    scratch: np.ndarray,
    result: np.ndarray,
) -> None:
    """Smooth rows of a (H, W * C) plane, from `first` on."""
    down, along = taps
    margin = (along.shape[1] - 1) * channels
    for y in range(len(result)):
        filter_across(plane, first + y, down, scratch[0, margin:], scratch[1, margin:])
        filter_along(scratch[0], channels, along, 0, result[y])


@kernel
def gradient_rows(
    plane: np.ndarray,
    depth_slope: np.ndarray,
    first: int,
    taps: tuple[np.ndarray, np.ndarray],
    scratch: np.ndarray,
    result: np.ndarray,
    scale: float,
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
