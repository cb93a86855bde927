"""Flooding, pixel by pixel, the few zones that the graph of basins cannot decide."""

import itertools
from typing import Any

import dask
import dask.array as da
import numpy as np

from ncutws._checks import as_relief, frozen
from ncutws._grid import as_slices
from ncutws._kernels.outlines import grow_boxes
from ncutws._threads import using_workers
from ncutws.dask._blocks import Block, Tiling, compute, local_labels
from ncutws.flooding import flood_basins, make_grid

MAX_BOX_PIXELS = 1 << 27


def flood_zones(
    relief: da.Array,
    connectivity: int,
    spacing: tuple[float, ...],
    progress: bool,
    zones: da.Array,
    sources: da.Array,
    target: da.Array,
) -> tuple[da.Array, bool]:
    """`target` with each zone flooded from `sources`, and whether none was too large for that."""
    tiling = Tiling(zones.chunks)
    names, lows, highs = _find_boxes(tiling, zones, progress)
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
    order, tasks = np.argsort(groups), []
    for group in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []:
        corner = np.maximum(lows[group].min(axis=0) - 1, 0)
        crop = tuple(map(slice, corner, highs[group].max(axis=0) + 1))
        tasks.append(
            dask.delayed(_flood_crop)(
                (connectivity, spacing, tiling.starts, corner, names[group]),
                *(_uncomputed(array[crop]) for array in (relief, zones, sources)),
            )
        )
    patches = np.empty(tiling.counts, object)
    for index in np.ndindex(tiling.counts):
        patches[index] = []
    for pieces in compute(*tasks, title="plateaus", progress=progress):
        for index, patch in pieces.items():
            patches[index].append(patch)
    return tiling.paint(_patch, target, dtype=target.dtype, data=patches), bool(fits.all())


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
    boxes = np.zeros((len(names) + 1, 2, 3), np.int32)
    boxes[:, 0] = np.iinfo(np.int32).max
    grow_boxes(as_slices(frozen(labels)), boxes)
    corner = np.array([part.start for part in block.place])
    return names, boxes[1:, :, :: 2 if zones.ndim == 2 else 1] + corner


def _flood_crop(task: Any, relief: Any, zones: np.ndarray, sources: np.ndarray) -> dict[Any, Any]:
    """For each chunk that the chosen zones touch, their pixels' flat places and labels."""
    connectivity, spacing, starts, corner, names = task
    with using_workers(1):
        numbers, present = local_labels(zones)
        chosen, labels = (
            np.append(False, np.isin(present, names)),
            np.array(sources, np.int32, order="C"),
        )
        heights = as_relief(relief, numbers != 0)[0]
        grid = make_grid(heights.shape, connectivity, spacing)
        flood_basins(grid, heights, numbers, np.arange(len(chosen), dtype=np.int32), chosen, labels)
    spans = [
        [
            (index, low - start, high - start)
            for index, (low, high) in enumerate(itertools.pairwise(ends))
            if low < start + length and high > start
        ]
        for ends, start, length in zip(starts, corner, zones.shape, strict=True)
    ]
    patches = {}
    for span in itertools.product(*spans):
        index, lows, highs = zip(*span, strict=True)
        part = tuple(slice(max(low, 0), high) for low, high in zip(lows, highs, strict=True))
        pixels = np.nonzero(chosen[numbers[part]])
        moved = tuple(along - min(low, 0) for along, low in zip(pixels, lows, strict=True))
        places = np.ravel_multi_index(moved, tuple(np.subtract(highs, lows)))
        patches[index] = places.astype(np.int32), labels[part][pixels]
    return patches


def _patch(block: Block, target: np.ndarray) -> np.ndarray:
    result = target.copy() if block.data else target
    for places, labels in block.data:
        result.reshape(-1)[places] = labels
    return result
