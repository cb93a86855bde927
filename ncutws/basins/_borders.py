"""The borders between regions, and their saddles. Arguments are trusted."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ncutws._core import memory
from ncutws._core._kernels.grouping import number_distinct
from ncutws._core.checks import frozen
from ncutws._core.device import twinned
from ncutws._core.grid import Grid
from ncutws._core.grouping import map_buckets, sort_edges
from ncutws._core.threads import bands, concatenate, parallel_map
from ncutws.basins._kernels.adjacency import (
    RECENT_BITS,
    SADDLE,
    Scratch,
    drop_bypassed,
    list_ends,
    merge_records,
    range_keys,
    record_contacts,
    record_saddles,
)

_RANGE_NODES = 1 << 14  # whose edges are merged at a time, in the cache


class Borders(NamedTuple):
    """The edge arrays of a `RegionGraph`."""

    edges: np.ndarray
    lengths: np.ndarray
    saddles: np.ndarray | None
    strengths: np.ndarray | None


def contact_scratch(width: int) -> Scratch:
    words = np.empty(width // 8 + 9, np.int64)
    return words.view(np.uint8), words, np.empty(width, np.int32)


def unpack_pairs(pairs: np.ndarray) -> np.ndarray:
    """(E, 2) nodes from ``high << 32 | low``."""
    return pairs.astype("<i8", copy=False).view("<i4").reshape(-1, 2)


@twinned
def find_borders(
    labels: np.ndarray, count: int, relief: np.ndarray | None = None, grid: Grid | None = None
) -> Borders:
    """The borders between the labels 1..count of validated arrays."""
    grid = grid or Grid(labels.shape)
    later, shape = grid.later_steps, grid.solid
    flat = frozen(labels).reshape(-1)
    heights = None if relief is None else frozen(relief).reshape(-1)
    room = min(1 << 16, labels.size // 2) + len(later) * shape[2] + 1
    columns = 2 if relief is None else 4

    def record(rows: slice) -> list[np.ndarray]:
        parts, row = [], rows.start
        listed, indices = contact_scratch(shape[2]), np.empty(shape[2], np.int32)
        records = memory.empty((room, columns))
        while row < rows.stop:
            scratch = listed, indices, memory.zeros((1 << RECENT_BITS, 2), np.int64)
            used, row = record_contacts(
                flat,
                heights,
                shape,
                (row, rows.stop),
                later,
                (records, records.view(np.int64)),
                scratch,
            )
            parts.append(records[:used].copy())
        return parts

    band_size = max(1 << 16, min(1 << 19, labels.size // 2 + 1))
    recorded = parallel_map(record, bands(shape[0] * shape[1], shape[2], band_size))
    parts = [part for parts in recorded for part in parts]
    del recorded
    for step, pairs, near, far in _seam_contacts(flat, heights, grid):
        faces = np.full(len(pairs), float(np.abs(step).sum() == 1))
        measures = () if relief is None else (np.maximum(near, far), (near + far) / 2 * faces)
        parts.append(np.column_stack([pairs.view(float), faces, *measures]))
    return merge_contacts(parts, count)


def merge_contacts(parts: list[np.ndarray], count: int, length_type: type = np.int32) -> Borders:
    """One edge for all the records of a pair of nodes. The parts are used up."""
    merged = functools.partial(_merged, length_type)
    if count < 2 * _RANGE_NODES or not any(map(len, parts)):
        records = memory.joined(parts)
        parts.clear()
        return merged(records)
    shift = max(_RANGE_NODES.bit_length() - 1, count.bit_length() - 8)
    found = map_buckets(merged, parts, functools.partial(_lower_ranges, shift))
    edges, lengths, *columns = zip(*found, strict=True)
    measures = (None, None) if found[0].saddles is None else map(concatenate, columns)
    return Borders(concatenate(edges), concatenate(lengths), *measures)


def _lower_ranges(shift: int, records: np.ndarray) -> np.ndarray:
    """The range of nodes that holds each record's lower one."""
    range_keys(records.view(np.int64), shift, keys := np.empty(len(records), np.uint8))
    return keys


