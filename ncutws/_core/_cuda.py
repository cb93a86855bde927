"""Sorting and grouping on a GPU."""

from typing import Any

import numpy as np

from ncutws._core._kernels.grouping import fold_rows
from ncutws._core.device import launch
from ncutws._core.gpu import cupy

_PART = 256  # items that one thread takes in turn


def ascending(weights: Any) -> Any:
    return weights.argsort().astype(np.int32)  # CuPy's is stable


def distinct_edges(edges: Any, nodes: int) -> tuple[Any, Any]:
    keys, indices = cupy.unique(
        edges[:, 0].astype(np.int64) << 32 | edges[:, 1], return_inverse=True
    )
    return as_edges(keys), indices.astype(np.int32)


def as_edges(keys: Any) -> Any:
    """(E, 2) nodes from ``first << 32 | second``."""
    edges = cupy.empty((len(keys), 2), np.int32)
    edges[:, 0], edges[:, 1] = keys >> 32, keys & 0xFFFFFFFF
    return edges


class Groups:
    """Items sorted by their keys, in short parts that each have one key.

    A thread sums up a part, and another its group's parts. Atomic sums would be as quick, but
    would round differently on every run.

    Attributes
    ----------
    keys : array
        The distinct ones, rising.
    items : array
    starts : array
        Where each part starts among the items, and a last end.
    firsts : array
        Each group's first part, and a last end.
    """

    def __init__(self, keys: Any, items: Any) -> None:
        order = keys.argsort()
        keys, self.items = keys.take(order), items.take(order)
        del order
        is_first = cupy.ones(len(keys) + 1, bool)
        is_first[1:-1] = keys[1:] != keys[:-1]
        is_start = is_first.copy()
        is_start[::_PART] = True
        self.starts = cupy.flatnonzero(is_start)
        self.firsts = cupy.flatnonzero(is_first.take(self.starts))
        self.keys = keys.take(self.starts.take(self.firsts[:-1]))

    @property
    def parts(self) -> int:
        return len(self.starts) - 1

    def fold(self, rows: Any, least: int = -1) -> Any:
        """From a row for each part to one for each group: sums, or in one column the `least`."""
        result = cupy.empty((len(self.keys), rows.shape[1]), rows.dtype)
        launch(fold_rows, result.size, result, rows, self.firsts, least)
        return result
