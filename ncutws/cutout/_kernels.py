"""Paths and sums on the graph of pieces."""

import numpy as np

from ncutws._core.jit import float_kernel, kernel


@kernel
def shorten_paths(edges: np.ndarray, costs: np.ndarray, distances: np.ndarray) -> None:
    """Bellman and Ford's sweeps, for (E, K) costs and (n, K) distances at once.

    A path costs the sum of its edges in the odd columns, and its dearest edge in the even ones.
    Pieces are numbered row by row, so that a few sweeps there and back reach them all.
    """
    has_changed, is_forward = True, True
    while has_changed:
        has_changed = False
        for step in range(len(edges)):
            edge = np.uintp(step if is_forward else len(edges) - 1 - step)
            first, second = np.uintp(edges[edge, 0]), np.uintp(edges[edge, 1])
            for column in range(costs.shape[1]):
                one, other = distances[first, column], distances[second, column]
                near, cost = min(one, other), costs[edge, column]
                through = near + cost if column & 1 else max(near, cost)
                has_changed |= through < max(one, other)
                distances[first, column] = min(one, through)
                distances[second, column] = min(other, through)
        is_forward = not is_forward


@float_kernel
def add_neighbours(
    edges: np.ndarray, weights: np.ndarray, values: np.ndarray, sums: np.ndarray
) -> None:
    """Add to each node the weighted values of its neighbours, for (E, K) weights."""
    for edge in range(len(edges)):
        first, second = np.uintp(edges[edge, 0]), np.uintp(edges[edge, 1])
        for column in range(weights.shape[1]):
            sums[first, column] += weights[edge, column] * values[second, column]
            sums[second, column] += weights[edge, column] * values[first, column]


@kernel
def raise_lines(spans: np.ndarray, values: np.ndarray, lines: np.ndarray) -> None:
    """Each line gets the greatest value of the pieces whose (start, stop) span it."""
    for piece in range(len(spans)):
        for line in range(spans[piece, 0], spans[piece, 1]):
            lines[line] = max(lines[line], values[piece])
