"""Joining the regions that light edges connect."""

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from ncutws.graph import components
from ncutws.skimage.graph._arrays import arrays_of, read_labels
from ncutws.skimage.graph._painting import check_labels, paint


def cut_threshold(
    labels: ArrayLike, rag: nx.Graph, thresh: float, in_place: bool = True
) -> np.ndarray:
    """Join the regions that edges lighter than a threshold connect.

    Parameters
    ----------
    labels : array of int
    rag : RAG
        Ours or scikit-image's, with a ``weight`` on each edge.
    thresh : float
    in_place : bool, optional
        Remove the edges of weight `thresh` or more from `rag`.

    Returns
    -------
    regions : array like `labels`
        Numbered from 0, in the order of the nodes.

    Examples
    --------
    >>> from ncutws.skimage.graph import rag_mean_color
    >>> labels = np.array([[1, 2, 3]])
    >>> cut_threshold(labels, rag_mean_color([[0, 1, 9]], labels), 5)
    array([[0, 0, 1]])
    """
    labels = check_labels(labels, IndexError)
    arrays = arrays_of(rag)
    if arrays is None or "weight" not in arrays.edge_columns:
        regions = _cut_dictionaries(rag, thresh, in_place)
    else:
        kept = ~(arrays.edge_columns["weight"] >= thresh)
        edges = arrays.edges.compress(kept, 0)
        regions, _ = components(edges, len(arrays.nodes))
        if in_place:
            loop = arrays.loop_weight
            rag._arrays = arrays._replace(
                edges=edges,
                edge_columns={name: column[kept] for name, column in arrays.edge_columns.items()},
                loop_weight=None if loop is None or loop >= thresh else loop,
            )
    old, indices = read_labels(rag)
    return paint(labels, old, regions[indices], labels.dtype, True)


def _cut_dictionaries(rag: nx.Graph, thresh: float, in_place: bool) -> np.ndarray:
    """Each node's region. One walk costs less than reading the graph into arrays."""
    if in_place:
        rag.remove_edges_from(())  # refuses a frozen graph, and clears NetworkX's cache
    neighbours, count = rag._adj, 0
    regions = dict.fromkeys(rag, -1)
    for first, region in regions.items():
        if region >= 0:
            continue
        regions[first], reached = count, [first]
        for node in reached:
            around, heavy = neighbours[node], []
            for other, edge in around.items():
                if edge["weight"] >= thresh:
                    heavy.append(other)
                elif regions[other] < 0:
                    regions[other] = count
                    reached.append(other)
            for other in heavy if in_place else ():
                del around[other]
                if other != node:
                    del neighbours[other][node]
        count += 1
    return np.fromiter(regions.values(), np.int32, len(regions))
