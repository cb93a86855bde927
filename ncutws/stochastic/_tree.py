"""The chance that random markers part two basins: by formula, or by trials."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ncutws._core.checks import finite_range, frozen
from ncutws._core.grid import Grid, as_slices
from ncutws._core.grouping import ascending, gather
from ncutws._core.threads import bands, parallel_map
from ncutws.basins import exact_in_float64, find_basins, sum_pixels
from ncutws.graph import (
    components,
    lowest_common_ancestors,
    merge_roots,
    side_sums,
    spanning_saddles,
)
from ncutws.stochastic._kernels import trials as kernels

MASSES = ("surface", "volume", "gradient")
_BATCH_MARKERS = 1 << 21


@dataclass(frozen=True)
class SpanningTree:
    """The spanning tree of a relief's basins, and where markers fall on it."""

    basins: np.ndarray
    merges: np.ndarray  # lowest first
    masses: np.ndarray  # each basin's share of the markers
    flooded: np.ndarray | None  # for volumes: the share of its markers under water at each merge


def span_basins(
    relief: np.ndarray, mask: np.ndarray | None, grid: Grid, mass: str, layers: int = 1
) -> SpanningTree:
    """`relief` may be `layers` reliefs end to end, parted by `mask`. Each gets all the markers."""
    ordered = exact_in_float64(relief)
    basins, count = find_basins(ordered, mask, grid := grid.resized(relief.shape))
    merges, saddles = spanning_saddles(basins, count, ordered, grid)
    zero, unit = (0.0, 1.0) if mass == "surface" else height_scale(relief, mask)
    masses, flooded = (
        sum_pixels(basins, count, relief if mass == "gradient" else None, unit, zero),
        None,
    )
    ends = basins.reshape(layers, -1)[:-1].max(axis=1)
    for share in np.split(masses, ends):
        share /= share.sum() or 1
    if mass == "volume" and len(merges):
        if ordered is not relief:
            saddles = np.unique(relief)[saddles.astype(np.intp)]
        flooded = saddles * unit - zero
        if layers == 1:
            flooded /= flooded[-1] or 1
        else:
            layer, tops = np.searchsorted(ends, merges[:, 0], "right"), np.zeros(layers)
            np.maximum.at(tops, layer, flooded)
            flooded /= np.where(tops > 0, tops, 1)[layer]
    return SpanningTree(basins, frozen(merges), masses, flooded)


def height_scale(relief: np.ndarray, mask: np.ndarray | None) -> tuple[np.float64, np.float64]:
    """``relief * unit - zero`` measures the height above 0, or above a negative floor."""
    low, high = map(np.float64, finite_range(relief, "relief", mask))
    unit = 1 / max(-low, high, np.float64(1e-300))
    return min(low, np.float64(0)) * unit, unit


def cut_probabilities(tree: SpanningTree, n_markers: int) -> np.ndarray:
    """Franchi and Angulo's equation 2 for each edge of the tree."""
    sides = side_sums(merge_roots(tree.merges, len(tree.masses)), tree.masses)
    result = np.empty(len(tree.merges), np.float32)

    def evaluate(run: slice) -> None:
        a, b = sides[:, run] if tree.flooded is None else sides[:, run] * tree.flooded[run]
        # As (1 - A)(1 - B) - AB(1 - (1 - odds) ** N), nothing cancels, and float32 will do.
        odds = (a * b / np.maximum((1 - a) * (1 - b), 1e-30)).astype(np.float32)
        with np.errstate(divide="ignore"):
            shares = np.minimum([a, b, odds], 1, dtype=np.float32)
            in_a, in_b, excess = -np.expm1(np.float32(n_markers) * np.log1p(-shares))
        result[run] = (in_a * in_b - (1 - in_a) * (1 - in_b) * excess).clip(0, 1)

    parallel_map(evaluate, bands(len(result), 1, 1 << 16))
    return result * (n_markers > 1)  # not even a rounding error parts one marker


def closed_form(tree: SpanningTree, pairs: np.ndarray, n_markers: int) -> np.ndarray:
    """For each pair of basins, the likeliest cut on the path between them."""
    chances = cut_probabilities(tree, n_markers)
    order = ascending(chances)
    ancestors = lowest_common_ancestors(gather(tree.merges, order), len(tree.masses), pairs)
    return gather(gather(chances, order), ancestors)


# Rows of (trial, basin, first merge), and of (trial, basin, basin) that one marker covers.
Markers = tuple[np.ndarray, np.ndarray]
Thrower = Callable[[np.random.Generator, np.ndarray], Markers]


