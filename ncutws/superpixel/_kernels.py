"""Merging to an even size, and carrying labels to a finer grid."""

import numpy as np

from ncutws._core._kernels.union_find import find
from ncutws._core.jit import float_inline, float_kernel

AREA, PLACE, COLOUR = 0, 1, 4  # the columns of a region's row
BINS, _SHIFT = 1 << 10, 21  # of a float32's bits: four bins for each power of two
_FLAT, _BULK = np.float32(0.01), np.float32(0.15)


@float_inline
def _squared_gap(a: np.ndarray, b: np.ndarray, first: int, last: int) -> float:
    total = np.float32(0)
    for column in range(first, last):
        total += (a[np.uintp(column)] - b[np.uintp(column)]) ** 2
    return total  # type: ignore[return-value]


@float_inline
def _bin(rows: np.ndarray, first: int, second: int, weight: float) -> int:
    """The cost of a merge: after Ward (1963), but linear in colour, and steeper for large sizes."""
    a, b = rows[np.uintp(first)], rows[np.uintp(second)]
    # A constant length unrolls.
    step = _squared_gap(a, b, COLOUR, 7) if len(a) == 7 else _squared_gap(a, b, COLOUR, len(a))
    total = a[AREA] + b[AREA]
    cost = np.sqrt(step) + weight * _squared_gap(a, b, PLACE, COLOUR) + _FLAT
    cost *= a[AREA] * b[AREA] * (np.float32(1) / total + _BULK * total)
    return (np.float32(cost).view(np.int32) >> _SHIFT) & (BINS - 1)  # type: ignore[return-value]


@float_kernel
def merge_evenly(
    edges: np.ndarray,
    rows: np.ndarray,
    weight: float,
    wanted: int,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    parent: np.ndarray,
) -> None:
    """Merge until `wanted` regions are left, which the graph must allow. Edges are overwritten.

    Areas count in the wanted size, and places in its side. Each round goes through the cheapest
    edges in order, and follows those that the round's merges have not made dearer than them all.
    """
    (bins, order, starts), regions, count = scratch, len(rows), len(edges)
    while regions > wanted and count:
        for index in range(BINS + 1):
            starts[index] = 0
        kept = 0
        for index in range(count):
            edges[kept, 0], edges[kept, 1] = (
                find(parent, edges[index, 0]),
                find(parent, edges[index, 1]),
            )
            kept += int(edges[kept, 0] != edges[kept, 1])
        count, limit = kept, 0
        for index in range(count):
            bins[index] = _bin(rows, edges[index, 0], edges[index, 1], weight)
            starts[np.uintp(bins[index] + 1)] += 1
        quota = min(0.3 * count, (regions - wanted + 0.02 * wanted) * 0.4 * count / regions)
        while limit < BINS - 1 and starts[limit + 1] <= quota:
            limit += 1
            starts[limit + 1] += starts[limit]
        for index in range(count):
            if bins[index] <= limit:
                order[np.uintp(starts[np.uintp(bins[index])])] = index
                starts[np.uintp(bins[index])] += 1
        for place in range(starts[limit]):
            edge = edges[np.uintp(order[place])]
            first, second = find(parent, edge[0]), find(parent, edge[1])
            if first == second or regions == wanted:
                continue
            if place == 0 or _bin(rows, first, second, weight) <= limit:
                a, b = rows[np.uintp(min(first, second))], rows[np.uintp(max(first, second))]
                parent[np.uintp(max(first, second))] = min(first, second)
                a[AREA] += b[AREA]
                share, regions = b[AREA] / a[AREA], regions - 1
                for column in range(PLACE, len(a)):
                    a[column] += share * (b[column] - a[column])


@float_inline
def _nearer(first: int, second: int, pixel: np.ndarray, means: np.ndarray) -> int:
    a, b, lead = means[np.uintp(first - 1)], means[np.uintp(second - 1)], np.float32(0)
    for channel in range(len(a)):
        lead += (a[channel] - b[channel]) * (
            np.float32(2) * pixel[channel] - a[channel] - b[channel]
        )
    return first if lead >= 0 else second


@float_kernel
def double_labels(
    coarse: np.ndarray,
    axis: int,
    rows: tuple[int, int],
    pixels: np.ndarray,
    means: np.ndarray,
    fine: np.ndarray,
) -> None:
    """Fill some rows of (D, H, W) labels that are twice as dense along an axis.

    A new pixel lies between two old ones, and joins the one whose region's mean it is nearer. So
    every region stays connected.
    """
    for row in range(rows[0], rows[1]):
        z, y = row // fine.shape[1], row % fine.shape[1]
        target, line, deep, down = fine[z, y], pixels[z, y], int(axis == 0), int(axis == 1)
        before = coarse[z >> deep, y >> down]
        if axis == 2:
            for x in range(len(before) - 1):
                label = target[2 * x] = before[x]
                if label != before[x + 1]:
                    label = _nearer(label, before[x + 1], line[2 * x + 1], means)
                target[2 * x + 1] = label
            target[2 * len(before) - 2] = target[len(target) - 1] = before[len(before) - 1]
            continue
        for x in range(len(target)):
            target[x] = before[x]
        if (z & deep) | (y & down):
            after = coarse[
                min((z + deep) >> deep, len(coarse) - 1),
                min((y + down) >> down, coarse.shape[1] - 1),
            ]
            for x in range(len(target)):
                if before[x] != after[x]:
                    target[x] = _nearer(before[x], after[x], line[x], means)
