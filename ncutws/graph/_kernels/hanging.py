"""Hanging nodes on their lightest edges within one range, and what follows from all ranges."""

from typing import Any, NamedTuple

import numpy as np

from ncutws._core._kernels.grouping import end_of_run
from ncutws._core._kernels.portable import Run, each
from ncutws._core._kernels.union_find import find
from ncutws._core.jit import inline, kernel

NO_EDGE = 2**31 - 1
WAITS, NOBODY = 2**31 - 1, -1  # the size of a root that stays one; the partner of one with none


class Hung(NamedTuple):
    """For each node."""

    parents: np.ndarray
    through: np.ndarray  # the edge by which it hangs, or NO_EDGE
    weights: np.ndarray  # of that edge


@kernel
def list_touching(
    edges: np.ndarray, low: int, count: int, first: int, found: np.ndarray
) -> tuple[int, int]:
    """List the edges with an end among `count` nodes from `low`, until `found` is full.

    Returns how many, and the first edge not yet read.
    """
    listed = 0
    for edge in range(first, len(edges)):
        if listed == len(found):
            return listed, edge
        found[np.uintp(listed)] = edge
        one, other = edges[np.uintp(edge), 0] - low, edges[np.uintp(edge), 1] - low
        listed += int(((one >= 0) & (one < count)) | ((other >= 0) & (other < count)))
    return listed, len(edges)


@inline
def _root(sets: np.ndarray, node: int) -> Any:
    """The last set stands for all the nodes of other ranges."""
    return np.uintp(find(sets, node if 0 <= node < len(sets) else len(sets) - 1))


@kernel
def hang_range(
    edges: np.ndarray,
    weights: np.ndarray,
    indices: np.ndarray,
    options: tuple[int, bool],
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    hung: Hung,
    is_left: np.ndarray,
) -> None:
    """Kruskal's algorithm on the sorted `edges` that touch a range, whose nodes count from 0.

    A root that meets another range waits, and so does, if ties wait, one that meets two waiting
    roots at once. `options` has the range's first node, and whether they do. `scratch` has a
    union-find, its sizes and its partners. The edges between waiting roots are left.
    """
    (low, ties_wait), (sets, sizes, partners), start = options, scratch, 0
    elsewhere = np.uintp(len(sets) - 1)
    while start < len(edges):
        end = end_of_run(weights, start, len(weights)) if ties_wait else start + 1
        # Within a tie, the free roots join first, and only then look at those that wait.
        for turn in range(0 if end > start + 1 else 2, 3):
            for edge in range(np.uintp(start), np.uintp(end)):
                one, other = _root(sets, edges[edge, 0] - low), _root(sets, edges[edge, 1] - low)
                if one == other:
                    continue
                is_second = sizes[one] > sizes[other]
                small, large = (other, one) if is_second else (one, other)
                if sizes[small] == WAITS:
                    if turn == 2:
                        is_left[indices[edge]] = True
                elif turn == 1:
                    is_alone = partners[small] == NOBODY or partners[small] == np.intp(large)
                    partners[small] = large if is_alone else elsewhere
                elif turn == 2 and (large == elsewhere or partners[small] == len(sets) - 1):
                    sizes[small], is_left[indices[edge]] = WAITS, True
                elif turn == 2 or sizes[large] != WAITS:
                    sets[small] = large
                    sizes[large] += sizes[small] * int(sizes[large] != WAITS)
                    hung.parents[small], hung.through[small] = np.intp(large) + low, indices[edge]
                    hung.weights[small] = weights[edge]
        start = end


@kernel
def climb_to_roots(run: Run, ends: np.ndarray, hung: Hung) -> None:
    for index in each(run):
        node = ends[index]
        while hung.through[node] != NO_EDGE:
            node = hung.parents[node]
        ends[index] = node


@kernel
def list_roots(run: Run, roots: np.ndarray, hung: Hung) -> None:
    """For the merge that hung each node: the node, and its first ancestor that was hung later."""
    for node in each(run):
        merge = hung.through[node]
        if merge != NO_EDGE:
            above = hung.parents[node]
            while hung.through[np.uintp(above)] < merge:
                above = hung.parents[np.uintp(above)]
            roots[np.uintp(merge), 0], roots[np.uintp(merge), 1] = node, above


@kernel
def flood_from_roots(
    run: Run, is_seed: np.ndarray, hung: Hung, result: tuple[np.ndarray, np.ndarray, np.ndarray]
) -> None:
    """Fill in the hung nodes' part of a `Spread`. What hangs above the water is a lake apart."""
    owners, pools, water = result
    for node in each(run):
        root, lake, level = np.uintp(node), np.uintp(node), -np.inf
        while hung.through[root] != NO_EDGE:
            lake = root if hung.weights[root] >= level else lake
            root, level = np.uintp(hung.parents[root]), max(level, hung.weights[root])
        if root != np.uintp(node):
            is_apart = (owners[root] != 0) & (is_seed[root] | (level > water[root]))
            owners[node], water[node] = owners[root], level if is_apart else water[root]
            pools[node] = np.intp(lake) + 1 if is_apart & (pools[root] != 0) else pools[root]


@kernel
def flag_edges(run: Run, flags: np.ndarray, through: np.ndarray) -> None:
    for node in each(run):
        if through[node] != NO_EDGE:
            flags[np.uintp(through[node])] = True
