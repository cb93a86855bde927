"""Scanning a label image, of any number of axes, for the edges of scikit-image's graphs."""

from typing import NamedTuple

import numpy as np

from ncutws._core.jit import inline, kernel


class Rows(NamedTuple):
    """A label image as rows along its last axis."""

    labels: np.ndarray  # (rows, width)
    shape: np.ndarray  # of the other axes
    steps: np.ndarray  # along those to each neighbouring row; then 1 if its diagonals count too


class Records(NamedTuple):
    """Distinct pairs of labels, in the order in which they were met."""

    pairs: np.ndarray
    counts: np.ndarray
    totals: np.ndarray
    slots: np.ndarray  # a hash table of indices, -1 where free, its length a power of two


@inline
def _find_rows(rows: Rows, row: int, near: np.ndarray) -> None:
    """The row at each step. A step over the border stops at it."""
    for step in range(len(near)):
        rest, stride, near[step] = row, 1, 0
        for axis in range(len(rows.shape) - 1, -1, -1):
            size = rows.shape[axis]
            near[step] += stride * min(max(rest % size + rows.steps[step, axis], 0), size - 1)
            rest, stride = rest // size, stride * size


@inline
def _widen(low: np.ndarray, high: np.ndarray, lower: np.ndarray, higher: np.ndarray) -> None:
    for x in range(min(len(low), len(lower))):
        low[x], high[x] = min(low[x], np.int32(lower[x])), max(high[x], np.int32(higher[x]))


@inline
def _scan_row(rows: Rows, row: int, scratch: tuple[np.ndarray, ...], earliest: int) -> int:
    """Find the least and greatest label around each pixel, and list where they differ."""
    near, low, high, wide_low, wide_high, found = scratch
    _find_rows(rows, row, near)
    here = rows.labels[row]
    for x in range(len(here)):
        low[x] = high[x] = wide_low[x] = wide_high[x] = here[x]
    for step in range(len(near)):
        if near[step] >= earliest and near[step] != row:
            there = rows.labels[near[step]]
            lower, higher = (wide_low, wide_high) if rows.steps[step, -1] else (low, high)
            _widen(lower, higher, there, there)
    for shift in range(-1, 2):
        left, right = max(-shift, 0), max(shift, 0)
        _widen(low[left:], high[left:], wide_low[right:], wide_high[right:])
    count = 0
    for x in range(len(here)):
        found[np.uintp(count)] = x
        count += int(low[x] != high[x])
    return count


@inline
def _record(records: Records, used: int, one: int, other: int) -> int:
    """The index of a pair, which is `used` if it is new."""
    last = len(records.slots) - 1
    slot = (((one * 40503 + other) & 0xFFFFFFFF) * 0x61C88647 >> 16) & last
    while records.slots[np.uintp(slot)] >= 0:
        index = records.slots[np.uintp(slot)]
        if (records.pairs[np.uintp(index), 0] == one) & (
            records.pairs[np.uintp(index), 1] == other
        ):
            return index
        slot = (slot + 1) & last
    records.slots[np.uintp(slot)], records.pairs[used, 0], records.pairs[used, 1] = used, one, other
    return used


@kernel
def record_neighbours(
    rows: Rows, pixels: tuple[int, int], records: Records, scratch: tuple[np.ndarray, ...]
) -> tuple[int, int]:
    """Pair each pixel's label with its later neighbours', until the records may run out.

    Returns the number of records and the first pixel not yet read.
    """
    near, found = scratch[0], scratch[-1]
    width, used = rows.labels.shape[1], 0
    for row in range(pixels[0] // width, pixels[1] // width):
        for contact in range(_scan_row(rows, row, scratch, row)):
            x = np.int64(found[contact])
            if row * width + x < pixels[0]:
                continue
            if used + 3 * len(near) > len(records.pairs):
                return used, row * width + x  # type: ignore[return-value]
            label = np.int64(rows.labels[np.uintp(row), np.uintp(x)])
            last = label
            for step in range(len(near)):
                if near[step] < row:
                    continue
                reach = rows.steps[step, -1]
                first = x + 1 if near[step] == row else max(x - reach, 0)
                for column in range(first, min(x + reach + 1, width)):
                    other = np.int64(rows.labels[np.uintp(near[step]), np.uintp(column)])
                    if (other != label) & (other != last):
                        used += int(_record(records, used, label, other) == used)
                        last = other
    return used, pixels[1]


@inline
def _tally(records: Records, used: int, one: int, other: int, strength: float) -> int:
    """Count a pixel towards a pair, and return the number of records."""
    index = _record(records, used, one, other)
    records.counts[np.uintp(index)] += 1
    records.totals[np.uintp(index)] += strength
    return used + int(index == used)


@kernel
def record_extremes(
    rows: Rows,
    pixels: tuple[int, int],
    records: Records,
    scratch: tuple[np.ndarray, ...],
    strengths: np.ndarray,
) -> tuple[int, int]:
    """Like `record_neighbours`, for the least and the greatest label around each pixel."""
    low, high, found = scratch[1], scratch[2], scratch[-1]
    width, used = rows.labels.shape[1], 0
    for row in range(pixels[0] // width, pixels[1] // width):
        for contact in range(_scan_row(rows, row, scratch, 0)):
            x = np.uintp(found[contact])
            if row * width + np.int64(x) < pixels[0]:
                continue
            if used + 2 > len(records.pairs):
                return used, row * width + np.int64(x)  # type: ignore[return-value]
            label = np.int64(rows.labels[np.uintp(row), x])
            one, other = np.int64(low[x]), np.int64(high[x])
            if (one != label) & (other != label):
                used, one = _tally(records, used, one, label, strengths[np.uintp(row), x]), label
            used = _tally(records, used, one, other, strengths[np.uintp(row), x])
    return used, pixels[1]


@kernel
def sum_cuts(edges: np.ndarray, weights: np.ndarray, levels: np.ndarray, cuts: np.ndarray) -> None:
    """For each k, the weight between the nodes up to level k and those above it."""
    for edge in range(len(edges)):
        one, other = levels[np.uintp(edges[edge, 0])], levels[np.uintp(edges[edge, 1])]
        for level in range(min(one, other), max(one, other)):
            cuts[np.uintp(level)] += weights[edge]
