"""The shape and the values of each region, from its runs along the rows."""

from typing import NamedTuple

import numpy as np

from ncutws._core._kernels.grouping import end_of_run
from ncutws._core._kernels.machine import greater, lesser
from ncutws._core.jit import inline, kernel

# The rows after a pixel's own that hold its neighbours, as (dz, dy).
LATER_ROWS = ((0, 1), (1, -1), (1, 0), (1, 1))


class Sums(NamedTuple):
    """A row for each label. Sums are taken about its first pixel, so that little cancels."""

    boxes: np.ndarray  # (n, 2, 3): least and greatest (z, y, x)
    origins: np.ndarray  # (n, 3)
    moments: np.ndarray  # (n, 4, 4): products of (1, z, y, x), in the upper triangle
    pairs: np.ndarray  # (n, 13): neighbours within it: along x, then three in each later row
    values: np.ndarray  # (n, C, 5): first value, sum, sum of squares, least, greatest


@kernel
def mark_occupied(labels: np.ndarray, rows: np.ndarray, occupied: np.ndarray) -> None:
    """The coordinates reached by the labels that have a row in the (n, 3, longest side) table."""
    depth, height, width = labels.shape
    for z in range(depth):
        for y in range(height):
            for x in range(width):
                row = rows[np.uintp(labels[z, y, x])]
                if row >= 0:
                    occupied[row, 0, z] = occupied[row, 1, y] = occupied[row, 2, x] = True


@inline
def _holds(row: np.ndarray, x: int, label: int, wraps: bool) -> int:
    if 0 <= x < len(row):
        return int(row[np.uintp(x)] == label)
    return int(wraps and row[x % len(row)] == label)


@inline
def _count_pairs(
    labels: np.ndarray, run: tuple[int, int, int, int], wraps: np.ndarray, pairs: np.ndarray
) -> None:
    (depth, height, _), (z, y, start, end) = labels.shape, run
    label, index = labels[z, y, start], 1
    pairs[0] += end - start - 1 + _holds(labels[z, y], end, label, wraps[2])
    for dz, dy in LATER_ROWS:
        has_z, has_y = z + dz < depth or wraps[0], 0 <= y + dy < height or wraps[1]
        if has_z and has_y:
            row = labels[
                z + dz if z + dz < depth else 0,
                y + dy if 0 <= y + dy < height else (y + dy) % height,
            ]
            under, count = row[start:end], 0
            for x in range(len(under)):
                count += int(under[x] == label)
            pairs[index] += (
                count + _holds(row, start - 1, label, wraps[2]) - int(under[-1] == label)
            )
            pairs[index + 1] += count
            pairs[index + 2] += count + _holds(row, end, label, wraps[2]) - int(under[0] == label)
        index += 3


@inline
def _add_moments(sums: Sums, node: int, at: tuple[int, int, int], length: int) -> None:
    box, origin, moments = sums.boxes[node], sums.origins[node], sums.moments[node]
    for axis in range(3):
        last = at[axis] + (length - 1 if axis == 2 else 0)
        if moments[0, 0] == 0:
            origin[axis], box[0, axis], box[1, axis] = at[axis], at[axis], last
        box[0, axis], box[1, axis] = min(box[0, axis], at[axis]), max(box[1, axis], last)
    centre = (
        1.0,
        float(at[0] - origin[0]),
        float(at[1] - origin[1]),
        at[2] - origin[2] + (length - 1) / 2,
    )
    for first in range(4):
        for second in range(first, 4):
            moments[first, second] += length * centre[first] * centre[second]
    moments[3, 3] += length * (length * length - 1.0) / 12


@inline
def _add_values(run: np.ndarray, is_first: bool, values: np.ndarray) -> None:
    for channel in range(run.shape[1]):
        own = values[channel]
        if is_first:
            own[0] = own[3] = own[4] = run[0, channel]
        base, total, squares, least, most = own[0], 0.0, 0.0, own[3], own[4]
        for x in range(len(run)):
            value = np.float64(run[x, channel])
            total += value - base
            squares += (value - base) * (value - base)
            least, most = lesser(value, least), greater(value, most)
        own[1], own[2], own[3], own[4] = own[1] + total, own[2] + squares, least, most


@inline
def add_run(
    labels: np.ndarray,
    pixels: np.ndarray,
    run: tuple[int, int, int, int],
    at: tuple[int, int, int],
    wraps: np.ndarray,
    sums: Sums,
    row: int,
) -> None:
    """Add the run (z, y, start, end) to a row of the sums, as if it started `at` some place."""
    z, y, start, end = run
    _add_values(pixels[z, y, start:end], sums.moments[row, 0, 0] == 0, sums.values[row])
    _add_moments(sums, row, at, end - start)
    _count_pairs(labels, run, wraps, sums.pairs[row])


@kernel
def measure_runs(
    labels: np.ndarray,
    pixels: np.ndarray,
    layout: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    nodes: tuple[int, int],
    sums: Sums,
) -> None:
    """Measure some nodes, within a box of (D, H, W) labels and their (D, H, W, C) pixels.

    `layout` has that box, the least and greatest label of each row, whether each axis wraps, and
    for each node and axis the coordinate below which it has wrapped round.
    """
    (box, ranges, wraps, gaps), (depth, height, width) = layout, labels.shape
    for z in range(box[0, 0], box[1, 0]):
        for y in range(box[0, 1], box[1, 1]):
            if ranges[z * height + y, 1] <= nodes[0] or ranges[z * height + y, 0] > nodes[1]:
                continue
            row, end = labels[z, y], box[0, 2]
            while end < box[1, 2]:
                start, end = end, end_of_run(row, end, box[1, 2])
                node = row[np.uintp(start)] - 1
                if nodes[0] <= node < nodes[1]:
                    gap = gaps[np.uintp(node)]
                    at = (
                        z + depth * (z < gap[0]),
                        y + height * (y < gap[1]),
                        start + width * (start < gap[2]),
                    )
                    add_run(labels, pixels, (z, y, start, end), at, wraps, sums, node)
