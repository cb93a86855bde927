"""Large images: regions are found on a small copy, and their borders placed on the original."""

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.grouping import label_table, relabel, sort_edges
from ncutws._core.image import Image
from ncutws._core.threads import bands, parallel_map
from ncutws.basins import find_basins, find_borders, sum_pixels
from ncutws.features import gradient
from ncutws.graph import (
    child_sums,
    components,
    lowest_common_ancestors,
    merge_children,
    single_linkage,
    spread_labels,
)
from ncutws.hierarchy import Hierarchy
from ncutws.methods.default._kernels.seeds import mark_insides, sink_seeds, vote_seeds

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
        seeds = _insides(labels, relief, tree.n_basins)
        relief = _relief(image, seeds)
        basins, count = find_basins(relief, image.mask)
        edges, _, saddles, _ = find_borders(basins, count, relief)
        assert saddles is not None
        owners = spread_labels(edges, saddles, _seed_basins(seeds, basins, count)).owners
        if image is not copies[0]:
            labels = relabel(basins, owners, out=basins)
    del relief, saddles, seeds
    return _rebuild(tree, basins, edges, owners[1:])


def _relief(image: Image, seeds: np.ndarray) -> np.ndarray:
    """The gradient, sunk under the seeds: each is then one basin, which keeps the graph small."""
    relief = gradient(image.in_own_range(), _SIGMA)
    rows, columns = map(_nearest, relief.shape, seeds.shape)

    def sink(run: slice) -> None:
        sink_seeds(seeds, rows[run], columns, relief[run])

    parallel_map(sink, bands(len(rows), len(columns), 1 << 19))
    return relief


def _nearest(length: int, other_length: int) -> np.ndarray:
    """For each pixel along an axis, the one under its centre when the axis has another length."""
    return ((2 * np.arange(length) + 1) * other_length // (2 * length)).astype(np.uintp)


def _insides(labels: np.ndarray, relief: np.ndarray, count: int) -> np.ndarray:
    """The labels away from their borders. A basin too thin for that keeps its lowest pixel."""
    seeds, floors = np.empty_like(labels), np.full(count + 1, np.inf, np.float32)
    mark_insides(frozen(np.pad(labels, 1, "edge")), frozen(relief), floors, seeds)
    return seeds


def _seed_basins(seeds: np.ndarray, basins: np.ndarray, count: int) -> np.ndarray:
    votes = np.zeros((count + 1, 2), np.int32)
    vote_seeds(seeds, basins, *map(_nearest, seeds.shape, basins.shape), votes)
    return votes[1:, 0]


def _rebuild(
    tree: Hierarchy, basins: np.ndarray, edges: np.ndarray, owners: np.ndarray
) -> Hierarchy:
    """The tree's merges on the redrawn basins, some of which have vanished or come apart."""
    within = owners.take(edges[:, 0]) == owners.take(edges[:, 1])
    pieces, count = components(np.compress(within, edges, axis=0), len(owners))
    labels = relabel(basins, label_table(pieces), out=basins)
    edges = np.compress(~within, edges, axis=0)
    ancestors = lowest_common_ancestors(tree.merges, tree.n_basins, owners.take(edges) - 1)
    kept = single_linkage(pieces.take(edges), ancestors, count)
    merges, ancestors = pieces[edges[kept]], ancestors[kept]
    levels = np.append(tree.levels, 1)[ancestors]

    # Where one merge has become several, all but the largest pick up fragments.
    sample = labels[np.ix_(*map(_nearest, tree.shape, labels.shape))]
    areas = sum_pixels(sample, count)
    smaller = child_sums(merge_children(merges, count), areas).min(axis=1)
    order = np.lexsort((smaller, ancestors))
    fragments = order[:-1][ancestors[order[:-1]] == ancestors[order[1:]]]
    levels[fragments] *= np.minimum(smaller[fragments] / _FRAGMENT, 1)
    return Hierarchy(frozen(labels), *sort_edges(merges, levels), tree.default_level)