def _pick(cumulative: np.ndarray, rng: np.random.Generator, count: int) -> np.ndarray:
    return np.searchsorted(cumulative[:-1], rng.random(count) * cumulative[-1], side="right")


def _emerge(tree: SpanningTree, rng: np.random.Generator, count: int) -> np.ndarray:
    """The first merge at which each marker, at a random height, lies under water."""
    if tree.flooded is None:
        return np.zeros(count, np.intp)
    return np.searchsorted(tree.flooded, rng.random(count), side="right")


def point_markers(tree: SpanningTree) -> Thrower:
    cumulative = np.cumsum(tree.masses)

    def throw(rng: np.random.Generator, trials: np.ndarray) -> Markers:
        rows = trials, _pick(cumulative, rng, len(trials)), _emerge(tree, rng, len(trials))
        return np.column_stack(rows), np.empty((0, 3), np.int64)

    return throw


def disc_markers(
    tree: SpanningTree, weights: np.ndarray, radii: tuple[float, float], grid: Grid
) -> Thrower:
    """Discs centred on pixels that are drawn in proportion to `weights`."""
    cumulative, basins = np.cumsum(weights, dtype=np.float64), frozen(as_slices(tree.basins))
    steps = np.take(grid.relative_spacing, (0, -2, -1))

    def throw(rng: np.random.Generator, trials: np.ndarray) -> Markers:
        drawn = _pick(cumulative, rng, len(trials)), rng.uniform(*radii, len(trials))
        merges = _emerge(tree, rng, len(trials))
        order = np.lexsort((merges, trials))  # the first disc on a basin is the first under water
        discs = drawn[0][order], drawn[1][order], trials
        scratch = (
            np.full(len(tree.masses) + 1, -1, np.int32),
            np.arange(len(trials), dtype=np.int32),
        )
        parts, first, covered = [], 0, np.empty((2 * len(tree.masses) + (1 << 14), 2), np.int32)
        while first < len(trials):
            count, first = kernels.cover_discs(basins, steps, discs, first, scratch, covered)
            parts.append(covered[:count].copy())
        disc, basin = np.concatenate(parts).T
        centre = basins.reshape(-1)[discs[0]] - 1
        columns = merges[order][disc], centre[disc]
        markers, links = (np.column_stack([trials[disc], basin, last]) for last in columns)
        return markers, links

    return throw


def run_trials(tree: SpanningTree, pairs: np.ndarray, markers: Markers, trials: int) -> np.ndarray:
    """In how many of at most 64 trials the marker watershed parts each pair of basins."""
    (placed, links), count = markers, len(tree.masses)
    if tree.flooded is not None:
        placed = placed[ascending(placed[:, 2])]
    cuts, parent = np.empty(len(tree.merges), np.int64), np.arange(count, dtype=np.int32)
    kernels.cut_tree(tree.merges, placed, parent, np.zeros(count, np.int64), cuts)

    # Few edges are ever cut, so each trial is labelled on the small tree that is left of them.
    groups, left = components(tree.merges.compress(cuts == 0, axis=0), count)
    cut = np.flatnonzero(cuts)
    parents = np.tile(np.arange(left, dtype=np.int32), (trials, 1))
    links = np.column_stack([links[:, 0], groups[links[:, 1:]]])
    kernels.label_trials(groups[tree.merges[cut]], cuts[cut], links, parents)
    regions, counts = np.ascontiguousarray(parents.T), np.empty(len(pairs), np.uint8)
    parallel_map(
        lambda run: kernels.count_apart(pairs[run], groups, regions, counts[run]), bands(len(pairs))
    )
    return counts


def simulate(
    tree: SpanningTree,
    pairs: np.ndarray,
    throw: Thrower,
    counts: tuple[int, int, float],
    streams: Callable[[int], np.random.Generator],
    advance: Callable[[int], object],
) -> np.ndarray:
    """The share of trials that part each pair of basins.

    `counts` are the markers, the trials, and the share of the image that one marker may cover.
    """
    n_markers, trials, share = counts
    covered = int(min(1, n_markers * share) * len(tree.masses))
    total, lock = np.zeros(len(pairs), np.int64), threading.Lock()

    def run(batch: slice) -> None:
        size = batch.stop - batch.start
        markers = throw(streams(batch.start), np.arange(size).repeat(n_markers))
        apart = run_trials(tree, pairs, markers, size)
        with lock:
            np.add(total, apart, out=total)
            advance(size)

    parallel_map(run, bands(trials, 1, min(64, -(-_BATCH_MARKERS // (n_markers + 8 * covered)))))
    return total / trials
