"""Merging the nodes of a graph, weakest edge first."""

import numpy as np

from ncutws._core._kernels.grouping import fill
from ncutws._core._kernels.machine import prefetch
from ncutws._core._kernels.portable import Run, each
from ncutws._core._kernels.union_find import find, union
from ncutws._core.jit import inline, kernel

CORNER_LENGTH = 1e-3  # what a border without a pixel face weighs in an average
# Merges come by weight, and so from all over the image. Past so many, nodes are fetched ahead.
_CACHED, _AHEAD = 1 << 15, 16


@kernel
def span(edges: np.ndarray, order: np.ndarray, parent: np.ndarray, kept: np.ndarray) -> int:
    """Kruskal's algorithm: keep the edges that join two trees, and return how many."""
    count = 0
    for index in range(len(order)):
        edge = np.uintp(order[index])
        first, second = find(parent, edges[edge, 0]), find(parent, edges[edge, 1])
        if first != second:
            parent[np.uintp(max(first, second))] = min(first, second)
            kept[count] = edge
            count += 1
    return count


@kernel
def absorb(edges: np.ndarray, sizes: np.ndarray, least: int, parent: np.ndarray) -> None:
    """Follow the edges in order, and join two groups wherever one is smaller than `least`."""
    for index in range(len(edges)):
        first, second = find(parent, edges[index, 0]), find(parent, edges[index, 1])
        if first != second and min(sizes[first], sizes[second]) < least:
            sizes[union(parent, first, second)] = sizes[first] + sizes[second]


@kernel
def hang_by_size(
    merges: np.ndarray, parent: np.ndarray, sizes: np.ndarray, roots: np.ndarray
) -> None:
    """The roots of the smaller and the larger side of each merge. Their forest is shallow."""
    for index in range(len(merges)):
        if _CACHED < index + _AHEAD < len(merges):
            for node in (merges[index + _AHEAD, 0], merges[index + _AHEAD, 1]):
                prefetch(parent, node)
                prefetch(sizes, node)
        one, other = find(parent, merges[index, 0]), find(parent, merges[index, 1])
        small = other if sizes[np.uintp(one)] > sizes[np.uintp(other)] else one
        large = one + other - small
        sizes[np.uintp(large)] += sizes[np.uintp(small)]
        parent[np.uintp(small)] = large
        roots[index, 0], roots[index, 1] = small, large


@kernel
def name_children(roots: np.ndarray, cluster: np.ndarray, children: np.ndarray) -> None:
    """The two clusters that each merge joins, where merge i makes cluster n + i.

    `cluster` starts as ``arange(n)``.
    """
    for index in range(len(roots)):
        one, other = cluster[np.uintp(roots[index, 0])], cluster[np.uintp(roots[index, 1])]
        children[index, 0], children[index, 1] = min(one, other), max(one, other)
        cluster[np.uintp(roots[index, 1])] = len(cluster) + index


@kernel
def sum_sides(roots: np.ndarray, totals: np.ndarray, sides: np.ndarray) -> None:
    """The (2, M) sums over both sides of each merge. `totals` starts with the nodes' values."""
    for index in range(len(roots)):
        if _CACHED < index + _AHEAD < len(roots):
            prefetch(totals, roots[index + _AHEAD, 0])
            prefetch(totals, roots[index + _AHEAD, 1])
        hung, stays = totals[np.uintp(roots[index, 0])], totals[np.uintp(roots[index, 1])]
        sides[0, index], sides[1, index] = hung, stays
        totals[np.uintp(roots[index, 1])] = hung + stays


@kernel
def index_forest(run: Run, tree: np.ndarray, roots: np.ndarray) -> None:
    """For each hung node, its parent and the merge that hung it there."""
    for index in each(run):
        node = np.uintp(roots[index, 0])
        tree[node, 0], tree[node, 1] = roots[index, 1], index


@kernel
def lowest_common_ancestors(
    tree: np.ndarray, never: int, pairs: np.ndarray, result: np.ndarray
) -> None:
    """The merge that first joins each pair: -1 for equal nodes, `never` across two trees."""
    for index in range(len(pairs)):
        first, second, merge = np.uintp(pairs[index, 0]), np.uintp(pairs[index, 1]), -1
        while first != second and merge != never:
            if tree[first, 1] > tree[second, 1]:
                first, second = second, first
            merge = tree[first, 1]
            first = np.uintp(tree[first, 0])
        result[index] = merge


@inline
def _sift_down(heap: np.ndarray, size: int, entry: int) -> None:
    """Put `entry` in place of the root of a four-way min-heap, whose free slots hold maxima."""
    index = 0
    while 4 * index + 1 < size:
        child = 4 * index + 1
        left = child + int(heap[np.uintp(child + 1)] < heap[np.uintp(child)])
        right = child + 2 + int(heap[np.uintp(child + 3)] < heap[np.uintp(child + 2)])
        child = left + (right - left) * int(heap[np.uintp(right)] < heap[np.uintp(left)])
        if heap[np.uintp(child)] >= entry:
            break
        heap[np.uintp(index)] = heap[np.uintp(child)]
        index = child
    heap[np.uintp(index)] = entry


