"""Large images: regions are found on a small copy, and their borders placed on the original."""

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.device import bands_of, beside, is_on_device, launch, to_host
from ncutws._core.grouping import find_indices, gather, label_table, relabel, sort_edges
from ncutws._core.image import Image
from ncutws._core.threads import bands, concatenate, parallel_map
from ncutws.basins import find_basins, find_borders, sum_pixels
from ncutws.features import gradient
from ncutws.graph import (
    components,
    lowest_common_ancestors,
    merge_roots,
    side_sums,
    single_linkage,
    spread_labels,
)
from ncutws.hierarchy import Hierarchy
from ncutws.methods.default._kernels.seeds import (
    list_ballots,
    mark_floors,
    mark_insides,
    sink_seeds,
    vote_seeds,
)

_SIGMA = 1.5  # of the gradient whose crests the borders move to
_FRAGMENT = 400  # working pixels; a smaller piece that lost touch with its region soon merges


def enlarge(tree: Hierarchy, relief: np.ndarray, copies: list[Image]) -> Hierarchy:
    """Carry a hierarchy of the last of `copies`, found on `relief`, up to the first.

    At each size the insides of the basins seed a watershed, which redraws their borders.
    """
    if len(copies) == 1:
        return tree
    labels = tree.basins
    for image in copies[-2::-1]:
        seeds = _insides(to_host(labels), to_host(relief), tree.n_basins)
        relief = _relief(image, seeds)
        basins, count = find_basins(relief, image.mask)
        edges, _, saddles, _ = find_borders(basins, count, relief)
        assert saddles is not None
        marked = beside(basins, _seed_basins(seeds, basins, count))
        owners = spread_labels(edges, saddles, marked).owners
        if image is not copies[0]:
            labels = relabel(basins, owners, out=basins)
    del relief, saddles, seeds
    return _rebuild(tree, basins, to_host(edges), to_host(owners)[1:])


def _relief(image: Image, seeds: np.ndarray) -> np.ndarray:
    """The gradient, sunk under the seeds: each is then one basin, which keeps the graph small."""
    relief = gradient(image.in_own_range(), _SIGMA)
    rows, columns = map(_nearest, relief.shape, seeds.shape)
    stretch = 1 if is_on_device(relief) else len(columns)
    launch(
        sink_seeds,
        relief.size // stretch,
        relief,
        seeds,
        rows,
        columns,
        stretch,
        cost=stretch // 8 + 1,
    )
    return relief


def _nearest(length: int, other_length: int) -> np.ndarray:
    """For each pixel along an axis, the one under its centre when the axis has another length."""
    return ((2 * np.arange(length) + 1) * other_length // (2 * length)).astype(np.uintp)


def _insides(labels: np.ndarray, relief: np.ndarray, count: int) -> np.ndarray:
    """The labels away from their borders. A basin too thin for that keeps its lowest pixel."""
    seeds, floors = np.empty_like(labels), np.full(count + 1, np.inf, np.float32)
    padded, relief, width = frozen(np.pad(labels, 1, "edge")), frozen(relief), labels.shape[1]
    launch(mark_insides, len(labels), padded, relief, floors, seeds, cost=width // 2 + 1)
    launch(mark_floors, len(labels), frozen(labels), relief, floors, seeds, cost=width // 4 + 1)
    return seeds


def _sampled(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """On the host, the labels under the pixel centres of a smaller copy."""
    rows, columns = (
        beside(labels, each.astype(np.intp)) for each in map(_nearest, shape, labels.shape)
    )
    parts = parallel_map(
        lambda run: labels.take(rows[run], axis=0).take(columns, axis=1), bands_of(rows, shape[1])
    )
    return to_host(concatenate(parts))


def _seed_basins(seeds: np.ndarray, basins: np.ndarray, count: int) -> np.ndarray:
    """For each basin, the seed that most of its samples hold."""
    marks, under = seeds.reshape(-1), _sampled(basins, seeds.shape).reshape(-1)

    def poll(run: slice) -> np.ndarray:
        ballots = np.empty((run.stop - run.start, 3), np.int32)
        return ballots[: list_ballots(marks[run], under[run], ballots)].copy()

    votes = np.zeros((count + 1, 2), np.int32)
    vote_seeds(concatenate(parallel_map(poll, bands(seeds.size))), votes)
    return votes[1:, 0]


def _rebuild(
    tree: Hierarchy, basins: np.ndarray, edges: np.ndarray, owners: np.ndarray
) -> Hierarchy:
    """The tree's merges on the redrawn basins, some of which have vanished or come apart."""
    sides = gather(owners, edges.reshape(-1)).reshape(-1, 2)
    is_apart = sides[:, 0] != sides[:, 1]
    within, between = (find_indices(each.__getitem__, each) for each in (~is_apart, is_apart))
    pieces, count = components(gather(edges, within), len(owners))
    labels = relabel(basins, label_table(pieces), out=basins)
    ends, sides = pieces.take(gather(edges, between)), gather(sides, between) - 1
    ancestors = lowest_common_ancestors(tree.merges, tree.n_basins, sides)
    kept = single_linkage(ends, ancestors, count)
    merges, ancestors = ends.take(kept, axis=0), ancestors.take(kept)
    levels = np.append(tree.levels, 1)[ancestors]

    # Where one merge has become several, all but the largest pick up fragments.
    areas = sum_pixels(_sampled(labels, tree.shape), count)
    smaller = np.minimum(*side_sums(merge_roots(merges, count), areas))
    order = np.lexsort((smaller, ancestors))
    fragments = order[:-1][ancestors[order[:-1]] == ancestors[order[1:]]]
    levels[fragments] *= np.minimum(smaller[fragments] / _FRAGMENT, 1)
    return Hierarchy(frozen(labels), *sort_edges(merges, levels), tree.default_level)
