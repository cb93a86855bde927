"""Stochastic watersheds and h-reconstruction, on the pixels or on the whole graph of basins."""

import numpy as np
from scipy import ndimage

from naive.core import neighbours, structure


def graph_watershed(borders, seeds):
    """Prim's algorithm: the lowest border out of a labelled basin hands its label on."""
    labels = dict(seeds)
    while True:
        shore = [
            (height, a, b) for (a, b), height in borders.items() if (a in labels) != (b in labels)
        ]
        if not shore:
            return labels
        _, a, b = min(shore)
        labels[a] = labels[b] = labels.get(a, labels.get(b))


def draw(basins, relief, value):
    """Each face between basins puts its value on its higher pixel, the earlier on a tie."""
    result = np.zeros(basins.shape)
    for pixel in np.ndindex(basins.shape):
        for other in neighbours(pixel, basins.shape, 1):
            touch = 0 != basins[pixel] != basins[other] != 0
            if touch and (relief[pixel], other) > (relief[other], pixel):
                result[pixel] = max(result[pixel], value(basins[pixel] - 1, basins[other] - 1))
    return result


def deep_minima(relief, mask, h, connectivity):
    """The regional minima of the reconstruction by erosion of relief + h, as labels."""
    element = structure(relief.ndim, connectivity)
    ground = np.where(mask, relief, np.inf)
    water = ground + h
    while True:
        lowest = ndimage.grey_erosion(water, footprint=element, mode="constant", cval=np.inf)
        if (np.maximum(lowest, ground) == water).all():
            break
        water = np.maximum(lowest, ground)
    minima = np.zeros(relief.shape, bool)
    for level in np.unique(water[mask]):
        pools, count = ndimage.label(water <= level, element)
        for pool in range(1, count + 1):
            minima |= (pools == pool) & (water[pools == pool].min() == level)
    return ndimage.label(minima, element)[0]


def lattice_voxels(basis, origin, reach, shape):
    """The voxels that hold a point within `reach` steps of the origin."""
    steps = np.indices((2 * reach + 1,) * 3).reshape(3, -1).T - reach
    points = np.floor(origin + steps @ basis).astype(int)
    marks = np.zeros(shape, bool)
    marks[tuple(points[((points >= 0) & (points < shape)).all(axis=1)].T)] = True
    return marks
