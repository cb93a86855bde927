"""One stage's merging, from its scores."""

from typing import NamedTuple

import numpy as np

from ncutws._core._kernels.grouping import counting, filled
from ncutws._core._kernels.union_find import number_in_turn, union_pairs
from ncutws._core.jit import float_kernel, kernel, routine
from ncutws.graph._kernels.edges import edges_between
from ncutws.graph._kernels.merging import (
    hang_by_size,
    index_forest,
    lowest_common_ancestors,
    sum_sides,
)


class Step(NamedTuple):
    merges: np.ndarray  # those that are made
    groups: np.ndarray
    edges: np.ndarray  # between the groups
    indices: np.ndarray  # of each old edge among those, as in `contract`
    meetings: np.ndarray  # the level at which its two sides meet, if the merging goes on to the end
    outlook: (
        np.ndarray
    )  # (3, E): that level for each new edge, and the lesser and greater area then


@float_kernel
def score_units(
    units: np.ndarray, biases: np.ndarray, weights: np.ndarray, bias: float, chances: np.ndarray
) -> None:
    """From a combiner's (units, n) products to its probabilities."""
    for index in range(len(chances)):
        chances[index] = bias
    for unit in range(len(units)):
        row, shift, weight = units[unit], biases[unit, 0], weights[unit]
        for index in range(len(chances)):
            chances[index] += weight * max(row[index] + shift, np.float32(0))
    for index in range(len(chances)):
        chances[index] = 1 / (1 + np.exp(min(-chances[index], np.float32(80))))


@routine
def take_step(
    edges: np.ndarray, areas: np.ndarray, kept: np.ndarray, levels: np.ndarray, made: int
) -> Step:
    """Make the first merges of a whole linkage, and look ahead at the others."""
    nodes, count = len(areas), len(kept)
    merges, roots = np.empty((count, 2), np.int32), np.empty((count, 2), np.int32)
    for index in range(count):
        merges[index, 0], merges[index, 1] = edges[kept[index], 0], edges[kept[index], 1]
    hang_by_size(merges, counting(nodes), filled(nodes, np.int32(1)), roots)
    tree, ancestors = np.empty((nodes, 2), np.int32), np.empty(len(edges), np.int32)
    totals, sides = np.empty(nodes), np.empty((2, count))
    for node in range(nodes):
        tree[node, 1], totals[node] = count, areas[node]
    index_forest((0, count), tree, roots)
    lowest_common_ancestors(tree, count, edges, ancestors)
    sum_sides(roots, totals, sides)

    parent, groups = counting(nodes), np.empty(nodes, np.int32)
    union_pairs(parent, merges[:made])
    between, indices = edges_between(edges, groups, number_in_turn(parent, groups))
    meetings, outlook = np.empty(len(edges), np.float32), np.empty((3, len(between)), np.float32)
    for edge in range(len(edges)):
        merge, index = ancestors[edge], indices[edge]
        meetings[edge] = levels[merge]
        if index < len(between):
            one, other = sides[0, merge], sides[1, merge]
            outlook[0, index] = levels[merge]
            outlook[1, index], outlook[2, index] = min(one, other), max(one, other)
    return Step(merges[:made], groups, between, indices, meetings, outlook)


@kernel
def append_scores(
    borders: np.ndarray, scores: np.ndarray, lengths: np.ndarray, result: np.ndarray
) -> None:
    for edge in range(len(borders)):
        for column in range(borders.shape[1]):
            result[edge, column] = borders[edge, column]
        result[edge, borders.shape[1]] = scores[edge] * lengths[edge]


@kernel
def add_votes(step: Step, indices: np.ndarray, latest: np.ndarray, totals: np.ndarray) -> None:
    """For the polled borders that are still open. `indices` follow them, and become -1."""
    for border in range(len(indices)):
        edge = indices[border]
        if edge >= 0:
            latest[border] = step.meetings[edge]
            totals[border] += step.meetings[edge]
            indices[border] = step.indices[edge] if step.indices[edge] < len(step.edges) else -1
