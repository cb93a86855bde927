"""Sorting, summing and looking up by index."""

import numpy as np

from ncutws._core.jit import float_kernel, kernel


@kernel
def look_up(labels: np.ndarray, table: np.ndarray, result: np.ndarray) -> None:
    last = np.uintp(len(table) - 1)
    for pixel in range(len(labels)):
        # Callers may hold on to their labels and change them; the clamp keeps that harmless.
        result[pixel] = table[min(np.uintp(labels[pixel]), last)]


@kernel
def sort_by_node(
    edges: np.ndarray, end: int, order: np.ndarray, starts: np.ndarray, result: np.ndarray
) -> None:
    """Stable counting sort of `order` by one end of the edges. `starts` has nodes + 1 zeros."""
    for edge in range(len(edges)):
        starts[np.uintp(edges[edge, end] + 1)] += 1
    for node in range(1, len(starts)):
        starts[node] += starts[node - 1]
    for index in range(len(order)):
        row = np.uintp(edges[np.uintp(order[index]), end])
        result[np.uintp(starts[row])] = order[index]
        starts[row] += 1


@kernel
def number_runs(edges: np.ndarray, order: np.ndarray, indices: np.ndarray) -> int:
    """Give each edge the number of its run of equal edges in `order`, and return how many."""
    last, low, high = -1, -1, -1
    for index in range(len(order)):
        edge = np.uintp(order[index])
        last += int((edges[edge, 0] != low) | (edges[edge, 1] != high))
        low, high = edges[edge, 0], edges[edge, 1]
        indices[edge] = last
    return last + 1


@kernel
def scatter_edges(edges: np.ndarray, indices: np.ndarray, result: np.ndarray) -> None:
    for edge in range(len(edges)):
        index = np.uintp(indices[edge])
        result[index, 0], result[index, 1] = edges[edge, 0], edges[edge, 1]


@kernel
def add_at(result: np.ndarray, indices: np.ndarray, values: np.ndarray) -> None:
    for index in range(len(indices)):
        result[np.uintp(indices[index])] += values[index]


@kernel
def minimum_at(result: np.ndarray, indices: np.ndarray, values: np.ndarray) -> None:
    for index in range(len(indices)):
        slot = np.uintp(indices[index])
        result[slot] = min(result[slot], values[index])


@kernel
def pack_ranks(weights: np.ndarray, entries: np.ndarray) -> bool:
    """Each index, below the bits of its weight as float32; return whether none was rounded."""
    exact = True
    for index in range(len(weights)):
        single = np.float32(np.float32(weights[index]) + np.float32(0))  # turns -0 into 0
        bits = np.int64(single.view(np.int32))
        entries[index] = (bits ^ (bits >> 31) & 0x7FFFFFFF) << 32 | index
        exact &= single == weights[index]
    return exact


@float_kernel
def sum_rows(rows: np.ndarray, indices: np.ndarray, sums: np.ndarray) -> None:
    for index in range(len(indices)):
        row, total = rows[index], sums[np.uintp(indices[index])]
        for column in range(len(row)):
            total[column] += row[column]
