"""One round of Borůvka's algorithm (1926), with a thread for each edge. Kernels are portable.

`live` lists the edges that still join two trees, and `ends` has each edge's roots. Until a root is
hung, its entry of the `hung.weights` is that of its lightest edge so far.
"""

from typing import NamedTuple

import numpy as np

from ncutws._core._kernels.portable import Run, each, exchange_min, lower
from ncutws._core._kernels.union_find import root_of
from ncutws._core.jit import inline, kernel
from ncutws.graph._kernels.hanging import NO_EDGE, Hung


class Choices(NamedTuple):
    """For each root."""

    edges: np.ndarray  # the first of its lightest edges
    is_tied: np.ndarray  # whether others of those lead elsewhere; empty if ties do not wait
    is_seed: np.ndarray  # then it makes no choice


@kernel
def offer_weights(
    run: Run, live: np.ndarray, ends: np.ndarray, weights: np.ndarray, hung: Hung, choices: Choices
) -> None:
    for index in each(run):
        edge = live[index]
        for side in range(2 if ends[edge, 0] != ends[edge, 1] else 0):
            if not choices.is_seed[ends[edge, side]]:
                lower(hung.weights, ends[edge, side], weights[edge])


@kernel
def offer_edges(
    run: Run, live: np.ndarray, ends: np.ndarray, weights: np.ndarray, hung: Hung, choices: Choices
) -> None:
    for index in each(run):
        edge = live[index]
        for side in range(2 if ends[edge, 0] != ends[edge, 1] else 0):
            node, other = ends[edge, side], ends[edge, 1 - side]
            if weights[edge] == hung.weights[node] and not choices.is_seed[node]:
                rival = exchange_min(choices.edges, node, edge)
                if (
                    len(choices.is_tied)
                    and rival != NO_EDGE
                    and ends[rival, 0] != other
                    and ends[rival, 1] != other
                ):
                    choices.is_tied[node] = True


@inline
def _takes(choices: Choices, node: int, edge: int) -> bool:
    return choices.edges[node] == edge and not (len(choices.is_tied) > 0 and choices.is_tied[node])


@kernel
def hang_roots(run: Run, live: np.ndarray, ends: np.ndarray, hung: Hung, choices: Choices) -> None:
    """Hang each root on the other end of its choice. Of two that choose each other, the later."""
    for index in each(run):
        edge = live[index]
        low, high = min(ends[edge, 0], ends[edge, 1]), max(ends[edge, 0], ends[edge, 1])
        if _takes(choices, high, edge):
            hung.parents[high], hung.through[high] = low, edge
        elif _takes(choices, low, edge):
            hung.parents[low], hung.through[low] = high, edge


@kernel
def move_to_roots(
    run: Run, live: np.ndarray, ends: np.ndarray, hung: Hung, choices: Choices, lasts: np.ndarray
) -> None:
    """Move the `ends` of edges, flag those that last, and clear the choices of their roots."""
    for index in each(run):
        edge = live[index]
        first, second = root_of(hung.parents, ends[edge, 0]), root_of(hung.parents, ends[edge, 1])
        ends[edge, 0], ends[edge, 1] = first, second
        lasts[index] = first != second and not (choices.is_seed[first] and choices.is_seed[second])
        for root in (first, second):
            if choices.edges[root] != NO_EDGE:
                hung.weights[root], choices.edges[root] = np.inf, NO_EDGE
                if len(choices.is_tied):
                    choices.is_tied[root] = False
