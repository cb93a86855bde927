"""Sums over the pixels of each region."""

import numpy as np

from ncutws._core._kernels.machine import lesser
from ncutws._core._kernels.portable import Run, each
from ncutws._core.jit import kernel


@kernel
def add_pixels(
    labels: np.ndarray,
    values: np.ndarray | None,
    first: int,
    scale: tuple[float, float],
    sums: np.ndarray,
) -> None:
    """For the labels from `first`, add up their pixels, or their ``values * unit - zero``."""
    half, (zero, unit) = (len(labels) + 1) // 2, scale
    for index in range(len(labels)):
        # Two places in turn, so that one sum need not wait for the last.
        pixel = np.uintp((index >> 1) + half * (index & 1))
        sums[np.uintp(labels[pixel] - first)] += (
            1 if values is None else values[pixel] * unit - zero
        )


@kernel
def label_ranges(labels: np.ndarray, ranges: np.ndarray) -> None:
    """Least positive and greatest label of each row."""
    for row in range(len(labels)):
        values, low, high = labels[row], np.int32(0x7FFFFFFF), np.int32(0)
        for x in range(len(values)):
            low = min(low, values[x] if values[x] > 0 else np.int32(0x7FFFFFFF))
            high = max(high, values[x])
        ranges[row, 0], ranges[row, 1] = low, high


@kernel
def sum_regions(
    labels: np.ndarray, pixels: np.ndarray, ranges: np.ndarray, first: int, sums: np.ndarray
) -> None:
    """Add up area, coordinates and channels for the labels from `first` that have a row of sums."""
    _, height, width, channels = pixels.shape
    for row in range(len(labels)):
        if ranges[row, 1] < first or ranges[row, 0] >= first + len(sums):
            continue
        z, y = row // height, row % height
        values, colours = labels[row], pixels[z, y]
        for x in range(width):
            node = int(values[x]) - first
            if 0 <= node < len(sums):
                region = sums[np.uintp(node)]
                region[0] += 1
                region[1] += z
                region[2] += y
                region[3] += x
                if channels == 3:  # a loop of unknown length costs more than the sums
                    region[4] += colours[x, 0]
                    region[5] += colours[x, 1]
                    region[6] += colours[x, 2]
                elif channels == 1:
                    region[4] += colours[x, 0]
                else:
                    for channel in range(channels):
                        region[4 + channel] += colours[x, channel]


@kernel
def divide_sums(
    run: Run,
    sums: np.ndarray,
    unit: float,
    areas: np.ndarray,
    centroids: np.ndarray,
    means: np.ndarray,
) -> None:
    """From the rows of `sum_regions`. An image has no y among them."""
    for node in each(run):
        areas[node], area = sums[node, 0], max(sums[node, 0], 1.0)
        for axis in range(centroids.shape[1]):
            centroids[node, axis] = sums[node, 1 + axis * (4 - centroids.shape[1])] / area
        for channel in range(means.shape[1]):
            means[node, channel] = sums[node, 4 + channel] / (area / unit)


@kernel
def grow_boxes(labels: np.ndarray, boxes: np.ndarray) -> None:
    """Widen ``boxes[label]``, (first, past the last) by (z, y, x), to hold each run of it."""
    depth, height, width = labels.shape
    for z in range(depth):
        for y in range(height):
            row, start = labels[z, y], 0
            for x in range(1, width + 1):
                if x == width or row[x] != row[start]:
                    box = boxes[row[start]]
                    box[0, 0], box[1, 0] = min(box[0, 0], z), z + 1
                    box[0, 1], box[1, 1] = min(box[0, 1], y), max(box[1, 1], y + 1)
                    box[0, 2], box[1, 2] = min(box[0, 2], start), max(box[1, 2], x)
                    start = x


@kernel
def lower_floors(labels: np.ndarray, relief: np.ndarray, floors: np.ndarray) -> None:
    for pixel in range(len(labels)):
        label = np.uintp(labels[pixel])
        if label:
            floors[label] = lesser(floors[label], np.float64(relief[pixel]))
