"""The region adjacency graph: arrays, until somebody treats it as a NetworkX graph."""

import contextlib
import functools
import gc
from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np
import skimage.graph
from networkx.classes import coreviews, reportviews
from numpy.typing import ArrayLike

from ncutws.skimage.graph._arrays import GraphArrays, number_nodes
from ncutws.skimage.graph._scan import Coded, neighbour_pairs


class AtlasView(coreviews.AtlasView):
    """A node's neighbours. The callbacks of a merge spend their time here."""

    __slots__ = ()

    def get(self, key: Any, default: Any = None) -> Any:
        return self._atlas.get(key, default)

    def __contains__(self, key: Any) -> bool:
        return key in self._atlas


class NodeView(reportviews.NodeView):
    """The nodes. Looking one up goes straight to the dictionary, for the same reason."""

    __slots__ = ("__getitem__",)

    def __init__(self, graph: nx.Graph) -> None:
        self.__setstate__({"_nodes": graph._node})

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.__getitem__ = self._nodes.__getitem__


class RAG(skimage.graph.RAG):
    """The graph of the regions that touch in a label image; a `skimage.graph.RAG`.

    NetworkX's dictionaries are built when they are first needed, so a graph that goes straight
    from a builder to a cut never pays for them.

    Parameters
    ----------
    label_image : array of int, optional
    connectivity : int, optional
        How many axes a contact may cross.
    data : optional
        Further edges, in any form that `networkx.Graph` takes.
    **attr
        Attributes of the graph.

    Examples
    --------
    >>> list(RAG([[1, 2], [3, 3]]).edges)
    [(1, 2), (1, 3), (2, 3)]
    """

    _arrays: GraphArrays | None = None

    def __init__(
        self,
        label_image: ArrayLike | None = None,
        connectivity: int = 1,
        data: Any = None,
        **attr: Any,
    ) -> None:
        super().__init__(None, connectivity, data, **attr)
        if label_image is None or (labels := integer_labels(label_image)).size < 2:
            return
        coded = Coded.of(labels)
        pairs = neighbour_pairs(coded, connectivity)
        if data is None and type(self) is RAG:
            codes, edges = number_nodes(pairs, len(coded.labels))
            self._adopt(GraphArrays(coded.labels[codes], edges, False, {}, {}))
        else:
            for one, other in coded.labels[pairs].tolist():
                self.add_edge(one, other)

    def _adopt(self, arrays: GraphArrays) -> "RAG":
        """Replace the contents of a new graph."""
        del vars(self)["_node"], vars(self)["_adj"]
        self._arrays, self.max_id = arrays, int(arrays.nodes.max(initial=0))
        return self

    def _unpack(self) -> dict[str, Any]:
        if (arrays := self._arrays) is not None:
            with _collector_paused():
                dictionaries = arrays.to_dicts()
            for name, value in zip(("_node", "_adj"), dictionaries, strict=True):
                self.__dict__.setdefault(name, value)  # another thread may have been first
            self._arrays = None
        return self.__dict__

    # Once they have a value, these cost no more than plain attributes.
    _node = functools.cached_property(lambda self: self._unpack()["_node"])
    _adj = functools.cached_property(lambda self: self._unpack()["_adj"])
    nodes = functools.cached_property(NodeView)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("_node", "_adj"):
            self._unpack()
            vars(nx.Graph)[name].__set__(self, value)  # it drops NetworkX's cached views
        else:
            object.__setattr__(self, name, value)

    def __getitem__(self, n: Any) -> AtlasView:
        return AtlasView(self._adj[n])

    def __len__(self) -> int:
        return len(self._node if (arrays := self._arrays) is None else arrays.nodes)

    def number_of_nodes(self) -> int:
        """The number of regions."""
        return len(self)

    def number_of_edges(self, u: Any = None, v: Any = None) -> int:
        """The number of edges, in all or between two nodes."""
        if (arrays := self._arrays) is None or u is not None:
            return super().number_of_edges(u, v)
        return len(arrays.edges) + (arrays.loop_weight is not None) * len(arrays.nodes)

    def fresh_copy(self) -> "RAG":
        """An empty graph."""
        return RAG()


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Making many dictionaries sets off the cycle collector again and again, to no purpose."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


def integer_labels(labels: ArrayLike) -> np.ndarray:
    """Labels of an integer dtype; fractions are dropped, as in scikit-image."""
    array = np.asarray(labels)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"labels must be an array of integers, not of dtype {array.dtype}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError("labels contains NaN or infinity")
    if array.dtype.kind in "bf":
        return array.astype(np.uint8 if array.dtype == bool else np.int64)
    return array
