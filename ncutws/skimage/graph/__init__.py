"""`skimage.graph`, with faster region adjacency graphs."""

from ncutws.skimage._fallback import fall_back
from ncutws.skimage.graph._builders import rag_boundary as rag_boundary
from ncutws.skimage.graph._builders import rag_mean_color as rag_mean_color
from ncutws.skimage.graph._lazy_rag import RAG as RAG
from ncutws.skimage.graph._merging import merge_hierarchical as merge_hierarchical
from ncutws.skimage.graph._normalized import cut_normalized as cut_normalized
from ncutws.skimage.graph._threshold import cut_threshold as cut_threshold

__getattr__, __dir__, __all__ = fall_back(__name__)
