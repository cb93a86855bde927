"""Regions from the user's own dense features, with borders that follow the image."""

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from ncutws._core import checks
from ncutws._core.checks import frozen
from ncutws._core.grouping import sort_edges
from ncutws._core.image import Image
from ncutws.basins import find_borders, measure_regions
from ncutws.features import standardize
from ncutws.graph import SummedGraph, components, otsu_level, single_linkage
from ncutws.hierarchy import Hierarchy
from ncutws.superpixel import even_regions, feasible_count

_PIECES = 3000, 12_000  # at least, and at most
_SAMPLES = 64  # pixels of a piece that read the features, where those are coarser than that
_SMALL_SHARE, _SMALL_CELLS = 0.002, 4  # a smaller region needs a greater difference to stand
# These were chosen on DINOv2's tokens of 24 training images of BSDS500.
_CONTRAST, _SPREAD = 0.7, 2  # of the median step in colour; rounds for each piece in a cell
_BOLDNESS, _DEFAULT_LEVELS = 1.35, (0.1, 0.55)  # times Otsu's threshold, and its bounds


@dataclass
class _Regions(SummedGraph):
    NODE_SUMS, EDGE_SUMS = ("areas", "sums"), ("lengths", "steps")

    areas: np.ndarray
    sums: np.ndarray
    lengths: np.ndarray
    steps: np.ndarray  # of the features across each border, times its length


def feature_map_hierarchy(
    image: Image, features: ArrayLike, basins: np.ndarray | None
) -> Hierarchy:
    """Superpixels, or the given basins, merge by the distance between their mean features."""
    cells = _as_cells(features, image)
    image = standardize(image).in_own_range()
    if basins is None:
        basins = _pieces(image, cells)
    areas, centres, colours = measure_regions(basins, image)
    means, (edges, lengths, _, _) = (
        _mean_features(basins, centres, cells),
        find_borders(basins, len(areas)),
    )
    steps = np.linalg.norm(colours[edges[:, 0]] - colours[edges[:, 1]], axis=1)
    alike = np.exp(-steps / (_CONTRAST * np.median(steps) + 0.01)) if len(steps) else steps
    across = np.divide(basins.shape, cells.shape[:-1]).min() / areas.mean() ** (1 / basins.ndim)
    means = _diffused(means, edges, alike, min(int(_SPREAD * across**2), 100))
    means -= np.average(means, 0, areas)
    small = max(
        _SMALL_SHARE * areas.sum(),
        min(_SMALL_CELLS * basins.size / cells[..., 0].size, 0.02 * areas.sum()),
    )
    weights, lengths = areas.astype(float), lengths.astype(float)
    steps = lengths * np.linalg.norm(means[edges[:, 0]] - means[edges[:, 1]], axis=1)
    regions = _Regions(
        np.arange(len(areas), dtype=np.int32),
        edges,
        weights,
        means * weights[:, None],
        lengths,
        steps,
    )
    merges, levels = sort_edges(*_merged(regions, small))
    levels /= levels.max(initial=0) or 1
    level = np.clip(_BOLDNESS * otsu_level(merges, levels, areas), *_DEFAULT_LEVELS)
    return Hierarchy(frozen(basins), merges, levels, float(level))


def _as_cells(features: ArrayLike, image: Image) -> np.ndarray:
    """(*grid, channels). Channels come first only if the grid then has the image's shape."""
    cells, ndim = checks.as_numbers(features, "features"), len(image.shape)
    if cells.ndim not in (ndim, ndim + 1):
        raise ValueError(
            f"features must have the image's {ndim} axes, and may have channels, "
            f"but has shape {cells.shape}"
        )
    if cells.ndim == ndim:
        cells = cells[..., np.newaxis]
    else:
        last, first = (
            np.ptp(np.log(np.divide(grid, image.shape)))
            for grid in (cells.shape[:-1], cells.shape[1:])
        )
        cells = np.moveaxis(cells, 0, -1) if first < last else cells
    if image.mask is not None and cells.shape[:-1] == image.shape:
        cells = np.where(
            image.mask[..., np.newaxis],
            cells,
            cells[np.unravel_index(image.mask.argmax(), image.shape)],
        )
    checks.finite_range(cells, "features")
    return cells


