"""The marker watershed by its definition, for inputs on which scikit-image is no oracle."""

import heapq
import itertools

import numpy as np


def flood(image, markers, steps, lines=False):
    """Each pixel is expanded once. Tied markers go in scan order."""
    owners, result = markers.copy(), markers.copy()
    settled, ages = markers != 0, itertools.count()
    heap = sorted((image[at], next(ages), at) for at in zip(*markers.nonzero(), strict=True))
    while heap:
        level, _, at = heapq.heappop(heap)
        around = [tuple(np.add(at, step)) for step in steps]
        around = [p for p in around if min(p) >= 0 and np.less(p, image.shape).all()]
        settled[at] = not (lines and any(settled[p] and owners[p] != owners[at] for p in around))
        if settled[at]:
            result[at] = owners[at]
        for pixel in around:
            if owners[pixel] == 0:
                owners[pixel] = owners[at]
                heapq.heappush(heap, (max(image[pixel], level), next(ages), pixel))
    return result


def steps_of(footprint, centre):
    steps = [tuple(cell - centre) for cell in np.argwhere(footprint)]
    return sorted(steps, key=lambda step: np.dot(step, step))[1:]
