"""The greatest and least values round each pixel, and the pixels that hold them."""

import functools
import itertools
from typing import Any

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.grid import Grid, as_slices
from ncutws._core.threads import bands, map_bands, parallel_map
from ncutws.features._kernels.extremes import drop_shoulders, mark_peaks, space_out


def extreme_along(values: np.ndarray, axis: int, choose: np.ufunc = np.maximum) -> np.ndarray:
    """Of each pixel and the two beside it."""
    result = values.copy()
    before, after = ((slice(None),) * axis + (part,) for part in (slice(-1), slice(1, None)))
    choose(values[after], values[before], out=result[after])
    choose(result[before], values[after], out=result[before])
    return result


def extreme_around(
    values: np.ndarray, connectivity: int, choose: np.ufunc = np.maximum
) -> np.ndarray:
    """Of each pixel and its neighbours: a dilation, or with `np.minimum` an erosion."""
    widen = functools.partial(extreme_along, choose=choose)
    boxes = itertools.combinations(range(values.ndim), connectivity)
    return functools.reduce(choose, (functools.reduce(widen, axes, values) for axes in boxes))


def regional_extremes(
    values: np.ndarray, grid: Grid, choose: np.ufunc, at_edges: bool
) -> np.ndarray:
    """The plateaus that no neighbour exceeds. A constant image has none."""
    ground = values.min() if choose is np.maximum else values.max()

    def unbeaten(part: np.ndarray) -> np.ndarray:
        return (part == extreme_around(part, grid.connectivity, choose)) & (part != ground)

    found = np.array(map_bands(unbeaten, values, halo=1), order="C", copy=None)
    for axis in range(0 if at_edges else values.ndim):
        found[(slice(None),) * axis + ([0, -1],)] = False
    pixels, flat = np.flatnonzero(found), frozen(values).reshape(-1)
    drop_shoulders(grid.neighbours, flat, pixels, np.empty_like(pixels), found.reshape(-1))
    return found


def window_peaks(
    values: np.ndarray, labels: np.ndarray | None, offsets: np.ndarray, floor: float, top: Any
) -> np.ndarray:
    """The flat pixels above `floor` that no pixel at the `offsets` exceeds within their label.

    `top` is the greatest value.
    """
    solid, steps = as_slices(frozen(values)), _solid(offsets)
    regions, found = (
        None if labels is None else frozen(labels).reshape(-1),
        np.zeros(solid.size, bool),
    )
    table = np.column_stack([steps, Grid(values.shape).flat_steps(steps)])
    ends = np.abs(steps).max(axis=0, initial=0), floor, top
    parallel_map(
        lambda run: mark_peaks(
            solid.reshape(-1), regions, solid.shape, (run.start, run.stop), table, ends, found
        ),
        bands(solid.size // solid.shape[2], solid.shape[2], 1 << 16),
    )
    return np.flatnonzero(found)


def spaced(
    pixels: np.ndarray, groups: np.ndarray, shape: tuple[int, ...], offsets: np.ndarray
) -> np.ndarray:
    """Whether each flat pixel stays: not if an earlier one of its group stayed at an offset."""
    kept, blocked = np.empty(len(pixels), bool), np.zeros(Grid(shape).solid, bool)
    space_out(pixels, groups, _solid(offsets), blocked, kept)
    return kept


def _solid(offsets: np.ndarray) -> np.ndarray:
    """As (z, y, x), the nearest first."""
    offsets = offsets[np.argsort((offsets**2).sum(axis=1), kind="stable")]
    return frozen(offsets if offsets.shape[1] == 3 else np.insert(offsets, 1, 0, axis=1), np.int64)
