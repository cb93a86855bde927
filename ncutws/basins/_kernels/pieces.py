"""Connected pieces, from runs of equal values along the rows."""

import numpy as np

from ncutws._core._kernels.union_find import union
from ncutws._core.jit import kernel


@kernel
def join_runs(
    starts: np.ndarray,
    values: np.ndarray,
    firsts: np.ndarray,
    shape: tuple[int, int, int],
    earlier: np.ndarray,
    parent: np.ndarray,
) -> None:
    """Join the runs of one value that touch, unless that is 0.

    `starts` has their flat pixels and a last end, and `firsts` each row's first run. `earlier`
    has the neighbouring rows before a pixel's own, as (dz, dy, reach).
    """
    depth, height, width = shape
    for row in range(depth * height):
        for side in range(len(earlier)):
            z, y = row // height + earlier[side, 0], row % height + earlier[side, 1]
            if z < 0 or not 0 <= y < height:
                continue
            other, reach = z * height + y, earlier[side, 2]
            near, end, shift = firsts[other], firsts[other + 1], (row - other) * width
            for run in range(firsts[row], firsts[row + 1]):
                if values[run]:
                    while starts[near + 1] + shift + reach <= starts[run]:
                        near += 1
                    touched = near
                    while touched < end and starts[touched] + shift < starts[run + 1] + reach:
                        if values[touched] == values[run]:
                            union(parent, run, touched)
                        touched += 1


@kernel
def paint_runs(starts: np.ndarray, values: np.ndarray, pixels: np.ndarray) -> None:
    for run in range(len(values)):
        part, value = pixels[starts[run] : starts[run + 1]], values[run]
        for x in range(len(part)):
            part[x] = value
