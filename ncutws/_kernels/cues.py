"""Cues on the graph of regions."""

import numpy as np

from ncutws._jit import float_kernel, kernel
from ncutws._kernels.adjacency import greater, lesser
from ncutws._kernels.survey import BINS, HISTOGRAMS

_WIDTH = HISTOGRAMS * BINS

Lists = tuple[np.ndarray, np.ndarray, np.ndarray]  # from `neighbour_lists`


@float_kernel
def sum_rows(rows: np.ndarray, places: np.ndarray, sums: np.ndarray) -> None:
    for index in range(len(places)):
        row, total = rows[index], sums[np.uintp(places[index])]
        for column in range(len(row)):
            total[column] += row[column]


@float_kernel
def share_flows(
    lists: Lists, lengths: np.ndarray, scores: np.ndarray, areas: np.ndarray, shares: np.ndarray
) -> None:
    """What each region takes from each neighbour: more through a long, weak border."""
    starts, neighbours, through = lists
    for node in range(len(areas)):
        total = 0.6 * areas[node]
        for place in range(starts[node], starts[node + 1]):
            edge, other = np.uintp(through[place]), np.uintp(neighbours[place])
            shares[place] = lengths[edge] * ((1 - scores[edge]) ** 2 + 0.02) * np.sqrt(areas[other])
            total += shares[place]
        for place in range(starts[node], starts[node + 1]):
            shares[place] /= total


@float_kernel
def diffuse(values: np.ndarray, lists: Lists, shares: np.ndarray, result: np.ndarray) -> None:
    """Mix each row of histograms with its neighbours'; it keeps whatever share they leave."""
    starts, neighbours, _ = lists
    for node in range(len(values)):
        own, row = values[node], result[node]
        first, last, kept = starts[node], starts[node + 1] - 1, np.float32(1)
        for place in range(first, last + 1):
            kept -= shares[np.uintp(place)]
        for column in range(_WIDTH):
            row[column] = kept * own[column]
        for place in range(first, last + 1, 2):
            second = min(place + 1, last)
            one, other = values[np.uintp(neighbours[place])], values[np.uintp(neighbours[second])]
            share, other_share = shares[place], shares[second] * np.float32(second != place)
            for column in range(_WIDTH):
                row[column] += share * one[column] + other_share * other[column]


@float_kernel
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
            for place in range(BINS):
                total += np.float32(place) * own[np.uintp(BINS * channel + place)]
            centres[node, channel] = total
    for edge in range(len(edges)):
        first, second = np.uintp(edges[edge, 0]), np.uintp(edges[edge, 1])
        one, other = roots[first], roots[second]
        for column in range(_WIDTH):
            squares[column] = (one[column] - other[column]) ** 2
        for kind in range(HISTOGRAMS):
            total = np.float32(0)
            for place in range(BINS):
                total += squares[np.uintp(BINS * kind + place)]
            result[kind, edge] = total
        one, other = centres[first], centres[second]
        result[HISTOGRAMS, edge] = (one[0] - other[0]) ** 2
        result[HISTOGRAMS + 1, edge] = (one[1] - other[1]) ** 2 + (one[2] - other[2]) ** 2


@kernel
def continuations(lists: Lists, scores: np.ndarray, marks: np.ndarray, result: np.ndarray) -> None:
    """How a border goes on at its junctions, where a third region meets its two.

    Gives the weakest and the strongest junction's stronger branch, and the greatest imbalance
    between branches. `marks` is -1 for every node.
    """
    starts, neighbours, through = lists
    for node in range(len(marks)):
        own = range(np.uintp(starts[node]), np.uintp(starts[node + 1]))
        for place in own:
            marks[np.uintp(neighbours[place])] = scores[np.uintp(through[place])]
        for place in own:
            other, edge = np.intp(neighbours[place]), np.uintp(through[place])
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
        for place in own:
            marks[np.uintp(neighbours[place])] = -1
