"""Rainfall across the faces of a periodic box."""

import numpy as np

from ncutws._core._kernels.neighbours import Neighbours, position
from ncutws._core._kernels.union_find import union
from ncutws._core.jit import kernel


@kernel
def drain_pixels(
    grid: Neighbours, relief: np.ndarray, nodes: np.ndarray, pixels: np.ndarray, parent: np.ndarray
) -> None:
    """Link each of some flat pixels to the one that it drains to, and join the pits that touch.

    `nodes` has -1 - i on the i-th of them, and 0 outside the mask. None drains to any other pixel.
    """
    for node in range(len(pixels)):
        pixel = lowest = np.intp(pixels[node])
        faces = position(grid, pixel)
        for step in range(len(grid.steps)):
            other = pixel + grid.jumps[faces, step]
            if nodes[other] != 0 and relief[other] < relief[lowest]:
                lowest = other
        parent[node] = -1 - nodes[lowest]
        pixels[node] = pixel if lowest == pixel else -1
    for node in range(len(pixels)):
        if pixels[node] >= 0:
            faces = position(grid, np.intp(pixels[node]))
            for step in range(len(grid.steps)):
                other = -1 - nodes[pixels[node] + grid.jumps[faces, step]]
                if other >= 0 and pixels[other] >= 0:
                    union(parent, node, other)
