"""Average linkage on a graph of any size. Arguments are trusted."""

from typing import Any, NamedTuple

import numpy as np

from ncutws._core import memory
from ncutws._core.checks import frozen
from ncutws._core.device import launch
from ncutws._core.grouping import find_indices, gather
from ncutws._core.sets import number_sets
from ncutws._core.threads import bands, concatenate, parallel_map
from ncutws.basins import merge_contacts
from ncutws.graph._kernels import weakest as kernels
from ncutws.graph._linkage import average_linkage

_LARGE_GRAPH, _SPECK = 50_000, 50  # nodes; pixels
_NODES_LEFT, _SHARE_LEFT = 30_000, 1 / 64  # rounds end at whichever is more
_LEAST_PROGRESS = 0.1


class _Graph(NamedTuple):
    edges: np.ndarray
    lengths: np.ndarray
    sources: np.ndarray  # for each, the first of the original edges; empty in those
    strengths: np.ndarray


def link_basins(
    edges: np.ndarray, weights: np.ndarray, lengths: np.ndarray, areas: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Average linkage as pairs of nodes and their means, which on a large graph need not rise.

    There, many nodes first merge at once, each across its weakest border: the specks, and then
    round by round the half whose border is weakest. That spares the queue, which one thread
    works through, most of its work.
    """
    nodes = len(areas)
    if nodes < _LARGE_GRAPH:
        kept, means = average_linkage(edges, weights, lengths, nodes)
        return edges[kept], means
    graph = _Graph(frozen(edges, np.int32), lengths, np.empty(0), frozen(weights, np.float64))
    enough = max(_NODES_LEFT, _SHARE_LEFT * nodes)
    found: list[tuple[np.ndarray, np.ndarray]] = []
    while nodes > enough or not found:
        weakest, parent = np.full(nodes, kernels.NO_ENTRY), np.empty(nodes, np.int32)
        launch(kernels.find_weakest, len(graph.edges), weakest, graph.edges, graph.strengths)
        moves = (
            weakest < _median(weakest)
            if found
            else (areas <= _SPECK) & (weakest != kernels.NO_ENTRY)
        )
        launch(kernels.cross_weakest, nodes, parent, graph.edges, weakest, moves)
        crossed = gather(weakest, _non_roots(parent)).astype(np.int32)
        found.append((_sources(graph, crossed), gather(graph.strengths, crossed)))
        groups, nodes = number_sets(parent)
        graph = _contracted(graph, groups, nodes)
        if len(found) > 1 and len(crossed) < _LEAST_PROGRESS * nodes:
            break
    kept, means = average_linkage(graph.edges, graph.strengths, graph.lengths, nodes)
    sources, levels = zip(*found, (_sources(graph, kept), means.astype(float)), strict=True)
    return gather(edges, concatenate(sources)), concatenate(levels)


def _median(weakest: np.ndarray) -> int:
    """Of a sample of the nodes that have a border."""
    sample = np.sort(weakest[:: len(weakest) // 4000 | 1])
    return int(sample[sample.searchsorted(kernels.NO_ENTRY) // 2])


def _non_roots(parent: np.ndarray) -> np.ndarray:
    return find_indices(
        lambda run: parent[run] != np.arange(run.start, run.stop, dtype=np.int32), parent
    )


def _sources(graph: _Graph, indices: np.ndarray) -> np.ndarray:
    return gather(graph.sources, indices).astype(np.int32) if len(graph.sources) else indices


def _contracted(graph: _Graph, groups: np.ndarray, count: int) -> _Graph:
    edges, lengths, sources, means = map(frozen, graph)

    def record(run: slice) -> np.ndarray:
        records, span = memory.empty((run.stop - run.start, 4)), (run.start, run.stop)
        views = records, records.view(np.int64)
        return records[
            : kernels.record_between(span, edges, groups, (lengths, sources, means), views)
        ].copy()

    merged: Any = merge_contacts(parallel_map(record, bands(len(edges))), count, float)
    return _Graph(*merged)
