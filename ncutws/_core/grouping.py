"""Sorting, summing and looking up by index. These trust their arguments."""

import numpy as np

from ncutws._core._kernels import grouping as kernels
from ncutws._core.checks import frozen
from ncutws._core.threads import bands, parallel_map


def relabel(labels: np.ndarray, table: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """``table[labels]`` in one parallel pass, for int32 labels."""
    result = np.empty(labels.shape, table.dtype) if out is None else out
    source, target, table = frozen(labels).reshape(-1), result.reshape(-1), frozen(table)
    parallel_map(
        lambda run: kernels.look_up(source[run], table, target[run]), bands(source.size, 1, 1 << 19)
    )
    return result


def distinct_edges(edges: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct edges in sorted order, and the index of each given edge among them."""
    edges = frozen(edges, np.int32)
    order, spare = np.arange(len(edges), dtype=np.int32), np.empty(len(edges), np.int32)
    kernels.sort_by_node(edges, 1, order, np.zeros(nodes + 1, np.int32), spare)
    kernels.sort_by_node(edges, 0, spare, np.zeros(nodes + 1, np.int32), order)
    count = kernels.number_runs(edges, order, spare)
    del order  # lowers the peak memory
    distinct = np.empty((count, 2), np.int32)
    kernels.scatter_edges(edges, spare, distinct)
    return distinct, spare


def label_table(groups: np.ndarray) -> np.ndarray:
    """For `relabel`: from each node's group, counted from 0, to labels. Label 0 stays."""
    return np.append(np.int32(0), groups + 1)


def sum_by(indices: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Sums of `values`, or of their rows, grouped by index and in their own type."""
    result = np.zeros((count, *values.shape[1:]), values.dtype)
    if values.ndim == 1:
        kernels.add_at(result, frozen(indices), frozen(values))
    else:
        kernels.sum_rows(frozen(values), frozen(indices), result)
    return result


def minimum_by(indices: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    result = np.full(count, np.inf, values.dtype)
    kernels.minimum_at(result, frozen(indices), frozen(values))
    return result


_FEW = 250  # weights, which a plain argsort orders as quickly


def sorted_entries(weights: np.ndarray) -> tuple[np.ndarray, bool]:
    """``rank << 32 | index``, since a plain sort is far quicker than an argsort.

    Ranks are those of float32. Also returns whether that holds every weight exactly.
    """
    entries = np.empty(len(weights), np.int64)
    exact = kernels.pack_ranks(frozen(weights), entries)
    entries.sort()
    return entries, exact


def ascending(weights: np.ndarray) -> np.ndarray:
    """A stable argsort, as int32."""
    if len(weights) < _FEW:
        return weights.argsort(kind="stable").astype(np.int32)
    entries, exact = sorted_entries(weights)
    order = entries.astype(np.int32)
    if exact:
        return order
    return order[np.argsort(weights[order], kind="stable")]  # all but sorted, and so quick


def sort_edges(edges: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """New arrays of both, from the least weight to the greatest."""
    order = ascending(weights)
    if len(runs := bands(len(order))) < 4:
        return edges.take(order, axis=0), weights.take(order)
    results = np.empty(edges.shape, edges.dtype), np.empty(len(order), weights.dtype)

    def gather(run: slice) -> None:
        for source, result in zip((edges, weights), results, strict=True):
            source.take(order[run], axis=0, out=result[run], mode="clip")

    edges, weights = frozen(edges), frozen(weights)  # or each run would copy them
    parallel_map(gather, runs)
    return results
