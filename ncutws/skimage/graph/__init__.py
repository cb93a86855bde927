"""`skimage.graph`, with faster region adjacency graphs."""

import contextlib

import scipy.linalg  # noqa: F401  (first: two threads that reach it indirectly can deadlock)

from ncutws._core.dropin import fall_back

_OURS = {
    "rag_boundary": "._builders",
    "rag_mean_color": "._builders",
    "RAG": "._lazy_rag",
    "merge_hierarchical": "._merging",
    "cut_normalized": "._normalized",
    "cut_threshold": "._threshold",
}


def _knows_networkx() -> bool:
    """The speed comes from NetworkX's private dictionaries. Without them, the originals serve."""
    import networkx as nx

    with contextlib.suppress(AttributeError, KeyError):
        graph = nx.Graph([(0, 1)])
        nodes, around = vars(graph)["_node"], vars(graph)["_adj"]
        resets = all(hasattr(vars(nx.Graph)[name], "__set__") for name in ("_node", "_adj"))
        return resets and graph.nodes._nodes is nodes and graph[0]._atlas is around[0]
    return False


__getattr__, __dir__, __all__ = fall_back(__name__, **(_OURS if _knows_networkx() else {}))
