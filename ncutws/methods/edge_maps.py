"""Closed, nested regions from any edge map, as in Arbeláez's ultrametric contour maps (2006)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import checks
from ncutws._core.checks import frozen
from ncutws._core.image import Image, as_image
from ncutws._core.labels import compact_labels
from ncutws._core.threads import map_bands
from ncutws.basins import basin_floors, find_basins, find_borders, sum_pixels, without_gaps
from ncutws.features import extreme_around, gradient, smooth, standardize, without_specks
from ncutws.graph import dynamics, link_basins, otsu_level, sink_small_regions
from ncutws.hierarchy import Hierarchy

_SURE = 0.4  # of the highest level: on a clean map, a border above this always stands
_LEAKY = 0.8  # of its mean: what a border keeps if it has a gap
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


def edge_map_hierarchy(
    image: Image, contours: ArrayLike | None, fragments: ArrayLike | None
) -> Hierarchy:
    """Merge basins by the map's mean along their borders, less the higher of their two floors."""
    image = standardize(image)
    if fragments is not None:
        basins, count = as_basins(fragments, image)
    if contours is None:
        contours = gradient(image.in_own_range())
        contours /= contours.max() or 1
    edges = _as_edge_map(contours, image)
    halo = smooth(edges, 3).pixels[..., 0] * np.float32(0.1)
    smoothed = smooth(edges, 1).pixels[..., 0]
    if fragments is None:
        basins, count = find_basins(_relief(image, edges.high, smoothed, halo), image.mask)
    floors = basin_floors(basins, count, smoothed)
    del smoothed

    # A thin line lies on one side of a border; this puts it on both.
    crests = map_bands(lambda part: extreme_around(part, 1), edges.pixels[..., 0], halo=1)
    borders: Any = find_borders(basins, count, frozen(np.maximum(crests, halo, out=crests)))
    # A mean alone would take a bright organelle for a membrane, and a saddle alone would leak.
    weights = np.maximum((borders.strengths + borders.saddles) / 2, _LEAKY * borders.strengths)
    areas = sum_pixels(basins, count)
    merges, means = link_basins(borders.edges, weights, borders.lengths, areas)
    heights = dynamics(merges, means.astype(float), floors).clip(0, 1)
    merges, levels = sink_small_regions(merges, heights, areas / _SLIVER)
    return Hierarchy(frozen(basins), merges, levels, _default_level(merges, levels, areas, edges))


def as_basins(fragments: ArrayLike, image: Image) -> tuple[np.ndarray, int]:
    labels, values = compact_labels(fragments, "fragments")
    checks.check_shape(labels.shape, image.shape, "fragments")
    labels, values = without_gaps(labels if image.mask is None else labels * image.mask, values[1:])
    if not len(values):
        raise ValueError("fragments holds no region: every label is 0")
    return labels, len(values)


def _relief(image: Image, high: float, smoothed: np.ndarray, halo: np.ndarray) -> np.ndarray:
    """Where the map is blank, its halo and the image's gradient bridge a gap in a contour."""
    relief = gradient(image.in_own_range())
    relief *= 0.03 * (high or 1) / (relief.max() or 1)
    relief += halo
    relief += smoothed
    return relief


def _default_level(
    merges: np.ndarray, levels: np.ndarray, areas: np.ndarray, edges: Image
) -> float:
    """Where the map's ground is dark, all borders may be true, so the threshold has a ceiling."""
    values = edges.pixels.reshape(-1) if edges.mask is None else edges.pixels[edges.mask, 0]
    ground = float(np.median(values[:: len(values) // 20_000 | 1])) - edges.low
    return min(otsu_level(merges, levels, areas), _SURE * levels.max(initial=0) + ground)
