"""Outlines, one pixel at a time."""

import itertools

import numpy as np


def border_pixels(labels, thickness):
    """Pixels that differ from one at either end of a line's width, along either axis."""
    before = thickness // 2
    result = np.zeros(labels.shape, bool)
    for y, x in np.ndindex(labels.shape):
        for step in -before, thickness - before:
            row, column = np.clip([y + step, x + step], 0, np.array(labels.shape) - 1)
            result[y, x] |= labels[row, x] != labels[y, x] or labels[y, column] != labels[y, x]
    return result


def winding(ring, shape):
    """How often a ring of (x, y) corners winds round each pixel."""
    result = np.zeros(shape, int)
    for (x, y), (next_x, next_y) in itertools.pairwise(ring):
        assert (x == next_x) != (y == next_y)
        result[min(y, next_y) : max(y, next_y), :x] += np.sign(next_y - y)
    return result
