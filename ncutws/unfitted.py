"""A hierarchy from the gradient alone: for volumes, any channels, and no fitted numbers."""

import numpy as np

from ncutws._checks import Image, Spacing
from ncutws.basins import find_basins
from ncutws.edges import sum_around
from ncutws.features import gradient
from ncutws.graph import count_pixels, find_borders
from ncutws.hierarchy import Hierarchy
from ncutws.linkage import child_sums, link_basins, merge_children, sink_small_regions

_SMALL_SHARE = 0.002  # of the image: a smaller region needs a stronger border to stand
_CONTRAST = 2.1  # level 0.5 is a border this many times stronger than the texture around


def unfitted_hierarchy(image: Image, spacing: Spacing = None, detail: float = 1) -> Hierarchy:
    relief = gradient(image, spacing=spacing)
    basins, count = find_basins(relief, image.mask, 1)
    borders = find_borders(basins, count, 1, relief)
    del relief
    assert borders.strengths is not None
    areas = count_pixels(basins, count)
    return Hierarchy(
        basins, *merge_by_gradient(borders.edges, borders.strengths, borders.lengths, areas, detail)
    )


def merge_by_gradient(
    edges: np.ndarray,
    strengths: np.ndarray,
    lengths: np.ndarray,
    areas: np.ndarray,
    detail: float = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """The merges and levels of a `Hierarchy`, from the mean gradient on the basins' borders."""
    nodes, lengths = len(areas), lengths.astype(np.float64)
    merges, means = link_basins(edges, strengths, lengths, areas)
    children = merge_children(merges, nodes)
    # A flat area has no borders inside, and counts as if it had blank ones.
    totals = sum_around(edges, strengths * lengths, nodes)
    extents = np.maximum(sum_around(edges, lengths, nodes), 0.6 * areas)
    calmer_side = np.minimum(*(child_sums(children, totals) / child_sums(children, extents)).T)
    usual = 0.5 * (calmer_side + totals.sum() / extents.sum())
    ratios = means / np.maximum(_CONTRAST * usual, np.finfo(float).tiny)
    sizes = areas / (_SMALL_SHARE * areas.sum() / detail**2)
    merges, ratios = sink_small_regions(merges, children, ratios, sizes)
    return merges, 1 - 1 / (1 + ratios)