def _pieces(image: Image, cells: np.ndarray) -> np.ndarray:
    """Features as fine as the image have edges of their own, which it may not show."""
    if cells.shape[:-1] == image.shape:
        sample = cells.reshape(-1, cells.shape[-1])[:: cells[..., 0].size // 5000 | 1].astype(float)
        spreads, axes = np.linalg.eigh(np.atleast_2d(np.cov(sample.T, bias=True)))
        shown = (
            (cells - sample.mean(axis=0)) @ axes[:, -4:] / (3 * math.sqrt(max(spreads[-1], 0)) or 1)
        )
        own = (image.pixels - np.float64(image.low)) / (image.high - image.low or 1)
        both = np.concatenate([own, shown.clip(-1, 1), own[..., :1] * 0], axis=-1, dtype=np.float32)
        image = replace(image, pixels=frozen(both), low=0.0, high=1.0)
    wanted = min(np.clip(2 * cells[..., 0].size, *_PIECES), -(-math.prod(image.shape) // 16))
    return even_regions(image, feasible_count(image, int(wanted)), 10)


def _mean_features(basins: np.ndarray, centres: np.ndarray, cells: np.ndarray) -> np.ndarray:
    grid, count = cells.shape[:-1], len(centres)
    stride = max(
        int((basins.size / max(math.prod(grid), _SAMPLES * count)) ** (1 / basins.ndim)), 1
    )
    lines = [np.arange(0, side, stride) for side in basins.shape]
    scales = np.divide(grid, basins.shape)
    under = np.ravel_multi_index(
        np.ix_(*(((a + 0.5) * b).astype(int) for a, b in zip(lines, scales, strict=True))), grid
    )
    # Each centre counts a little, for a basin that lies between the samples.
    rows = np.append(basins[np.ix_(*lines)], np.arange(count) + 1)
    columns = np.append(under, np.ravel_multi_index(((centres + 0.5) * scales).astype(int).T, grid))
    shares = np.append(np.ones(under.size), np.full(count, 1e-6))
    overlaps = scipy.sparse.csr_array((shares, (rows, columns)), (count + 1, math.prod(grid)))[1:]
    values = cells.reshape(-1, cells.shape[-1])
    return overlaps @ (values - values[0].astype(float)) / overlaps.sum(axis=1)[:, np.newaxis]


def _diffused(means: np.ndarray, edges: np.ndarray, weights: np.ndarray, steps: int) -> np.ndarray:
    """A cell that straddles an edge of the image mixes its two sides, which this washes out."""
    half = scipy.sparse.csr_array((weights, edges.T), (len(means),) * 2)
    flows = half + half.T + 0.1 * scipy.sparse.eye_array(len(means))
    flows = scipy.sparse.csr_array(flows / flows.sum(axis=1)[:, np.newaxis])
    for _ in range(steps):
        means = flows @ means
    return means


def _merged(regions: _Regions, small: float) -> tuple[np.ndarray, np.ndarray]:
    """The cheapest merges, round by round.

    A level grows with the distance between the two means and with the step across their border,
    so that a slow drift is no border. It is less for a small region.
    """
    merges, levels, contacts = [np.empty((0, 2), np.int32)], [np.empty(0)], regions.edges
    while len(regions.edges):
        means, sides = regions.sums / regions.areas[:, np.newaxis], regions.areas[regions.edges]
        gaps = means[regions.edges[:, 0]] - means[regions.edges[:, 1]]
        sizes = np.minimum(2 * sides.prod(axis=1) / sides.sum(axis=1) / small, 1)
        costs = np.sqrt(np.linalg.norm(gaps, axis=1) * regions.steps / regions.lengths * sizes)
        kept = single_linkage(regions.edges, costs, len(regions))
        kept = kept[: max(len(kept) // 6, 1, np.count_nonzero(costs[kept] == 0))]
        merges.append(contacts[kept])
        levels.append(costs[kept])
        regions, indices = regions.contract(*components(regions.edges[kept], len(regions)))
        contacts, former = np.empty((len(regions.edges) + len(regions), 2), np.int32), contacts
        contacts[indices] = former[: len(indices)]
    return np.concatenate(merges), np.concatenate(levels)
