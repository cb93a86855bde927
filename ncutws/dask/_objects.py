"""Objects in chunked arrays: the same as in memory, for any chunking."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np

from ncutws._core.checks import ChannelAxis, Spacing, frozen
from ncutws._core.grid import Grid
from ncutws._core.grouping import minimum_by
from ncutws._core.image import binary, describe_binary
from ncutws._core.picture import Picture
from ncutws._core.threads import using_workers
from ncutws.basins import basin_floors, find_saddles, local_labels
from ncutws.dask._blocks import Block, Tiling, compute, look_up
from ncutws.dask._graph import check_nodes
from ncutws.dask._inputs import as_chunked, as_picture, over_frames
from ncutws.dask._levels import chunked_levels
from ncutws.dask._rainfall import Basins
from ncutws.features import Excerpt, corner_means, find_distances
from ncutws.objects.nuclei import with_channel
from ncutws.objects.peaks import PeakRule, check_diameter
from ncutws.objects.scouting import scout
from ncutws.objects.sighting import LEAST_DIAMETER, Sighting
from ncutws.objects.splitting import splitting_rule

_FIRST_REACH = 16  # pixels


def distance_transform(
    mask: Any, *, spacing: Spacing = None, workers: int | None = None, progress: bool = False
) -> da.Array:
    """`ncutws.distance_transform` of a chunked mask, as a lazy array.

    The mask is read now, for its greatest distance. A chunk with such a halo must fit in memory.

    Examples
    --------
    >>> distance_transform(da.from_array([[0, 1, 1, 1]], chunks=2)).compute()
    array([[0., 1., 2., 3.]], dtype=float32)
    """

    def measure(frame: Picture) -> da.Array:
        grid = Grid.of(frame.shape, None, frame.spacing)
        reach = _distance_reach(frame, grid, progress) or 0
        paint = functools.partial(_distances, grid, min(grid.spacing or (1,)))
        tiling = Tiling(frame.samples.chunks[:-1], reach, reach)
        return tiling.paint(paint, frame.samples, frame.valid, dtype=np.float32)

    with using_workers(workers):
        return over_frames(measure, _as_binary(mask, spacing))


def split_objects(
    mask: Any,
    diameter: float | None = None,
    *,
    spacing: Spacing = None,
    connectivity: int | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> da.Array:
    """`ncutws.split_objects` of a chunked mask, as lazy labels.

    The mask is read three times or more now, and once when the result is computed. A chunk must fit
    in memory with a halo of the thickest object's radius.

    Examples
    --------
    >>> y, x = np.ogrid[:30, :50]
    >>> int(split_objects(da.from_array(np.hypot(y - 15, abs(x - 25) - 9) < 11, 20)).max())
    2
    """

    def split(frame: Picture) -> da.Array:
        grid = Grid.of(frame.shape, connectivity, frame.spacing)
        rule = splitting_rule(diameter, grid)
        if (reach := _distance_reach(frame, grid, progress)) is None:
            return da.ones(frame.shape, dtype=np.int32, chunks=frame.samples.chunks[:-1])
        return _label_peaks(frame, grid, functools.partial(_depths, grid), reach, rule, progress)

    with using_workers(workers):
        return over_frames(split, _as_binary(mask, spacing))


def segment_nuclei(
    image: Any,
    diameter: float | None = None,
    *,
    channel: int | None = None,
    stained: bool | None = None,
    mask: Any = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Spacing = None,
    workers: int | None = None,
    progress: bool = False,
) -> da.Array:
    """`ncutws.segment_nuclei` of a chunked image, as lazy labels.

    The network runs twice now, and once more when the result is computed, so store that result.

    Examples
    --------
    >>> y, x = np.ogrid[:64, :96]
    >>> image = np.clip(11 - np.hypot(y - 32, abs(x - 48) - 10), 0, 3)
    >>> int(segment_nuclei(da.from_array(image, 48)).max())
    2
    """

    def fetch(array: da.Array) -> np.ndarray:
        return compute(array, title="scale", progress=progress)[0]

    def find(frame: Picture) -> da.Array:
        grid = Grid.of(frame.shape, 1, frame.spacing)
        size = check_diameter(diameter, grid, LEAST_DIAMETER)
        levels = chunked_levels(frame, progress, keep_units=True)
        sighting = scout(frame.samples, frame.valid, grid, levels, size, stained, fetch)
        derive = functools.partial(_landscape, sighting)
        return _label_peaks(frame, grid, derive, sighting.reach, sighting.rule, progress)

    with using_workers(workers):
        return over_frames(
            find, with_channel(as_picture(image, channel_axis, mask, spacing), channel)
        )


def _as_binary(mask: Any, spacing: Spacing) -> Picture:
    return as_picture(describe_binary(mask, spacing, as_chunked), "auto", None, None)


def _distances(grid: Grid, factor: float, block: Block, samples: Any, valid: Any) -> np.ndarray:
    inside = binary(samples, valid)
    return find_distances(inside, grid.resized(inside.shape), factor)[block.own]


def _depths(grid: Grid, *window: Any) -> tuple[np.ndarray, np.ndarray]:
    relief = _distances(grid, -1, *window)
    return relief, relief < 0


def _greatest(grid: Grid, *window: Any) -> float:
    return float(_distances(grid, 1, *window).max())


def _distance_reach(frame: Picture, grid: Grid, progress: bool) -> list[int] | None:
    """A halo that holds each pixel's nearest one outside the mask; None if the mask is full."""

    def in_pixels(distance: float) -> list[int]:
        return [math.ceil(distance / step) for step in grid.relative_spacing]

    tried = _FIRST_REACH
    while True:  # a window can only overstate a distance, so any finite one is enough
        tiling = Tiling(frame.samples.chunks[:-1], in_pixels(tried), in_pixels(tried))
        lazy = tiling.gather(functools.partial(_greatest, grid), frame.samples, frame.valid)
        found = compute(lazy, title="radius", progress=progress)[0]
        if found.max() < math.inf:
            return in_pixels(found.max())
        if found.min() == math.inf:
            return None
        tried *= 4