def _merged(length_type: type, records: np.ndarray) -> Borders:
    ends, indices = memory.empty((len(records), 2), np.int32), memory.empty(len(records), np.int32)
    first, nodes = list_ends(records.view(np.int64), ends)
    count = number_distinct(ends, memory.empty(len(records) + nodes + 1, np.int32), indices)
    measured = count if records.shape[1] > SADDLE else 0
    found: tuple[np.ndarray, ...] = (
        np.empty((count, 2), np.int32),
        np.empty(count, length_type),
        np.empty(measured),
        np.empty(measured),
    )
    merge_records(records, ends, first, indices, found)
    return Borders(*found) if records.shape[1] > SADDLE else Borders(found[0], found[1], None, None)


def exact_in_float64(relief: np.ndarray) -> np.ndarray:
    """`relief`, or its ranks where float64 would confuse its values."""
    wide = relief.dtype.kind in "iu" and relief.itemsize == 8
    if not wide or max(-int(relief.min()), int(relief.max())) <= 2**53:
        return relief
    return frozen(np.unique(relief, return_inverse=True)[1].reshape(relief.shape), np.int32)


@twinned
def find_saddles(
    basins: np.ndarray, count: int, relief: np.ndarray, grid: Grid | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Edges and their saddles, among which lies every minimum spanning forest of the basins.

    Unlike `find_borders` it drops most edges that a lower path bypasses, and may repeat an edge.
    """
    grid = grid or Grid(basins.shape)
    later, shape = grid.later_steps, grid.solid
    labels, heights = frozen(basins).reshape(-1), frozen(relief).reshape(-1)
    slots = 1 << min(RECENT_BITS, count.bit_length() + 2)
    room = min(1 << 17, basins.size) + len(later) * shape[2] + slots + 1

    def record(rows: slice) -> list[tuple[np.ndarray, np.ndarray]]:
        parts, row = [], rows.start
        pairs, lowest = memory.empty(room, np.int64), memory.empty(room)
        while row < rows.stop:
            table = np.zeros(slots, np.int64), np.zeros(slots)
            scratch = contact_scratch(shape[2]), *table, np.array([0, np.inf])
            used, row = record_saddles(
                labels, heights, shape, (row, rows.stop), later, (pairs, lowest), scratch
            )
            edges, saddles = unpack_pairs(pairs[:used]), lowest[:used]
            if len(runs) > 1:
                edges, saddles = sort_edges(edges, saddles)
                used = drop_bypassed(edges, saddles, np.empty(count, np.int32))
            parts.append((edges[:used].copy(), saddles[:used].copy()))
        return parts

    band_size = max(1 << 16, min(1 << 18, basins.size // 2 + 1))
    runs = bands(shape[0] * shape[1], shape[2], band_size)
    parts = [part for run in parallel_map(record, runs) for part in run]
    for _, pairs, near, far in _seam_contacts(labels, heights, grid):
        parts.append((unpack_pairs(pairs), np.maximum(near, far)))
    edges, saddles = zip(*parts, strict=True)
    return concatenate(edges), concatenate(saddles)


def _seam_contacts(
    labels: np.ndarray, relief: np.ndarray | None, grid: Grid
) -> Iterator[tuple[np.ndarray, ...]]:
    """For the steps that wrap round: the packed nodes that they join, and both pixels' heights."""
    for step, first, second in grid.seam_pairs():
        one, other = labels[first], labels[second]
        apart = np.flatnonzero((one != other) & (one != 0) & (other != 0))
        low, high = np.sort([one[apart], other[apart]], axis=0).astype(np.int64) - 1
        ends = (
            np.empty(0) if relief is None else relief[end[apart]].astype(float)
            for end in (first, second)
        )
        yield step, high << 32 | low, *ends
