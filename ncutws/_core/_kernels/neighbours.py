"""Stepping from a pixel, given by its flat index, to its neighbours."""

from typing import Any, NamedTuple

import numpy as np

from ncutws._core.jit import inline

LONGEST_STEP = 1024  # distances are integers, so that equal ways tie exactly


class Neighbours(NamedTuple):
    """For some listed pixels in place of a grid, the shape is 0 and each has its own `jumps`."""

    shape: tuple[int, ...]
    steps: np.ndarray  # (K, 3)
    lengths: np.ndarray  # (K,)
    jumps: np.ndarray  # (64, K) flat steps for each `position`; 0 where one leaves the grid


@inline
def position(grid: Neighbours, pixel: int) -> Any:
    """Which faces of the grid a pixel lies on: two bits for each axis, the lower for its start."""
    depth, height, width = grid.shape
    if width == 0:
        return np.uintp(pixel)
    row = np.intp(np.uint32(pixel) // np.uint32(width))
    x = pixel - row * width
    if (height == 1) & (0 < x < width - 1) & (0 < row < depth - 1):
        return np.uintp(12)  # most pixels of an image
    z, faces = np.intp(np.uint32(row) // np.uint32(height)), 0
    for index, length in ((z, depth), (row - z * height, height), (x, width)):
        faces = 4 * faces + int(index == 0) + 2 * int(index == length - 1)
    return np.uintp(faces)
