"""Greedy merging with the caller's functions, on NetworkX's own dictionaries."""

import heapq
from collections.abc import Callable, Container, Iterator
from typing import Any

import networkx as nx
import numpy as np
import skimage.graph
from numpy.typing import ArrayLike

from ncutws.skimage.graph._arrays import Attributes, arrays_of, read_labels
from ncutws.skimage.graph._lazy_rag import RAG
from ncutws.skimage.graph._painting import check_labels, paint

Edges = list[tuple[float, Any]]  # the weight and the far node of each
MergeFunction = Callable[[Any, int, int], object]
WeightFunction = Callable[[Any, int, int, int], Attributes]


def merge_hierarchical(
    labels: ArrayLike,
    rag: nx.Graph,
    thresh: float,
    rag_copy: bool,
    in_place_merge: bool,
    merge_func: MergeFunction,
    weight_func: WeightFunction,
) -> np.ndarray:
    """Merge the two regions at the lightest edge, until no edge is lighter than a threshold.

    Parameters
    ----------
    labels : array of int
    rag : RAG
        Ours or scikit-image's, with a ``weight`` on each edge.
    thresh : float
    rag_copy : bool
        Merge in a copy of the graph. As in scikit-image the copy is shallow: it shares the arrays
        that the nodes hold.
    in_place_merge : bool
        Keep the name of `dst` for the merged node, instead of taking a new one.
    merge_func : callable
        ``merge_func(graph, src, dst)`` is called before `src` is merged into `dst`.
    weight_func : callable
        ``weight_func(graph, src, dst, n)`` returns the attributes of the edge from the merged node
        to its neighbour `n`.

    Returns
    -------
    regions : int64 array, shaped like `labels`
        Numbered from 0, in the order of the remaining nodes.

    Examples
    --------
    >>> from ncutws.skimage.graph import rag_mean_color
    >>> def heavier(graph, src, dst, n):
    ...     return {"weight": max(graph[n][end]["weight"] for end in (src, dst) if end in graph[n])}
    >>> labels = np.array([[1, 2, 3]])
    >>> rag = rag_mean_color([[0, 1, 9]], labels)
    >>> merge_hierarchical(labels, rag, 5, True, True, lambda *_: None, heavier)
    array([[0, 0, 1]])
    """
    labels = check_labels(labels, IndexError)
    arrays_of(rag)
    functions = merge_func, weight_func
    # The graph is not named here, so that a copy is freed before the result is painted.
    old, indices = read_labels(
        _merge(_copy(rag) if rag_copy else rag, thresh, in_place_merge, *functions)
    )
    return paint(labels, old, indices, np.int64, True)


def _merge(
    rag: nx.Graph,
    thresh: float,
    keep_names: bool,
    merge_func: MergeFunction,
    weight_func: WeightFunction,
) -> nx.Graph:
    if not keep_names:  # edges added in bulk are not counted in scikit-image's `max_id`
        rag.max_id = max([rag.max_id, *rag])
    queue, plain = _EdgeQueue(rag, thresh), _is_plain(rag)
    for source, target in queue:
        if not keep_names:
            target = _rename(rag, target)
        merge_func(rag, source, target)
        if plain:
            edges = _join(rag, source, target, weight_func, thresh)
        else:
            target = rag.merge_nodes(source, target, weight_func)
            edges = _light_edges(rag._adj[target], (target,), thresh)
        queue.renew(target, edges)
    if plain:
        rag.remove_edges_from(())  # clears NetworkX's cache
    return rag


def _is_plain(rag: nx.Graph) -> bool:
    """A subclass may have its own way to copy a graph, or to merge two nodes."""
    return type(rag) in (RAG, skimage.graph.RAG) and not nx.is_frozen(rag)


def _light_edges(around: dict[Any, Attributes], skipped: Container[Any], thresh: float) -> Edges:
    return [
        (float(edge["weight"]), other)
        for other, edge in around.items()
        if other not in skipped and edge["weight"] < thresh
    ]


class _EdgeQueue:
    """The edges below a threshold, by weight and then by nodes.

    An edge is listed under the node that changed last, and only the first of each list is in the
    heap: most are out of date before their turn would come.
    """

    def __init__(self, rag: nx.Graph, thresh: float) -> None:
        self.heap: list[tuple[float, Any, Any, int, Edges]] = []
        self.changed: dict[Any, int] = {}  # the turn at which each node last did
        self.turn = 0
        for node, around in rag._adj.items():
            self.changed[node] = 0
            self.renew(node, _light_edges(around, self.changed, thresh))

    def renew(self, node: Any, edges: Edges) -> None:
        self.changed[node] = self.turn
        if edges:
            heapq.heapify(edges)
            heapq.heappush(self.heap, (edges[0][0], node, edges[0][1], self.turn, edges))

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        """The two nodes of the lightest edge, again and again. Each time both lose their edges."""
        heap, changed = self.heap, self.changed
        while heap:
            _, node, other, turn, edges = heapq.heappop(heap)
            if changed[node] > turn:
                continue
            if changed[other] <= turn:
                changed[node] = changed[other] = self.turn = self.turn + 1
                yield node, other
                continue
            while edges and changed[edges[0][1]] > turn:
                heapq.heappop(edges)
            if edges:
                heapq.heappush(heap, (edges[0][0], node, edges[0][1], turn, edges))


def _copy(rag: nx.Graph) -> nx.Graph:
    """``rag.copy()``, in a fraction of the time."""
    if not _is_plain(rag):
        return rag.copy()
    copy = type(rag)()
    copy.graph.update(rag.graph)
    copy.max_id = rag.max_id
    copy._node.update((node, attributes.copy()) for node, attributes in rag._node.items())
    neighbours = copy._adj
    neighbours.update((node, {}) for node in rag._adj)
    for node, around in rag._adj.items():
        copied = neighbours[node]
        for other, edge in around.items():
            if other not in copied:
                copied[other] = neighbours[other][node] = edge.copy()
    return copy


def _rename(rag: nx.Graph, node: int) -> int:
    """Move a node, with its attributes and its edges, to the next free name."""
    name = rag.next_id()
    rag.add_node(name)
    rag._node[name].update(rag._node[node])
    neighbours = rag._adj
    for other, edge in neighbours[node].items():
        if other != node:
            neighbours[name][other] = neighbours[other][name] = edge
    rag.remove_node(node)
    return name


def _join(
    rag: nx.Graph, source: int, target: int, weight_func: WeightFunction, thresh: float
) -> Edges:
    """`merge_nodes`, with the neighbours in the same order. Returns the new light edges."""
    neighbours, nodes = rag._adj, rag._node
    around, light = neighbours[target], []
    for other in (set(iter(neighbours[source])) | set(iter(around))) - {source, target}:
        attributes = weight_func(rag, source, target, other) or {}
        if other in around:
            edge = around[other]
            edge |= attributes
        else:
            edge = around[other] = neighbours[other][target] = {**attributes}
        if edge["weight"] < thresh:
            light.append((float(edge["weight"]), other))
    labels = nodes[target].get("labels", [target])
    nodes[target]["labels"] = nodes.pop(source).get("labels", [source]) + labels
    for other in neighbours.pop(source):
        if other != source:
            del neighbours[other][source]
    return light
