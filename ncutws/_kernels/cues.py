"""Cues on the graph of regions."""

import numpy as np

from ncutws._jit import float_kernel, kernel


@float_kernel
def sum_rows(rows: np.ndarray, places: np.ndarray, sums: np.ndarray) -> None:
    for index in range(len(places)):
        row, total = rows[index], sums[np.uintp(places[index])]
        for column in range(len(row)):
            total[column] += row[column]


@float_kernel
def diffuse(
    values: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    shares: np.ndarray,
    result: np.ndarray,
) -> None:
    """Mix each row with its neighbours'; it keeps whatever share they leave."""
    for node in range(len(values)):
        own, row = values[node], result[node]
        for column in range(len(row)):
            row[column] = own[column]
        last = starts[node + 1] - 1
        for place in range(starts[node], last + 1, 2):
            second = min(place + 1, last)
            one, other = values[np.uintp(neighbours[place])], values[np.uintp(neighbours[second])]
            share, other_share = shares[place], shares[second] * np.float32(second != place)
            both = share + other_share
            for column in range(len(row)):
                row[column] += (
                    share * one[column] + other_share * other[column] - both * own[column]
                )


@float_kernel
def group_distances(values: np.ndarray, edges: np.ndarray, result: np.ndarray) -> None:
    """Squared distance across each edge, for each group of the (nodes, groups, size) values."""
    for edge in range(len(edges)):
        first, second = values[np.uintp(edges[edge, 0])], values[np.uintp(edges[edge, 1])]
        for group in range(len(first)):
            total = np.float32(0)
            for column in range(first.shape[1]):
                total += (first[group, column] - second[group, column]) ** 2
            result[group, edge] = total


@kernel
def continuations(
    starts: np.ndarray,
    neighbours: np.ndarray,
    through: np.ndarray,
    scores: np.ndarray,
    marks: np.ndarray,
    result: np.ndarray,
) -> None:
    """How a border goes on at its junctions, where a third region meets its two.

    Gives the weakest and the strongest junction's stronger branch, and the greatest imbalance
    between branches. `marks` is -1 for every node.
    """
    for node in range(len(marks)):
        for place in range(starts[node], starts[node + 1]):
            marks[np.uintp(neighbours[place])] = scores[np.uintp(through[place])]
        for place in range(starts[node], starts[node + 1]):
            other, edge = neighbours[place], through[place]
            degree, other_degree = (
                starts[node + 1] - starts[node],
                starts[other + 1] - starts[other],
            )
            # The shorter list is read, so that a large region costs no more than its edges.
            if (other_degree, other) > (degree, node):
                continue
            weakest, strongest, imbalance = np.float32(1), np.float32(0), np.float32(0)
            for onward in range(starts[other], starts[other + 1]):
                mine, theirs = marks[np.uintp(neighbours[onward])], scores[through[onward]]
                if mine >= 0:
                    weakest = min(weakest, max(mine, theirs))
                    strongest = max(strongest, mine, theirs)
                    imbalance = max(imbalance, abs(mine - theirs))
            result[0, edge], result[1, edge], result[2, edge] = weakest, strongest, imbalance
        for place in range(starts[node], starts[node + 1]):
            marks[np.uintp(neighbours[place])] = -1
