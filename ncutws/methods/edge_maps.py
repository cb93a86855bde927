"""Closed, nested regions from any edge map, as in Arbeláez's ultrametric contour maps (2006)."""

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import checks
from ncutws._core.checks import frozen
from ncutws._core.image import Image, as_image
from ncutws.basins import find_basins, find_borders, sum_pixels
from ncutws.features import gradient, smooth, standardize, without_specks
from ncutws.graph import link_basins, merge_children, sink_small_regions
from ncutws.hierarchy import Hierarchy

_DEFAULT_SHARE = 0.4  # of the highest level: detectors differ too much for a fixed one
_SLIVER = 30  # pixels


def _as_edge_map(contours: ArrayLike, image: Image) -> Image:
    """A one-channel image in [0, 1]. A map that spans more, or is of integers, is scaled to it."""
    array = checks.as_numbers(contours, "contours")
    checks.check_shape(array.shape, image.shape, "contours")
    values = without_specks(*checks.as_relief(array, image.mask, name="contours"))
    low, high = map(float, checks.finite_range(values, "contours", image.mask))
    low = min(low, 0)
    span = 255 if array.dtype == np.uint8 and high > 1 else max(high - low, 1)
    return as_image(((values - low) / span).astype(np.float32), None, image.mask, image.spacing)


def edge_map_hierarchy(image: Image, contours: ArrayLike) -> Hierarchy:
    """Merge the map's basins by its mean along their borders.

    Where the map is blank, a wide blur of it and the image's gradient supply the basins, so that
    a gap in a contour is bridged where the picture suggests.
    """
    image, edges = standardize(image), _as_edge_map(contours, image)
    halo = smooth(edges, 3).pixels[..., 0] * np.float32(0.1)
    relief = gradient(image.in_own_range())
    relief *= 0.03 * (edges.high or 1) / (relief.max() or 1)
    relief += halo
    relief += smooth(edges, 1).pixels[..., 0]
    basins, count = find_basins(relief, image.mask)
    del relief

    crests = _dilate(edges.pixels[..., 0])
    borders = find_borders(basins, count, frozen(np.maximum(crests, halo, out=crests)))
    assert borders.strengths is not None
    areas = sum_pixels(basins, count)
    merges, means = link_basins(borders.edges, borders.strengths, borders.lengths, areas)
    children = merge_children(merges, count)
    merges, levels = sink_small_regions(merges, children, means.clip(0, 1), areas / _SLIVER)
    return Hierarchy(frozen(basins), merges, levels, _DEFAULT_SHARE * levels.max(initial=0))


def _dilate(values: np.ndarray) -> np.ndarray:
    """A thin line lies on one side of a border; this puts it on both."""
    result = values.copy()
    for axis in range(values.ndim):
        source, target = np.moveaxis(values, axis, 0), np.moveaxis(result, axis, 0)
        np.maximum(target[1:], source[:-1], out=target[1:])
        np.maximum(target[:-1], source[1:], out=target[:-1])
    return result
