"""Thin lines between the labels of a watershed. Arrays are flat."""

import numpy as np

from ncutws._core._kernels.machine import prefetch
from ncutws._core._kernels.neighbours import Neighbours, position
from ncutws._core.jit import kernel

_AHEAD = 8  # rims come by height, and so from all over the image


@kernel
def flag_rims(
    grid: Neighbours, labels: np.ndarray, rows: tuple[int, int], rims: np.ndarray
) -> None:
    """Flag the labelled pixels beside another label."""
    depth, height, width = grid.shape
    for row in range(rows[0], rows[1]):
        for step in grid.steps:
            if 0 <= row // height + step[0] < depth and 0 <= row % height + step[1] < height:
                first = row * width + max(0, -step[2])
                jump = (step[0] * height + step[1]) * width + step[2]
                here, there, flags = labels[first:], labels[first + jump :], rims[first:]
                for x in range(width - abs(step[2])):
                    flags[x] |= (here[x] != there[x]) & (here[x] != 0) & (there[x] != 0)


@kernel
def draw_lines(grid: Neighbours, labels: np.ndarray, rims: np.ndarray) -> None:
    """Clear the `rims`, then give each its label back unless another label is now beside it."""
    for index in range(len(rims)):
        rims[index, 1], labels[rims[index, 0]] = labels[rims[index, 0]], 0
    for index in range(len(rims)):
        pixel, label = np.intp(rims[index, 0]), rims[index, 1]
        upcoming, clash = np.intp(rims[min(index + _AHEAD, len(rims) - 1), 0]), False
        for jump in grid.jumps[position(grid, pixel)]:
            prefetch(labels, upcoming + jump)
            other = labels[np.uintp(pixel + jump)]
            clash |= (other != 0) & (other != label)
        labels[pixel] = 0 if clash else label
