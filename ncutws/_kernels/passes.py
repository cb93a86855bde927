"""The lowest passes between basins, and what can be decided by going through them in order."""

import numpy as np

from ncutws._jit import inline, kernel
from ncutws._kernels.adjacency import Scratch, greater, lesser, list_contacts, pair_at
from ncutws._kernels.union_find import find, union


@kernel
def record_passes(
    labels: np.ndarray,
    relief: np.ndarray,
    shape: tuple[int, int, int],
    rows: tuple[int, int],
    later: np.ndarray,
    records: tuple[np.ndarray, np.ndarray],
    scratch: tuple[Scratch, np.ndarray, np.ndarray, np.ndarray],
) -> tuple[int, int]:
    """Like `record_contacts`, for the pairs and their passes alone, and twice as fast.

    A record stays in the table of recent pairs, at first zeros, until another needs its slot.
    """
    pairs, passes = records
    listed, recent, lowest, zero_and_infinity = scratch
    found, count, row = listed[2], 0, rows[0]
    while row < rows[1] and count + len(later) * shape[2] + len(recent) < len(pairs):
        for step in range(len(later)):
            contacts, jump, _ = list_contacts(labels, relief, shape, row, later[step], listed)
            for contact in range(contacts):
                here, there = np.uintp(found[contact]), np.uintp(found[contact] + jump)
                pair, slot = pair_at(labels, here, there)
                slot &= np.uintp(len(recent) - 1)
                # No branch could be predicted: write always, and count only what leaves the table.
                old, height = recent[slot], lowest[slot]
                pairs[np.uintp(count)], passes[np.uintp(count)] = old, height
                count += int((old != pair) & (old != 0))
                top = np.float64(greater(relief[here], relief[there]))
                recent[slot] = pair
                lowest[slot] = lesser(height + zero_and_infinity[np.uintp(old != pair)], top)
        row += 1
    for slot in range(len(recent)):
        pairs[np.uintp(count)], passes[np.uintp(count)] = recent[slot], lowest[slot]
        count += int(recent[slot] != 0)
    return count, row


@inline
def _end_of_tie(passes: np.ndarray, start: int) -> int:
    end = start + 1
    while end < len(passes) and passes[np.uintp(end)] == passes[np.uintp(start)]:
        end += 1
    return end


@kernel
def drop_bypassed(edges: np.ndarray, passes: np.ndarray, parent: np.ndarray) -> int:
    """Move to the front the sorted edges whose ends no lower path joins; return their count."""
    for edge in range(len(edges)):  # a band holds few of the nodes, so set up only those
        for node in (edges[edge, 0], edges[edge, 1]):
            parent[np.uintp(node)] = node
    count, joined, level = 0, 0, -np.inf
    for edge in range(len(edges)):
        if passes[edge] != level:
            for kept in range(joined, count):
                union(parent, edges[np.uintp(kept), 0], edges[np.uintp(kept), 1])
            joined, level = count, passes[edge]
        first, second, place = edges[edge, 0], edges[edge, 1], np.uintp(count)
        edges[place, 0], edges[place, 1], passes[place] = first, second, level
        count += int(find(parent, first) != find(parent, second))
    return count


@kernel
def spread_seeds(
    edges: np.ndarray,
    passes: np.ndarray,
    parent: np.ndarray,
    result: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Kruskal's algorithm on sorted edges, where a group without a label takes the first it meets.

    All the edges of one height count as simultaneous. `result` has the arrays of a `Spread`,
    and starts with the seeds and no lakes.
    """
    (labels, lakes, water), start = result, 0
    while start < len(edges):
        end, arrivals = _end_of_tie(passes, start), start
        for edge in range(start, end):
            first, second = find(parent, edges[edge, 0]), find(parent, edges[edge, 1])
            if labels[first] == 0 and labels[second] == 0:
                parent[np.uintp(max(first, second))] = min(first, second)
            elif labels[first] == 0 or labels[second] == 0:
                giver = first if labels[second] == 0 else second
                edges[arrivals, 0], edges[arrivals, 1] = giver, first + second - giver
                arrivals += 1
        for edge in range(start, arrivals):
            giver, taker = edges[edge, 0], find(parent, edges[edge, 1])
            if labels[taker] == 0:
                labels[taker], water[taker] = labels[giver], passes[start]
            if lakes[giver] != 0 or labels[taker] != labels[giver]:
                lakes[taker] = taker + 1
        start = end
    for node in range(len(parent)):
        root = np.uintp(find(parent, node))
        labels[node], lakes[node], water[node] = labels[root], lakes[root], water[root]


@kernel
def lower_floors(labels: np.ndarray, relief: np.ndarray, floors: np.ndarray) -> None:
    for pixel in range(len(labels)):
        label = np.uintp(labels[pixel])
        floors[label] = lesser(floors[label], np.float64(relief[pixel]))


@kernel
def deepen_lakes(
    merges: np.ndarray, parent: np.ndarray, floors: np.ndarray, passes: np.ndarray
) -> None:
    """Turn the pass of each merge into the depth of the shallower of its two lakes."""
    for index in range(len(merges)):
        first, second = find(parent, merges[index, 0]), find(parent, merges[index, 1])
        passes[index] -= greater(floors[first], floors[second])
        floors[union(parent, first, second)] = lesser(floors[first], floors[second])
