"""Shrinking a large graph on many threads, so that one can finish it.

A node that hangs on the other end of its lightest edge, and hands over its other edges, changes no
spanning forest. Each thread does that within its own range of nodes. Basins are numbered in scan
order, so few edges lead from one range to another.
"""

from typing import NamedTuple

import numpy as np

from ncutws._core._kernels.union_find import number_roots
from ncutws._core.checks import frozen
from ncutws._core.device import launch, namespace, to_host, twinned
from ncutws._core.grouping import ascending, find_indices, gather
from ncutws._core.threads import parallel_map, shares, using_workers, worker_count
from ncutws.graph._kernels import hanging as kernels
from ncutws.graph._kernels.hanging import NO_EDGE, NOBODY, WAITS, Hung

_MOST_RANGES = 24  # each reads all the edges


class Rest(NamedTuple):
    """The graph that is left, on the host."""

    nodes: np.ndarray  # rising
    edges: np.ndarray  # between those, counted from 0
    indices: np.ndarray  # of the edges that they were, rising


def shrink_graph(
    edges: np.ndarray, weights: np.ndarray | None, nodes: int, is_seed: np.ndarray | None = None
) -> tuple[Hung, Rest]:
    """The earlier edge wins a tie. Without `weights`, the edges come lightest first.

    With seeds, those stay roots, and so does a node that a tie would give a choice of owners.
    """
    edges, xp = frozen(edges, np.int32), namespace(edges)
    hung, left = hang_nodes(edges, weights, nodes, is_seed)
    ends, is_used = gather(edges, left).reshape(-1), xp.zeros(nodes, bool)
    launch(kernels.climb_to_roots, len(ends), ends, hung, cost=2)
    is_used[ends] = True
    roots, numbers = find_indices(is_used.__getitem__, is_used), xp.empty(nodes, np.int32)
    launch(number_roots, len(roots), numbers, roots)
    return hung, Rest(to_host(roots), to_host(gather(numbers, ends)).reshape(-1, 2), to_host(left))


@twinned
def hang_nodes(
    edges: np.ndarray, weights: np.ndarray | None, nodes: int, is_seed: np.ndarray | None
) -> tuple[Hung, np.ndarray]:
    """The forest, and the indices of the edges that are left."""
    hung = Hung(np.empty(nodes, np.int32), np.empty(nodes, np.int32), np.empty(nodes))
    is_left = np.zeros(len(edges), bool)

    def hang(run: slice) -> None:
        count = run.stop - run.start
        indices = _edges_touching(edges, run, 2 * len(edges) * count // nodes + 1)
        if weights is not None:
            indices = indices.take(ascending(weights.take(indices)))
        sets = np.arange(count + 1, dtype=np.int32)
        sizes, partners = np.ones_like(sets), np.full_like(sets, NOBODY)
        sizes[-1] = WAITS
        if is_seed is not None:
            sizes[:-1][is_seed[run]] = WAITS
        hung.through[run] = NO_EDGE
        kernels.hang_range(
            edges.take(indices, axis=0),
            (indices if weights is None else weights.take(indices)).astype(float, copy=False),
            indices,
            (run.start, is_seed is not None),
            (sets, sizes, partners),
            Hung(*(column[run] for column in hung)),
            is_left,
        )

    with using_workers(min(worker_count(), _MOST_RANGES)):
        parallel_map(hang, shares(nodes, 4))
    return hung, find_indices(is_left.__getitem__, is_left)


def _edges_touching(edges: np.ndarray, nodes: slice, room: int) -> np.ndarray:
    parts: list[np.ndarray] = []
    first = 0
    while not parts or first < len(edges):
        found = np.empty(room, np.int32)
        count, first = kernels.list_touching(
            edges, nodes.start, nodes.stop - nodes.start, first, found
        )
        parts.append(found[:count])
    return np.concatenate(parts)
