"""The twins of rainfall, borders, sums and flooding, on a GPU. No grid here wraps round."""

import contextlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from ncutws._core._cuda import Groups, as_edges
from ncutws._core._kernels.neighbours import Neighbours
from ncutws._core.checks import frozen
from ncutws._core.device import launch, to_host
from ncutws._core.gpu import cupy
from ncutws._core.grid import Grid, as_slices
from ncutws._core.sets import number_sets
from ncutws.basins import _flooding
from ncutws.basins._borders import Borders
from ncutws.basins._kernels import cuda as kernels
from ncutws.basins._kernels.measures import Sums
from ncutws.basins._measures import Measures, blank_sums, measures_of


def _flat(array: Any, dtype: Any) -> Any:
    """Kernels take an empty array for None."""
    return cupy.empty(0, dtype) if array is None else frozen(array).reshape(-1)


def find_basins(relief: Any, mask: Any, grid: Grid | None = None) -> tuple[Any, int]:
    size, neighbours = relief.size, (grid or Grid(relief.shape)).neighbours
    links, is_pit = cupy.empty(size + 1, np.int32), cupy.empty(size, bool)
    links[:1] = 0
    launch(
        kernels.link_pixels, size, _flat(relief, None), _flat(mask, bool), neighbours, links, is_pit
    )
    launch(kernels.join_pit_pixels, size, is_pit, neighbours, links)
    del is_pit
    numbers, count = number_sets(links)
    return numbers[1:].reshape(relief.shape), count - 1


