"""Redrawing, pixel by pixel, the few zones of basins that their graph cannot decide."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np

from ncutws._core.grouping import relabel, sum_by
from ncutws._core.threads import using_workers
from ncutws.basins import find_boxes, local_labels
from ncutws.dask._blocks import Block, Tiling, compute, look_up

MAX_BOX_PIXELS = 1 << 27


class Crop(NamedTuple):
    """The box around some zones, with a margin of one pixel."""

    basins: np.ndarray  # renumbered from 1
    names: np.ndarray  # the basin that each number stands for
    tables: list[np.ndarray]  # by those numbers, and 0 outside these zones
    arrays: tuple[np.ndarray, ...]


Redraw = Callable[[Crop], np.ndarray]  # alters the crop's basins, and returns their new names


def redraw_zones(
    redraw: Redraw,
    basins: da.Array,
    zones: np.ndarray,
    tables: tuple[np.ndarray, ...],
    arrays: tuple[da.Array, ...],
    progress: bool,
) -> tuple[da.Array, bool]:
    """The redrawn basins, and whether no zone was too large for that.

    `zones` and `tables` have an entry for each basin. Those of zone 0 stay as they are.
    """
    tiling = Tiling(basins.chunks)
    names, lows, highs = _find_boxes(tiling, look_up(basins, zones), progress)
    fits = np.prod(highs - lows, axis=1, dtype=float) <= MAX_BOX_PIXELS
    names, lows, highs = names[fits], lows[fits], highs[fits]

    # Zones that start in one chunk and end by the next share a crop; longer ones get their own.
    def chunk_of(corners: np.ndarray) -> np.ndarray:
        pairs = zip(tiling.starts, corners.T, strict=True)
        return np.array([np.searchsorted(starts, along, "right") - 1 for starts, along in pairs])

    first, last = chunk_of(lows), chunk_of(highs - 1)
    groups = np.where(
        (last - first).max(axis=0) <= 1, np.ravel_multi_index(tuple(first), tiling.counts), -names
    )
    members, tasks = np.flatnonzero(np.isin(zones, names)), []
    member_groups = groups[np.searchsorted(names, zones[members])]
    for group, some in zip(_runs(groups), _runs(member_groups), strict=True):
        corner = np.maximum(lows[group].min(axis=0) - 1, 0)
        crop = tuple(map(slice, corner, highs[group].max(axis=0) + 1))
        rows = [table[members[some]] for table in tables]
        task = redraw, tiling.starts, corner, members[some], rows
        cropped = (_uncomputed(array[crop]) for array in (basins, *arrays))
        tasks.append(dask.delayed(_redraw_crop)(task, *cropped))
    patches = np.empty(tiling.counts, object)
    for index in np.ndindex(tiling.counts):
        patches[index] = []
    for pieces in compute(*tasks, title="plateaus", progress=progress):
        for index, patch in pieces.items():
            patches[index].append(patch)
    return tiling.paint(_patch, basins, dtype=basins.dtype, data=patches), bool(fits.all())


def _runs(keys: np.ndarray) -> list[np.ndarray]:
    """The indices of each key, by rising key."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []


def _uncomputed(array: da.Array) -> Any:
    """Unoptimised, so that crops share the chunks that they have in common."""
    return array.rechunk(-1).to_delayed(optimize_graph=False).item()


def _find_boxes(tiling: Tiling, zones: da.Array, progress: bool) -> tuple[np.ndarray, ...]:
    found = compute(tiling.gather(_boxes, zones), title="zones", progress=progress)[0]
    names, boxes = (np.concatenate(column) for column in zip(*found.flat, strict=True))
    order = np.argsort(names)
    names, starts = np.unique(names[order], return_index=True)
    lows, highs = boxes[order, 0], boxes[order, 1]
    return names, np.minimum.reduceat(lows, starts), np.maximum.reduceat(highs, starts)


def _boxes(block: Block, zones: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    labels, names = local_labels(zones)
    return names, find_boxes(labels, len(names)) + np.array([part.start for part in block.place])


def _redraw_crop(task: Any, basins: np.ndarray, *arrays: np.ndarray) -> dict[Any, Any]:
    """For each chunk that the `members` touch, their pixels' flat indices and new basins."""
    redraw, starts, corner, members, rows = task
    with using_workers(1):
        numbers, present = local_labels(basins)
        names = np.append(0, present)
        indices = np.searchsorted(names, members)
        chosen, *tables = (
            sum_by(indices, row, len(names)) for row in (np.ones(len(members), bool), *rows)
        )
        redrawn = relabel(numbers, chosen)
        names = redraw(Crop(numbers, names, tables, arrays)).astype(basins.dtype)
    spans = [
        [
            (index, low - start, high - start)
            for index, (low, high) in enumerate(itertools.pairwise(ends))
            if low < start + length and high > start
        ]
        for ends, start, length in zip(starts, corner, basins.shape, strict=True)
    ]
    patches = {}
    for span in itertools.product(*spans):
        index, lows, highs = zip(*span, strict=True)
        part = tuple(slice(max(low, 0), high) for low, high in zip(lows, highs, strict=True))
        pixels = np.nonzero(redrawn[part])
        moved = tuple(along - min(low, 0) for along, low in zip(pixels, lows, strict=True))
        indices = np.ravel_multi_index(moved, tuple(np.subtract(highs, lows)))
        patches[index] = indices.astype(np.int32), names[numbers[part][pixels]]
    return patches


def _patch(block: Block, target: np.ndarray) -> np.ndarray:
    result = target.copy() if block.data else target
    for indices, labels in block.data:
        result.reshape(-1)[indices] = labels
    return result
