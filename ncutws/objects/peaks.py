"""From the basins of an upturned depth to objects: each peak that stands out enough is one.

How far a peak stands out is its dynamic, after Grimaud (1992).
"""

from typing import Any, NamedTuple

import numpy as np

from ncutws._core.checks import check_number
from ncutws._core.device import pick, to_host
from ncutws._core.grid import Grid
from ncutws._core.grouping import distinct_edges, minimum_by, relabel
from ncutws.basins import basin_floors, find_basins, find_saddles
from ncutws.features import corner_means
from ncutws.graph import components, dynamics, single_linkage


class PeakRule(NamedTuple):
    """When a peak is an object of its own. Heights are those of the upturned relief."""

    rise: float  # above its saddle, at least
    share: float = 0  # of its own height, on top of that
    height: float = 0  # a lower peak joins its neighbour
    alone: float = 0  # a lower object is dropped

    def label_table(self, edges: np.ndarray, saddles: np.ndarray, floors: np.ndarray) -> np.ndarray:
        """Each basin's object, for `relabel`. It does not depend on the order of the edges."""
        edges, indices = distinct_edges(edges, len(floors))
        saddles = minimum_by(indices, saddles, len(edges))
        kept = single_linkage(edges, saddles, len(floors))
        merges, saddles, floors = pick(edges, kept), pick(saddles, kept), to_host(floors)
        rises = dynamics(merges, saddles, floors)
        heights = rises - saddles
        joins = (rises < self.rise + self.share * heights) | (heights < self.height)
        groups, count = components(merges.compress(joins, axis=0), len(floors))
        is_object = -minimum_by(groups, floors, count) >= self.alone
        return np.append(np.int32(0), (np.cumsum(is_object, dtype=np.int32) * is_object)[groups])


def label_peaks(relief: np.ndarray, mask: np.ndarray, grid: Grid, rule: PeakRule) -> np.ndarray:
    basins, count = find_basins(relief, mask, grid)
    return relabel(basins, rule.label_table(*peak_graph(basins, count, relief, grid)), out=basins)


def peak_graph(basins: np.ndarray, count: int, relief: np.ndarray, grid: Grid) -> tuple[Any, ...]:
    """The edges, their saddles and the floors.

    Heights are read at pixel corners: the centres miss the crest of a ridge by up to half a pixel,
    so that a straight rod would have twice the ripple.
    """
    heights = corner_means(relief, grid)
    return *find_saddles(basins, count, heights, grid), basin_floors(basins, count, heights)


def check_diameter(diameter: float | None, grid: Grid, least: float) -> float | None:
    """The diameter in pixels of the finest axis, of which it must span `least`."""
    if diameter is None:
        return None
    steps = grid.spacing or (1.0,) * len(grid.shape)
    low, high = least * min(steps), 2 * max(np.multiply(grid.shape, steps))
    if not low <= check_number(diameter, "diameter", positive=True) <= high:
        raise ValueError(
            f"diameter is {diameter}, but must lie between {low:g} and {high:g} where "
            f"a pixel is {min(steps):g} wide: give it in the units of the spacing, or leave it out"
        )
    return diameter / min(steps)
