"""A region graph as arrays, and its conversion to and from NetworkX's dictionaries."""

import itertools
import operator
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from ncutws.skimage.graph._scan import first_indices

Attributes = dict[str, Any]


class GraphArrays(NamedTuple):
    """Nodes and edges in the order of their insertion, with a column for each attribute."""

    nodes: np.ndarray  # each is also the one label of its region
    edges: np.ndarray  # (E, 2) int32 indices in `nodes`
    has_labels: bool
    node_columns: dict[str, np.ndarray]
    edge_columns: dict[str, np.ndarray]
    loop_weight: Any = None  # of the loop at every node, once `cut_normalized` has added them

    def to_dicts(self) -> tuple[dict[int, Attributes], dict[int, dict[int, Attributes]]]:
        """What NetworkX keeps as ``_node`` and ``_adj``."""
        nodes = self.nodes.tolist()
        columns: dict[str, Any] = {"labels": [[node] for node in nodes]} if self.has_labels else {}
        for name, column in self.node_columns.items():
            columns[name] = column.tolist() if column.ndim == 1 else column.copy()
        neighbours: list[dict[int, Attributes]] = [{} for _ in nodes]
        attributes = _rows(self.edge_columns, len(self.edges))
        for one, other, shared in zip(*self.edges.T.tolist(), attributes, strict=True):
            neighbours[one][nodes[other]] = neighbours[other][nodes[one]] = shared
        if self.loop_weight is not None:
            for node, around in zip(nodes, neighbours, strict=True):
                around[node] = {"weight": self.loop_weight}
        return (
            dict(zip(nodes, _rows(columns, len(nodes)), strict=True)),
            dict(zip(nodes, neighbours, strict=True)),
        )


def number_nodes(pairs: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The codes in the order in which `pairs` first names them, and `pairs` as indices there."""
    codes = pairs.ravel()[first_indices(pairs.ravel(), count)]
    indices = np.empty(count, np.int32)
    indices[codes] = np.arange(len(codes))
    return codes, indices[pairs]


def _rows(columns: dict[str, Any], count: int) -> list[Attributes]:
    rows: list[Attributes] = [{} for _ in range(count)]
    for name, column in columns.items():
        for row, value in zip(rows, column, strict=True):
            row[name] = value
    return rows


def arrays_of(rag: nx.Graph) -> GraphArrays | None:
    """The arrays of a graph that nobody has yet looked at as a NetworkX graph."""
    if rag.is_directed() or rag.is_multigraph():
        raise nx.NetworkXNotImplemented("rag must be an undirected graph without parallel edges")
    return None if nx.is_frozen(rag) else getattr(rag, "_arrays", None)


def read_edges(rag: nx.Graph) -> tuple[np.ndarray, list[Attributes]]:
    """The (E, 2) int32 edges of any graph, as indices among its nodes, and their attributes."""
    indices = {node: index for index, node in enumerate(rag)}
    neighbours = list(map(rag._adj.__getitem__, indices))
    ones = np.repeat(np.arange(len(indices), dtype=np.int32), list(map(len, neighbours)))
    others = np.fromiter(
        map(indices.__getitem__, itertools.chain(*neighbours)), np.int32, len(ones)
    )
    attributes = itertools.chain(*map(operator.methodcaller("values"), neighbours))
    once = ones <= others
    edges = np.stack([ones[once], others[once]], axis=1)
    return edges, list(itertools.compress(attributes, once.tolist()))


def read_labels(rag: nx.Graph) -> tuple[np.ndarray, np.ndarray]:
    """The labels that the nodes hold, and the index of each one's node.

    A node without ``labels`` stands for the label that it is named after.
    """
    if (arrays := arrays_of(rag)) is not None:
        return arrays.nodes, np.arange(len(arrays.nodes))
    held = [attributes.get("labels", (node,)) for node, attributes in rag._node.items()]
    labels = np.array(list(itertools.chain(*held)) or np.empty(0, np.int64))
    if labels.dtype.kind not in "iu" or labels.ndim != 1:
        raise KeyError("each node of rag needs 'labels', a list of integers")
    return labels, np.arange(len(held)).repeat(list(map(len, held)))
