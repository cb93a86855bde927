"""Scoring and merging in turn: each stage sees larger regions, and so more of the picture."""

import copy
import functools
import math

import numpy as np

from ncutws._core import memory
from ncutws._core.checks import frozen
from ncutws.graph import average_linkage, components
from ncutws.methods.default._kernels import stages as kernels
from ncutws.methods.default.cues import describe_borders, describe_scene
from ncutws.methods.default.features import Regions

WORKING_PIXELS = 481 * 321
REGIONS_LEFT = (1500, 500, 200, 80, 30, 0)  # after each stage, in an image of WORKING_PIXELS
_LEAST_SHARE = 0.25  # a small image is merged no faster than one of this share of the pixels


class Stages:
    """The state of the merging. Call `cues`, score them and `advance`, once for each stage."""

    def __init__(self, regions: Regions) -> None:
        self.regions, self.stage = regions, 0
        self._groups = [regions.members]
        self._scene = describe_scene(regions)
        self._share = max(float(regions.areas.sum()) / WORKING_PIXELS, _LEAST_SHARE)
        self._outlook = np.empty((0, 3), np.float32)
        self._first_merges, self._first_levels = np.empty((0, 2), np.int32), np.empty(0)
        self._poll: _Poll | None = None

    @property
    def finished(self) -> bool:
        return self.stage == len(REGIONS_LEFT) or not len(self.regions.edges)

    @property
    def groups(self) -> np.ndarray:
        """Each basin's present region."""
        return functools.reduce(lambda earlier, later: later[earlier], self._groups)

    def cues(self) -> np.ndarray:
        table, more = (
            describe_borders(self.regions, self._scene, self._outlook),
            self.regions.more_cues(),
        )
        return np.vstack([table, *more], dtype=np.float32) if more else table

    def advance(self, scores: np.ndarray) -> None:
        regions, nodes = self.regions, len(self.regions)
        kept, levels = average_linkage(regions.edges, scores, regions.lengths, nodes)
        made = min(max(0, nodes - math.ceil(REGIONS_LEFT[self.stage] * self._share)), len(kept))
        merges = regions.edges.take(kept, axis=0)
        groups, count = components(merges[:made], nodes)
        scored = copy.copy(regions)
        scored.borders = memory.empty((len(scores), regions.borders.shape[1] + 1), np.float32)
        kernels.append_scores(regions.borders, scores, regions.lengths, scored.borders)
        self.regions, indices = scored.contract(groups, count)
        self._groups.append(groups)
        meetings, left = _meetings(regions, merges, levels), len(self.regions.edges)
        self._outlook = np.empty((left, 3), np.float32)
        kernels.carry_over(meetings, indices, self._outlook)
        if self._poll is None:
            self._first_merges, self._first_levels = merges[:made], levels[:made]
            self._poll = _Poll(self.regions)
        else:
            self._poll.add(scores, meetings, indices, left)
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


def _meetings(regions: Regions, merges: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Where the two sides of each border would meet, if the stage merged to the end."""
    nodes, count = len(regions), len(regions.edges)
    shapes = (2, nodes), (nodes, 2), (nodes, 2), count
    scratch = *(np.empty(shape, np.int32) for shape in shapes), memory.empty((3, nodes))
    meetings = memory.empty((count, 3), np.float32)
    kernels.look_ahead(frozen(regions.edges), regions.areas, (merges, levels), scratch, meetings)
    return meetings


class _Poll:
    """The later stages' opinions of the borders that the first stage left.

    Their blend beats the last stage alone, which can undo no early mistake.
    """

    def __init__(self, regions: Regions) -> None:
        self.edges, self.lengths, self.basins = regions.edges, regions.lengths, regions.members
        self.indices = np.arange(len(regions.edges))
        self.local, self.total, self.latest = np.zeros((3, len(regions.edges)))
        self.votes = 0

    def add(self, scores: np.ndarray, meetings: np.ndarray, indices: np.ndarray, left: int) -> None:
        if not self.votes:
            self.local[:] = scores
        self.votes += 1
        kernels.add_votes(meetings, indices, left, (self.indices, self.latest, self.total))

    def link(self) -> tuple[np.ndarray, np.ndarray]:
        blend = (self.local + self.latest) / 4 + self.total / (2 * max(self.votes, 1))
        kept, levels = average_linkage(self.edges, blend, self.lengths, len(self.basins))
        return self.basins[self.edges[kept]], levels
