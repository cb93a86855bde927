"""Weights and split points of the normalized cut."""

import numpy as np

from ncutws._core._kernels.machine import greater
from ncutws._core._kernels.union_find import find, union
from ncutws._core.jit import kernel


@kernel
def squared_distances(points: np.ndarray, edges: np.ndarray, result: np.ndarray) -> None:
    for edge in range(len(edges)):
        first, second = points[np.uintp(edges[edge, 0])], points[np.uintp(edges[edge, 1])]
        total = 0.0
        for axis in range(len(first)):
            total += (first[axis] - second[axis]) ** 2
        result[edge] = total


@kernel
def heaviest_contacts(
    edges: np.ndarray,
    weights: np.ndarray,
    touching: np.ndarray,
    partners: np.ndarray,
    heaviest: np.ndarray,
) -> None:
    """Each node's most similar neighbour among those that it touches."""
    for edge in range(len(edges)):
        if touching[edge]:
            for end in range(2):
                node = np.uintp(edges[edge, end])
                is_heavier = int(weights[edge] > heaviest[node])  # no branch could be predicted
                partners[node] += is_heavier * (edges[edge, 1 - end] - partners[node])
                heaviest[node] = greater(weights[edge], heaviest[node])


@kernel
def _sweep_cuts(
    edges: np.ndarray, weights: np.ndarray, ranks: np.ndarray, tree: np.ndarray
) -> None:
    """Leave in ``tree[n + i]`` the weight between the nodes of rank up to i and the others.

    A segment tree needs no subtraction, which would drown a cut of 1e-20 in rounding error.
    """
    nodes = len(ranks)
    for edge in range(len(edges)):
        first, second = ranks[edges[edge, 0]], ranks[edges[edge, 1]]
        low, high = min(first, second) + nodes, max(first, second) + nodes
        while low < high:
            tree[low] += weights[edge] * (low & 1)
            tree[high - 1] += weights[edge] * (high & 1)
            low, high = (low + 1) >> 1, high >> 1
    for index in range(2, 2 * nodes):
        tree[index] += tree[index >> 1]


@kernel
def best_threshold(
    edges: np.ndarray, weights: np.ndarray, volumes: np.ndarray, ranks: np.ndarray, tree: np.ndarray
) -> int:
    """The rank up to which the nodes make the least Ncut. `volumes` are in the order of rank."""
    nodes, below, above = len(ranks), 0.0, 0.0
    _sweep_cuts(edges, weights, ranks, tree)
    for rank in range(nodes - 2, -1, -1):
        above += volumes[rank + 1]
        tree[rank] = above
    best, least = 0, np.inf
    for rank in range(nodes - 1):
        below += volumes[rank]
        ncut = tree[nodes + rank] / below + tree[nodes + rank] / tree[rank]
        if ncut < least:
            best, least = rank, ncut
    return best


@kernel
def all_but_largest_piece(
    edges: np.ndarray,
    touching: np.ndarray,
    areas: np.ndarray,
    side: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Turn `side` into the nodes outside its largest connected piece."""
    parent, sizes, largest = scratch[0], scratch[1], 0
    for node in range(len(side)):
        parent[node], sizes[node] = node, 0
    for edge in range(len(edges)):
        if touching[edge] & side[np.uintp(edges[edge, 0])] & side[np.uintp(edges[edge, 1])]:
            union(parent, edges[edge, 0], edges[edge, 1])
    for node in range(len(side)):
        sizes[find(parent, node)] += areas[node] * side[node]
    for node in range(len(side)):
        largest = node if sizes[node] > sizes[largest] else largest
    for node in range(len(side)):
        side[node] = find(parent, node) != largest


@kernel
def ncut_of(edges: np.ndarray, weights: np.ndarray, volumes: np.ndarray, side: np.ndarray) -> float:
    cut, inside, outside = 0.0, 0.0, 0.0
    for edge in range(len(edges)):
        cut += weights[edge] * (side[np.uintp(edges[edge, 0])] != side[np.uintp(edges[edge, 1])])
    for node in range(len(side)):
        inside, outside = (
            inside + volumes[node] * side[node],
            outside + volumes[node] * (not side[node]),
        )
    return cut / inside + cut / outside
