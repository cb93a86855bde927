"""Sorting, summing and looking up by index."""

from typing import Any

import numpy as np

from ncutws._core._kernels.portable import Run, each, lower
from ncutws._core.jit import float_kernel, inline, kernel


@kernel
def look_up(run: Run, labels: np.ndarray, table: np.ndarray, result: np.ndarray) -> None:
    last = np.uintp(len(table) - 1)
    for pixel in each(run):
        # Callers may hold on to their labels and change them; the clamp keeps that harmless.
        result[np.uintp(pixel)] = table[min(np.uintp(labels[np.uintp(pixel)]), last)]


@inline
def fill(array: np.ndarray, value: Any) -> None:
    """NumPy's own would give up the GIL, and a thread may wait long to get it back."""
    for index in range(len(array)):
        array[index] = value


@inline
def count_up(array: np.ndarray) -> None:
    for index in range(len(array)):
        array[index] = index


@inline
def end_of_run(values: np.ndarray, start: int, stop: int) -> int:
    end = start + 1
    while end < stop and values[np.uintp(end)] == values[np.uintp(start)]:
        end += 1
    return end


@inline
def _sort_by_node(
    edges: np.ndarray, end: int, order: np.ndarray, starts: np.ndarray, result: np.ndarray
) -> None:
    """Stable counting sort of `order` by one end of the edges. `starts` has nodes + 1 slots."""
    fill(starts, np.int32(0))
    for edge in range(len(edges)):
        starts[np.uintp(edges[edge, end] + 1)] += 1
    for node in range(1, len(starts)):
        starts[node] += starts[node - 1]
    for index in range(len(order)):
        row = np.uintp(edges[np.uintp(order[index]), end])
        result[np.uintp(starts[row])] = order[index]
        starts[row] += 1


@inline
def _number_runs(edges: np.ndarray, order: np.ndarray, indices: np.ndarray) -> int:
    """Give each edge the number of its run of equal edges in `order`, and return how many."""
    last, low, high = -1, -1, -1
    for index in range(len(order)):
        edge = np.uintp(order[index])
        last += int((edges[edge, 0] != low) | (edges[edge, 1] != high))
        low, high = edges[edge, 0], edges[edge, 1]
        indices[edge] = last
    return last + 1


@kernel
def number_distinct(edges: np.ndarray, scratch: np.ndarray, indices: np.ndarray) -> int:
    """The indices of `distinct_edges`; returns how many. `scratch` has edges + nodes + 1 slots."""
    order, starts = scratch[: len(edges)], scratch[len(edges) :]
    count_up(order)
    _sort_by_node(edges, np.intp(1), order, starts, indices)
    _sort_by_node(edges, np.intp(0), indices, starts, order)
    return _number_runs(edges, order, indices)


@kernel
def scatter_edges(edges: np.ndarray, indices: np.ndarray, result: np.ndarray) -> None:
    for edge in range(len(edges)):
        index = np.uintp(indices[edge])
        result[index, 0], result[index, 1] = edges[edge, 0], edges[edge, 1]


@kernel
def sum_at(result: np.ndarray, indices: np.ndarray, values: np.ndarray) -> None:
    fill(result, 0)
    for index in range(len(indices)):
        result[np.uintp(indices[index])] += values[index]


@kernel
def minimum_at(result: np.ndarray, indices: np.ndarray, values: np.ndarray) -> None:
    for index in range(len(indices)):
        slot = np.uintp(indices[index])
        result[slot] = min(result[slot], values[index])


@inline
def entry_of(weight: Any, index: int) -> Any:
    """An index, below bits that rank its weight as a float32."""
    single = np.float32(np.float32(weight) + np.float32(0))  # turns -0 into 0
    bits = np.int64(single.view(np.int32))
    return (bits ^ (bits >> 31) & 0x7FFFFFFF) << 32 | index


@kernel
def pack_ranks(weights: np.ndarray, entries: np.ndarray) -> bool:
    """The `entry_of` each weight; return whether none was rounded."""
    exact = True
    for index in range(len(weights)):
        entries[index] = entry_of(weights[index], index)
        exact &= np.float32(weights[index]) == weights[index]
    return exact


@float_kernel
def sum_rows(rows: np.ndarray, indices: np.ndarray, sums: np.ndarray) -> None:
    for slot in range(len(sums)):
        for column in range(sums.shape[1]):
            sums[slot, column] = 0
    for index in range(len(indices)):
        row, total = rows[index], sums[np.uintp(indices[index])]
        for column in range(len(row)):
            total[column] += row[column]


@kernel
def lower_at(run: Run, result: np.ndarray, indices: np.ndarray, values: np.ndarray) -> None:
    for index in each(run):
        lower(result, indices[index], values[index])


@kernel
def count_below(rows: np.ndarray, splitters: np.ndarray, counts: np.ndarray) -> None:
    """How many splitters lie below the first value of each row."""
    for index in range(len(rows)):
        count = 0
        for splitter in range(len(splitters)):
            count += splitters[splitter] < rows[index, 0]
        counts[index] = count


@kernel
def deal(keys: np.ndarray, rows: np.ndarray, ends: np.ndarray, result: np.ndarray) -> None:
    """A stable counting sort of rows of an even length, and where each key's end."""
    fill(ends, np.int64(0))
    for index in range(len(keys)):
        ends[keys[index]] += 1
    start = 0
    for key in range(len(ends)):
        start, ends[key] = start + ends[key], start
    for index in range(len(keys)):
        row = np.uintp(ends[keys[index]])
        ends[keys[index]] += 1
        for column in range(0, rows.shape[1], 2):
            result[row, column], result[row, column + 1] = (
                rows[index, column],
                rows[index, column + 1],
            )


@kernel
def fold_rows(
    run: Run, result: np.ndarray, rows: np.ndarray, firsts: np.ndarray, least: int
) -> None:
    for item in each(run):
        group, column = item // rows.shape[1], item % rows.shape[1]
        total = rows[firsts[group], column]
        for row in range(firsts[group] + 1, firsts[group + 1]):
            total = min(total, rows[row, column]) if column == least else total + rows[row, column]
        result[group, column] = total
