"""Flooding pixel by pixel, where the graph of basins cannot decide. Arguments are trusted."""

import functools
from collections.abc import Callable

import numpy as np

from ncutws._checks import frozen
from ncutws._grid import neighbour_steps, relabel
from ncutws._kernels.zones import AHEAD, Grid, Terrain, flood_zones, group_members
from ncutws._threads import bands, parallel_map

_LONGEST_STEP = 1024  # distances are integers, so that equal ways tie exactly


@functools.lru_cache(32)
def make_grid(shape: tuple[int, ...], connectivity: int, spacing: tuple[float, ...]) -> Grid:
    depth, height, width = shape if len(shape) == 3 else (shape[0], 1, shape[1])
    steps = neighbour_steps(len(shape), connectivity)
    steps = steps[np.abs(steps[:, 1]) < height]
    scales = np.array(spacing if len(shape) == 3 else (spacing[0], 0, spacing[1])) / max(spacing)
    lengths = np.linalg.norm(steps * scales, axis=1)
    lengths = np.maximum(1, np.rint(lengths * _LONGEST_STEP / lengths.max()))
    table = np.column_stack([steps, steps @ (height * width, width, 1), lengths])
    return Grid((depth, height, width), frozen(table, np.int64))


def find_pixels(flags_of: Callable[[slice], np.ndarray], size: int) -> np.ndarray:
    """Flat indices of the pixels that pass a test, which sees one run of them at a time."""
    runs = bands(size, 1, 1 << 19)
    found = parallel_map(
        lambda run: (np.flatnonzero(flags_of(run)) + run.start).astype(np.int32), runs
    )
    return np.concatenate(found)


def flood_basins(
    grid: Grid,
    relief: np.ndarray,
    basins: np.ndarray,
    zones: np.ndarray,
    chosen: np.ndarray,
    labels: np.ndarray,
) -> np.ndarray:
    """Fill in `labels` over the chosen basins, zone by zone, and return those pixels."""
    flat = frozen(basins).reshape(-1)
    scattered = find_pixels(lambda run: relabel(flat[run], chosen), flat.size)
    members, ends = np.empty_like(scattered), np.zeros(zones.max() + 2, np.int32)
    group_members(scattered, flat, zones, ends, members)
    del scattered
    starts = np.append(0, ends[np.diff(ends, prepend=0) > 0])
    distances = np.zeros(flat.size, np.int32)
    terrain = Terrain(relief.reshape(-1), flat, zones, labels.reshape(-1), distances)

    def flood(run: slice) -> None:
        bounds = starts[run.start : run.stop + 1]
        room = int(np.diff(bounds).max()) + 1 + AHEAD
        scratch = np.empty(2 * room), *(np.empty(k * room, np.int32) for k in (2, 1, 1))
        flood_zones(grid, terrain, members, bounds, scratch)

    parallel_map(flood, bands(len(starts) - 1, -(-len(members) // (len(starts) - 1)), 1 << 14))
    return members
