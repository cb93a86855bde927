"""The method of De Bock, De Smet and Philips: rainfall basins, then normalized cuts."""

import dataclasses
import math

import numpy as np

from ncutws._core.checks import check_number, frozen
from ncutws._core.grid import Grid
from ncutws._core.grouping import label_table, relabel
from ncutws._core.image import Image
from ncutws._core.progress import progress_bar
from ncutws._core.threads import serial_blas
from ncutws.basins import face_basins, find_basins, measure_regions
from ncutws.features import MAX_SIGMA, relief_of, smooth, standardize
from ncutws.graph import RegionGraph, build_graph, link_basins, sink_small_regions
from ncutws.hierarchy import Hierarchy
from ncutws.methods import Request
from ncutws.ncut import check_options, normalized_cut
from ncutws.ncut.affinity import typical_step, weigh
from ncutws.ncut.recursion import (
    USUAL_NODES,
    Recursion,
    level_of,
    pieces_of,
    usual_min_size,
    usual_ncut,
)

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
    relief, grid = relief_of(image, min(sigma, 1)), image.grid
    if grid.thick_axes:
        basins, _ = find_basins(relief, image.mask, grid.within_slices())
    else:
        basins, _ = face_basins(relief, image.mask)
    del relief
    graph = build_graph(
        basins, image, None, Grid(grid.shape, 1, grid.spacing_with_slices(_SLICE_STEP))
    )
    # Where neighbours usually differ by sigma_i, noise would decide the weights.
    if sigma > 0 and sigma_i and typical_step(graph) > _NOISY * sigma_i:
        means = measure_regions(basins, smooth(image, _NOISE_SIGMA))[2]
        return dataclasses.replace(graph, means=means)
    return graph


def usual_limit(graph: RegionGraph, image: Image) -> float:
    """The default `max_ncut`. Thick slices have basins of their own, and so more of them."""
    return usual_ncut(graph) * (2 if image.grid.thick_axes else 1)


def hierarchy(image: Image, request: Request) -> Hierarchy:
    """With the paper's parameters, the hierarchy ends where the recursion stops."""
    if not request.parameters:
        enough = request.n_regions or 0 if request.is_one_cut else None
        return _whole_hierarchy(image, enough, request.progress)
    options = {**request.parameters, "n_regions": request.n_regions}
    sigma = options.pop("sigma", None)
    check_options(**options)
    graph = basin_graph(image, sigma, options.get("sigma_i"))
    if all(options.get(limit) is None for limit in ("max_ncut", "max_depth", "n_regions")):
        options["max_ncut"] = usual_limit(graph, image)
    return normalized_cut(graph, progress=request.progress, **options)


def _whole_hierarchy(image: Image, enough: int | None, progress: bool) -> Hierarchy:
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
        labels = relabel(graph.labels, label_table(regions))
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
    return sink_small_regions(merges, means.clip(0, 1), sizes)
