"""Closed regions from a contour density: the watershed of its h-reconstruction, for every h."""

import numpy as np
from numpy.typing import ArrayLike

from ncutws._checks import (
    as_numbers,
    as_relief,
    check_connectivity,
    check_number,
    finite_range,
    frozen,
)
from ncutws._threads import using_workers
from ncutws.basins import find_basins
from ncutws.hierarchy import Hierarchy
from ncutws.intensity import without_specks
from ncutws.linkage import ascending
from ncutws.passes import basin_floors, lake_depths, spanning_passes

_PLAIN_GAP = 4  # times as deep as the next: about one photograph in a hundred has such a gap
_FAINT = 0.02  # of the greatest depth


def contrast_hierarchy(
    density: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    connectivity: int | None = 1,
    default_level: float = 0.1,
    workers: int | None = None,
) -> Hierarchy:
    """Nest the basins of a contour map by their depth, also called their dynamic.

    ``cut(level=h)`` is the watershed from the minima that are deeper than h: those that survive
    the reconstruction by erosion of ``density + h``.

    Parameters
    ----------
    density : (H, W) or (D, H, W) array
        Any contour map or relief. Integers of 8 or 16 bits are scaled by their type's range.
        Where values span more than 1, h is a share of that span.
    mask : array of bool, optional
        Pixels to segment. The others get 0, and may be NaN.
    connectivity : int or None
        How many axes water may cross in one step; None means all. By default one, so that it
        cannot slip through a thin diagonal line.
    default_level : float
        The h at which `Hierarchy.cut` cuts when given nothing.
    workers : int, optional
        Threads to use.

    Returns
    -------
    tree : Hierarchy

    Examples
    --------
    >>> tree = contrast_hierarchy([[0, 0.75, 0.25, 0.5, 0.125]])
    >>> tree.levels
    array([0.25 , 0.625])
    >>> tree.cut(level=0.3)
    array([[1, 1, 2, 2, 2]], dtype=int32)
    """
    check_number(default_level, "default_level", 0, 1)
    with using_workers(workers):
        array = as_numbers(density, "density")
        heights, inside = as_relief(array, mask, name="density")
        heights = without_specks(heights, inside)
        connectivity = check_connectivity(connectivity, heights.ndim)
        if heights.dtype.kind in "iu" and heights.itemsize == 8:
            heights = frozen(
                (heights - finite_range(heights, "density", inside)[0]).view(np.uint64), np.float64
            )
        basins, count = find_basins(heights, inside, connectivity)
        merges, passes = spanning_passes(basins, count, connectivity, heights)

        # Halves, so that the depths of the widest relief are finite.
        low, high = (float(value) / 2 for value in finite_range(heights, "density", inside))
        depths = lake_depths(merges, passes / 2, basin_floors(basins, count, heights) / 2)
        one = np.iinfo(array.dtype).max if array.dtype.kind in "iu" and array.itemsize <= 2 else 1
        depths /= max(one / 2, high - low)
        order = ascending(depths)
        return Hierarchy(
            frozen(basins), merges.take(order, axis=0), depths.take(order), default_level
        )


def sink_faint_lines(relief: np.ndarray, mask: np.ndarray | None) -> int:
    """If some basins are far deeper than all others, flatten the rest, and count their merges."""
    span = np.ptp(relief)
    depths = np.append(0, contrast_hierarchy(relief, mask=mask).levels) * max(span, 1)
    gaps = np.flatnonzero(depths[1:] > _PLAIN_GAP * np.maximum(depths[:-1], _FAINT * depths[-1]))
    if not len(gaps):
        return 0
    relief -= np.float32(0.9999) * np.minimum(relief, np.float32(depths[gaps[0] + 1] / 2))
    return len(depths) - 1 - int(gaps[0])
