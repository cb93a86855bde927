"""Operations on a graph given as (E, 2) int32 edges between nodes 0..n-1.

These trust their arguments: the public functions validate first.
"""

import numpy as np

from ncutws._core import memory
from ncutws._core.checks import frozen
from ncutws._core.grouping import sum_in_bands
from ncutws._core.threads import bands, parallel_map
from ncutws.graph._kernels import edges as kernels

_MOST_PAIRS, _MOST_PAIRS_A_NODE = 20_000_000, 300


def sum_around(edges: np.ndarray, values: np.ndarray, nodes: int) -> np.ndarray:
    """For each node, the sum of the values of its edges."""
    edges, values = frozen(edges, np.int32), frozen(values)

    def add(run: slice, first: int, sums: np.ndarray) -> None:
        kernels.add_at_ends(sums, first, edges[run], values[run])

    return sum_in_bands(add, edges, nodes, values.dtype)


def neighbour_lists(edges: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compressed rows: where each node's list starts, its neighbours, and the edges to them."""
    if len(edges) >= 2**30:
        raise ValueError(f"the graph is too large: it has {len(edges):,} edges")
    starts = np.empty(nodes + 2, np.int32)
    neighbours, through = memory.empty((2, 2 * len(edges)), np.int32)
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
        pairs = memory.empty((nodes + (1 << 16), 2), np.int32)
        parts, node = [], run.start
        while node < run.stop:
            count, node = kernels.reach(
                starts, neighbours, (node, run.stop), min(order, nodes), seen, queue, pairs
            )
            parts.append(memory.joined([pairs[:count]]))
            counts.append(count)
            if sum(counts) > limit:
                raise ValueError(f"order is {order}, which links over {limit:,} pairs; lower it")
        return parts

    runs = bands(nodes, 1, max(1 << 13, nodes // 8))
    farther = [part for parts in parallel_map(list_pairs, runs) for part in parts]
    return memory.joined([edges, *farther])
