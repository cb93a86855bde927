"""Operations on a graph given as (E, 2) int32 edges between nodes 0..n-1.

These trust their arguments: the public functions validate first.
"""

from itertools import pairwise

import numpy as np

from ncutws._checks import frozen
from ncutws._grid import relabel
from ncutws._kernels import edges as kernels
from ncutws._kernels.union_find import number_sets, union_pairs
from ncutws._threads import bands, parallel_map

_MOST_PAIRS, _MOST_PAIRS_A_NODE = 20_000_000, 300


def distinct_edges(edges: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct edges in sorted order, and the place of each given edge among them."""
    edges = frozen(edges, np.int32)
    order, spare = np.arange(len(edges), dtype=np.int32), np.empty(len(edges), np.int32)
    kernels.sort_by_node(edges, 1, order, np.zeros(nodes + 1, np.int32), spare)
    kernels.sort_by_node(edges, 0, spare, np.zeros(nodes + 1, np.int32), order)
    count = kernels.number_runs(edges, order, spare)
    del order  # lowers the peak memory
    distinct = np.empty((count, 2), np.int32)
    kernels.place_edges(edges, spare, distinct)
    return distinct, spare


def contract_edges(
    edges: np.ndarray, groups: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct edges between groups of nodes, and the place of each given edge among them.

    An edge within group g gets the place len(result) + g.
    """
    between, places = np.empty(edges.shape, np.int32), np.empty(len(edges), np.int32)
    edges, groups = frozen(edges, np.int32), frozen(groups, np.int32)
    found = kernels.regroup(edges, groups, count, between, places)
    distinct, merged = distinct_edges(between[:found], count)
    del between  # lowers the peak memory
    loops = np.arange(len(distinct), len(distinct) + count, dtype=np.int32)
    return distinct, relabel(places, np.concatenate([loops, merged]), out=places)


def subgraphs(
    edges: np.ndarray, groups: np.ndarray, count: int
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each group: its nodes, which edges lie within it, and those between its own numbers."""
    nodes, starts = _sort_into_groups(groups, count)
    numbers = np.empty(len(groups), np.int32)
    numbers[nodes] = np.arange(len(groups)) - np.take(starts, groups.take(nodes))
    first, second = groups.take(edges).T
    kept, firsts = _sort_into_groups(np.where(first == second, first, count), count)
    renumbered = numbers.take(edges.take(kept, axis=0))
    return [
        (nodes[start:stop], kept[low:high], renumbered[low:high])
        for (start, stop), (low, high) in zip(pairwise(starts), pairwise(firsts), strict=True)
    ]


def _sort_into_groups(groups: np.ndarray, count: int) -> tuple[np.ndarray, list[int]]:
    """The members of the groups below `count`, in their order, and where each group starts."""
    order = groups.argsort(kind="stable")
    starts = groups.take(order).searchsorted(np.arange(count + 1)).tolist()
    return order[: starts[-1]], starts


def sum_around(edges: np.ndarray, values: np.ndarray, nodes: int) -> np.ndarray:
    """For each node, the sum of the values of its edges."""
    result = np.zeros(nodes, values.dtype)
    kernels.add_at_ends(result, frozen(edges, np.int32), frozen(values))
    return result


def sum_by(places: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Sums of `values` grouped by place, in their own type."""
    result = np.zeros(count, values.dtype)
    kernels.add_at(result, frozen(places), frozen(values))
    return result


def minimum_by(places: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    result = np.full(count, np.inf, values.dtype)
    kernels.minimum_at(result, frozen(places), frozen(values))
    return result


def components(edges: np.ndarray, nodes: int) -> tuple[np.ndarray, int]:
    """Each node's connected component, numbered from 0 by first node, and their count."""
    parent, numbers = np.arange(nodes, dtype=np.int32), np.empty(nodes, np.int32)
    union_pairs(parent, frozen(edges, np.int32))
    return numbers, number_sets(parent, numbers)


def neighbour_lists(edges: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compressed rows: where each node's list starts, its neighbours, and the edges to them."""
    if len(edges) >= 2**30:
        raise ValueError(f"the graph is too large: it has {len(edges):,} edges")
    starts = np.zeros(nodes + 2, np.int32)
    neighbours, through = np.empty((2, 2 * len(edges)), np.int32)
    kernels.list_neighbours(frozen(edges, np.int32), starts, neighbours, through)
    return starts[:-1], neighbours, through


def edges_within(edges: np.ndarray, nodes: int, order: int) -> np.ndarray:
    """The distinct `edges`, then the other pairs that a path of at most `order` of them joins."""
    if order == 1:
        return edges
    starts, neighbours, _ = neighbour_lists(edges, nodes)
    counts, limit = [], max(_MOST_PAIRS, _MOST_PAIRS_A_NODE * nodes)

    def list_pairs(run: slice) -> list[np.ndarray]:
        seen, queue = np.full(nodes, -1, np.int32), np.empty(nodes + 1, np.int32)
        pairs = np.empty((nodes + (1 << 16), 2), np.int32)
        parts, node = [], run.start
        while node < run.stop:
            count, node = kernels.reach(
                starts, neighbours, (node, run.stop), min(order, nodes), seen, queue, pairs
            )
            parts.append(pairs[:count].copy())
            counts.append(count)
            if sum(counts) > limit:
                raise ValueError(f"order is {order}, which links over {limit:,} pairs; lower it")
        return parts

    runs = bands(nodes, 1, max(1 << 13, nodes // 8))
    farther = [part for parts in parallel_map(list_pairs, runs) for part in parts]
    return np.concatenate([edges, *farther])
