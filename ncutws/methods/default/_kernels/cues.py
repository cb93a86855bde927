"""Cues on the graph of regions."""

import numpy as np

from ncutws._core._kernels.machine import greater, lesser
from ncutws._core.jit import float_inline, inline
from ncutws.methods.default._kernels.features import BINS, HISTOGRAMS

_WIDTH = HISTOGRAMS * BINS
_FLOOR = np.float32(1e-3)  # under a distance, for its logarithm

Lists = tuple[np.ndarray, np.ndarray, np.ndarray]  # from `neighbour_lists`


@float_inline
def share_flows(
    lists: Lists, lengths: np.ndarray, scores: np.ndarray, areas: np.ndarray, shares: np.ndarray
) -> None:
    """What each region takes from each neighbour: more through a long, weak border."""
    starts, neighbours, through = lists
    for node in range(len(areas)):
        total = 0.6 * areas[node]
        for index in range(starts[node], starts[node + 1]):
            edge, other = np.uintp(through[index]), np.uintp(neighbours[index])
            shares[index] = lengths[edge] * ((1 - scores[edge]) ** 2 + 0.02) * np.sqrt(areas[other])
            total += shares[index]
        for index in range(starts[node], starts[node + 1]):
            shares[index] /= total


@float_inline
def diffuse(values: np.ndarray, lists: Lists, shares: np.ndarray, result: np.ndarray) -> None:
    """Mix each row of histograms with its neighbours'; it keeps whatever share they leave."""
    starts, neighbours, _ = lists
    for node in range(len(values)):
        own, row = values[node], result[node]
        first, last, kept = starts[node], starts[node + 1] - 1, np.float32(1)
        for index in range(first, last + 1):
            kept -= shares[np.uintp(index)]
        for column in range(_WIDTH):
            row[column] = kept * own[column]
        for index in range(first, last + 1, 2):
            second = min(index + 1, last)
            one, other = values[np.uintp(neighbours[index])], values[np.uintp(neighbours[second])]
            share, other_share = shares[index], shares[second] * np.float32(second != index)
            for column in range(_WIDTH):
                row[column] += share * one[column] + other_share * other[column]


@float_inline
def histogram_distances(
    histograms: np.ndarray, edges: np.ndarray, scratch: tuple[np.ndarray, ...], result: np.ndarray
) -> None:
    """Hellinger's squared distance for each histogram, then the shifts in lightness and chroma.

    `scratch` has room for the histograms, three numbers for each node, and one row of histograms.
    """
    roots, centres, squares = scratch
    for node in range(len(histograms)):
        own, row = histograms[node], roots[node]
        for column in range(_WIDTH):
            row[column] = np.sqrt(abs(own[column]))
        for channel in range(3):
            total = np.float32(0)
            for index in range(BINS):
                total += np.float32(index) * own[np.uintp(BINS * channel + index)]
            centres[node, channel] = total
    for edge in range(len(edges)):
        first, second = np.uintp(edges[edge, 0]), np.uintp(edges[edge, 1])
        one, other = roots[first], roots[second]
        for column in range(_WIDTH):
            squares[column] = (one[column] - other[column]) ** 2
        for kind in range(HISTOGRAMS):
            total = np.float32(0)
            for index in range(BINS):
                total += squares[np.uintp(BINS * kind + index)]
            result[kind, edge] = total + _FLOOR
        one, other = centres[first], centres[second]
        result[HISTOGRAMS, edge] = (one[0] - other[0]) ** 2 + _FLOOR
        result[HISTOGRAMS + 1, edge] = (one[1] - other[1]) ** 2 + (one[2] - other[2]) ** 2 + _FLOOR


@inline
def continuations(lists: Lists, scores: np.ndarray, marks: np.ndarray, result: np.ndarray) -> None:
    """How a border goes on at its junctions, where a third region meets its two.

    Gives the weakest and the strongest junction's stronger branch, and the greatest imbalance
    between branches. `marks` is -1 for every node.
    """
    starts, neighbours, through = lists
    for node in range(len(marks)):
        own = range(np.uintp(starts[node]), np.uintp(starts[node + 1]))
        for index in own:
            marks[np.uintp(neighbours[index])] = scores[np.uintp(through[index])]
        for index in own:
            other, edge = np.intp(neighbours[index]), np.uintp(through[index])
            first, end = starts[np.uintp(other)], starts[np.uintp(other + 1)]
            # The shorter list is read, so that a large region costs no more than its edges.
            if 2 * (end - first) + (other > node) > 2 * (starts[node + 1] - starts[node]):
                continue
            weakest, strongest, imbalance = np.float32(1), np.float32(0), np.float32(0)
            for onward in range(np.uintp(first), np.uintp(end)):
                mine, theirs = (
                    marks[np.uintp(neighbours[onward])],
                    scores[np.uintp(through[onward])],
                )
                meets, stronger = np.float32(mine >= 0), greater(mine, theirs)
                weakest = lesser(weakest, stronger + (np.float32(1) - meets))
                strongest = greater(strongest, stronger * meets)
                imbalance = greater(imbalance, abs(mine - theirs) * meets)
            result[0, edge], result[1, edge], result[2, edge] = weakest, strongest, imbalance
        for index in own:
            marks[np.uintp(neighbours[index])] = -1
