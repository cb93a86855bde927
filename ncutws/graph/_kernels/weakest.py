"""One round in which many nodes merge at once, each across its weakest border."""

import numpy as np

from ncutws._core._kernels.grouping import entry_of
from ncutws._core._kernels.portable import Run, each, lower
from ncutws._core.jit import kernel
from ncutws.graph._kernels.merging import CORNER_LENGTH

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
    run: Run,
    edges: np.ndarray,
    groups: np.ndarray,
    columns: tuple[np.ndarray, np.ndarray, np.ndarray],
    records: tuple[np.ndarray, np.ndarray],
) -> int:
    """Record the edges between groups for `merge_contacts`, and return how many.

    `columns` has their lengths, their sources or nothing, and their means. `records` come with
    their int64 view. The sources stand where a contact has its saddle, of which the least stays.
    """
    count, (lengths, sources, means), (values, bits) = 0, columns, records
    for edge in range(run[0], run[1]):
        one, other = groups[np.uintp(edges[edge, 0])], groups[np.uintp(edges[edge, 1])]
        at, length = np.uintp(count), max(lengths[edge], CORNER_LENGTH)
        bits[at, 0] = np.int64(max(one, other)) << 32 | min(one, other)
        values[at, 1], values[at, 2] = length, sources[edge] if len(sources) else edge
        values[at, 3] = length * means[edge]
        count += int(one != other)
    return count