def _landscape(sighting: Sighting, block: Block, pixels: Any, mask: Any) -> Any:
    own = tuple(
        slice(*run.indices(side)[:2]) for run, side in zip(block.own, pixels.shape, strict=False)
    )
    return sighting.landscape(Excerpt(pixels, mask, own, tuple(run.start for run in block.place)))


def _label_peaks(
    frame: Picture,
    grid: Grid,
    derive: Callable[..., Any],
    reach: Sequence[int],
    rule: PeakRule,
    progress: bool,
) -> da.Array:
    found = Basins(frame.samples, frame.valid, grid, progress, derive, reach)
    if not found.count:
        return da.zeros_like(found.labels)
    check_nodes(found.count)
    lazy = found.gather(functools.partial(_peaks, grid), reshape=_heights)
    parts = compute(lazy, title="peaks", progress=progress)[0].flat
    edges, saddles, nodes, floors = (np.concatenate(column) for column in zip(*parts, strict=True))
    return look_up(
        found.labels, rule.label_table(edges, saddles, minimum_by(nodes, floors, found.count))
    )


def _heights(relief: np.ndarray) -> np.ndarray:
    return corner_means(relief, Grid(relief.shape))


def _peaks(grid: Grid, _: Block, window: np.ndarray, heights: np.ndarray, __: None) -> Any:
    """The edges with their saddles, and the nodes with their floors."""
    labels, values = local_labels(window)
    nodes, heights = (values - 1).astype(np.int32), frozen(heights)
    edges, saddles = find_saddles(labels, len(nodes), heights, grid.resized(labels.shape))
    return nodes[edges], saddles, nodes, basin_floors(labels, len(nodes), heights)
