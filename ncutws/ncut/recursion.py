"""Cutting again and again, best cut first."""

import heapq
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ncutws._checks import check_integer, check_number
from ncutws._grid import relabel
from ncutws._progress import progress_bar
from ncutws._threads import serial_blas, using_workers
from ncutws.edges import components
from ncutws.graph import RegionGraph
from ncutws.hierarchy import Hierarchy
from ncutws.linkage import single_linkage
from ncutws.ncut.affinity import Affinities, weigh
from ncutws.ncut.bisection import bisect, connected_side, ncut_value, second_eigenvector

_DISCONNECTED = 1e-10  # share of a piece's volume on its border, below which no solve is needed
_MIN_SHARE = 0.004


def normalized_cut(
    graph: RegionGraph,
    *,
    sigma_i: float | None = None,
    sigma_x: float | None = None,
    order: int = 2,
    max_ncut: float | None = None,
    max_depth: int | None = None,
    min_size: int | None = None,
    n_regions: int | None = None,
    max_nodes: int | None = 500,
    workers: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """Cut a region graph in two, then each side again.

    Parameters
    ----------
    graph : RegionGraph
    sigma_i : float, optional
        Difference of mean intensity (root mean square over the channels) at which a weight falls
        to 1/e. By default it follows the image's contrast and noise.
    sigma_x : float, optional
        The same for the distance between centroids. By default it follows the basins' spacing,
        and a basin that is a large flat area gets a self-loop, so that it can stand alone.
    order : int
        Basins up to this many steps apart are linked.
    max_ncut : float, optional
        A cut with a greater Ncut is not made. By default it falls with the number of basins, so
        that a larger image is not cut more; with `max_depth` or `n_regions`, there is no limit.
    max_depth : int, optional
        The most cuts on the way to any region.
    min_size : int, optional
        A side of fewer pixels is glued to a neighbour and the cut is sought again. By default
        0.4% of the image.
    n_regions : int, optional
        Stop at this many regions.
    max_nodes : int or None
        Strongly linked basins are first contracted, down to about this many nodes. None solves
        on every basin, as the paper does.
    workers : int, optional
        Threads to use.
    progress : bool
        Show a progress bar.

    Returns
    -------
    tree : Hierarchy
        ``tree.cut()`` gives the regions where the recursion stopped, and any smaller number
        undoes the last cuts. A cut stands at level 1 / (1 + sqrt(1000 Ncut)), or at the level of
        an earlier one where that is lower.

    Examples
    --------
    >>> import ncutws
    >>> graph = ncutws.region_graph([[1, 2, 3, 4]], [[0.1, 0.1, 0.9, 0.9]])
    >>> normalized_cut(graph, sigma_i=0.1, max_depth=1).cut()
    array([[1, 1, 2, 2]], dtype=int32)
    """
    check_options(sigma_i, sigma_x, order, max_ncut, max_depth, min_size, n_regions, max_nodes)
    _check_graph(graph)
    # A cut through a featureless image has an Ncut of about 1 / (basins along one side).
    usual_ncut = 0.15 / max(graph.n_nodes, 100) ** (1 / graph.labels.ndim)
    if max_ncut is None:
        max_ncut = usual_ncut if max_depth is None and n_regions is None else math.inf
    if min_size is None:
        min_size = math.ceil(graph.areas.sum() * min(_MIN_SHARE, 0.2 / (n_regions or 1)))
    recursion = _Recursion(max_ncut, max_depth, min_size, n_regions)
    with using_workers(workers), serial_blas():
        whole = weigh(graph, sigma_i, sigma_x, order)
        node_limit = len(whole) if max_nodes is None else max(max_nodes, 5 * (n_regions or 0))
        whole = recursion.coarsen(whole, node_limit, usual_ncut if max_ncut > 2 else max_ncut)
        with progress_bar(progress, "Cutting", int(graph.areas.sum())) as bar:
            for area in recursion.run(whole):
                bar.update(area)
        return recursion.hierarchy(graph)


def eigenvector_image(
    graph: RegionGraph,
    *,
    sigma_i: float | None = None,
    sigma_x: float | None = None,
    order: int = 2,
    workers: int | None = None,
) -> np.ndarray:
    """The second eigenvector of the whole graph, painted on its basins.

    The parameters are those of `normalized_cut`. No basins are contracted.

    Returns
    -------
    image : float32 array, shaped like ``graph.labels``
        Rescaled to [0, 1]; 0 outside a mask.

    Examples
    --------
    >>> import ncutws
    >>> graph = ncutws.region_graph([[1, 2, 3, 4]], [[0.1, 0.1, 0.9, 0.9]])
    >>> eigenvector_image(graph, sigma_i=0.1).round(3)
    array([[0., 0., 1., 1.]], dtype=float32)
    """
    check_options(sigma_i, sigma_x, order)
    _check_graph(graph)
    table = np.zeros(graph.n_nodes + 1, np.float32)
    with using_workers(workers):
        whole = weigh(graph, sigma_i, sigma_x, order)
        if len(whole) > 1:
            # Below the solver's accuracy, a node's entry would be noise divided by its mass.
            whole.loops[:] += np.maximum(1e-8 * (whole.degrees.max() or 1) - whole.volumes, 0)
            vector = second_eigenvector(whole)
            vector *= np.sign(vector[-1] - vector[0]) or 1
            table[1:] = (vector - vector.min()) / np.ptp(vector)
        return relabel(graph.labels, table)


def check_options(
    sigma_i: float | None = None,
    sigma_x: float | None = None,
    order: int = 2,
    max_ncut: float | None = None,
    max_depth: int | None = None,
    min_size: int | None = None,
    n_regions: int | None = None,
    max_nodes: int | None = None,
) -> None:
    for name, sigma in (("sigma_i", sigma_i), ("sigma_x", sigma_x)):
        if sigma is not None:
            check_number(sigma, name, positive=True)
    check_integer(order, "order")
    if max_ncut is not None and max_ncut != math.inf:
        check_number(max_ncut, "max_ncut")
    for name, count, least in (
        ("max_depth", max_depth, 0),
        ("min_size", min_size, 0),
        ("n_regions", n_regions, 1),
        ("max_nodes", max_nodes, 2),
    ):
        if count is not None:
            check_integer(count, name, least)


def _check_graph(graph: RegionGraph) -> None:
    if not isinstance(graph, RegionGraph):
        raise TypeError(f"graph must come from region_graph, not be a {type(graph).__name__}")


@dataclass
class _Recursion:
    max_ncut: float
    max_depth: int | None
    min_size: int
    n_regions: int | None
    joined: list[np.ndarray] = field(default_factory=list)  # pairs of basins never parted
    parted: list[np.ndarray] = field(default_factory=list)  # a pair of basins across each cut
    ncuts: list[float] = field(default_factory=list)

    def glue(self, part: Affinities, pairs: np.ndarray) -> Affinities:
        self.joined.append(part.basins[pairs])
        return part.contract(*components(pairs, len(part)))

    def coarsen(self, part: Affinities, node_limit: int, loosest: float) -> Affinities:
        """Glue nodes to their most similar neighbours: specks, then the most tightly bound.

        A node that could be a region, being large and bound more loosely than `loosest`, stays.
        """
        crumb, contracting = 0, len(part) > node_limit
        while True:
            partners, heaviest = part.heaviest_contacts()
            volumes = np.maximum(part.volumes, np.finfo(float).tiny)
            small = (part.areas < self.min_size) & (heaviest > 0)
            specks = small & ((part.degrees < loosest * volumes) | (part.areas < crumb))
            bonds = heaviest / volumes
            bound = np.flatnonzero(~specks & (small | (bonds > loosest)))
            spared = max(len(bound) // 4, len(bound) + specks.sum() + node_limit - len(part))
            bound = bound[np.argsort(bonds[bound], kind="stable")[spared:]]
            chosen = np.concatenate([np.flatnonzero(specks), bound])
            if not len(chosen):
                return part
            part = self.glue(part, np.stack([chosen, partners[chosen]], axis=1))
            if len(part) < 1.1 * node_limit:
                node_limit, crumb = len(part), self.min_size // 16 * contracting

    def run(self, whole: Affinities) -> Iterator[int]:
        """Make the cuts, and yield the area of each finished region."""
        queue: list[tuple[float, int, int, Affinities, np.ndarray]] = []
        arrivals = itertools.count()
        parts, depth = whole.split(*whole.pieces(np.zeros(len(whole)))), 0
        regions = len(parts)
        while True:
            for part in parts:
                part, sides, ncut = self._next_cut(part, depth)
                if sides is None:
                    yield self._finish(part)
                else:
                    heapq.heappush(queue, (ncut, next(arrivals), depth, part, sides))
            if not queue or regions >= (self.n_regions or math.inf):
                break
            ncut, _, depth, part, sides = heapq.heappop(queue)
            parts, depth = self._divide(part, sides, ncut), depth + 1
            regions += len(parts) - 1
        for *_, part, _ in queue:
            yield self._finish(part)

    def _next_cut(
        self, part: Affinities, depth: int
    ) -> tuple[Affinities, np.ndarray | None, float]:
        if depth == self.max_depth or part.areas.sum() < 2 * self.min_size or len(part) < 2:
            return part, None, 0
        if self.max_depth is None and self.n_regions is None and self.max_ncut > 2 * _DISCONNECTED:
            pieces = self._disconnected_pieces(part)
            if pieces.any():
                return part, pieces, 0
        while len(part) > 1:
            unfiltered = bisect(part)
            side = connected_side(part, unfiltered)
            ncut, areas = ncut_value(part, side), np.bincount(side, part.areas)
            if ncut <= self.max_ncut and areas.min() >= self.min_size:
                return part, side.astype(np.int32), ncut
            if min(ncut, ncut_value(part, unfiltered)) > self.max_ncut:
                break
            # A speck, or scattered pieces that only the filter spoils, may hide a good cut.
            speck = (side == areas.argmin()) & (areas.min() < self.min_size)
            part = self._glue_strays(part, speck if speck.any() else side != unfiltered)
        return part, None, 0

    def _glue_strays(self, part: Affinities, strays: np.ndarray) -> Affinities:
        """Glue each connected set of strays to the neighbour with the heaviest edge to it."""
        ends = strays[part.edges].sum(axis=1) * part.touching
        within, out = np.flatnonzero(ends == 2), np.flatnonzero(ends == 1)
        out = out[np.argsort(-part.weights[out], kind="stable")]
        sets, _ = components(part.edges[within], len(part))
        _, heaviest = np.unique(sets[part.edges[out][strays[part.edges[out]]]], return_index=True)
        return self.glue(part, part.edges[np.concatenate([within, out[heaviest]])])

    def _disconnected_pieces(self, part: Affinities) -> np.ndarray:
        """Pieces that all but no weight joins, which can be taken apart at once."""
        strong = part.weights > _DISCONNECTED * part.volumes[part.edges].min(axis=1)
        pieces, count = components(part.edges[strong & part.touching], len(part))
        while count > 1:
            coarse = part.contract(pieces, count)
            unfit = (coarse.areas < self.min_size) | (
                coarse.degrees > _DISCONNECTED * coarse.volumes
            )
            if not unfit.any():
                break
            pairs = np.stack([np.arange(count), coarse.heaviest_contacts()[0]], axis=1)
            groups, count = components(pairs[unfit], count)
            pieces = groups[pieces]
        return pieces

    def _divide(self, part: Affinities, sides: np.ndarray, ncut: float) -> list[Affinities]:
        count = int(sides.max()) + 1
        contacts = part.edges[part.touching]
        tree = single_linkage(sides[contacts], -part.weights[part.touching], count)
        self.parted.append(part.basins[contacts[tree[::-1]]])
        self.ncuts += [ncut] * len(tree)
        return part.split(sides, count)

    def _finish(self, part: Affinities) -> int:
        self.joined.append(np.stack([part.basins[1:], part.basins[:-1]], axis=1))
        return int(part.areas.sum())

    def hierarchy(self, graph: RegionGraph) -> Hierarchy:
        regions, _ = components(np.concatenate(self.joined), graph.n_nodes)
        labels = relabel(graph.labels, np.append(np.int32(0), regions + 1))
        merges = regions[np.concatenate([np.empty((0, 2), np.int32), *self.parted])]
        levels = 1 / (1 + np.sqrt(1000 * np.maximum.accumulate(self.ncuts)))
        return Hierarchy(labels, merges[::-1], levels[::-1], default_level=0)
