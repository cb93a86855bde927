"""The exact Euclidean distance transform.

After Saito and Toriwaki (1994), with the envelope of Felzenszwalb and Huttenlocher (2012).
"""

from typing import Any

import numpy as np

from ncutws._core import memory
from ncutws._core._kernels.lanes import LANES
from ncutws._core.checks import Periodic, Spacing, frozen
from ncutws._core.device import on_either_device, twinned
from ncutws._core.grid import Grid
from ncutws._core.image import ImageLike, as_binary, frame_by_frame
from ncutws._core.threads import bands, parallel_map, using_workers
from ncutws.features._kernels.distance import (
    REACH,
    average_corners,
    count_steps,
    finish_rows,
    spread_down,
)


@on_either_device("mask")
@frame_by_frame
def distance_transform(
    mask: ImageLike,
    *,
    spacing: Spacing = None,
    periodic: Periodic = False,
    workers: int | None = None,
) -> np.ndarray:
    """The distance from each pixel of a mask to the nearest pixel outside it.

    Parameters
    ----------
    mask : (H, W) or (D, H, W) array
        Boolean, or 0 and one other value.
    spacing : sequence of float, optional
        Distance between pixels along each axis.
    periodic : bool or sequence of bool
        Whether the box wraps round, along all axes or along each.
    workers : int, optional
        Threads to use.

    Returns
    -------
    distances : float32 array
        In the units of `spacing`. 0 outside the mask, and infinite if nothing is outside it.

    Examples
    --------
    >>> distance_transform([[0, 1, 1, 1, 1]], periodic=True)
    array([[0., 1., 2., 2., 1.]], dtype=float32)
    """
    with using_workers(workers):
        inside, spacing = as_binary(mask, spacing)
        grid = Grid.of(inside.shape, None, spacing, periodic)
        return find_distances(inside, grid, min(grid.spacing or (1,)))


@twinned
def find_distances(
    mask: np.ndarray, grid: Grid, factor: float, real: Any = np.float32
) -> np.ndarray:
    """The distances times `factor`. In float32 they count steps along the finest axis."""
    result = np.empty(mask.shape, real)
    steps = grid.spacing if real is np.float64 and grid.spacing else grid.relative_spacing
    flat, target = frozen(mask).reshape(len(mask), -1).view(np.uint8), result.reshape(len(mask), -1)
    parallel_map(
        lambda run: count_steps(flat, (run.start, run.stop), 1 + grid.wraps(0), target),
        bands(flat.shape[1], 1, max(1 << 10, (1 << 18) // len(mask))),
    )
    tried = np.arange(-REACH, REACH + 1)

    def along(axis: int, lanes: int) -> tuple[tuple[Any, ...], tuple[np.ndarray, ...]]:
        costs, length = ((steps[axis] * tried[REACH:]) ** 2).astype(real), mask.shape[axis]
        padded, found = np.empty((2, (length + 2 * REACH) * lanes + LANES), real)
        scratch = padded, found, tried * lanes, np.empty((4, 2 * length + 1))
        return (steps[axis], grid.wraps(axis), costs), scratch

    def finish(run: slice) -> None:
        if mask.ndim == 2:
            finish_rows(result[run], (real(steps[0]), real(factor)), *along(1, 1))
            return
        down, across = along(1, LANES), along(2, 1)
        for plane in result[run]:
            spread_down(plane, real(steps[0]), *down)
            finish_rows(plane, (real(0), real(factor)), *across)

    parallel_map(finish, bands(*flat.shape))
    return result


@twinned
def corner_means(values: np.ndarray, grid: Grid) -> np.ndarray:
    """The mean of float32 values round the last corner of each pixel."""
    source, means = frozen(values).reshape(grid.solid), memory.empty(grid.solid, np.float32)

    def average(run: slice) -> None:
        sums = np.empty(source.shape[2] + 1, np.float32)
        average_corners(source, (run.start, run.stop), grid.solid_wraps, sums, means)

    parallel_map(average, bands(len(source), source[0].size))
    return means.reshape(values.shape)
