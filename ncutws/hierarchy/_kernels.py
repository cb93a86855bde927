"""The ultrametric contour map, and walks through the nodes."""

import numpy as np

from ncutws._core.jit import kernel


@kernel
def interleave_cracks(
    below: np.ndarray, right: np.ndarray, levels: np.ndarray, rows: tuple[int, int], ucm: np.ndarray
) -> None:
    """Write some rows of pixels into a contour map, each with its two cracks and their corner.

    `below` and `right` hold indices in the rising `levels`.
    """
    width = below.shape[1]
    for y in range(rows[0], rows[1]):
        upper, lower = ucm[2 * y + 1, 1:], ucm[2 * y + 2, 1:]
        for x in range(width):
            under, beside = below[y, x], right[y, x]
            # The highest of a corner's four cracks occurs twice, so three are enough.
            corner = max(under, beside, below[y, np.uintp(min(x + 1, width - 1))])
            upper[2 * x], upper[2 * x + 1] = 0, levels[np.uintp(beside)]
            lower[2 * x], lower[2 * x + 1] = levels[np.uintp(under)], levels[np.uintp(corner)]


@kernel
def join_children(children: np.ndarray, leaves: int, is_maximum: bool, values: np.ndarray) -> None:
    """Fill each row after the leaves' with the sum or the maximum of its children's."""
    for node in range(leaves, len(children)):
        for column in range(values.shape[1]):
            one, other = values[children[node, 0], column], values[children[node, 1], column]
            values[node, column] = max(one, other) if is_maximum else one + other


@kernel
def number_leaves(
    parents: np.ndarray, children: np.ndarray, sizes: np.ndarray, firsts: np.ndarray
) -> None:
    """How many leaves come before each node's, in a walk through the forest."""
    used = 0
    for node in range(len(parents) - 1, -1, -1):
        if parents[node] == node:
            firsts[node] = used
            used += sizes[node]
        if children[node, 0] >= 0:
            firsts[children[node, 0]] = firsts[node]
            firsts[children[node, 1]] = firsts[node] + sizes[children[node, 0]]


@kernel
def climb(parents: np.ndarray, tops: np.ndarray) -> None:
    """Turn each of the first nodes into its highest ancestor among them."""
    for node in range(len(tops) - 1, -1, -1):
        if parents[node] < len(tops):
            tops[node] = tops[parents[node]]
