"""The lowest saddles between basins, and what can be decided by going through them in order."""

import numpy as np

from ncutws._core._kernels.grouping import end_of_run
from ncutws._core._kernels.machine import greater, lesser
from ncutws._core._kernels.union_find import find, union
from ncutws._core.jit import kernel


@kernel
def spread_seeds(
    edges: np.ndarray,
    saddles: np.ndarray,
    parent: np.ndarray,
    result: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Kruskal's algorithm on sorted edges, where a group without a label takes the first it meets.

    All the edges of one height count as simultaneous. `result` has the arrays of a `Spread`,
    and starts with the seeds and no pools.
    """
    (labels, pools, water), start = result, 0
    while start < len(edges):
        end, arrivals = end_of_run(saddles, start, len(saddles)), start
        for edge in range(start, end):
            first, second = find(parent, edges[edge, 0]), find(parent, edges[edge, 1])
            if labels[first] == 0 and labels[second] == 0:
                parent[np.uintp(max(first, second))] = min(first, second)
            elif labels[first] == 0 or labels[second] == 0:
                giver = first if labels[second] == 0 else second
                edges[arrivals, 0], edges[arrivals, 1] = giver, first + second - giver
                arrivals += 1
        for edge in range(start, arrivals):
            giver, taker = edges[edge, 0], find(parent, edges[edge, 1])
            if labels[taker] == 0:
                labels[taker], water[taker] = labels[giver], saddles[start]
            if pools[giver] != 0 or labels[taker] != labels[giver]:
                pools[taker] = taker + 1
        start = end
    for node in range(len(parent)):
        root = np.uintp(find(parent, node))
        labels[node], pools[node], water[node] = labels[root], pools[root], water[root]


@kernel
def measure_dynamics(
    merges: np.ndarray, parent: np.ndarray, floors: np.ndarray, saddles: np.ndarray
) -> None:
    """Turn the saddle of each merge into the depth of the shallower of its two lakes."""
    for index in range(len(merges)):
        first, second = find(parent, merges[index, 0]), find(parent, merges[index, 1])
        saddles[index] -= greater(floors[first], floors[second])
        floors[union(parent, first, second)] = lesser(floors[first], floors[second])
