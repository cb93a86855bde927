"""`skimage.graph`, with faster region adjacency graphs."""

import contextlib

from ncutws.skimage._fallback import fall_back

__getattr__, __dir__, __all__ = fall_back(__name__)


def _knows_networkx() -> bool:
    """The speed comes from NetworkX's private dictionaries. Without them, the originals serve."""
    import networkx as nx

    with contextlib.suppress(AttributeError, KeyError):
        graph = nx.Graph([(0, 1)])
        nodes, around = vars(graph)["_node"], vars(graph)["_adj"]
        resets = all(hasattr(vars(nx.Graph)[name], "__set__") for name in ("_node", "_adj"))
        return resets and graph.nodes._nodes is nodes and graph[0]._atlas is around[0]
    return False


if _knows_networkx():
    from ncutws.skimage.graph._builders import rag_boundary as rag_boundary
    from ncutws.skimage.graph._builders import rag_mean_color as rag_mean_color
    from ncutws.skimage.graph._lazy_rag import RAG as RAG
    from ncutws.skimage.graph._merging import merge_hierarchical as merge_hierarchical
    from ncutws.skimage.graph._normalized import cut_normalized as cut_normalized
    from ncutws.skimage.graph._threshold import cut_threshold as cut_threshold
