"""Disjoint sets of nodes, as an int32 parent array."""

import numpy as np

from ncutws._core._kernels import union_find as kernels
from ncutws._core.checks import frozen
from ncutws._core.device import has_many_threads, launch, namespace
from ncutws._core.grouping import find_indices
from ncutws._core.threads import is_worth_sharing


def components(edges: np.ndarray, nodes: int) -> tuple[np.ndarray, int]:
    """Each node's connected component, numbered from 0 by first node, and their count."""
    parent, edges = np.arange(nodes, dtype=np.int32), frozen(edges, np.int32)
    if is_worth_sharing(len(edges)):
        launch(kernels.join_pairs, len(edges), parent, edges)
    else:
        kernels.union_pairs(parent, edges)
    return number_sets(parent)


def number_sets(parent: np.ndarray) -> tuple[np.ndarray, int]:
    """Each node's set, numbered from 0 in the order of their roots, and their count."""
    xp = namespace(parent)
    numbers = xp.empty_like(parent)
    if not has_many_threads(parent):
        return numbers, kernels.number_in_turn(parent, numbers)
    roots = find_indices(
        lambda run: parent[run] == xp.arange(run.start, run.stop, dtype=np.int32), parent
    )
    launch(kernels.number_roots, len(roots), numbers, roots)
    launch(kernels.copy_from_roots, len(parent), numbers, parent)
    return numbers, len(roots)