def find_borders(labels: Any, count: int, relief: Any = None, grid: Grid | None = None) -> Borders:
    grid = grid or Grid(labels.shape)
    flat, heights, neighbours = _flat(labels, None), _flat(relief, np.float32), grid.neighbours
    later = neighbours.steps[len(neighbours.steps) // 2 :]
    flags, counts = cupy.empty(len(flat), np.int16), cupy.empty(len(flat), np.uint8)
    launch(kernels.flag_contacts, len(flat), flat, heights, neighbours, flags, counts)
    stops = counts.cumsum(dtype=np.int64)
    contacts, flat_steps = int(stops[-1]), grid.flat_steps(later)
    records = cupy.empty(contacts, np.int64), cupy.empty(contacts, np.int64)
    launch(kernels.list_flagged, len(flat), flat, flags, stops, flat_steps, records)
    del flags, counts, stops
    groups = Groups(*records)
    del records
    steps = np.column_stack([flat_steps, np.abs(later).sum(axis=1) == 1])
    rows = cupy.empty((groups.parts, 3))
    launch(kernels.sum_contacts, len(rows), groups.items, groups.starts, heights, steps, rows)
    lengths, saddles, totals = groups.fold(rows, least=1).T
    means = cupy.where(lengths > 0, totals / cupy.maximum(lengths, 1), saddles)
    measures = (None, None) if relief is None else (saddles.copy(), means)
    return Borders(as_edges(groups.keys), lengths.astype(np.int32), *measures)


def find_saddles(basins: Any, count: int, relief: Any, grid: Grid | None = None) -> tuple[Any, Any]:
    borders = find_borders(basins, count, relief, grid)
    return borders.edges, borders.saddles


def basin_floors(basins: Any, count: int, relief: Any) -> Any:
    floors = cupy.full(count, np.inf)
    launch(kernels.lower_to_floors, basins.size, _flat(basins, None), _flat(relief, None), floors)
    return floors


def sum_pixels(labels: Any, count: int) -> Any:
    return cupy.bincount(labels.reshape(-1), minlength=count + 1)[1:].astype(float)


def _runs(labels: Any) -> Groups:
    """The first pixels of short runs along the rows, by their nodes."""
    flat, is_start = _flat(labels, None), cupy.empty(labels.size, bool)
    launch(kernels.flag_runs, len(flat), flat, labels.shape[-1], is_start)
    starts = cupy.flatnonzero(is_start)
    return Groups(flat.take(starts) - np.int32(1), starts)


def _solid(labels: Any, pixels: Any) -> tuple[Any, Any]:
    values = cupy.empty((*labels.shape, 0), np.uint8) if pixels is None else pixels
    return frozen(as_slices(labels)), frozen(as_slices(values, 1))


def sum_regions(labels: Any, pixels: Any) -> Any:
    runs, (solid, values) = _runs(labels), _solid(labels, pixels)
    rows = cupy.zeros((runs.parts, 4 + values.shape[-1]))
    launch(kernels.sum_parts, len(rows), solid, values, runs.items, runs.starts, rows)
    sums = cupy.zeros((int(labels.max()), rows.shape[1]))
    sums[runs.keys] = runs.fold(rows)
    return sums


def measure_shapes(labels: Any, count: int, grid: Grid, pixels: Any = None) -> Measures:
    """On the host."""
    runs, (solid, values) = _runs(labels), _solid(labels, pixels)
    sums = blank_sums(cupy, runs.parts, values.shape[-1])
    launch(
        kernels.measure_parts,
        runs.parts,
        solid,
        values,
        runs.items,
        runs.starts,
        grid.solid_wraps,
        sums,
    )
    parts = measures_of(Sums(*map(to_host, sums)), np.zeros(3, int))
    found = parts.pooled(np.arange(len(runs.keys)).repeat(np.diff(runs.firsts.get())))
    measures, present = (
        measures_of(blank_sums(np, count, values.shape[-1]), np.zeros(3, int)),
        runs.keys.get(),
    )
    for column, own in zip(measures, found, strict=True):
        column[present] = own
    return measures


def split_basins(grid: Grid, relief: Any, basins: Any, indices: Any, pieces: Any) -> None:
    is_chosen = cupy.zeros(int(basins.max()) + 1, bool)
    is_chosen[basins.reshape(-1).take(indices)] = True
    with _on_host(grid, relief, basins, is_chosen, pieces) as (part, pixels, names):
        indices = indices if pixels is None else pixels.searchsorted(indices)
        _flooding.split_basins(
            *part, indices.astype(np.int32).get(), names.searchsorted(pieces).get()
        )


def dissolve_basins(grid: Grid, relief: Any, basins: Any, pools: Any, water: Any) -> None:
    with _on_host(grid, relief, basins, pools != 0, pools[:0]) as (part, _, names):
        _flooding.dissolve_basins(*part, pools.take(names).get(), water.take(names).get())


@contextlib.contextmanager
def _on_host(
    grid: Grid, relief: Any, basins: Any, is_chosen: Any, more: Any
) -> Iterator[tuple[tuple[Grid, Any, Any], Any, Any]]:
    """Let the host redraw some basins: its order settles ties, and they are mostly few.

    Gives a grid, a relief and basins; the flat pixels that they hold, or None for all; and the
    label that each of their numbers stands for, among which are 0 and `more`.
    """
    flat, neighbours, flags = basins.reshape(-1), grid.neighbours, cupy.zeros(basins.size, bool)
    launch(kernels.flag_around, len(flat), flat, is_chosen, neighbours, flags)
    pixels, part = cupy.flatnonzero(flags), grid
    if len(pixels) * len(neighbours.steps) > len(flat):  # their list would outweigh the image
        pixels = None
    else:
        others = cupy.empty((len(pixels), len(neighbours.steps)), np.int64)
        launch(kernels.list_neighbours, len(pixels), pixels, neighbours, others)
        jumps = pixels.searchsorted(others) - cupy.arange(len(pixels))[:, np.newaxis]
        listed = Neighbours(
            (0, 0, 0), neighbours.steps, neighbours.lengths, frozen(jumps.get(), np.int64)
        )
        part = SimpleNamespace(neighbours=listed)  # type: ignore[assignment]
    chosen = slice(None) if pixels is None else pixels
    names = cupy.unique(
        cupy.concatenate([flat[chosen], more.astype(np.int32), cupy.zeros(1, np.int32)])
    )
    numbers = names.searchsorted(flat[chosen]).astype(np.int32).get()
    yield (part, frozen(_flat(relief, None)[chosen].get()), numbers), pixels, names
    flat[chosen] = names.take(cupy.asarray(numbers))


def separate_labels(grid: Grid, relief: Any, labels: Any, markers: Any) -> None:
    """On the host: each pixel of a line depends on the lower ones."""
    _flooding.separate_labels(grid, frozen(relief.get()), drawn := labels.get(), markers.get())
    labels[...] = cupy.asarray(drawn)
