"""Telling a faulty pixel from a bright object."""

import numpy as np

from ncutws._core._kernels.portable import Run, each
from ncutws._core.jit import kernel

REACH = 2  # of the window, within a slice: a camera's fault recurs in every slice
SPECK, BODY, PEAK = range(3)


@kernel
def judge_outliers(
    run: Run,
    planes: np.ndarray,
    mask: np.ndarray,
    indices: np.ndarray,
    levels: tuple[np.ndarray, np.ndarray, np.ndarray],
    kinds: np.ndarray,
    stand_ins: np.ndarray,
) -> None:
    """Classify the outliers at flat `indices` of (D, H, W, C) `planes`. `mask` may be empty.

    `levels` has each channel's black, its white, and how many of a window's 25 pixels may resemble
    a speck. A speck's stand-in is the mean of its unlike neighbours.
    """
    _, height, width, channels = planes.shape
    black, white, most_alike = levels
    for at in each(run):
        pixel, channel = indices[at] // channels, indices[at] % channels
        z, y, x = pixel // (height * width), pixel // width % height, pixel % width
        value, low, high = np.float64(planes[z, y, x, channel]), black[channel], white[channel]
        sign, end = (1.0, high) if value > high else (-1.0, low)
        seen, alike, unlike, total, is_peak = 0, 0, 0, 0.0, True
        for row in range(max(y - REACH, 0), min(y + REACH + 1, height)):
            for column in range(max(x - REACH, 0), min(x + REACH + 1, width)):
                if len(mask) and not mask[z, row, column]:
                    continue
                other = np.float64(planes[z, row, column, channel])
                is_earlier = row < y or (row == y and column < x)
                if sign * other > sign * value or (other == value and is_earlier):
                    is_peak = False
                seen += 1
                if sign * (other - end) >= 0.25 * sign * (value - end):
                    alike += 1
                elif abs(row - y) <= 1 and abs(column - x) <= 1:
                    unlike += 1
                    total += min(max(other, low), high) if low < high else other
        is_speck = unlike > 0 and 25 * alike <= most_alike[channel] * seen
        kinds[at] = SPECK if is_speck else PEAK if is_peak else BODY
        stand_ins[at] = total / max(unlike, 1)


@kernel
def list_samples(
    mask: np.ndarray | None, grids: np.ndarray, stride: int, gap: int, samples: np.ndarray
) -> int:
    """List the pixels of a box that are every `stride`th of a whole image; return how many.

    The rows of `grids` are (z, y, x) of: the image's shape, the box's corner in it, a window's
    shape, and the box's corner and shape in that. `mask` and the result are flat in the window.
    A sample's partner lies `gap` further along its row, or is itself where there is none.
    """
    shape, corner, window, start, sides = grids[0], grids[1], grids[2], grids[3], grids[4]
    count = 0
    for z in range(sides[0]):
        for y in range(sides[1]):
            in_image = ((corner[0] + z) * shape[1] + corner[1] + y) * shape[2] + corner[2]
            row = ((start[0] + z) * window[1] + start[1] + y) * window[2] + start[2]
            for x in range(-in_image % stride, sides[2], stride):
                partner = row + x + gap * int(corner[2] + x + gap < shape[2])
                if mask is None or mask[row + x]:
                    samples[0, count] = row + x
                    samples[1, count] = partner if mask is None or mask[partner] else row + x
                    count += 1
    return count
