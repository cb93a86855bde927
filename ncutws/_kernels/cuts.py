"""Weights and split points of the normalized cut."""

import numpy as np

from ncutws._jit import kernel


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
                if weights[edge] > heaviest[node]:
                    heaviest[node], partners[node] = weights[edge], edges[edge, 1 - end]


@kernel
def sweep_cuts(edges: np.ndarray, weights: np.ndarray, ranks: np.ndarray, tree: np.ndarray) -> None:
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
    for place in range(2, 2 * nodes):
        tree[place] += tree[place >> 1]
