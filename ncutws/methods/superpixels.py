"""Superpixels as a method: they are its basins, and its default cut."""

import math

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.grid import Grid
from ncutws._core.grouping import sort_edges
from ncutws._core.image import Image
from ncutws.features import standardize
from ncutws.graph import build_graph, link_basins
from ncutws.hierarchy import Hierarchy
from ncutws.methods import Request
from ncutws.superpixel import even_regions, feasible_count

_USUAL = 400


def hierarchy(image: Image, request: Request) -> Hierarchy:
    """Above level 0, they merge by the steps between their mean colours."""
    image, count = standardize(image), request.n_regions or feasible_count(image, _USUAL)
    labels = frozen(even_regions(image, count, request.parameters.get("compactness", 10)))
    if request.is_one_cut:
        return Hierarchy(labels, [], [], 0)
    graph = build_graph(labels, image.in_own_range(), None, Grid(image.shape))
    steps = np.linalg.norm(graph.means[graph.edges[:, 0]] - graph.means[graph.edges[:, 1]], axis=1)
    merges, means = link_basins(
        graph.edges, steps / math.sqrt(image.channels), graph.lengths, graph.areas
    )
    return Hierarchy(labels, *sort_edges(merges, means.clip(1e-6, 1)), 0)
