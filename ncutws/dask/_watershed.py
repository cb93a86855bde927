"""The marker watershed of a chunked relief: `ncutws.watershed`, step for step."""

import functools
from typing import Any

import dask.array as da
import numpy as np

from ncutws._core import checks
from ncutws._core.checks import Spacing
from ncutws._core.grid import Grid
from ncutws._core.threads import using_workers
from ncutws.basins import (
    dissolve_basins,
    exact_in_float64,
    find_saddles,
    local_labels,
    split_basins,
)
from ncutws.dask._blocks import Block, Tiling, compute, look_up
from ncutws.dask._graph import check_nodes
from ncutws.dask._inputs import as_grid, as_mask
from ncutws.dask._rainfall import Basins
from ncutws.dask._zones import MAX_BOX_PIXELS, Crop, redraw_zones
from ncutws.graph import components, spread_labels


def watershed(
    relief: Any,
    markers: Any,
    *,
    mask: Any = None,
    connectivity: int | None = None,
    spacing: Spacing = None,
    workers: int | None = None,
    progress: bool = False,
) -> da.Array:
    """`ncutws.watershed` of chunked arrays, without seams.

    Basins are flooded on their graph, which must fit in memory. A basin with several markers, or
    a plateau that several labels reach at once, is split pixel by pixel within its bounding box.
    Past a box of 134 million pixels, the first is refused, and the second is shared out basin by
    basin.

    Parameters
    ----------
    relief, markers : (H, W) or (D, H, W) Dask, Zarr or NumPy arrays
        They are read several times, so store a relief that is costly to compute.
    mask, connectivity, spacing, workers, progress
        As in `ncutws.watershed` and `rainfall`.

    Returns
    -------
    labels : Dask array, chunked like `relief`
        The markers' values: int32, or 64 bits where they need it.

    Examples
    --------
    >>> relief = da.from_array([[0, 1, 3, 1, 2, 0]], chunks=2)
    >>> watershed(relief, [[0, 7, 0, 0, 0, 9]]).compute()
    array([[7, 7, 7, 9, 9, 9]], dtype=int32)
    """
    heights = as_grid(relief, "relief")
    marks, inside = as_grid(markers, "markers", heights.shape), as_mask(mask, heights.shape)
    if marks.dtype.kind == "f":
        raise TypeError(f"markers must be integers, not of dtype {marks.dtype}")
    grid = Grid.of(heights.shape, connectivity, spacing)
    with using_workers(workers):
        found = Basins(heights, inside, grid, progress).required()
        check_nodes(found.count)
        basins, seeds, values = _seed_basins(found, heights, marks, grid, progress)

        lazy = Tiling(basins.chunks, 0, 1).gather(
            functools.partial(_saddles, grid), basins, heights
        )
        parts = compute(lazy, title="saddles", progress=progress)[0].flat
        edges, saddles = (np.concatenate(column) for column in zip(*parts, strict=True))
        del parts
        owners, pools, water = spread_labels(edges, saddles, seeds)
        if (tied := pools[1:] != 0).any():
            within = tied[edges[:, 0]] & tied[edges[:, 1]]
            zones = np.append(np.int32(0), (components(edges[within], len(tied))[0] + 1) * tied)
            dissolve = functools.partial(_dissolve, grid)
            basins, _ = redraw_zones(dissolve, basins, zones, (pools, water), (heights,), progress)
    wide = values.dtype if values.itemsize == 8 else np.int64
    narrow = values.min() >= -(2**31) and values.max() < 2**31
    return look_up(basins, np.insert(values, 0, 0).astype(np.int32 if narrow else wide)[owners])


def _seed_basins(
    found: Basins, relief: da.Array, markers: da.Array, grid: Grid, progress: bool
) -> tuple[da.Array, np.ndarray, np.ndarray]:
    """Basins, each with at most one marker; its index among the markers' values, from 1; those."""
    basins, count = found.labels, found.count
    lazy = Tiling(basins.chunks).gather(_marked, basins, markers)
    parts = compute(lazy, title="markers", progress=progress)[0].flat
    marked, values = (np.concatenate(column) for column in zip(*parts, strict=True))
    if not len(marked):
        raise ValueError("there are no markers: markers is 0 everywhere inside the mask")
    values, indices = np.unique(values, return_inverse=True)
    seeds, shared = np.zeros(count + 1, np.int32), np.zeros(count + 1, bool)
    seeds[marked] = indices + 1
    shared[marked[seeds[marked] != indices + 1]] = True
    if not shared.any():
        return basins, seeds[1:], values
    # Each marker that shares a basin gets a new one.
    rivals = np.unique(indices[shared[marked]])
    check_nodes(count + len(rivals))
    zones = np.arange(count + 1, dtype=np.int32) * shared
    split = functools.partial(_split, grid, values[rivals], count + 1)
    basins, complete = redraw_zones(split, basins, zones, (shared,), (relief, markers), progress)
    if not complete:
        raise ValueError(
            f"markers with different values share a basin that spans over {MAX_BOX_PIXELS:,} "
            "pixels, which is too large to split; give them one value, or mask the plateau"
        )
    return basins, np.concatenate([seeds[1:], rivals + 1]), values


def _marked(_: Block, basins: np.ndarray, markers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct pairs of a basin and a marker in it."""
    chosen = (markers != 0) & (basins != 0)
    values, indices = np.unique(markers[chosen], return_inverse=True)
    pairs = np.unique(basins[chosen].astype(np.int64) << 32 | indices)
    return pairs >> 32, values[pairs & 0xFFFFFFFF]


def _split(grid: Grid, values: np.ndarray, first: int, crop: Crop) -> np.ndarray:
    """The marker ``values[i]`` takes its part of a shared basin as the new basin first + i."""
    (shared,), (relief, markers), basins = crop.tables, crop.arrays, crop.basins
    indices = np.flatnonzero((markers != 0) & shared[basins])
    pieces = len(crop.names) + np.searchsorted(values, markers.reshape(-1)[indices])
    heights = checks.as_relief(relief, basins != 0)[0]
    split_basins(grid.resized(basins.shape), heights, basins, indices, pieces)
    return np.append(crop.names, first + np.arange(len(values)))


def _dissolve(grid: Grid, crop: Crop) -> np.ndarray:
    heights = checks.as_relief(crop.arrays[0], crop.basins != 0)[0]
    dissolve_basins(grid.resized(heights.shape), heights, crop.basins, *crop.tables)
    return crop.names


def _saddles(grid: Grid, _: Block, window: Any, relief: Any) -> tuple[np.ndarray, np.ndarray]:
    labels, values = local_labels(window)
    if not len(values):
        return np.empty((0, 2), np.int32), np.empty(0)
    heights = checks.as_relief(relief, labels != 0)[0]
    if exact_in_float64(heights) is not heights:
        raise ValueError("relief holds integers beyond 2**53, which saddles cannot tell apart")
    edges, saddles = find_saddles(labels, len(values), heights, grid.resized(labels.shape))
    return (values - 1).astype(np.int32)[edges], saddles
