"""Sums over the pixels of each region of a validated label image."""

import functools

import numpy as np

from ncutws._core import memory
from ncutws._core.checks import frozen
from ncutws._core.device import launch, namespace, twinned
from ncutws._core.grid import as_slices
from ncutws._core.grouping import label_table, relabel, sum_in_bands
from ncutws._core.image import Image
from ncutws._core.threads import bands, parallel_map, worker_count
from ncutws.basins._kernels.sums import (
    add_pixels,
    divide_sums,
    grow_boxes,
    label_ranges,
    lower_floors,
    sum_regions,
)


@twinned
def sum_pixels(
    labels: np.ndarray,
    count: int,
    values: np.ndarray | None = None,
    unit: float = 1,
    zero: float = 0,
) -> np.ndarray:
    """For the labels 1..count, their areas or their sums of ``values * unit - zero``, as floats."""
    flat = frozen(labels).reshape(-1)
    heights = None if values is None else frozen(values).reshape(-1)

    def add(run: slice, first: int, sums: np.ndarray) -> None:
        own = None if heights is None else heights[run]
        add_pixels(flat[run], own, first, (float(zero), float(unit)), sums)

    return sum_in_bands(add, flat, count + 1, float)[1:]


def sum_channels(
    rows: np.ndarray, pixels: np.ndarray, ranges: np.ndarray, labels: range
) -> np.ndarray:
    """For each label, sums of 1, z, y, x and the channels of (D, H, W, C) pixels, in scan order.

    `ranges` bounds the labels in each of their `rows`.
    """
    sums = memory.zeros((len(labels), 4 + pixels.shape[-1]))
    parallel_map(
        lambda run: sum_regions(rows, pixels, ranges, labels.start + run.start, sums[run]),
        label_runs(len(labels), rows.size),
    )
    return sums


def measure_regions(
    labels: np.ndarray, image: Image | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Areas, centroids and means of the labels 1..max. Missing labels get zeros."""
    sums, xp = _sum_regions(labels, None if image is None else image.pixels), namespace(labels)
    areas, centroids = xp.empty(len(sums), np.int64), xp.empty((len(sums), labels.ndim))
    means, unit = xp.empty((len(sums), sums.shape[1] - 4)), float(image.unit if image else 1)
    launch(divide_sums, len(sums), sums, unit, areas, centroids, means, cost=2)
    return areas, centroids, means


@twinned
def _sum_regions(labels: np.ndarray, pixels: np.ndarray | None) -> np.ndarray:
    rows, ranges = frozen(labels).reshape(-1, labels.shape[-1]), row_ranges(labels)
    if (count := int(ranges[:, 1].max())) > labels.size:
        raise ValueError(f"basins must be labelled 1..n without gaps, but reaches {count}")
    pixels = frozen(np.empty((*labels.shape, 0), np.uint8)) if pixels is None else pixels
    return sum_channels(rows, as_slices(pixels, 1), ranges, range(1, count + 1))


def find_boxes(labels: np.ndarray, count: int) -> np.ndarray:
    """(count, 2, ndim): where the box of each label starts and stops."""
    boxes = np.zeros((count + 1, 2, 3), np.int32)
    boxes[:, 0] = np.iinfo(np.int32).max
    grow_boxes(as_slices(frozen(labels)), boxes)
    return boxes[1:, :, :: 4 - labels.ndim]


@twinned
def basin_floors(basins: np.ndarray, count: int, relief: np.ndarray) -> np.ndarray:
    """The least height in each basin."""
    labels, heights = frozen(basins).reshape(-1), frozen(relief).reshape(-1)

    def lowest(run: slice) -> np.ndarray:
        floors = np.full(count + 1, np.inf)
        lower_floors(labels[run], heights[run], floors)
        return floors[1:]

    share = max(1 << 17, 32 * count, -(-labels.size // worker_count()))
    return functools.reduce(np.minimum, parallel_map(lowest, bands(labels.size, 1, share)))


def row_ranges(labels: np.ndarray) -> np.ndarray:
    """The least positive and the greatest label of each row."""
    rows = frozen(labels).reshape(-1, labels.shape[-1])
    ranges = np.empty((len(rows), 2), np.int32)
    parallel_map(
        lambda run: label_ranges(rows[run], ranges[run]), bands(len(rows), rows.shape[1], 1 << 19)
    )
    return ranges


def label_runs(count: int, pixels: int) -> list[slice]:
    """Threads own labels, not pixels, so that each sum is taken in scan order."""
    return bands(count, 1, max(1, -(-count // (worker_count() if pixels > 1 << 16 else 1))))


def without_gaps(labels: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A new array of the labels 1..n, and those of their n or more `values` that are in use."""
    is_used = sum_pixels(labels, len(values)) > 0
    return relabel(labels, label_table(np.cumsum(is_used, dtype=np.int32) - 1)), values[is_used]
