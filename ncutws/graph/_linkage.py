"""Orders in which the nodes of a graph merge.

A result is mostly the indices of the edges that join two groups, in the order that they do. Like
`edges`, these functions trust their arguments.

Single linkage is Kruskal's algorithm (1956). Average linkage weighs a border by its length, as in
Arbeláez's ultrametric contour maps (2006).
"""

import numpy as np

from ncutws._core._kernels.union_find import number_sets
from ncutws._core.checks import frozen
from ncutws._core.grouping import ascending, minimum_by, sort_edges, sorted_entries
from ncutws._core.threads import bands, parallel_map
from ncutws.graph._edges import components
from ncutws.graph._kernels import merging
from ncutws.graph._summed import BorderGraph

_LARGE_GRAPH, _SPECK = 50_000, 50  # nodes; pixels
_CORNER_LENGTH = 1e-3  # what a border without a pixel face weighs in an average


def single_linkage(edges: np.ndarray, weights: np.ndarray, nodes: int) -> np.ndarray:
    """The minimum spanning forest, by rising weight; the earlier edge wins a tie."""
    kept = np.empty(nodes, np.int32)
    parent = np.arange(nodes, dtype=np.int32)
    return kept[: merging.span(frozen(edges, np.int32), ascending(weights), parent, kept)]


def average_linkage(
    edges: np.ndarray, weights: np.ndarray, lengths: np.ndarray, nodes: int, *, until: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Merge the two groups whose border has the least mean weight, until `until` groups remain.

    `edges` are distinct and `weights` not negative. Also returns that mean for each merge.
    """
    count = len(edges)
    means = weights.astype(np.float32) + np.float32(0)
    heap = np.full(count + 5, 2**63 - 1, np.int64)
    tables = (
        np.full(nodes, -1, np.int32),
        np.zeros(nodes, np.int32),
        np.empty(2 * count, np.int32),
        np.full(2 << count.bit_length(), -1, np.int32),
        np.empty(count, np.int32),
    )
    kept = np.empty(max(0, nodes - until), np.int32)
    merged = merging.link_by_average(
        np.array(edges, np.int32, order="C"),
        np.maximum(lengths, _CORNER_LENGTH, dtype=np.float64),
        means,
        means.view(np.int32),
        (sorted_entries(means)[0], heap),
        tables,
        kept,
    )
    kept = kept[:merged]
    return kept, np.maximum.accumulate(means[kept])  # rounding aside, they already rise


def link_basins(
    edges: np.ndarray, weights: np.ndarray, lengths: np.ndarray, areas: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Average linkage as pairs of nodes and their means, which on a large graph need not rise.

    There, each speck first merges across its weakest border. That is one sweep, and spares the
    queue most of its work.
    """
    nodes = len(areas)
    if nodes < _LARGE_GRAPH:
        kept, means = average_linkage(edges, weights, lengths, nodes)
        return edges[kept], means
    weakest = minimum_by(edges.reshape(-1), np.repeat(weights, 2), nodes)
    weakest[areas > _SPECK] = -1
    chosen = np.flatnonzero(
        (weakest.take(edges[:, 0]) == weights) | (weakest.take(edges[:, 1]) == weights)
    )
    first = chosen[single_linkage(edges.take(chosen, axis=0), weights[chosen], nodes)]
    groups, count = components(edges.take(first, axis=0), nodes)
    graph = BorderGraph.of(edges, weights, np.maximum(lengths, _CORNER_LENGTH), nodes)
    graph, indices = graph.contract(groups, count)
    kept, means = average_linkage(graph.edges, graph.strengths, graph.lengths, count)
    sources = np.empty(len(graph.edges) + count, np.int32)
    sources[indices] = np.arange(len(edges), dtype=np.int32)
    return edges.take(np.append(first, sources[kept]), axis=0), np.append(weights[first], means)


def merge_children(merges: np.ndarray, nodes: int) -> np.ndarray:
    """The two clusters that each merge joins. Nodes are clusters, and merge i makes nodes + i."""
    parent, children = np.arange(nodes, dtype=np.int32), np.empty(merges.shape, np.int32)
    if not merging.name_children(frozen(merges, np.int32), parent, parent.copy(), children):
        raise ValueError("merges must not join two regions that are already one")
    return children


def lowest_common_ancestors(merges: np.ndarray, nodes: int, pairs: np.ndarray) -> np.ndarray:
    """Index of the merge that first joins each pair: -1 for equal nodes, len(merges) if none."""
    parent, tree = np.arange(nodes, dtype=np.int32), np.full((nodes, 2), len(merges), np.int32)
    merging.hang_by_size(frozen(merges, np.int32), parent, np.ones(nodes, np.int32), tree)
    pairs, result = frozen(pairs, np.int32), np.empty(len(pairs), np.int32)
    parallel_map(
        lambda run: merging.lowest_common_ancestors(tree, len(merges), pairs[run], result[run]),
        bands(len(pairs), 1, 1 << 15),
    )
    return result


def child_sums(children: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(M, 2) sums of the nodes' values over both of each merge's `merge_children`."""
    sums = np.concatenate([values, np.empty(len(children))])
    merging.sum_children(children, sums)
    return sums[children]


def absorb_small(edges: np.ndarray, sizes: np.ndarray, least: int) -> np.ndarray:
    """Each node's group, once every group smaller than `least` has joined along its first edge."""
    parent, groups = np.arange(len(sizes), dtype=np.int32), np.empty(len(sizes), np.int32)
    merging.absorb(frozen(edges, np.int32), sizes.astype(np.int64), least, parent)
    number_sets(parent, groups)
    return groups


def sink_small_regions(
    merges: np.ndarray, children: np.ndarray, levels: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Lower each merge with a side of size under 1, so that specks do not outlast objects."""
    smaller = np.minimum(*child_sums(children, sizes).T)
    return sort_edges(merges, levels * np.sqrt(np.minimum(smaller, 1)))


def otsu_level(merges: np.ndarray, levels: np.ndarray, areas: np.ndarray) -> float:
    """Otsu's threshold (1979) of rising levels, each weighed by the area of its smaller side."""
    if len(levels) < 2:
        return levels.sum() / 2
    weights = child_sums(merge_children(merges, len(areas)), areas).min(axis=1)
    below, sums = np.cumsum(weights), np.cumsum(weights * levels)
    spread = (sums[-1] * below - sums * below[-1])[:-1] ** 2 / (below * (below[-1] - below))[:-1]
    return float(levels[spread.argmax() :][:2].mean())
