"""Flooding from markers, pixel by pixel."""

import heapq
import math

import numpy as np

from naive.core import neighbours, rainfall


def flood(relief, labels, mask, connectivity=None):
    """Label the lowest pixel on the shore after its lowest labelled neighbour, and repeat."""
    labels = labels * mask
    while True:
        shore = [
            (max(relief[pixel], relief[other]), relief[other], pixel, other)
            for pixel in zip(*np.nonzero(mask & (labels == 0)), strict=True)
            for other in neighbours(pixel, relief.shape, connectivity)
            if labels[other]
        ]
        if not shore:
            return labels
        *_, pixel, other = min(shore)
        labels[pixel] = labels[other]


def watershed(relief, markers, mask, connectivity=None):
    """For a relief without equal heights: markers fill their own basins first."""
    basins = rainfall(relief, mask, connectivity)
    claimed = sum(
        flood(relief, markers, basins == basin, connectivity)
        for basin in np.unique(basins[(markers != 0) & mask])
    )
    return flood(relief, claimed, mask, connectivity)


def cheapest_paths(sources, mask, start, extend, connectivity=None):
    """Dijkstra's algorithm, with a cost that `start` begins and `extend` carries over a step."""
    costs = np.full(mask.shape, np.inf)
    heap = sorted((start(pixel), pixel) for pixel in zip(*np.nonzero(sources & mask), strict=True))
    while heap:
        cost, pixel = heapq.heappop(heap)
        if cost < costs[pixel]:
            costs[pixel] = cost
            for other in neighbours(pixel, mask.shape, connectivity):
                if mask[other]:
                    heapq.heappush(heap, (extend(cost, pixel, other), other))
    return costs


def flood_levels(relief, sources, mask, connectivity=None):
    """How high water from `sources` must rise to reach each pixel."""

    def rise(level, _, pixel):
        return max(level, relief[pixel])

    return cheapest_paths(sources, mask, relief.__getitem__, rise, connectivity)


def distances(sources, mask, spacing, connectivity=None):
    def walk(length, pixel, other):
        return length + math.hypot(*np.subtract(pixel, other) * spacing)

    return cheapest_paths(sources, mask, lambda _: 0, walk, connectivity)
