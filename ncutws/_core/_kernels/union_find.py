"""Disjoint sets as a parent array, which starts as ``arange(n)``."""

from typing import Any

import numpy as np

from ncutws._core._kernels.portable import Run, compare_and_swap, each
from ncutws._core.jit import inline, kernel


@inline
def find(parent: np.ndarray, node: int) -> int:
    """Root of `node`, halving the path on the way."""
    here = np.uintp(node)
    above = np.uintp(parent[here])
    while above != here:
        grandparent = parent[above]
        parent[here] = grandparent
        here = np.uintp(grandparent)
        above = np.uintp(parent[here])
    return np.intp(here)  # type: ignore[return-value]


@inline
def union(parent: np.ndarray, first: int, second: int) -> int:
    """Join two sets under their smaller root, and return it."""
    first, second = find(parent, first), find(parent, second)
    root = min(first, second)
    parent[np.uintp(max(first, second))] = root
    return root


@kernel
def union_pairs(parent: np.ndarray, pairs: np.ndarray) -> None:
    for index in range(len(pairs)):
        union(parent, pairs[index, 0], pairs[index, 1])


@kernel
def number_in_turn(parent: np.ndarray, numbers: np.ndarray) -> int:
    """Number the sets from 0 in the order of their roots, and return how many there are."""
    count = 0
    for node in range(len(parent)):
        numbers[node] = count
        count += int(parent[node] == node)
    for node in range(len(parent)):
        numbers[node] = numbers[np.uintp(find(parent, node))]
    return count


@inline
def root_of(parent: np.ndarray, node: Any) -> Any:
    """`find` for many threads at once. It writes only what changes, so that they can share."""
    here, above = np.intp(node), np.intp(parent[np.uintp(node)])
    top = np.intp(parent[np.uintp(above)])
    while top != above:
        parent[np.uintp(here)] = top
        here, above, top = above, top, np.intp(parent[np.uintp(top)])
    return above


@inline
def join(parent: np.ndarray, first: Any, second: Any) -> None:
    """`union` for many threads at once, after Jaiganesh and Burtscher (2018)."""
    first, second = root_of(parent, first), root_of(parent, second)
    while first != second:
        low, high = min(first, second), max(first, second)
        above = compare_and_swap(parent, high, np.int32(high), np.int32(low))
        first, second = low, low if above == high else root_of(parent, above)


@kernel
def join_pairs(run: Run, parent: np.ndarray, pairs: np.ndarray) -> None:
    for index in each(run):
        join(parent, pairs[index, 0], pairs[index, 1])


@kernel
def number_roots(run: Run, numbers: np.ndarray, roots: np.ndarray) -> None:
    for index in each(run):
        numbers[np.uintp(roots[index])] = index


@kernel
def copy_from_roots(run: Run, numbers: np.ndarray, parent: np.ndarray) -> None:
    for node in each(run):
        root = root_of(parent, node)
        if root != node:
            numbers[node] = numbers[np.uintp(root)]
