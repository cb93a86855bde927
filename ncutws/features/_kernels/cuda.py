"""Filters and distances with a thread for each value. Arrays are flat, and kernels portable.

An `axis` is its length, and the flat step along it.
"""

import numpy as np

from ncutws._core._kernels.machine import lesser, multiply_add
from ncutws._core._kernels.portable import Run, each
from ncutws._core.jit import kernel
from ncutws.features._kernels.distance import lower_envelope
from ncutws.features._kernels.filters import reflect

Axis = tuple[int, int]


@kernel
def filter_axis(
    run: Run, source: np.ndarray, axis: Axis, taps: np.ndarray, sign: float, result: np.ndarray
) -> None:
    """An even filter, or with a `sign` of -1 an odd one. Sums round as those of `filters` do."""
    length, step = axis
    for index in each(run):
        at = index // step % length
        total = taps[0] * source[index]
        for reach in range(1, len(taps)):
            before = source[index + (reflect(at - reach, length) - at) * step]
            after = source[index + (reflect(at + reach, length) - at) * step]
            total = multiply_add(taps[reach], sign * before + after, total)
        result[index] = total


@kernel
def add_squares(run: Run, totals: np.ndarray, slopes: tuple[np.ndarray, ...]) -> None:
    for index in each(run):
        total = slopes[0][index] * slopes[0][index]
        for axis in range(1, len(slopes)):
            total = multiply_add(slopes[axis][index], slopes[axis][index], total)
        totals[index] += total


@kernel
def average_boxes(run: Run, pixels: np.ndarray, result: np.ndarray) -> None:
    """Of (H, W, C) pixels, over the coarser grid of the result."""
    (height, width, channels), (rows, columns, _) = pixels.shape, result.shape
    down, along = height / rows, width / columns
    for index in each(run):
        y, x, channel = index // (columns * channels), index // channels % columns, index % channels
        top, left, total = y * down, x * along, 0.0
        for row in range(int(top), min(int(top + down) + 1, height)):
            share = min(row + 1, top + down) - max(row, top)
            for column in range(int(left), min(int(left + along) + 1, width)):
                weight = share * (min(column + 1, left + along) - max(column, left))
                total += weight * np.float64(pixels[row, column, channel])
        result[y, x, channel] = total / (down * along)


@kernel
def search_nearby(
    run: Run,
    squares: np.ndarray,
    axis: Axis,
    costs: np.ndarray,
    result: np.ndarray,
    is_open: np.ndarray,
) -> None:
    """The least of ``squares[i + k] + costs[k]``. Flags the lines where a farther k might win."""
    length, step = axis
    for index in each(run):
        at, best, k = index // step % length, squares[index], 1
        farthest = max(at, length - 1 - at)
        while k <= farthest and k < len(costs) and costs[k] < best:
            before, after = index - min(k, at) * step, index + min(k, length - 1 - at) * step
            best = lesser(lesser(squares[before], squares[after]) + costs[k], best)
            k += 1
        result[index] = best
        if k == len(costs) and k <= farthest:
            is_open[index // (step * length), index % step] = True


@kernel
def envelop_lines(run: Run, lines: np.ndarray, step: float, scratch: np.ndarray) -> None:
    for line in each(run):
        lower_envelope(lines[line], step, False, scratch[line])


@kernel
def average_corner(run: Run, values: np.ndarray, means: np.ndarray) -> None:
    """`average_corners` of (D, H, W) values, which do not wrap round."""
    depth, height, width = values.shape
    for index in each(run):
        z, y, x = index // (height * width), index // width % height, index % width
        near, far, below = values[z], values[min(z + 1, depth - 1)], min(y + 1, height - 1)
        total = np.float32(0)
        for at in (x, min(x + 1, width - 1)):
            total += (near[y, at] + near[below, at]) + (far[y, at] + far[below, at])
        means[z, y, x] = total * np.float32(0.125)
