"""Parting objects at the necks of their distance transform (Lantuéjoul and Beucher, 1981)."""

import numpy as np

from ncutws._core.checks import Periodic, Spacing
from ncutws._core.device import namespace, on_either_device
from ncutws._core.grid import Grid
from ncutws._core.image import ImageLike, as_binary, frame_by_frame
from ncutws._core.threads import using_workers
from ncutws.features import find_distances
from ncutws.objects.peaks import PeakRule, check_diameter, label_peaks

_RIPPLE = 0.5  # pixels: the grid alone makes the distance rise and fall so much along a ridge
_SHARE = 0.02  # of an object's radius, by which its neck must be narrower still


@on_either_device("mask")
@frame_by_frame
def split_objects(
    mask: ImageLike,
    diameter: float | None = None,
    *,
    spacing: Spacing = None,
    periodic: Periodic = False,
    connectivity: int | None = None,
    workers: int | None = None,
) -> np.ndarray:
    """Label the objects of a mask, and part those that touch.

    Two objects part where the mask has a neck that is plainly narrower than the smaller of them.
    So objects of any size may be mixed, and a rod stays whole.

    Parameters
    ----------
    mask : (H, W) or (D, H, W) array
        Boolean, or 0 and one other value. Fill any holes that do not belong to the objects' shape.
    diameter : float, optional
        Of the usual object, in the units of `spacing`. Nothing under half as wide is then split
        off, and how much narrower a neck must be follows this size instead of each object's own.
    spacing : sequence of float, optional
        Distance between pixels along each axis.
    periodic : bool or sequence of bool
        Whether the box wraps round, along all axes or along each.
    connectivity : int, optional
        How many axes a step within an object may cross. By default all.
    workers : int, optional
        Threads to use.

    Returns
    -------
    labels : int32 array
        1..n on the mask, and 0 outside it.

    Examples
    --------
    >>> y, x = np.ogrid[:30, :50]
    >>> int(split_objects(np.hypot(y - 15, abs(x - 25) - 9) < 11).max())
    2
    """
    with using_workers(workers):
        inside, spacing = as_binary(mask, spacing)
        grid = Grid.of(inside.shape, connectivity, spacing, periodic)
        rule = splitting_rule(diameter, grid)
        if inside.all():
            return namespace(inside).ones(inside.shape, np.int32)
        return label_peaks(find_distances(inside, grid, -1), inside, grid, rule)


def splitting_rule(diameter: float | None, grid: Grid) -> PeakRule:
    ripple = _RIPPLE * (1 + max(grid.relative_spacing)) / 2
    if (pixels := check_diameter(diameter, grid, 1)) is None:
        return PeakRule(ripple, _SHARE)
    return PeakRule(ripple + _SHARE * pixels / 2, height=pixels / 4)
