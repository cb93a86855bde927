"""Graphs as arrays of edges."""

import numpy as np

from ncutws._core._kernels.grouping import fill
from ncutws._core.jit import kernel


@kernel
def regroup(
    edges: np.ndarray, groups: np.ndarray, n_groups: int, between: np.ndarray, indices: np.ndarray
) -> int:
    """List the edges between groups, and return how many.

    An edge within group g gets the index g, and the i-th listed edge the index n_groups + i.
    """
    count = 0
    for edge in range(len(edges)):
        first, second = groups[np.uintp(edges[edge, 0])], groups[np.uintp(edges[edge, 1])]
        index, apart = np.uintp(count), int(first != second)
        between[index, 0], between[index, 1] = min(first, second), max(first, second)
        indices[edge] = apart * (n_groups + count) + (1 - apart) * first
        count += apart
    return count


@kernel
def index_merged(indices: np.ndarray, n_groups: int, merged: np.ndarray, count: int) -> None:
    """From the indices of `regroup` to those of `contract`, once listed edges are `merged`."""
    for edge in range(len(indices)):
        index = indices[edge]
        indices[edge] = count + index if index < n_groups else merged[np.uintp(index - n_groups)]


@kernel
def add_at_ends(result: np.ndarray, first: int, edges: np.ndarray, values: np.ndarray) -> None:
    for edge in range(len(edges)):
        result[np.uintp(edges[edge, 0] - first)] += values[edge]
        result[np.uintp(edges[edge, 1] - first)] += values[edge]


@kernel
def list_neighbours(
    edges: np.ndarray, starts: np.ndarray, neighbours: np.ndarray, through: np.ndarray
) -> None:
    """Compressed rows of both directions of each edge. `starts` has nodes + 2 slots."""
    fill(starts, np.int32(0))
    for edge in range(len(edges)):
        starts[np.uintp(edges[edge, 0] + 2)] += 1
        starts[np.uintp(edges[edge, 1] + 2)] += 1
    for node in range(1, len(starts)):
        starts[node] += starts[node - 1]
    for edge in range(len(edges)):
        for end in range(2):
            row = np.uintp(edges[edge, end] + 1)
            index = np.uintp(starts[row])
            neighbours[index], through[index] = edges[edge, 1 - end], edge
            starts[row] += 1


@kernel
def reach(
    starts: np.ndarray,
    neighbours: np.ndarray,
    nodes: tuple[int, int],
    order: int,
    seen: np.ndarray,
    queue: np.ndarray,
    pairs: np.ndarray,
) -> tuple[int, int]:
    """List the later nodes 2 to `order` steps from each node, until `pairs` is full.

    Returns the number of pairs and the first node not yet listed.
    """
    count = 0
    for node in range(nodes[0], nodes[1]):
        queue[0], seen[node] = node, node
        head, tail = 0, 1
        for _ in range(order):
            ring_end = tail
            if head == tail:
                break
            while head < ring_end:
                via = np.uintp(queue[np.uintp(head)])
                head += 1
                for slot in range(starts[via], starts[via + np.uintp(1)]):
                    other = np.uintp(neighbours[np.uintp(slot)])
                    queue[np.uintp(tail)] = other
                    tail += int(seen[other] != node)
                    seen[other] = node
        if count + tail > len(pairs):
            for index in range(tail):
                seen[queue[index]] = -1
            return count, node
        for index in range(1 + starts[node + 1] - starts[node], tail):
            pairs[np.uintp(count), 0], pairs[np.uintp(count), 1] = node, queue[index]
            count += int(queue[index] > node)
    return count, nodes[1]
