"""Stepping from a pixel, given by its flat index, to its neighbours."""

from typing import Any, NamedTuple

import numpy as np

from ncutws._jit import inline

JUMP, LENGTH = 3, 4  # columns of Grid.steps


class Grid(NamedTuple):
    shape: tuple[int, int, int]
    steps: np.ndarray  # (K, 5): three components, the flat step and its length


@inline
def locate(grid: Grid, pixel: int) -> tuple[Any, ...]:
    """Coordinates, and whether all the neighbours exist."""
    depth, height, width = grid.shape
    row = np.intp(np.uint32(pixel) // np.uint32(width))
    z = row if height == 1 else np.intp(np.uint32(row) // np.uint32(height))
    y, x = row - z * height, pixel - row * width
    flat = height == 1  # then no step leaves the row's plane
    return z, y, x, (0 < z < depth - 1) & (0 < x < width - 1) & (flat | (0 < y < height - 1))


@inline
def neighbour(grid: Grid, pixel: int, place: tuple[Any, ...], step: int) -> Any:
    """The pixel one step on from its `place`, or the pixel itself where that leaves the grid."""
    z, y, x, interior = place
    steps, (depth, height, width) = grid.steps, grid.shape
    exists = interior or (
        0 <= z + steps[step, 0] < depth
        and 0 <= y + steps[step, 1] < height
        and 0 <= x + steps[step, 2] < width
    )
    return np.uintp(pixel + steps[step, JUMP] * exists)
