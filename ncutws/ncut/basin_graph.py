"""The paper's first half: gradient, rainfall, region graph."""

import dataclasses
import math

from ncutws._checks import Image, Spacing, check_number, check_spacing
from ncutws.basins import find_basins
from ncutws.features import MAX_SIGMA, gradient, smooth
from ncutws.graph import RegionGraph, build_graph, measure_regions
from ncutws.ncut.affinity import typical_step

_SIDE = 500  # a larger image is smoothed as if it had been shrunk to this side
_NOISY, _NOISE_SIGMA = 0.8, 1.2  # a typical step, over sigma_i; the smoothing that it calls for


def basin_graph(
    image: Image, sigma: float | None, spacing: Spacing, sigma_i: float | None = None
) -> RegionGraph:
    ndim = len(image.shape)
    if sigma is None:
        sigma = max(1, math.prod(image.shape) ** (1 / ndim) / _SIDE)
    sigma = check_number(sigma, "sigma", 0, MAX_SIGMA)
    if sigma > 1:
        image = smooth(image, math.sqrt(sigma**2 - 1), spacing)
    basins, _ = find_basins(gradient(image, min(sigma, 1), spacing=spacing), image.mask, ndim)
    graph = build_graph(basins, image, None, ndim, check_spacing(spacing, ndim))
    # Where neighbours usually differ by sigma_i, noise would decide the weights.
    if sigma > 0 and sigma_i and typical_step(graph) > _NOISY * sigma_i:
        means = measure_regions(basins, smooth(image, _NOISE_SIGMA, spacing))[2]
        return dataclasses.replace(graph, means=means)
    return graph
