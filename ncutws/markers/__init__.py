"""The marker watershed, through the spanning tree of the basins.

After Meyer and Beucher, "Morphological segmentation" (1990).
"""

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import checks
from ncutws._core.checks import Periodic, Spacing
from ncutws._core.device import namespace, on_either_device
from ncutws._core.grid import Grid
from ncutws._core.grouping import find_indices, minimum_by, relabel
from ncutws._core.threads import using_workers
from ncutws.basins import (
    basin_floors,
    dissolve_basins,
    exact_in_float64,
    find_basins,
    find_saddles,
    separate_labels,
    split_basins,
)
from ncutws.graph import spread_labels


@on_either_device("relief", "markers", "mask")
def watershed(
    relief: ArrayLike,
    markers: ArrayLike | None = None,
    *,
    mask: ArrayLike | None = None,
    connectivity: int | None = None,
    spacing: Spacing = None,
    periodic: Periodic = False,
    lines: bool = False,
    workers: int | None = None,
) -> np.ndarray:
    """Grow markers over a relief until they meet on its ridges.

    A marker claims the whole `rainfall` basin that it lies in, so its exact place does not
    matter. Water then runs from basin to basin over the lowest saddles. A basin with several
    markers is flooded pixel by pixel, and a plateau or lake that several labels reach at the same
    height goes to the nearest of them.

    Parameters
    ----------
    relief : (H, W) or (D, H, W) array
        Heights, such as a `gradient` or a negated distance transform. Only their order matters.
    markers : integer array, optional
        Shaped like `relief`: 0, or the label to grow from that pixel. A label may be negative,
        and may mark many places. By default the regional minima, numbered from 1.
    mask : array of bool, optional
        Pixels to segment. The others get 0, may be NaN, and lose their markers.
    connectivity : int, optional
        How many axes a step may cross. By default all: 8 neighbours, or 26 in a volume.
    spacing : sequence of float, optional
        Distance between pixels along each axis, for splitting plateaus.
    periodic : bool or sequence of bool
        Whether the box wraps round, along all axes or along each.
    lines : bool
        Draw thin lines of 0, so that no two labels are neighbours. Lines run along the ridge, and
        through markers only where those touch.
    workers : int, optional
        Threads to use.

    Returns
    -------
    labels : int32 array, shaped like `relief`
        The markers' values. A piece of the mask that holds no marker stays 0.

    Examples
    --------
    >>> watershed([[0, 1, 3, 1, 2, 0]], [[0, 7, 0, 0, 0, 9]])
    array([[7, 7, 7, 9, 9, 9]], dtype=int32)
    >>> watershed([[0, 1, 3, 1, 2, 0]], [[0, 7, 0, 0, 0, 9]], lines=True)
    array([[7, 7, 0, 9, 9, 9]], dtype=int32)
    """
    with using_workers(workers):
        heights, inside = checks.as_relief(relief, mask)
        grid = Grid.of(heights.shape, connectivity, spacing, periodic)
        indices, values = _list_markers(markers, heights, inside)
        heights = exact_in_float64(heights)

        basins, count = find_basins(heights, inside, grid)
        seeds = _seed_basins(grid, heights, basins, count, indices, values)
        edges, saddles = find_saddles(basins, len(seeds), heights, grid)
        if markers is None:
            seeds = _number_minima(edges, saddles, basin_floors(basins, count, heights))
        owners, pools, water = spread_labels(edges, saddles, seeds)
        if pools.any():
            dissolve_basins(grid, heights, basins, pools, water)
        labels = relabel(basins, owners, out=basins)
        if lines:
            separate_labels(grid, heights, labels, indices)
        return labels


def _list_markers(
    markers: ArrayLike | None, relief: np.ndarray, mask: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Flat index and value of each marked pixel inside the mask."""
    if markers is None:
        return (nothing := namespace(relief).empty(0, np.int32)), nothing
    array = checks.as_numbers(markers, "markers")
    checks.check_shape(array.shape, relief.shape, "markers")
    flat = array.reshape(-1)
    indices = find_indices(lambda run: flat[run] != 0, flat)
    if not len(indices):
        raise ValueError("there are no markers: markers is 0 everywhere")
    if mask is not None and not len(indices := indices[mask.reshape(-1)[indices]]):
        raise ValueError("there are no markers inside the mask")
    return indices, checks.as_labels(flat[indices], "markers", ndim=(1,), negative=True)


def _seed_basins(
    grid: Grid,
    relief: np.ndarray,
    basins: np.ndarray,
    count: int,
    indices: np.ndarray,
    values: np.ndarray,
) -> np.ndarray:
    """Each basin's marker. One that has several is split, in place, into new basins."""
    xp = namespace(basins)
    marked, seeds = basins.reshape(-1)[indices], xp.zeros(count + 1, np.int32)
    seeds[marked] = values
    overruled = marked[seeds[marked] != values]
    if not len(overruled):
        return seeds[1:]
    shared = xp.zeros(count + 1, bool)
    shared[overruled] = True
    rivals = shared[marked]
    # Pieces with the same marker need not be told apart, so each marker gets one new basin.
    new_seeds = np.unique(values := values[rivals])
    split_basins(grid, relief, basins, indices[rivals], count + 1 + new_seeds.searchsorted(values))
    return np.concatenate([seeds[1:], new_seeds])


def _number_minima(edges: np.ndarray, saddles: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """1..n on the basins that hold water: the others are plateaus on a slope."""
    deep = minimum_by(edges.reshape(-1), saddles.repeat(2), len(floors)) > floors
    return np.cumsum(deep, dtype=np.int32) * deep
