"""The paper's first half: gradient, rainfall, region graph."""

import dataclasses
import math

import numpy as np

from ncutws._checks import check_number, check_spacing, frozen
from ncutws._grid import fine_axes, relabel
from ncutws._image import Image
from ncutws._progress import progress_bar
from ncutws._threads import serial_blas
from ncutws.basins import face_basins, find_basins
from ncutws.features import MAX_SIGMA, smooth
from ncutws.graph import RegionGraph, build_graph, measure_regions
from ncutws.hierarchy import Hierarchy
from ncutws.intensity import standardize
from ncutws.linkage import link_basins, merge_children, sink_small_regions
from ncutws.ncut.affinity import typical_step, weigh
from ncutws.ncut.recursion import (
    USUAL_NODES,
    Recursion,
    level_of,
    pieces_of,
    usual_min_size,
    usual_ncut,
)
from ncutws.slices import has_thick_slices, in_slices, relief_of

_SIDE = 500  # a larger image is smoothed as if it had been shrunk to this side
_NOISY, _NOISE_SIGMA = 0.8, 1.2  # a typical step, over sigma_i; the smoothing that it calls for
_SLICE_STEP = 2.5  # pixels; at their true distance, thick slices would fall apart


def basin_graph(image: Image, sigma: float | None, sigma_i: float | None = None) -> RegionGraph:
    """Basins and their contacts through pixel faces. Distances count pixels."""
    ndim, image = len(image.shape), standardize(image, keep_units=bool(sigma_i))
    if sigma is None:
        sigma = max(1, math.prod(image.shape) ** (1 / ndim) / _SIDE)
    sigma = check_number(sigma, "sigma", 0, MAX_SIGMA)
    if sigma > 1:
        image = smooth(image, math.sqrt(sigma**2 - 1))
    relief, fine = relief_of(image, min(sigma, 1)), fine_axes(image.spacing, ndim)
    if len(fine) == ndim:
        basins, _ = face_basins(relief, image.mask)
    else:
        basins, _ = find_basins(relief, image.mask, fine)
    del relief
    steps = check_spacing(in_slices(image.spacing, _SLICE_STEP), ndim)
    graph = build_graph(basins, image, None, 1, steps)
    # Where neighbours usually differ by sigma_i, noise would decide the weights.
    if sigma > 0 and sigma_i and typical_step(graph) > _NOISY * sigma_i:
        means = measure_regions(basins, smooth(image, _NOISE_SIGMA))[2]
        return dataclasses.replace(graph, means=means)
    return graph


def usual_limit(graph: RegionGraph, image: Image) -> float:
    """The default `max_ncut`. Thick slices have basins of their own, and so more of them."""
    return usual_ncut(graph) * (2 if has_thick_slices(image.spacing) else 1)


def ncut_hierarchy(image: Image, enough: int | None, progress: bool) -> Hierarchy:
    """The usual cuts, then the best of those that are left, and under them the basins.

    Any cut is the same whether or not the work stops early: after the usual cuts, and once there
    are `enough` regions.
    """
    graph = basin_graph(image, None)
    limit = usual_limit(graph, image)
    recursion = Recursion(limit, None, usual_min_size(graph), None)
    with serial_blas(), progress_bar(progress, "Cutting", int(graph.areas.sum())) as bar:
        whole = recursion.coarsen(weigh(graph, None, None, 2), USUAL_NODES, limit)
        parts = []
        for part in recursion.run(pieces_of(whole)):
            parts.append(part)
            bar.update(int(part.areas.sum()))
        usual = len(recursion.ncuts)
        if enough is None or enough > len(parts):
            recursion.max_ncut, recursion.n_regions = math.inf, enough or graph.n_nodes
            parts = list(recursion.run(parts))
    merges, levels = recursion.cuts()
    default_level = level_of(limit * (1 + 1e-9))
    levels[: len(levels) - usual] = np.minimum(levels[: len(levels) - usual], default_level)
    regions = recursion.regions(parts, graph.n_nodes)
    if enough is not None and enough <= len(parts):
        labels = relabel(graph.labels, np.append(np.int32(0), regions + 1))
        return Hierarchy(frozen(labels), regions[merges], levels, default_level)
    inner, shares = _merges_within(graph, regions)
    floor = levels.min(initial=default_level)
    all_levels = np.append(floor * shares, levels)
    return Hierarchy(graph.labels, np.concatenate([inner, merges]), all_levels, default_level)


def _merges_within(graph: RegionGraph, regions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merges of the basins of each region, by their means, at levels from 0 to 1."""
    within = np.flatnonzero(np.equal(*regions[graph.edges].T))
    edges = graph.edges[within]
    steps = np.linalg.norm(graph.means[edges[:, 0]] - graph.means[edges[:, 1]], axis=1)
    merges, means = link_basins(
        edges, steps / (steps.max(initial=0) or 1), graph.lengths[within], graph.areas
    )
    sizes = graph.areas / usual_min_size(graph)
    return sink_small_regions(
        merges, merge_children(merges, graph.n_nodes), means.clip(0, 1), sizes
    )
