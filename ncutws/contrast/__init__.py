"""Closed regions from a contour density: the watershed of its h-reconstruction, for every h.

After Grimaud, "A new measure of contrast: the dynamics" (1992).
"""

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core.checks import as_numbers, as_relief, check_number, finite_range, frozen
from ncutws._core.grid import Grid
from ncutws._core.grouping import ascending
from ncutws._core.threads import using_workers
from ncutws.basins import basin_floors, find_basins
from ncutws.features import without_specks
from ncutws.graph import dynamics, spanning_saddles
from ncutws.hierarchy import Hierarchy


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
        grid = Grid.of(heights.shape, connectivity)
        if heights.dtype.kind in "iu" and heights.itemsize == 8:
            heights = frozen(
                (heights - finite_range(heights, "density", inside)[0]).view(np.uint64), np.float64
            )
        basins, count = find_basins(heights, inside, grid)
        merges, saddles = spanning_saddles(basins, count, heights, grid)

        # Halves, so that the depths of the widest relief are finite.
        low, high = (float(value) / 2 for value in finite_range(heights, "density", inside))
        depths = dynamics(merges, saddles / 2, basin_floors(basins, count, heights) / 2)
        one = np.iinfo(array.dtype).max if array.dtype.kind in "iu" and array.itemsize <= 2 else 1
        depths /= max(one / 2, high - low)
        order = ascending(depths)
        return Hierarchy(
            frozen(basins), merges.take(order, axis=0), depths.take(order), default_level
        )
