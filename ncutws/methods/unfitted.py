"""A hierarchy from the gradient alone: for volumes, any channels, and no fitted numbers.

Basins merge by the mean of their borders, as in Arbeláez's ultrametric contour maps (2006).
"""

import functools

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.device import to_host
from ncutws._core.grid import Grid
from ncutws._core.image import Image
from ncutws._core.threads import bands, map_bands, parallel_map, side_by_side
from ncutws.basins import find_basins, find_borders, sum_pixels
from ncutws.features import relief_of, standardize
from ncutws.graph import (
    RegionGraph,
    build_graph,
    link_basins,
    merge_roots,
    side_sums,
    sink_small_regions,
    sum_around,
)
from ncutws.hierarchy import Hierarchy
from ncutws.methods import Request

_SMALL_SHARE = 0.002  # of the image: a smaller region needs a stronger border to stand
_CONTRAST = 2.1  # level 0.5 is a border this many times stronger than the texture around
_PARALLEL_NODES = 50_000
_CREST = 0.35  # the gradient on a step of 1


def hierarchy(image: Image, request: Request) -> Hierarchy:
    image, detail = standardize(image), request.detail or 1
    relief, grid = relief_of(image), image.grid.within_slices()
    basins, count = find_basins(relief, image.mask, grid)
    if not grid.thick_axes:
        edges, lengths, _, strengths = map(to_host, find_borders(basins, count, relief))
        areas = to_host(sum_pixels(basins, count))
    else:
        graph = build_graph(basins, image, relief, Grid(image.shape)).to_host()
        edges, lengths, areas = graph.edges, graph.lengths, graph.areas
        strengths = strengths_across_slices(graph, grid)
        del graph
    del relief
    assert strengths is not None
    return Hierarchy(frozen(basins), *merge_by_gradient(edges, strengths, lengths, areas, detail))


def strengths_across_slices(graph: RegionGraph, grid: Grid, sigma: float = 1) -> np.ndarray:
    """The strengths, raised between thick slices to what the step between the means would give.

    The relief is blind to a sudden step there.
    """
    edges, means, strengths = graph.edges, graph.means, np.array(graph.strengths)
    slices = graph.centroids[:, grid.thick_axes]

    def weigh(run: slice) -> None:
        first, second = edges[run].T
        across = np.flatnonzero((np.abs(slices[first] - slices[second]) > 0.5).any(axis=1))
        steps = means[first[across]] - means[second[across]]
        crests = _CREST / sigma * np.sqrt((steps**2).mean(axis=1))
        strengths[run][across] = np.maximum(strengths[run][across], crests)

    parallel_map(weigh, bands(len(edges)))
    return strengths


def merge_by_gradient(
    edges: np.ndarray,
    strengths: np.ndarray,
    lengths: np.ndarray,
    areas: np.ndarray,
    detail: float = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """The merges and levels of a `Hierarchy`, from the mean gradient on the basins' borders."""
    nodes, lengths = len(areas), map_bands(lambda part: part.astype(float), lengths)
    merges, means = link_basins(edges, strengths, lengths, areas)
    roots = merge_roots(merges, nodes)
    # A flat area has no borders inside, and counts as if it had blank ones.
    totals = sum_around(edges, map_bands(np.multiply, strengths, lengths), nodes)
    extents = map_bands(
        lambda own, area: np.maximum(own, 0.6 * area), sum_around(edges, lengths, nodes), areas
    )
    everywhere = totals.sum() / extents.sum()
    sizes = areas / (_SMALL_SHARE * areas.sum() / detail**2)
    jobs = (functools.partial(side_sums, roots, each) for each in (totals, extents, sizes))
    sums = side_by_side(*jobs, worthwhile=nodes > _PARALLEL_NODES)

    def contrast(means: np.ndarray, *sides: np.ndarray) -> np.ndarray:
        usual = 0.5 * (np.minimum(sides[0] / sides[2], sides[1] / sides[3]) + everywhere)
        return means / np.maximum(_CONTRAST * usual, np.finfo(float).tiny)

    ratios = map_bands(contrast, means, *sums[0], *sums[1])
    merges, ratios = sink_small_regions(merges, ratios, sizes, sums[2])
    return merges, map_bands(lambda ratios: 1 - 1 / (1 + ratios), ratios)
