"""The marker watershed, through the spanning tree of the basins."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ncutws import _checks
from ncutws._checks import Spacing
from ncutws._grid import relabel
from ncutws._kernels.lines import draw_lines, flag_rims
from ncutws._kernels.neighbours import Grid
from ncutws._threads import bands, parallel_map, using_workers
from ncutws.basins import find_basins
from ncutws.edges import minimum_by
from ncutws.flooding import dissolve_basins, make_grid, split_basins
from ncutws.linkage import ascending
from ncutws.passes import basin_floors, exact_in_float64, find_passes, spread_labels


def watershed(
    relief: ArrayLike,
    markers: ArrayLike | None = None,
    *,
    mask: ArrayLike | None = None,
    connectivity: int | None = None,
    spacing: Spacing = None,
    lines: bool = False,
    workers: int | None = None,
) -> np.ndarray:
    """Grow markers over a relief until they meet on its ridges.

    A marker claims the whole `rainfall` basin that it lies in, so its exact place does not
    matter. Water then runs from basin to basin over the lowest passes. A basin with several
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
        heights, inside = _checks.as_relief(relief, mask)
        connectivity = _checks.check_connectivity(connectivity, heights.ndim)
        grid = make_grid(heights.shape, connectivity, _checks.check_spacing(spacing, heights.ndim))
        places, values = _list_markers(markers, heights.shape, inside)
        heights = exact_in_float64(heights)

        basins, count = find_basins(heights, inside, connectivity)
        seeds = _seed_basins(grid, heights, basins, count, places, values)
        edges, passes = find_passes(basins, len(seeds), connectivity, heights)
        if markers is None:
            seeds = _number_minima(edges, passes, basin_floors(basins, count, heights))
        owners, lakes, water = spread_labels(edges, passes, seeds)
        if lakes.any():
            dissolve_basins(grid, heights, basins, lakes, water)
        labels = relabel(basins, owners, out=basins)
        if lines:
            _separate(grid, heights, labels, places)
        return labels


def _find_pixels(flags_of: Callable[[slice], np.ndarray], size: int) -> np.ndarray:
    """Flat indices of the pixels that pass a test, which sees one run of them at a time."""
    found = parallel_map(
        lambda run: flags_of(run).nonzero()[0] + run.start, bands(size, 1, 1 << 19)
    )
    return np.concatenate(found, dtype=np.int32)


def _list_markers(
    markers: ArrayLike | None, shape: tuple[int, ...], mask: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Flat index and value of each marked pixel inside the mask."""
    if markers is None:
        return np.empty(0, np.int32), np.empty(0, np.int32)
    array = _checks.as_numbers(markers, "markers")
    _checks.check_shape(array.shape, shape, "markers")
    flat = array.reshape(-1)
    places = _find_pixels(lambda run: flat[run] != 0, flat.size)
    if not len(places):
        raise ValueError("there are no markers: markers is 0 everywhere")
    if mask is not None and not len(places := places[mask.reshape(-1)[places]]):
        raise ValueError("there are no markers inside the mask")
    return places, _checks.as_labels(flat[places], "markers", ndim=(1,), negative=True)


def _seed_basins(
    grid: Grid,
    relief: np.ndarray,
    basins: np.ndarray,
    count: int,
    places: np.ndarray,
    values: np.ndarray,
) -> np.ndarray:
    """Each basin's marker. One that has several is split, in place, into new basins."""
    marked, seeds = basins.reshape(-1)[places], np.zeros(count + 1, np.int32)
    seeds[marked] = values
    overruled = marked[seeds[marked] != values]
    if not len(overruled):
        return seeds[1:]
    shared = np.zeros(count + 1, bool)
    shared[overruled] = True
    rivals = shared[marked]
    # Pieces with the same marker need not be told apart, so each marker gets one new basin.
    new_seeds = np.unique(values := values[rivals])
    split_basins(grid, relief, basins, places[rivals], count + 1 + new_seeds.searchsorted(values))
    return np.concatenate([seeds[1:], new_seeds])


def _number_minima(edges: np.ndarray, passes: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """1..n on the basins that hold water: the others are plateaus on a slope."""
    deep = minimum_by(edges.reshape(-1), passes.repeat(2), len(floors)) > floors
    return np.cumsum(deep, dtype=np.int32) * deep


def _separate(grid: Grid, relief: np.ndarray, labels: np.ndarray, markers: np.ndarray) -> None:
    """Of two labels that touch, the marker keeps its pixel, or else the lower side."""
    flat, (depth, height, width) = labels.reshape(-1), grid.shape
    flags = np.zeros(flat.size, np.uint8)
    parallel_map(
        lambda rows: flag_rims(grid, flat, (rows.start, rows.stop), flags),
        bands(depth * height, width),
    )
    flags[markers] *= 2
    rims = _find_pixels(lambda run: flags[run] != 0, flat.size)
    rims = rims[ascending(relief.reshape(-1)[rims])]
    rims = np.concatenate([rims[flags[rims] == 2], rims[flags[rims] == 1]])
    draw_lines(grid, flat, np.column_stack([rims, rims]))
