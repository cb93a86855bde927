"""Disjoint sets as a parent array, which starts as ``arange(n)``."""

import numpy as np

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
def number_sets(parent: np.ndarray, numbers: np.ndarray) -> int:
    """Number the sets from 0 in the order of their roots, and return how many there are."""
    count = 0
    for node in range(len(parent)):
        numbers[node] = count
        count += int(parent[node] == node)
    for node in range(len(parent)):
        numbers[node] = numbers[np.uintp(find(parent, node))]
    return count
