"""Large images: regions are found on a small copy, and their borders placed on the original."""

import dataclasses
import math

import numpy as np

from ncutws._checks import frozen
from ncutws._grid import relabel
from ncutws._image import Image
from ncutws._kernels.scales import shrink_rows, sink_seeds, vote_seeds
from ncutws._threads import bands, parallel_map
from ncutws.basins import find_basins
from ncutws.edges import components, minimum_by, sum_by
from ncutws.features import gradient
from ncutws.graph import count_pixels, find_borders
from ncutws.hierarchy import Hierarchy
from ncutws.linkage import child_sums, first_joins, merge_children, single_linkage, sort_edges
from ncutws.passes import spread_labels

_LEAST_FACTOR, _MOST_FACTOR = 1.2, 4.0  # between the sides of one copy and the next
_SIGMA = 1.5  # of the gradient whose crests the borders move to
_FRAGMENT = 400  # working pixels; a smaller piece that lost touch with its region soon merges


def pyramid(image: Image, pixels: float) -> list[Image]:
    """The image, and ever smaller copies down to one of about `pixels` square pixels."""
    steps = (1, 1) if image.spacing is None or image.has_square_pixels else image.spacing
    sides = [side * step / max(steps) for side, step in zip(image.shape, steps, strict=True)]
    factor = math.sqrt(math.prod(sides) / pixels)
    # A strip cannot shrink across, and so shrinks further along.
    factor = 1 if factor < _LEAST_FACTOR else max(factor, max(sides) / pixels)
    factors = [factor * max(steps) / step for step in steps]
    count, copies = math.ceil(math.log(max(factors), _MOST_FACTOR)), [image]
    for index in range(1, count + 1):
        height, width = (
            max(1, round(side / each ** (index / count)))
            for side, each in zip(image.shape, factors, strict=True)
        )
        copies.append(shrink(copies[-1], (height, width)))
    return copies


def shrink(image: Image, shape: tuple[int, int]) -> Image:
    """Mean values over a coarser grid. A pixel is in the mask if it covers any of it."""
    mask = image.mask
    if mask is not None:
        mask = frozen(_box_means(frozen(mask[..., np.newaxis].view(np.uint8)), shape)[..., 0] > 0)
    return dataclasses.replace(image, pixels=frozen(_box_means(image.pixels, shape)), mask=mask)


def _box_means(pixels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    height, width, channels = pixels.shape
    real, plane = np.result_type(pixels, np.float32), pixels.reshape(height, -1)
    result, steps = (
        np.empty((shape[0], shape[1] * channels), real),
        (height / shape[0], width / shape[1]),
    )

    def fill(rows: slice) -> None:
        shrink_rows(
            plane, channels, rows.start, steps, np.empty(plane.shape[1], real), result[rows]
        )

    parallel_map(fill, bands(shape[0], height * width // shape[0], 1 << 19))
    return result.reshape(*shape, channels)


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
        basins, count = find_basins(relief, image.mask, 1)
        edges, _, passes, _ = find_borders(basins, count, 1, relief)
        assert passes is not None
        owners = spread_labels(edges, passes, _seed_basins(seeds, basins, count)).owners
        if image is not copies[0]:
            labels = relabel(basins, owners, out=basins)
    del relief, passes, seeds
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
    padded = np.pad(labels, 1, "edge")
    level = (padded[:, :-2] == padded[:, 1:-1]) & (padded[:, 2:] == padded[:, 1:-1])
    inside = level[:-2] & level[1:-1] & level[2:]
    inside &= (padded[:-2, 1:-1] == labels) & (padded[2:, 1:-1] == labels)
    floors = minimum_by(labels.reshape(-1), relief.reshape(-1), count + 1)
    floors[sum_by(labels.reshape(-1), inside.reshape(-1), count + 1)] = -1
    return labels * (inside | (relief == relabel(labels, floors)))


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
    labels = relabel(basins, np.append(np.int32(0), pieces + 1), out=basins)
    edges = np.compress(~within, edges, axis=0)
    joins = first_joins(tree.merges, tree.n_basins, owners.take(edges) - 1)
    kept = single_linkage(pieces.take(edges), joins, count)
    merges, joins = pieces[edges[kept]], joins[kept]
    levels = np.append(tree.levels, 1)[joins]

    # Where one merge has become several, all but the largest pick up fragments.
    sample = labels[np.ix_(*map(_nearest, tree.shape, labels.shape))]
    areas = count_pixels(sample, count)
    smaller = child_sums(merge_children(merges, count), areas).min(axis=1)
    order = np.lexsort((smaller, joins))
    fragments = order[:-1][joins[order[:-1]] == joins[order[1:]]]
    levels[fragments] *= np.minimum(smaller[fragments] / _FRAGMENT, 1)
    return Hierarchy(frozen(labels), *sort_edges(merges, levels), tree.default_level)
