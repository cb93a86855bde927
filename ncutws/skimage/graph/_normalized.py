"""The recursive normalized cut, with scikit-image's choice of cuts."""

from dataclasses import dataclass

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from ncutws._core.checks import Seed, frozen
from ncutws._core.threads import parallel_map
from ncutws.graph import SummedGraph, components, sum_around
from ncutws.skimage.graph._arrays import arrays_of, read_edges, read_labels
from ncutws.skimage.graph._kernels import sum_cuts
from ncutws.skimage.graph._painting import check_labels, paint
from ncutws.spectral import smallest_eigenvectors

_TOLERANCE = 1e-8  # a node near a threshold must fall on the side that scikit-image finds
_ROUNDING = 1e-15  # ARPACK cannot tell a smaller eigenvalue from 0
_LARGE_NODES = 1000


@dataclass
class _Part(SummedGraph):
    EDGE_SUMS = ("weights",)

    weights: np.ndarray

    def volumes(self, max_edge: float) -> np.ndarray:
        degrees = sum_around(self.edges, self.weights, len(self))
        return np.maximum(degrees + max_edge, 1e-300)


def cut_normalized(
    labels: ArrayLike,
    rag: nx.Graph,
    thresh: float = 0.001,
    num_cuts: int = 10,
    in_place: bool = True,
    max_edge: float = 1.0,
    *,
    rng: Seed = None,
) -> np.ndarray:
    """Cut a similarity graph in two, again and again, while the normalized cut stays cheap.

    The partition is scikit-image's wherever that does not depend on its random start.

    Parameters
    ----------
    labels : array of int
    rag : RAG
        Ours or scikit-image's. Weights are finite and not negative; a missing one counts as 1.
    thresh : float, optional
        A cut is made only if its Ncut value is below this.
    num_cuts : int, optional
        How many even steps along the eigenvector are tried.
    in_place : bool, optional
        Leave the loops in `rag`, and an ``ncut label`` on each node.
    max_edge : float, optional
        The weight of a loop that each node is given.
    rng : int or Generator, optional
        Accepted, but the result is the same for every seed.

    Returns
    -------
    regions : array like `labels`
        Each has the first label of its smallest node.

    Examples
    --------
    >>> from ncutws.skimage.graph import rag_mean_color
    >>> labels = np.array([[1, 2, 3, 4]])
    >>> cut_normalized(labels, rag_mean_color([[0, 1, 40, 41]], labels, mode="similarity"))
    array([[1, 1, 3, 3]])
    """
    if rng is not None:
        np.random.default_rng(rng)
    labels = check_labels(labels, TypeError)
    whole = _read(rag, max_edge)
    old, indices = read_labels(rag)
    arrays = arrays_of(rag)
    nodes = list(rag) if arrays is None else arrays.nodes.tolist()
    names = np.empty(len(nodes), old.dtype)
    for region in _regions(whole, thresh, num_cuts, max_edge):
        smallest = min(region.tolist(), key=nodes.__getitem__)
        names[region] = old[indices.searchsorted(smallest)]
    if in_place and arrays is not None:
        columns = {**arrays.node_columns, "ncut label": names}
        rag._arrays = arrays._replace(node_columns=columns, loop_weight=max_edge)
    elif in_place:
        for node, name in zip(nodes, names.tolist(), strict=True):
            rag.add_edge(node, node, weight=max_edge)
            rag._node[node]["ncut label"] = name
    return paint(labels, old, names[indices], labels.dtype, False)


def _read(rag: nx.Graph, max_edge: float) -> _Part:
    """The graph without its loops and its edges of weight 0."""
    if (arrays := arrays_of(rag)) is not None:
        edges = arrays.edges
        weights = arrays.edge_columns.get("weight", np.ones(len(edges))).astype(float)
    else:
        edges, attributes = read_edges(rag)
        weights = np.array([edge.get("weight", 1) for edge in attributes], float)
    if len(rag) == 0:
        raise nx.NetworkXError("rag has no nodes")
    kept = (edges[:, 0] != edges[:, 1]) & (weights != 0)
    every = np.append(weights[kept], max_edge)
    if not 0 <= every.min() <= every.sum() < np.inf:
        cause = "negative" if every.min() < 0 else "NaN or infinite"
        raise RuntimeError(f"max_edge or a weight of rag is {cause}: no normalized cut is defined")
    return _Part(np.arange(len(rag)), edges.compress(kept, 0), weights[kept])


def _regions(whole: _Part, thresh: float, num_cuts: int, max_edge: float) -> list[np.ndarray]:
    """The indices of the nodes of each part that is not cut further."""
    regions, parts, steps = [], [whole], np.arange(len(np.linspace(0, 1, num_cuts)))

    def split(part: _Part) -> list[_Part]:
        if len(steps) > 0 and (pieces := _loose_pieces(part, thresh, max_edge)):
            return pieces
        side = _best_side(part, thresh, steps, max_edge)
        if side is None:
            regions.append(part.members)
            return []
        return part.split((~side).view(np.uint8), 2)

    while parts:
        threaded = sum(len(part) > _LARGE_NODES for part in parts) > 1
        halves = parallel_map(split, parts) if threaded else map(split, parts)
        parts = [part for pair in halves for part in pair]
    return regions


def _loose_pieces(part: _Part, thresh: float, max_edge: float) -> list[_Part]:
    """The pieces of a large part that only rounding errors hold together, if it has several.

    scikit-image takes them off in random order. A solve for each would take minutes.
    """
    nodes = len(part)
    if nodes <= _LARGE_NODES or len(part.edges) == 0 or thresh <= _ROUNDING * len(part.edges):
        return []
    ends = part.volumes(max_edge).take(part.edges)
    firm = part.weights > _ROUNDING * np.minimum(ends[:, 0], ends[:, 1])
    pieces, count = components(part.edges.compress(firm, 0), nodes)
    return part.split(pieces, count) if count > 1 else []


def _best_side(part: _Part, thresh: float, steps: np.ndarray, max_edge: float) -> np.ndarray | None:
    """One side of the cheapest cut at even steps along the eigenvector, if it is cheap enough."""
    nodes = len(part)
    if nodes <= 2 or len(part.edges) == 0 or len(steps) == 0:
        return None
    volumes = part.volumes(max_edge)
    (value,), vectors = smallest_eigenvectors(part.edges, part.weights, volumes, 1, _TOLERANCE)
    vector = np.sqrt(volumes)
    # Of three nodes scikit-image asks for one eigenvector only, and so cuts along the first.
    vector *= 1 / np.sqrt(volumes.sum()) if nodes == 3 and value > _ROUNDING else vectors[:, 0]
    low, high = float(vector.min()), float(vector.max())
    if high - low <= 1e-8 + 1e-5 * abs(high):
        return None
    # The first step takes off the lowest node alone, and which end that is depends on the sign
    # that the solver happens to return. So the highest node gets the same chance.
    levels = (steps * ((high - low) / len(steps)) + low).searchsorted(vector) + (vector == high)
    cuts = np.zeros(len(steps) + 1)
    sum_cuts(frozen(part.edges), part.weights, levels, cuts)
    by_level = np.bincount(levels, volumes)
    costs = cuts / by_level.cumsum()[:-1] + cuts / by_level[::-1].cumsum()[-2::-1]
    best = costs.argmin()
    return levels > best if costs[best] < thresh else None
