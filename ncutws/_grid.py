"""The pixel grid as kernels see it: always three axes, split along the first."""

import functools
import itertools

import numpy as np

from ncutws._checks import frozen
from ncutws._kernels.lookup import look_up
from ncutws._threads import bands, parallel_map

# How many axes a step may cross, or else the only axes that a step may follow.
Connectivity = int | tuple[int, ...]

_THICK = 1.8  # times the finest spacing: an object may then be a single slice thick


def fine_axes(spacing: tuple[float, ...] | None, ndim: int) -> tuple[int, ...]:
    """The axes along which neighbouring pixels resemble each other, as thick slices need not."""
    return tuple(i for i in range(ndim) if spacing is None or spacing[i] < _THICK * min(spacing))


def as_slices(array: np.ndarray, trailing: int = 0) -> np.ndarray:
    """View a 2-D grid, with `trailing` channel axes, as a stack of one-row slices."""
    return array[:, np.newaxis] if array.ndim - trailing == 2 else array


@functools.cache
def neighbour_steps(ndim: int, connectivity: Connectivity) -> np.ndarray:
    """(K, 3) steps to the neighbours of a pixel of `as_slices`, in scan order.

    The first half leads to earlier pixels and the second half to later ones.
    """
    middle = (0,) if ndim == 2 else (-1, 0, 1)
    steps = np.array(list(itertools.product((-1, 0, 1), middle, (-1, 0, 1))))
    crossed = np.abs(steps).sum(axis=1)
    if isinstance(connectivity, tuple):
        crossed *= steps[:, :: 4 - ndim][:, list(connectivity)].any(axis=1)
        connectivity = 1
    return frozen(steps[(crossed > 0) & (crossed <= connectivity)], np.int64)


@functools.cache
def neighbour_rows(ndim: int, connectivity: Connectivity) -> np.ndarray:
    """The same neighbours as rows (dz, dy, reach): `reach` pixels to either side count too."""
    reach = {(dz, dy): dx for dz, dy, dx in neighbour_steps(ndim, connectivity).tolist()}
    return frozen(np.array([(*row, pixels) for row, pixels in reach.items()]), np.int64)


def relabel(labels: np.ndarray, table: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """``table[labels]`` in one parallel pass, for int32 labels."""
    result = np.empty(labels.shape, table.dtype) if out is None else out
    source, target, table = frozen(labels).reshape(-1), result.reshape(-1), frozen(table)
    parallel_map(
        lambda run: look_up(source[run], table, target[run]), bands(source.size, 1, 1 << 19)
    )
    return result
