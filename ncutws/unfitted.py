"""A hierarchy from the gradient alone: for volumes, any channels, and no fitted numbers."""

import numpy as np

from ncutws._checks import Image, Spacing
from ncutws.basins import find_basins
from ncutws.features import gradient
from ncutws.graph import find_borders, measure_regions
from ncutws.hierarchy import Hierarchy
from ncutws.linkage import average_linkage, child_sums, merge_children

_SMALL_SHARE = 0.002  # of the image: a smaller region needs a stronger border to stand
_CONTRAST = 2.0  # level 0.5 is a border this many times stronger than the mean one


def unfitted_hierarchy(image: Image, spacing: Spacing = None, detail: float = 1) -> Hierarchy:
    relief = gradient(image, spacing=spacing)
    basins, count = find_basins(relief, image.mask, 1)
    borders = find_borders(basins, count, 1, relief)
    del relief
    assert borders.strengths is not None
    areas = measure_regions(basins)[0]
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
    kept, means = average_linkage(edges, strengths, lengths, len(areas))
    merges, means = sink_small_regions(
        edges[kept], means, areas, _SMALL_SHARE * areas.sum() / detail**2
    )
    usual = np.sum(strengths * lengths) / max(1, lengths.sum()) or 1.0
    return merges, 1 - 1 / (1 + means / (_CONTRAST * usual))


def sink_small_regions(
    merges: np.ndarray, levels: np.ndarray, areas: np.ndarray, small: float
) -> tuple[np.ndarray, np.ndarray]:
    """Lower each merge that has a small side, so that specks do not outlast objects."""
    smaller = child_sums(merge_children(merges, len(areas)), areas).min(axis=1)
    levels = levels * np.sqrt(np.minimum(smaller / small, 1))
    order = np.argsort(levels, kind="stable")
    return merges[order], levels[order]