@inline
def _sift_up(heap: np.ndarray, index: int, entry: int) -> None:
    while index > 0 and heap[np.uintp((index - 1) >> 2)] > entry:
        heap[np.uintp(index)] = heap[np.uintp((index - 1) >> 2)]
        index = (index - 1) >> 2
    heap[np.uintp(index)] = entry


@inline
def _bucket(first: int, second: int, buckets: np.ndarray) -> int:
    low, high = int(min(first, second)), int(max(first, second))
    return (low * 7919 + high) & (len(buckets) - 1)


@inline
def _unhash(edges: np.ndarray, edge: int, buckets: np.ndarray, chain: np.ndarray) -> None:
    bucket = _bucket(edges[edge, 0], edges[edge, 1], buckets)
    if buckets[bucket] == edge:
        buckets[bucket] = chain[edge]
        return
    before = buckets[bucket]
    while chain[before] != edge:
        before = chain[before]
    chain[before] = chain[edge]


@inline
def _hash_or_find(edges: np.ndarray, edge: int, buckets: np.ndarray, chain: np.ndarray) -> int:
    """The edge already hashed between the same nodes, or -1 after hashing this one."""
    first, second = edges[edge, 0], edges[edge, 1]
    bucket = _bucket(first, second, buckets)
    twin = buckets[bucket]
    while twin >= 0:
        one, other = edges[twin, 0], edges[twin, 1]
        if ((one == first) & (other == second)) | ((one == second) & (other == first)):
            return twin
        twin = chain[twin]
    chain[edge], buckets[bucket] = buckets[bucket], edge
    return -1


@inline
def _link_by_average(
    edges: np.ndarray,
    lengths: np.ndarray,
    weights: np.ndarray,
    ranks: np.ndarray,
    queue: tuple[np.ndarray, np.ndarray],
    tables: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    kept: np.ndarray,
) -> int:
    """Merge across the border of least mean weight until `kept` is full; return the count.

    `weights` are non-negative float32 and `ranks` is their int32 view. A queue entry is
    ``rank << 32 | edge``: the original ones are sorted, the updated ones go on the heap.
    The node with fewer edges hands them to the other; a hash table finds the common neighbours.
    """
    original, heap = queue
    head, degree, following, buckets, chain = tables
    for edge in range(len(edges)):
        _hash_or_find(edges, edge, buckets, chain)
        for end in range(2):
            node = edges[edge, end]
            following[2 * edge + end], head[node] = head[node], 2 * edge + end
            degree[node] += 1
    count, taken, size, empty = 0, 0, 0, heap[0]
    while count < len(kept) and (taken < len(original) or size > 0):
        if taken < len(original) and original[taken] < heap[0]:
            entry = original[taken]
            taken += 1
        else:
            entry, size = heap[0], size - 1
            last, heap[size] = heap[size], empty
            if size > 0:
                _sift_down(heap, size, last)
        edge = entry & 0xFFFFFFFF
        if lengths[edge] == 0 or ranks[edge] != entry >> 32:
            continue
        kept[count], lengths[edge] = edge, 0
        count += 1
        _unhash(edges, edge, buckets, chain)
        gone, stays = edges[edge, 0], edges[edge, 1]
        if degree[gone] > degree[stays]:
            gone, stays = stays, gone
        degree[stays] += degree[gone]
        half = head[gone]
        while half >= 0:
            moved, upcoming = half >> 1, following[half]
            if lengths[moved] != 0:
                _unhash(edges, moved, buckets, chain)
                edges[moved, half & 1] = stays
                twin = _hash_or_find(edges, moved, buckets, chain)
                if twin < 0:
                    following[half], head[stays] = head[stays], half
                else:
                    lengths[twin] += lengths[moved]
                    share = lengths[moved] / lengths[twin]
                    weights[twin] += share * (weights[moved] - weights[twin])
                    lengths[moved] = 0
                    _sift_up(heap, size, (int(ranks[twin]) << 32) | int(twin))
                    size += 1
            half = upcoming
    return count


@kernel
def link_averages(
    graph: tuple[np.ndarray, np.ndarray, np.ndarray],
    copies: tuple[np.ndarray, np.ndarray, np.ndarray],
    queue: tuple[np.ndarray, np.ndarray],
    tables: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    kept: np.ndarray,
    levels: np.ndarray,
) -> int:
    """Set up `_link_by_average` on copies of the edges, lengths and weights, and list its means."""
    (edges, lengths, weights), (ends, sizes, means) = graph, copies
    for edge in range(len(edges)):
        ends[edge, 0], ends[edge, 1] = edges[edge, 0], edges[edge, 1]
        sizes[edge], means[edge] = max(lengths[edge], CORNER_LENGTH), weights[edge] + np.float32(0)
    for table, value in ((tables[0], -1), (tables[1], 0), (tables[3], -1)):
        fill(table, np.int32(value))
    fill(queue[1], np.int64(2**63 - 1))
    made, level = (
        _link_by_average(ends, sizes, means, means.view(np.int32), queue, tables, kept),
        np.float32(0),
    )
    for index in range(made):
        level = levels[index] = max(level, means[kept[index]])  # rounding aside, they already rise
    return made
