"""Random markers on the spanning tree of the basins, 64 trials to a machine word."""

import numpy as np

from ncutws._core._kernels.union_find import find, union
from ncutws._core.jit import inline, kernel


@kernel
def cut_tree(
    merges: np.ndarray, markers: np.ndarray, parent: np.ndarray, held: np.ndarray, cuts: np.ndarray
) -> None:
    """For each merge, a bit for each trial in which both lakes already hold a marker.

    A row of `markers` has a trial, a basin, and the merge from which it counts, in rising order.
    """
    placed = 0
    for index in range(len(merges)):
        while placed < len(markers) and markers[placed, 2] <= index:
            held[find(parent, markers[placed, 1])] |= np.int64(1) << markers[placed, 0]
            placed += 1
        first, second = find(parent, merges[index, 0]), find(parent, merges[index, 1])
        cuts[index] = held[first] & held[second]
        held[union(parent, first, second)] = held[first] | held[second]


@kernel
def label_trials(
    edges: np.ndarray, cuts: np.ndarray, links: np.ndarray, parents: np.ndarray
) -> None:
    """Turn one union-find for each trial into its regions: uncut edges and `links` join.

    A row of `links` has a trial and two nodes.
    """
    for link in range(len(links)):
        union(parents[links[link, 0]], links[link, 1], links[link, 2])
    for trial in range(len(parents)):
        parent = parents[trial]
        for edge in range(len(edges)):
            if not (cuts[edge] >> trial) & 1:
                union(parent, edges[edge, 0], edges[edge, 1])
        for node in range(len(parent)):
            parent[node] = parent[np.uintp(parent[node])]  # roots are least, so already flat


@kernel
def count_apart(
    pairs: np.ndarray, groups: np.ndarray, regions: np.ndarray, counts: np.ndarray
) -> None:
    """Count the trials that part each pair of basins; `regions` is (group, trial)."""
    for index in range(len(pairs)):
        first, second = groups[np.uintp(pairs[index, 0])], groups[np.uintp(pairs[index, 1])]
        apart = 0
        if first != second:
            one, other = regions[np.uintp(first)], regions[np.uintp(second)]
            for trial in range(len(one)):
                apart += one[trial] != other[trial]
        counts[index] = apart


@inline
def _span(centre: int, reach: float, length: int) -> tuple[int, int]:
    steps = int(min(reach, length))
    return max(0, centre - steps), min(length, centre + steps + 1)


@kernel
def cover_discs(
    basins: np.ndarray,
    spacing: np.ndarray,
    discs: tuple[np.ndarray, np.ndarray, np.ndarray],
    first: int,
    scratch: tuple[np.ndarray, np.ndarray],
    covered: np.ndarray,
) -> tuple[int, int]:
    """List (disc, basin) from disc `first` on, until `covered` may run out.

    `discs` are flat centres, radii and trials. A basin is listed for the first disc of a trial to
    cover it, and for a later one only if that joins two clusters of discs. `scratch` has each
    basin's first disc, or -1, and a union-find of the discs. Returns the number listed and the
    first disc not read.
    """
    (owners, clusters), trials = scratch, discs[2]
    depth, height, width = basins.shape
    count = 0
    for disc in range(first, len(discs[0])):
        if count + len(owners) > len(covered):
            return count, disc
        centre, radius = discs[0][disc], discs[1][disc]
        cz, cy, cx = centre // (height * width), centre // width % height, centre % width
        (top, bottom), (front, back) = (
            _span(cz, radius / spacing[0], depth),
            _span(cy, radius / spacing[1], height),
        )
        for z in range(top, bottom):
            for y in range(front, back):
                left = radius**2 - ((z - cz) * spacing[0]) ** 2 - ((y - cy) * spacing[1]) ** 2
                start, stop = _span(cx, left**0.5 / spacing[2], width) if left >= 0 else (0, 0)
                previous = 0
                for label in basins[z, y, start:stop]:
                    if label != previous and label != 0:
                        owner, previous = owners[np.uintp(label)], label
                        if owner < 0 or trials[owner] != trials[disc]:
                            owners[np.uintp(label)] = disc
                        elif find(clusters, owner) != find(clusters, disc):
                            union(clusters, owner, disc)
                        else:
                            continue
                        covered[np.uintp(count), 0], covered[np.uintp(count), 1] = disc, label - 1
                        count += 1
    return count, len(discs[0])
