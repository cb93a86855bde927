"""Basins, graphs and merging."""

import itertools

import numpy as np
from scipy import ndimage


def neighbours(pixel, shape, connectivity=None):
    for step in itertools.product((-1, 0, 1), repeat=len(shape)):
        other = tuple(p + s for p, s in zip(pixel, step, strict=True))
        near = 0 < np.abs(step).sum() <= (connectivity or len(shape))
        if near and all(0 <= p < size for p, size in zip(other, shape, strict=True)):
            yield other


def structure(ndim, connectivity=None):
    return ndimage.generate_binary_structure(ndim, connectivity or ndim)


def rainfall(relief, mask=None, connectivity=None):
    mask = np.ones(relief.shape, bool) if mask is None else mask
    drains = {}
    for pixel in zip(*np.nonzero(mask), strict=True):
        around = neighbours(pixel, relief.shape, connectivity)
        lower = [other for other in around if mask[other] and relief[other] < relief[pixel]]
        drains[pixel] = min(lower, key=lambda other: relief[other], default=None)
    flat = np.zeros(relief.shape, bool)
    for pixel, target in drains.items():
        flat[pixel] = target is None
    pits, _ = ndimage.label(flat, structure(relief.ndim, connectivity))
    labels = np.zeros(relief.shape, int)
    for pixel in drains:
        end = pixel
        while drains[end] is not None:
            end = drains[end]
        labels[pixel] = pits[end]
    return labels


def borders(labels, relief, connectivity=None):
    """{(node, node): (faces, lowest pass, mean height)}"""
    contacts = {}
    for pixel in np.ndindex(labels.shape):
        for other in neighbours(pixel, labels.shape, connectivity):
            if 0 < labels[pixel] < labels[other]:
                face = np.abs(np.subtract(pixel, other)).sum() == 1
                key = (int(labels[pixel]) - 1, int(labels[other]) - 1)
                heights = float(relief[pixel]), float(relief[other])
                contacts.setdefault(key, []).append((face, *heights))
    result = {}
    for key, found in contacts.items():
        faces = [(a + b) / 2 for face, a, b in found if face]
        lowest = min(max(a, b) for _, a, b in found)
        result[key] = (len(faces), lowest, np.mean(faces) if faces else lowest)
    return result


def group_means(edges, weights, lengths, groups):
    """Mean weight of the border between each two groups of nodes."""
    sums = {}
    for (a, b), weight, length in zip(edges, weights, lengths, strict=True):
        if groups[a] != groups[b]:
            key = frozenset((groups[a], groups[b]))
            sums[key] = sums.get(key, 0) + np.array([weight * length, length])
    return {key: total / length for key, (total, length) in sums.items()}
