"""One round in which many nodes merge at once, each across its weakest border."""

import numpy as np

from ncutws._core._kernels.grouping import entry_of
from ncutws._core._kernels.portable import Run, each, lower
from ncutws._core.jit import kernel

NO_ENTRY = 2**63 - 1


@kernel
def find_weakest(run: Run, weakest: np.ndarray, edges: np.ndarray, weights: np.ndarray) -> None:
    """The least of the `sorted_entries` round each node."""
    for edge in each(run):
        entry = entry_of(weights[edge], edge)
        lower(weakest, edges[edge, 0], entry)
        lower(weakest, edges[edge, 1], entry)


@kernel
def cross_weakest(
    run: Run, parent: np.ndarray, edges: np.ndarray, weakest: np.ndarray, moves: np.ndarray
) -> None:
    """Hang the nodes that move. Of two that move to each other, the earlier stays."""
    for node in each(run):
        parent[node] = node
        if moves[node]:
            edge = np.uintp(weakest[node] & 0xFFFFFFFF)
            other = edges[edge, 0] - node + edges[edge, 1]
            stays = moves[other] & (weakest[other] == weakest[node]) & (node < other)
            parent[node] = node if stays else other


@kernel
def record_between(
    edges: np.ndarray,
    groups: np.ndarray,
    columns: tuple[np.ndarray, np.ndarray, np.ndarray],
    records: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> int:
    """Record the edges between groups, with their lengths, sources and means; return how many."""
    count, (lengths, sources, means) = 0, columns
    for edge in range(len(edges)):
        one, other = groups[np.uintp(edges[edge, 0])], groups[np.uintp(edges[edge, 1])]
        at = np.uintp(count)
        records[0][at] = np.int64(max(one, other)) << 32 | min(one, other)
        records[1][at], records[2][at] = lengths[edge], sources[edge]
        records[3][at] = lengths[edge] * means[edge]
        count += int(one != other)
    return count
