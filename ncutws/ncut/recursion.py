"""Cutting again and again, best cut first."""

import heapq
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ncutws._core.grouping import ascending
from ncutws.graph import RegionGraph, components, single_linkage
from ncutws.ncut.affinity import Affinities
from ncutws.ncut.bisection import bisect, connected_side, ncut_value

_DISCONNECTED = 1e-10  # share of a piece's volume on its border, below which no solve is needed
_MIN_SHARE = 0.004

USUAL_NODES = 500


def usual_ncut(graph: RegionGraph) -> float:
    """A cut through a featureless image has an Ncut of about 1 / (basins along one side)."""
    return 0.15 / max(graph.n_nodes, 100) ** (1 / graph.labels.ndim)


def usual_min_size(graph: RegionGraph, n_regions: int | None = None) -> int:
    return math.ceil(graph.areas.sum() * min(_MIN_SHARE, 0.2 / (n_regions or 1)))


def level_of(ncut: Any) -> Any:
    return 1 / (1 + np.sqrt(1000 * ncut))


def pieces_of(whole: Affinities) -> list[Affinities]:
    return whole.split(*components(whole.edges.compress(whole.touching, 0), len(whole)))


@dataclass
class Recursion:
    """The limits of a recursion, and the record of what it glued and what it parted."""

    max_ncut: float
    max_depth: int | None
    min_size: int
    n_regions: int | None
    joined: list[np.ndarray] = field(default_factory=list)  # pairs of basins never parted
    parted: list[np.ndarray] = field(default_factory=list)  # a pair of basins across each cut
    ncuts: list[float] = field(default_factory=list)

    def glue(self, part: Affinities, pairs: np.ndarray) -> Affinities:
        self.joined.append(part.members[pairs])
        return part.contract(*components(pairs, len(part)))[0]

    def coarsen(self, part: Affinities, node_limit: int, loosest: float) -> Affinities:
        """Glue nodes to their most similar neighbours: specks, then the most tightly bound.

        A node that could be a region, being large and bound more loosely than `loosest`, stays.
        """
        crumb_size, is_large = 0, len(part) > node_limit
        while True:
            partners, heaviest = part.heaviest_contacts()
            volumes = np.maximum(part.volumes, np.finfo(float).tiny)
            bonds = heaviest / volumes
            is_small = (part.areas < self.min_size) & (heaviest > 0)
            # A speck would be cut off first, and yet may not be a region.
            is_speck = is_small & ((part.degrees < loosest * volumes) | (part.areas < crumb_size))
            candidates = np.flatnonzero(~is_speck & (is_small | (bonds > loosest)))

            # Glue no more than it takes to reach the limit, and in one round three in four at most.
            surplus = len(part) - node_limit - np.count_nonzero(is_speck)
            spared = max(len(candidates) - surplus, len(candidates) // 4)
            tightest = candidates[ascending(bonds[candidates])[spared:]]
            chosen = np.concatenate([np.flatnonzero(is_speck), tightest])
            if not len(chosen):
                return part
            part = self.glue(part, np.stack([chosen, partners[chosen]], axis=1))

            # Near the limit, further rounds only clear away specks and the crumbs that are left.
            if len(part) < 1.1 * node_limit:
                node_limit, crumb_size = len(part), self.min_size // 16 if is_large else 0

    def run(self, parts: list[Affinities]) -> Iterator[Affinities]:
        """Cut some connected parts, and yield each finished region."""
        queue: list[tuple[float, int, int, Affinities, np.ndarray]] = []
        arrivals = itertools.count()
        regions, depth = len(parts), 0
        while True:
            for part in parts:
                part, sides, ncut = self._next_cut(part, depth)
                if sides is None:
                    yield part
                else:
                    heapq.heappush(queue, (ncut, next(arrivals), depth, part, sides))
            if not queue or regions >= (self.n_regions or math.inf):
                break
            ncut, _, depth, part, sides = heapq.heappop(queue)
            parts, depth = self._divide(part, sides, ncut), depth + 1
            regions += len(parts) - 1
        for *_, part, _ in queue:
            yield part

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
        strong = part.weights > _DISCONNECTED * np.minimum(*part.volumes.take(part.edges).T)
        pieces, count = components(part.edges.compress(strong & part.touching, 0), len(part))
        while count > 1:
            coarse, _ = part.contract(pieces, count)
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
        contacts = part.edges.compress(part.touching, 0)
        tree = single_linkage(sides.take(contacts), -part.weights[part.touching], count)
        self.parted.append(part.members[contacts[tree[::-1]]])
        self.ncuts += [ncut] * len(tree)
        return part.split(sides, count)

    def regions(self, finished: list[Affinities], n_basins: int) -> np.ndarray:
        """The region of each basin, from 0."""
        chains = (np.stack([part.members[1:], part.members[:-1]], axis=1) for part in finished)
        return components(np.concatenate([*self.joined, *chains]), n_basins)[0]

    def cuts(self) -> tuple[np.ndarray, np.ndarray]:
        """A pair of basins across each cut, and its level, from the last cut to the first."""
        pairs = np.concatenate([np.empty((0, 2), np.int32), *self.parted])
        return pairs[::-1], level_of(np.maximum.accumulate(self.ncuts))[::-1]
