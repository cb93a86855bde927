"""One stage's merging, from its scores."""

import numpy as np

from ncutws._core._kernels.grouping import count_up, fill
from ncutws._core.jit import kernel
from ncutws.graph._kernels.merging import (
    hang_by_size,
    index_forest,
    lowest_common_ancestors,
    sum_sides,
)


@kernel
def look_ahead(
    edges: np.ndarray,
    areas: np.ndarray,
    linkage: tuple[np.ndarray, np.ndarray],
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    meetings: np.ndarray,
) -> None:
    """For each edge, the level at which its sides meet, and their lesser and greater area then.

    `scratch` has (2, n) int32, two (n, 2) int32, an int32 for each edge, and (3, n) floats.
    """
    (merges, levels), (sets, tree, roots, ancestors, sums) = linkage, scratch
    count_up(sets[0])
    fill(sets[1], np.int32(1))
    hang_by_size(merges, sets[0], sets[1], roots)
    for node in range(len(areas)):
        tree[node, 1], sums[2, node] = len(merges), areas[node]
    index_forest((0, len(merges)), tree, roots)
    lowest_common_ancestors(tree, len(merges), edges, ancestors)
    sum_sides(roots[: len(merges)], sums[2], sums)
    for edge in range(len(edges)):
        merge = np.uintp(ancestors[edge])
        meetings[edge, 0] = levels[merge]
        meetings[edge, 1], meetings[edge, 2] = (
            min(sums[0, merge], sums[1, merge]),
            max(sums[0, merge], sums[1, merge]),
        )


@kernel
def carry_over(meetings: np.ndarray, indices: np.ndarray, outlook: np.ndarray) -> None:
    """The meetings of the contracted edges, given each old one's index among them."""
    for edge in range(len(indices)):
        for column in range(3 if indices[edge] < len(outlook) else 0):
            outlook[np.uintp(indices[edge]), column] = meetings[edge, column]


@kernel
def append_scores(
    borders: np.ndarray, scores: np.ndarray, lengths: np.ndarray, result: np.ndarray
) -> None:
    for edge in range(len(borders)):
        for column in range(borders.shape[1]):
            result[edge, column] = borders[edge, column]
        result[edge, borders.shape[1]] = scores[edge] * lengths[edge]


@kernel
def add_votes(
    meetings: np.ndarray,
    indices: np.ndarray,
    left: int,
    poll: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """For the polled borders that are still edges. Those follow `indices`, or become -1."""
    edges, latest, totals = poll
    for border in range(len(edges)):
        edge = edges[border]
        if edge >= 0:
            latest[border] = meetings[edge, 0]
            totals[border] += meetings[edge, 0]
            edges[border] = indices[edge] if indices[edge] < left else -1
