"""Separable Gaussian filters on rows of interleaved channels, with reflected borders.

Taps are the right half of a filter, centre first: ``taps[0]`` smooths, ``taps[1]`` differentiates.
They are applied two at a time, so the radius is even. Sums keep their written order, so that a
pixel rounds alike wherever it lies in a row, and chunks give the result of the whole array.
"""

from typing import Any

import numpy as np

from ncutws._core._kernels.machine import multiply_add
from ncutws._core.jit import inline, kernel

_TILE = 2048  # values that stay in the first cache between taps


@inline
def reflect(index: int, length: int) -> int:
    if 0 <= index < length:
        return index
    index %= 2 * length
    return min(index, 2 * length - 1 - index)


@inline
def _add_two(total: Any, weights: tuple[Any, Any], near: Any, far: Any) -> Any:
    return multiply_add(weights[1], far, multiply_add(weights[0], near, total))


@kernel
def filter_across(
    rows: np.ndarray, centre: int, taps: np.ndarray, smooth: np.ndarray, slope: np.ndarray
) -> None:
    """Smooth and differentiate along the first axis of `rows`, at one of them.

    `slope` may be empty.
    """
    real, count, own = smooth.dtype.type, len(rows), taps[0, 0]
    for start in range(0, rows.shape[1], _TILE):
        here, sums, slopes = rows[centre, start : start + _TILE], smooth[start:], slope[start:]
        for x in range(0 if len(slope) else len(here)):
            sums[x] = own * real(here[x])
        for near in range(1, taps.shape[1], 2):
            far = near + 1
            above, below = reflect(centre - near, count), reflect(centre + near, count)
            top, bottom = reflect(centre - far, count), reflect(centre + far, count)
            row1, row2 = rows[above, start:], rows[below, start:]
            row0, row3 = rows[top, start:], rows[bottom, start:]
            weights, tilts = (taps[0, near], taps[0, far]), (taps[1, near], taps[1, far])
            if near == 1 and len(slope):  # the usual first pass, which reads no sums
                for x in range(len(here)):
                    a, b, c, d = real(row0[x]), real(row1[x]), real(row2[x]), real(row3[x])
                    sums[x] = _add_two(own * real(here[x]), weights, c + b, d + a)
                    slopes[x] = _add_two(real(0), tilts, c - b, d - a)  # exactly 0 where it is flat
            elif len(slope):
                for x in range(len(here)):
                    a, b, c, d = real(row0[x]), real(row1[x]), real(row2[x]), real(row3[x])
                    sums[x] = _add_two(sums[x], weights, c + b, d + a)
                    slopes[x] = _add_two(slopes[x], tilts, c - b, d - a)
            else:
                for x in range(len(here)):
                    a, b, c, d = real(row0[x]), real(row1[x]), real(row2[x]), real(row3[x])
                    sums[x] = _add_two(sums[x], weights, c + b, d + a)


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
    radius, sign = taps.shape[1] - 1, row.dtype.type(1 - 2 * order)
    pad_row(row, len(result) // channels, channels, radius)
    for start in range(0, len(result), _TILE):
        centre, sums = start + radius * channels, result[start : start + _TILE]
        here, own = row[centre:], taps[order, 0]
        for near in range(1, radius + 1, 2):
            far = near + 1
            a, b = row[centre - far * channels :], row[centre - near * channels :]
            c, d = row[centre + near * channels :], row[centre + far * channels :]
            weights = taps[order, near], taps[order, far]
            if near == 1:
                for x in range(len(sums)):
                    inner, outer = multiply_add(sign, b[x], c[x]), multiply_add(sign, a[x], d[x])
                    sums[x] = _add_two(own * here[x], weights, inner, outer)
            else:
                for x in range(len(sums)):
                    inner, outer = multiply_add(sign, b[x], c[x]), multiply_add(sign, a[x], d[x])
                    sums[x] = _add_two(sums[x], weights, inner, outer)


@kernel
def smooth_rows(
    plane: np.ndarray,
    channels: int,
    rows: np.ndarray,
    taps: tuple[np.ndarray, np.ndarray],
    scratch: np.ndarray,
    result: np.ndarray,
) -> None:
    """Smooth a (H, W * C) plane at some `rows`, which may lie in its reflection."""
    down, along = taps
    margin = (along.shape[1] - 1) * channels
    for y in range(len(result)):
        centre = reflect(rows[y], len(plane))
        filter_across(plane, centre, down, scratch[0, margin:], scratch[1, :0])
        filter_along(scratch[0], channels, along, np.intp(0), result[y])


@kernel
def interpolate_rows(
    coarse: np.ndarray, weights: np.ndarray, first: int, result: np.ndarray
) -> None:
    """Row y mixes 8 `coarse` rows from y // n on, by the row y % n of the (n, 8) `weights`."""
    for y in range(first, first + len(result)):
        top, shares = y // len(weights), weights[y % len(weights)]
        eight = (
            shares[0],
            shares[1],
            shares[2],
            shares[3],
            shares[4],
            shares[5],
            shares[6],
            shares[7],
        )
        row, middle = result[y - first], coarse[top + 4]
        for x in range(len(row)):
            change = result.dtype.type(0)  # summed apart, so that a flat area stays exactly flat
            for tap in range(8):
                change = multiply_add(
                    eight[tap], coarse[np.uintp(top + tap), x] - middle[x], change
                )
            row[x] = middle[x] + change


@kernel
def gradient_rows(
    plane: np.ndarray,
    depth_slope: np.ndarray,
    rows: np.ndarray,
    taps: tuple[np.ndarray, np.ndarray],
    scratch: np.ndarray,
    result: np.ndarray,
    scale: float,
) -> None:
    """Gradient norm of a (H, W * C) plane at some `rows`.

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
        filter_across(plane, rows[y], down, smooth[margin:], slope[margin:])
        filter_along(smooth, channels, along, np.intp(1), dx)
        filter_along(slope, channels, along, np.intp(0), dy)
        if len(depth_slope):
            filter_across(depth_slope, rows[y], down, smooth[margin:], slope[:0])
            filter_along(smooth, channels, along, np.intp(0), dz)
        for x in range(length):
            dx[x] = multiply_add(dx[x], dx[x], multiply_add(dy[x], dy[x], dz[x] * dz[x]))
        row = result[y]
        if channels == 3:  # a constant stride vectorises
            for x in range(width):
                row[x] = factor * np.sqrt(dx[3 * x] + dx[3 * x + 1] + dx[3 * x + 2])
            continue
        for x in range(width if channels > 1 else 0):
            total = dx[x * channels]
            for channel in range(1, channels):
                total += dx[x * channels + channel]
            dx[x] = total
        for x in range(width):
            row[x] = factor * np.sqrt(dx[x])
