"""Scoring and merging in turn: each stage sees larger regions, and so more of the picture."""

import dataclasses
import math

import numpy as np

from ncutws.graph import (
    average_linkage,
    child_sums,
    components,
    lowest_common_ancestors,
    merge_children,
)
from ncutws.methods.default.cues import Outlook, describe_borders, describe_scene
from ncutws.methods.default.features import Regions

WORKING_PIXELS = 481 * 321
REGIONS_LEFT = (1500, 500, 200, 80, 30, 0)  # after each stage, in an image of WORKING_PIXELS
_LEAST_SHARE = 0.25  # a small image is merged no faster than one of this share of the pixels


class Stages:
    """The state of the merging. Call `cues`, score them and `advance`, once for each stage."""

    def __init__(self, regions: Regions) -> None:
        self.regions, self.stage = regions, 0
        self.groups = np.arange(len(regions), dtype=np.int32)  # each basin's present region
        self._scene = describe_scene(regions)
        self._share = max(float(regions.areas.sum()) / WORKING_PIXELS, _LEAST_SHARE)
        self._outlook: Outlook | None = None
        self._first_merges, self._first_levels = np.empty((0, 2), np.int32), np.empty(0)
        self._poll: _Poll | None = None

    @property
    def finished(self) -> bool:
        return self.stage == len(REGIONS_LEFT) or not len(self.regions.edges)

    def cues(self) -> np.ndarray:
        table, more = (
            describe_borders(self.regions, self._scene, self._outlook),
            self.regions.more_cues(),
        )
        return np.vstack([table, *more], dtype=np.float32) if more else table

    def advance(self, scores: np.ndarray) -> None:
        regions, nodes = self.regions, len(self.regions)
        kept, levels = average_linkage(regions.edges, scores, regions.lengths, nodes)
        merges = regions.edges.take(kept, axis=0)
        made = max(0, nodes - math.ceil(REGIONS_LEFT[self.stage] * self._share))
        groups, count = components(merges[:made], nodes)
        scored = np.column_stack([regions.borders, scores * regions.lengths])
        self.regions, indices = dataclasses.replace(regions, borders=scored).contract(groups, count)
        indices[indices >= len(self.regions.edges)] = -1
        self.groups = groups[self.groups]

        ancestors = lowest_common_ancestors(merges, nodes, regions.edges)
        surviving = np.empty(len(self.regions.edges) + 1, np.intp)
        surviving[indices] = ancestors
        sides = child_sums(merge_children(merges, nodes), regions.areas)[surviving[:-1]].T
        ordered = np.array([np.minimum(*sides), np.maximum(*sides)], np.float32)
        self._outlook = Outlook(levels[surviving[:-1]], ordered)

        if self._poll is None:
            self._first_merges, self._first_levels = merges[:made], levels[:made]
            self._poll = _Poll(self.regions)
        else:
            self._poll.add(scores, levels[ancestors], indices)
        self.stage += 1

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        """The merges and levels of a `Hierarchy` on the basins."""
        if self._poll is None:
            return self._first_merges, self._first_levels
        merges, levels = self._poll.link()
        ceiling = levels[0] if len(levels) else 1.0
        early = self._first_levels * min(1, ceiling / (self._first_levels.max(initial=0) + 1e-9))
        levels = np.concatenate([np.minimum(early, ceiling), levels])
        return np.concatenate([self._first_merges, merges]), levels.clip(0, 1)


class _Poll:
    """The later stages' opinions of the borders that the first stage left.

    Their blend beats the last stage alone, which can undo no early mistake.
    """

    def __init__(self, regions: Regions) -> None:
        self.edges, self.lengths, self.basins = regions.edges, regions.lengths, regions.members
        self.open = self.indices = np.arange(len(regions.edges))
        self.local, self.total, self.latest = np.zeros((3, len(regions.edges)))
        self.votes = 0

    def add(self, scores: np.ndarray, levels: np.ndarray, indices: np.ndarray) -> None:
        if not self.votes:
            self.local[:] = scores
        self.votes += 1
        self.latest[self.open] = levels[self.indices]
        self.total[self.open] += levels[self.indices]
        self.indices = indices[self.indices]
        self.open, self.indices = self.open[self.indices >= 0], self.indices[self.indices >= 0]

    def link(self) -> tuple[np.ndarray, np.ndarray]:
        blend = (self.local + self.latest) / 4 + self.total / (2 * max(self.votes, 1))
        kept, levels = average_linkage(self.edges, blend, self.lengths, len(self.basins))
        return self.basins[self.edges[kept]], levels
