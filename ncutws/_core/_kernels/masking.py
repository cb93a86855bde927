"""Filling the outside of a mask."""

from typing import Any

import numpy as np

from ncutws._core._kernels.portable import Run, each
from ncutws._core.jit import kernel


@kernel
def spread_nearest(run: Run, pixels: np.ndarray, distance: np.ndarray, stretch: int) -> None:
    """One axis of a city-block nearest-neighbour fill.

    `distance` is (before, axis, after) and `pixels` has channels behind that. An item is a
    `stretch` of lines that lie side by side.
    """
    _, length, after = distance.shape
    stretches = (after + stretch - 1) // stretch
    for item in each(run):
        outer, first = item // stretches, item % stretches * stretch
        for step in range(2 * (length - 1)):
            if step < length - 1:
                source, target = step, step + 1
            else:
                source = 2 * (length - 1) - step
                target = source - 1
            for inner in range(np.uintp(first), np.uintp(min(first + stretch, after))):
                reach = distance[outer, source, inner] + 1
                if reach < distance[outer, target, inner]:
                    distance[outer, target, inner] = reach
                    for channel in range(pixels.shape[3]):
                        value = pixels[outer, source, inner, channel]
                        pixels[outer, target, inner, channel] = value


@kernel
def wall_off(values: np.ndarray, mask: np.ndarray, wall: Any, result: np.ndarray) -> None:
    """`np.where`, without its branch."""
    for index in range(len(values)):
        value = values[index]
        result[index] = value if mask[index] else wall
