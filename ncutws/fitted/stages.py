"""Scoring and merging in turn: each stage sees larger regions, and so more of the picture."""

import dataclasses
import math

import numpy as np

from ncutws.edges import components
from ncutws.fitted.cues import Outlook, describe_borders, describe_scene
from ncutws.fitted.survey import Regions
from ncutws.linkage import average_linkage, child_sums, first_joins, merge_children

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
        return describe_borders(self.regions, self._scene, self._outlook)

    def advance(self, scores: np.ndarray) -> None:
        regions, nodes = self.regions, len(self.regions)
        kept, levels = average_linkage(regions.edges, scores, regions.lengths, nodes)
        merges = regions.edges.take(kept, axis=0)
        made = max(0, nodes - math.ceil(REGIONS_LEFT[self.stage] * self._share))
        groups, count = components(merges[:made], nodes)
        scored = np.column_stack([regions.borders, scores * regions.lengths])
        self.regions, places = dataclasses.replace(regions, borders=scored).merge(groups, count)
        self.groups = groups[self.groups]

        joins = first_joins(merges, nodes, regions.edges)
        surviving = np.empty(len(self.regions.edges) + 1, np.intp)
        surviving[places] = joins
        sides = child_sums(merge_children(merges, nodes), regions.areas)[surviving[:-1]].T
        ordered = np.array([np.minimum(*sides), np.maximum(*sides)], np.float32)
        self._outlook = Outlook(levels[surviving[:-1]], ordered)

        if self._poll is None:
            self._first_merges, self._first_levels = merges[:made], levels[:made]
            self._poll = _Poll(self.regions, self.groups)
        else:
            self._poll.add(scores, levels[joins], places)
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

    def __init__(self, regions: Regions, groups: np.ndarray) -> None:
        self.edges, self.lengths = regions.edges, regions.lengths
        self.basins = np.empty(len(regions), np.int32)
        self.basins[groups] = np.arange(len(groups))
        self.open = self.places = np.arange(len(regions.edges))
        self.local, self.total, self.latest = np.zeros((3, len(regions.edges)))
        self.votes = 0

    def add(self, scores: np.ndarray, levels: np.ndarray, places: np.ndarray) -> None:
        if not self.votes:
            self.local[:] = scores
        self.votes += 1
        self.latest[self.open] = levels[self.places]
        self.total[self.open] += levels[self.places]
        self.places = places[self.places]
        self.open, self.places = self.open[self.places >= 0], self.places[self.places >= 0]

    def link(self) -> tuple[np.ndarray, np.ndarray]:
        blend = (self.local + self.latest) / 4 + self.total / (2 * max(self.votes, 1))
        kept, levels = average_linkage(self.edges, blend, self.lengths, len(self.basins))
        return self.basins[self.edges[kept]], levels
