"""Sorting, summing and looking up by index. These trust their arguments."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from ncutws._core import memory
from ncutws._core._kernels import grouping as kernels
from ncutws._core.checks import frozen
from ncutws._core.device import bands_of, has_many_threads, launch, namespace, twinned
from ncutws._core.threads import (
    bands,
    concatenate,
    is_worth_sharing,
    parallel_map,
    shares,
    using_workers,
)


def relabel(labels: np.ndarray, table: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """``table[labels]`` in one parallel pass, for int32 labels."""
    result = namespace(labels).empty(labels.shape, table.dtype) if out is None else out
    source, target = frozen(labels).reshape(-1), result.reshape(-1)
    launch(kernels.look_up, len(source), source, frozen(table), target, cost=1 / 16)
    return result


def gather(array: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """``array[indices]``, for indices that are in range."""
    if len(runs := bands_of(indices, 1, 1 << 16)) < 3:
        return array.take(indices, axis=0)
    result, array = np.empty((len(indices), *array.shape[1:]), array.dtype), frozen(array)
    parallel_map(lambda run: array.take(indices[run], 0, result[run], "clip"), runs)
    return result


def find_indices(flags_of: Callable[[slice], np.ndarray], array: np.ndarray) -> np.ndarray:
    """As int32, the items of an array that pass a test, which sees one run of them at a time."""

    def find(run: slice) -> np.ndarray:
        found = flags_of(run).nonzero()[0].astype(np.int32)
        found += run.start
        return found

    size = min(max(len(array) // 16, 1 << 16), 1 << 19)
    return concatenate(parallel_map(find, bands_of(array, 1, size)))


def map_buckets(
    function: Callable[[np.ndarray], Any],
    parts: list[Any],
    keys_of: Callable[[np.ndarray], np.ndarray],
) -> list[Any]:
    """Deal the float64 rows of some parts into buckets by their uint8 keys, and map each bucket.

    Its rows keep their order. The parts are used up.
    """

    def deal(index: int) -> dict[int, np.ndarray]:
        rows, parts[index], ends = parts[index], None, np.empty(256, np.int64)
        kernels.deal(
            keys_of(rows), rows.view(np.int64), ends, (dealt := np.empty_like(rows)).view(np.int64)
        )
        runs = enumerate(itertools.pairwise([0, *ends.tolist()]))
        return {key: dealt[start:stop] for key, (start, stop) in runs if start < stop}

    buckets: dict[int, list[np.ndarray]] = {}
    for pieces in parallel_map(deal, range(len(parts))):
        while pieces:
            key, piece = pieces.popitem()
            buckets.setdefault(key, []).append(piece)
    return parallel_map(lambda key: function(memory.joined(buckets.pop(key))), sorted(buckets))


@twinned
def distinct_edges(edges: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct edges in sorted order, and the index of each given edge among them."""
    edges, indices = np.ascontiguousarray(edges, np.int32), memory.empty(len(edges), np.int32)
    count = kernels.number_distinct(edges, memory.empty(len(edges) + nodes + 1, np.int32), indices)
    kernels.scatter_edges(edges, indices, distinct := np.empty((count, 2), np.int32))
    return distinct, indices


def label_table(groups: np.ndarray) -> np.ndarray:
    """For `relabel`: from each node's group, counted from 0, to labels. Label 0 stays."""
    table = namespace(groups).empty(len(groups) + 1, np.result_type(groups.dtype, np.int32))
    table[0] = 0
    np.add(groups, 1, out=table[1:])
    return table


def sum_by(indices: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Sums of `values`, or of their rows, grouped by index and in their own type."""
    result = memory.empty((count, *values.shape[1:]), values.dtype)
    if values.ndim == 1:
        kernels.sum_at(result, frozen(indices), frozen(values))
    else:
        kernels.sum_rows(frozen(values), frozen(indices), result)
    return result


def sum_in_bands(
    add: Callable[[slice, int, np.ndarray], None], indices: np.ndarray, count: int, dtype: Any
) -> np.ndarray:
    """Sums by indices that come roughly in order, so that each band needs only a part of the table.

    `add` gets a band, the index with which its part starts, and that part.
    """
    total = np.zeros(count, dtype)
    if len(runs := bands(len(indices), 1, max(1 << 18, len(indices) // 16 + 1))) == 1:
        add(runs[0], 0, total)
        return total

    def add_band(run: slice) -> tuple[int, np.ndarray]:
        low = int(indices[run].min())
        add(run, low, sums := np.zeros(int(indices[run].max()) + 1 - low, dtype))
        return low, sums

    for low, sums in parallel_map(add_band, runs):
        total[low : low + len(sums)] += sums
    return total


def minimum_by(indices: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    result = namespace(values).full(count, np.inf, values.dtype)
    if has_many_threads(values):
        launch(kernels.lower_at, len(values), result, frozen(indices), frozen(values))
    else:
        kernels.minimum_at(result, frozen(indices), frozen(values))
    return result


_FEW = 250  # weights, which a plain argsort orders as quickly


def sorted_entries(weights: np.ndarray) -> tuple[np.ndarray, bool]:
    """``rank << 32 | index``, since a plain sort is far quicker than an argsort.

    Ranks are those of float32. Also returns whether that holds every weight exactly.
    """
    entries = memory.empty(len(weights), np.int64)
    exact = kernels.pack_ranks(frozen(weights), entries)
    entries.sort()
    return entries, exact


@twinned
def ascending(weights: np.ndarray) -> np.ndarray:
    """A stable argsort, as int32."""
    fits_float = weights.itemsize < 8 or weights.dtype == float
    if fits_float and is_worth_sharing(len(weights)) and len(runs := shares(len(weights))) > 1:
        return _ascending_in_buckets(weights, runs)
    if len(weights) < _FEW:
        return weights.argsort(kind="stable").astype(np.int32)
    entries, exact = sorted_entries(weights)
    order = entries.astype(np.int32)
    if exact:
        return order
    return order[np.argsort(weights[order], kind="stable")]  # all but sorted, and so quick


def _ascending_in_buckets(weights: np.ndarray, runs: list[slice]) -> np.ndarray:
    """A sample sort."""
    sample = np.sort(weights[:: len(weights) // 2000 | 1]).astype(float)
    splitters = sample[np.linspace(0, len(sample), min(len(runs), 64), False, dtype=int)[1:]]

    def rows_of(run: slice) -> np.ndarray:
        return np.column_stack([weights[run], np.arange(run.start, run.stop, 1.0)])

    def keys_of(rows: np.ndarray) -> np.ndarray:
        kernels.count_below(rows, splitters, keys := np.empty(len(rows), np.uint8))
        return keys

    def sort(rows: np.ndarray) -> np.ndarray:
        with using_workers(1):  # also where ties leave one bucket
            return rows[:, 1].astype(np.int32).take(ascending(rows[:, 0]))

    return concatenate(map_buckets(sort, parallel_map(rows_of, runs), keys_of))


def sort_edges(edges: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """New arrays of both, from the least weight to the greatest."""
    order = ascending(weights)
    return gather(edges, order), gather(weights, order)
