"""The region graph of a chunked label image. The graph itself is held in memory."""

import dataclasses
import functools
from typing import Any

import dask.array as da
import numpy as np

from ncutws._core import checks
from ncutws._core.checks import MAX_INDEX, ChannelAxis, Spacing, frozen
from ncutws._core.grid import Grid
from ncutws._core.grouping import distinct_edges, minimum_by, sum_by
from ncutws._core.image import as_image, picture_under
from ncutws._core.threads import using_workers
from ncutws.basins import find_borders, local_labels, measure_regions
from ncutws.dask._blocks import Block, Tiling, box, compute, release_memory
from ncutws.dask._inputs import as_chunked, as_grid, as_mask
from ncutws.graph import RegionGraph, contact_areas


class ChunkedGraph(RegionGraph):
    """A `RegionGraph` whose `labels` are a Dask array."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if isinstance(array := getattr(self, field.name), np.ndarray):
                object.__setattr__(self, field.name, frozen(array))


def region_graph(
    basins: Any,
    image: Any = None,
    *,
    relief: Any = None,
    mask: Any = None,
    channel_axis: ChannelAxis = "auto",
    connectivity: int | None = None,
    spacing: Spacing = None,
    workers: int | None = None,
    progress: bool = False,
) -> ChunkedGraph:
    """`ncutws.region_graph` of chunked arrays: the same edges, for any chunking.

    It reads its arguments once. The graph must fit in memory, at about 200 bytes a region.

    Examples
    --------
    >>> graph = region_graph(da.from_array([[1, 1, 2, 3]], chunks=2))
    >>> graph.edges.tolist(), graph.areas.tolist()
    ([[0, 1], [1, 2]], [2, 1, 1])
    """
    labels = as_grid(basins, "basins")
    if labels.dtype.kind not in "iu":
        raise TypeError(f"basins must be integers, not of dtype {labels.dtype}")
    if (inside := as_mask(mask, labels.shape)) is not None:
        labels = labels * inside.rechunk(labels.chunks)
    grid = Grid.of(labels.shape, connectivity, spacing)
    heights = None if relief is None else as_grid(relief, "relief", labels.shape)
    pixels: Any = None
    if image is not None:
        pixels = picture_under(image, labels.shape, channel_axis, as_chunked, measured=True).samples
    lazy = Tiling(labels.chunks, 0, 1).gather(
        functools.partial(measure, grid), labels, heights, pixels
    )
    with using_workers(workers):
        return join_graph(labels, lazy, grid.spacing, progress)


def check_nodes(count: int) -> None:
    if count > MAX_INDEX:
        raise ValueError(f"a graph of {count:,} basins is too large; smooth the relief")


def join_graph(labels: Any, lazy: da.Array, spacing: Any, progress: bool) -> ChunkedGraph:
    """The graph, from `measure` of every chunk."""
    parts = [part for part in compute(lazy, title="graph", progress=progress)[0].flat if part]
    if not parts:
        raise ValueError("basins holds no region: every label is 0")

    def joined(name: str) -> np.ndarray:
        whole = np.concatenate([part.pop(name) for part in parts])
        release_memory()
        return whole

    values = _distinct([part["nodes"] for part in parts])
    check_nodes(count := len(values))
    is_dense = values[0] == 1 and values[-1] == count
    for part in parts:
        nodes = (part["nodes"] - 1 if is_dense else values.searchsorted(part["nodes"])).astype(
            np.int32
        )
        part["nodes"], part["edges"] = nodes, nodes[part["edges"]]
    if not is_dense:
        shared = da.from_array(box(values, 0), name=False)
        labels = Tiling(labels.chunks).paint(_renumber, labels, shared, dtype=np.int32)
    sums = np.zeros((len(parts[0]["sums"]), count))
    for part in parts:
        for total, share in zip(sums, part.pop("sums"), strict=True):
            np.add.at(total, part["nodes"], share)
        del part["nodes"]
    areas = sums[0].astype(np.int64)
    sums /= areas
    centroids, means = (rows.T.copy() for rows in np.split(sums[1:], [labels.ndim]))
    centroids *= spacing
    del sums, total

    edges, indices = distinct_edges(joined("edges"), count)
    lengths = sum_by(indices, joined("lengths").astype(np.int64), len(edges))
    if lengths.max(initial=0) < 2**31:
        lengths = lengths.astype(np.int32)
    passes = strengths = None
    if "passes" in parts[0]:
        passes = minimum_by(indices, joined("passes"), len(edges))
        totals = sum_by(indices, joined("totals"), len(edges))
        strengths = np.divide(totals, lengths, out=passes.copy(), where=lengths > 0)
    contacts = sum_by(indices, joined("contacts"), len(edges)) if "contacts" in parts[0] else None
    return ChunkedGraph(
        labels, edges, lengths, areas, centroids, means, passes, strengths, values, contacts
    )


def _distinct(parts: list[np.ndarray]) -> np.ndarray:
    values = np.sort(np.concatenate(parts))
    return values[np.append(True, values[1:] != values[:-1])]


def _renumber(_: Block, labels: np.ndarray, boxed: np.ndarray) -> np.ndarray:
    return (boxed.item().searchsorted(labels) + 1).astype(np.int32) * (labels != 0)


def measure(
    grid: Grid, block: Block, window: np.ndarray, relief: Any, pixels: Any = None
) -> dict[str, np.ndarray]:
    """A chunk's share of the graph, from a halo of one pixel after it.

    That is enough: two neighbours lie in a cell two pixels wide, whose first corner a chunk owns.
    """
    labels, values = local_labels(window)
    if not len(values):
        return {}
    nodes, inside, grid = values, labels != 0, grid.resized(labels.shape)
    image = None if pixels is None else as_image(pixels, -1, inside, fill=False)
    heights = None if relief is None else checks.as_relief(relief, inside)[0]
    whole = find_borders(labels, len(nodes), heights, grid)
    contacts = [contact_areas(labels, len(nodes), whole, grid)] if grid.spacing else []

    # The halo, and the faces within it, are the next chunks' to count.
    halo = np.zeros(labels.shape, labels.dtype)
    for axis, own in enumerate(block.own):
        after = (*block.own[:axis], slice(own.stop, None))
        halo[after], labels[after] = labels[after], 0
    extra = find_borders(halo, len(nodes), heights)

    areas, centroids, means = measure_regions(labels, image)
    sums = np.zeros((1 + labels.ndim + means.shape[1], len(nodes)))
    measured = np.concatenate([areas[np.newaxis], centroids.T, means.T], out=sums[:, : len(areas)])
    measured[1 : labels.ndim + 1] += [[part.start] for part in block.place]
    measured[1:] *= measured[0]
    part = {
        "nodes": nodes,
        "sums": sums,
        "edges": np.concatenate([whole.edges, extra.edges]),
        "lengths": np.concatenate([whole.lengths, -extra.lengths]),
    }
    if contacts:
        part["contacts"] = np.append(contacts[0], -contact_areas(halo, len(nodes), extra, grid))
    if heights is not None:
        borders: list[Any] = [whole, extra]
        part["passes"] = np.concatenate([each.saddles for each in borders])
        part["totals"] = np.concatenate([each.strengths for each in borders]) * part["lengths"]
    return part
