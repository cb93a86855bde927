"""Graphs as arrays of edges."""

import numpy as np

from ncutws._jit import kernel


@kernel
def sort_by_node(
    edges: np.ndarray, end: int, order: np.ndarray, starts: np.ndarray, result: np.ndarray
) -> None:
    """Stable counting sort of `order` by one end of the edges. `starts` has nodes + 1 zeros."""
    for edge in range(len(edges)):
        starts[np.uintp(edges[edge, end] + 1)] += 1
    for node in range(1, len(starts)):
        starts[node] += starts[node - 1]
    for index in range(len(order)):
        row = np.uintp(edges[np.uintp(order[index]), end])
        result[np.uintp(starts[row])] = order[index]
        starts[row] += 1


@kernel
def number_runs(edges: np.ndarray, order: np.ndarray, places: np.ndarray) -> int:
    """Give each edge the number of its run of equal edges in `order`, and return how many."""
    last, low, high = -1, -1, -1
    for index in range(len(order)):
        edge = np.uintp(order[index])
        last += int((edges[edge, 0] != low) | (edges[edge, 1] != high))
        low, high = edges[edge, 0], edges[edge, 1]
        places[edge] = last
    return last + 1


@kernel
def place_edges(edges: np.ndarray, places: np.ndarray, result: np.ndarray) -> None:
    for edge in range(len(edges)):
        place = np.uintp(places[edge])
        result[place, 0], result[place, 1] = edges[edge, 0], edges[edge, 1]


@kernel
def regroup(
    edges: np.ndarray, groups: np.ndarray, n_groups: int, between: np.ndarray, places: np.ndarray
) -> int:
    """List the edges between groups, and return how many.

    An edge within group g gets the place g, and the i-th listed edge the place n_groups + i.
    """
    count = 0
    for edge in range(len(edges)):
        first, second = groups[np.uintp(edges[edge, 0])], groups[np.uintp(edges[edge, 1])]
        place, apart = np.uintp(count), int(first != second)
        between[place, 0], between[place, 1] = min(first, second), max(first, second)
        places[edge] = apart * (n_groups + count) + (1 - apart) * first
        count += apart
    return count


@kernel
def add_at(result: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    for index in range(len(places)):
        result[np.uintp(places[index])] += values[index]


@kernel
def add_at_ends(result: np.ndarray, edges: np.ndarray, values: np.ndarray) -> None:
    for edge in range(len(edges)):
        result[np.uintp(edges[edge, 0])] += values[edge]
        result[np.uintp(edges[edge, 1])] += values[edge]


@kernel
def minimum_at(result: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    for index in range(len(places)):
        place = np.uintp(places[index])
        result[place] = min(result[place], values[index])


@kernel
def list_neighbours(
    edges: np.ndarray, starts: np.ndarray, neighbours: np.ndarray, through: np.ndarray
) -> None:
    """Compressed rows of both directions of each edge. `starts` has nodes + 2 zeros."""
    for edge in range(len(edges)):
        starts[np.uintp(edges[edge, 0] + 2)] += 1
        starts[np.uintp(edges[edge, 1] + 2)] += 1
    for node in range(1, len(starts)):
        starts[node] += starts[node - 1]
    for edge in range(len(edges)):
        for end in range(2):
            row = np.uintp(edges[edge, end] + 1)
            place = np.uintp(starts[row])
            neighbours[place], through[place] = edges[edge, 1 - end], edge
            starts[row] += 1


@kernel
def reach(
    starts: np.ndarray,
    neighbours: np.ndarray,
    nodes: tuple[int, int],
    order: int,
    seen: np.ndarray,
    queue: np.ndarray,
    pairs: np.ndarray,
) -> tuple[int, int]:
    """List the later nodes 2 to `order` steps from each node, until `pairs` is full.

    Returns the number of pairs and the first node not yet listed.
    """
    count = 0
    for node in range(nodes[0], nodes[1]):
        queue[0], seen[node] = node, node
        head, tail = 0, 1
        for _ in range(order):
            ring_end = tail
            if head == tail:
                break
            while head < ring_end:
                via = np.uintp(queue[np.uintp(head)])
                head += 1
                for place in range(starts[via], starts[via + np.uintp(1)]):
                    other = np.uintp(neighbours[np.uintp(place)])
                    queue[np.uintp(tail)] = other
                    tail += int(seen[other] != node)
                    seen[other] = node
        if count + tail > len(pairs):
            for index in range(tail):
                seen[queue[index]] = -1
            return count, node
        for index in range(1 + starts[node + 1] - starts[node], tail):
            pairs[np.uintp(count), 0], pairs[np.uintp(count), 1] = node, queue[index]
            count += int(queue[index] > node)
    return count, nodes[1]
