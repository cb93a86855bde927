"""Plateaus without a lower neighbour, on a flat grid inside a wall of NaN."""

from typing import Any

import numpy as np

from ncutws._core.jit import inline, kernel


@inline
def _has_lower(heights: np.ndarray, jumps: Any, pixel: int) -> bool:
    height, lower = heights[np.uintp(pixel)], False
    for jump in jumps:
        lower |= heights[np.uintp(pixel + jump)] < height
    return lower


@kernel
def label_minima(heights: np.ndarray, jumps: Any, labels: np.ndarray, plateau: np.ndarray) -> None:
    """Number the minima from 1 in scan order. `labels` starts as zeros; others get 0 or -1."""
    count = 0
    for first in range(len(heights)):
        height = heights[first]
        if labels[first] != 0 or height != height or _has_lower(heights, jumps, first):
            continue
        labels[first], plateau[0] = -1, first
        done, size, drains = 0, 1, False
        while done < size:
            pixel = np.int64(plateau[np.uintp(done)])
            done += 1
            for jump in jumps:
                other = np.uintp(pixel + jump)
                drains |= heights[other] < height
                if heights[other] == height and labels[other] == 0:
                    labels[other], plateau[np.uintp(size)] = -1, other
                    size += 1
        if not drains:
            count += 1
            for index in range(size):
                labels[np.uintp(plateau[index])] = count
