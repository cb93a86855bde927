"""Orders in which the nodes of a graph merge.

A result is mostly the indices of the edges that join two groups, in the order that they do. Like
`edges`, these functions trust their arguments.

Single linkage is Kruskal's algorithm (1956). Average linkage weighs a border by its length, as in
Arbeláez's ultrametric contour maps (2006).
"""

import numpy as np

from ncutws._core import memory
from ncutws._core.checks import frozen
from ncutws._core.device import beside, has_many_threads, launch, namespace, pick
from ncutws._core.grouping import ascending, find_indices, gather, sort_edges, sorted_entries
from ncutws._core.sets import number_sets
from ncutws._core.threads import bands, map_bands, parallel_map
from ncutws.graph._hanging import shrink_graph
from ncutws.graph._kernels import merging
from ncutws.graph._kernels.hanging import flag_edges, list_roots


def single_linkage(edges: np.ndarray, weights: np.ndarray, nodes: int) -> np.ndarray:
    """The minimum spanning forest, by rising weight; the earlier edge wins a tie."""
    if not has_many_threads(edges):
        return _span_in_turn(edges, weights, nodes)
    (hung, rest), is_kept = (
        shrink_graph(edges, weights, nodes),
        namespace(edges).zeros(len(edges), bool),
    )
    last = _span_in_turn(rest.edges, pick(weights, rest.indices), len(rest.nodes))
    is_kept[beside(edges, rest.indices.take(last))] = True
    launch(flag_edges, nodes, is_kept, hung.through)
    kept = find_indices(is_kept.__getitem__, is_kept)
    return gather(kept, ascending(gather(weights, kept)))


def _span_in_turn(edges: np.ndarray, weights: np.ndarray, nodes: int) -> np.ndarray:
    kept, parent = np.empty(nodes, np.int32), np.arange(nodes, dtype=np.int32)
    return kept[: merging.span(frozen(edges, np.int32), ascending(weights), parent, kept)]


def average_linkage(
    edges: np.ndarray, weights: np.ndarray, lengths: np.ndarray, nodes: int, *, until: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Merge the two groups whose border has the least mean weight, until `until` groups remain.

    `edges` are distinct and `weights` not negative. Also returns that mean for each merge.
    """
    count, means = len(edges), frozen(weights, np.float32)
    graph = frozen(edges, np.int32), frozen(lengths, np.result_type(lengths, np.float32)), means
    copies = (
        memory.empty((count, 2), np.int32),
        memory.empty(count),
        memory.empty(count, np.float32),
    )
    queue = sorted_entries(means)[0], memory.empty(count + 5, np.int64)
    slots = nodes, nodes, 2 * count, 2 << count.bit_length(), count
    tables = tuple(memory.empty(size, np.int32) for size in slots)
    kept, levels = (np.empty(max(0, nodes - until), kind) for kind in (np.int32, np.float32))
    made = merging.link_averages(graph, copies, queue, tables, kept, levels)
    return kept[:made], levels[:made]


def merge_roots(merges: np.ndarray, nodes: int) -> np.ndarray:
    """A node that stands for each side of each merge. The second goes on to stand for both.

    Which side that is depends on the workers, so nothing else may depend on it.
    """
    if not has_many_threads(merges):
        return _hang_in_turn(merges, nodes)
    (hung, rest), roots = shrink_graph(merges, None, nodes), np.empty(merges.shape, np.int32)
    small, large = rest.nodes.take(_hang_in_turn(rest.edges, len(rest.nodes))).T
    hung.parents[small], hung.through[small] = large, rest.indices
    launch(list_roots, nodes, roots, hung, cost=2)
    return roots


def _hang_in_turn(merges: np.ndarray, nodes: int) -> np.ndarray:
    parent, roots = np.arange(nodes, dtype=np.int32), np.empty(merges.shape, np.int32)
    merging.hang_by_size(frozen(merges, np.int32), parent, np.ones(nodes, np.int32), roots)
    return roots


def merge_children(merges: np.ndarray, nodes: int) -> np.ndarray:
    """The two clusters that each merge joins, rising. Nodes are clusters; merge i is nodes + i."""
    children = np.empty(merges.shape, np.int32)
    merging.name_children(merge_roots(merges, nodes), np.arange(nodes, dtype=np.int32), children)
    return children


def lowest_common_ancestors(merges: np.ndarray, nodes: int, pairs: np.ndarray) -> np.ndarray:
    """Index of the merge that first joins each pair: -1 for equal nodes, len(merges) if none."""
    tree = np.full((nodes, 2), len(merges), np.int32)
    launch(merging.index_forest, len(merges), tree, merge_roots(merges, nodes))
    pairs, result = frozen(pairs, np.int32), np.empty(len(pairs), np.int32)
    parallel_map(
        lambda run: merging.lowest_common_ancestors(tree, len(merges), pairs[run], result[run]),
        bands(len(pairs), 1, 1 << 15),
    )
    return result


def side_sums(roots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(2, M) sums of the nodes' values over both sides of each merge, from its `merge_roots`."""
    sides = memory.empty((2, len(roots)))
    merging.sum_sides(roots, values.astype(np.float64), sides)
    return sides


def absorb_small(edges: np.ndarray, sizes: np.ndarray, least: int) -> np.ndarray:
    """Each node's group, once every group smaller than `least` has joined along its first edge."""
    parent = np.arange(len(sizes), dtype=np.int32)
    merging.absorb(frozen(edges, np.int32), sizes.astype(np.int64), least, parent)
    return number_sets(parent)[0]


def sink_small_regions(
    merges: np.ndarray, levels: np.ndarray, sizes: np.ndarray, sides: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Lower each merge with a side of size under 1, so that specks do not outlast objects.

    `sides` are the `side_sums` of the sizes, if the caller has them.
    """

    def sink(levels: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return levels * np.sqrt(np.minimum(np.minimum(one, other), 1))

    if sides is None:
        sides = side_sums(merge_roots(merges, len(sizes)), sizes)
    return sort_edges(merges, map_bands(sink, levels, *sides))


def otsu_level(merges: np.ndarray, levels: np.ndarray, areas: np.ndarray) -> float:
    """Otsu's threshold (1979) of rising levels, each weighed by the area of its smaller side."""
    if len(levels) < 2:
        return levels.sum() / 2
    weights = np.minimum(*side_sums(merge_roots(merges, len(areas)), areas))
    below, sums = np.cumsum(weights), np.cumsum(weights * levels)
    spread = (sums[-1] * below - sums * below[-1])[:-1] ** 2 / (below * (below[-1] - below))[:-1]
    return float(levels[spread.argmax() :][:2].mean())
