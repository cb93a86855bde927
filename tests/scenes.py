"""Generated images whose right regions are known."""

import numpy as np
from scipy import ndimage

from ncutws import methods
from ncutws.testing import assert_connected, assert_covers


def disc_labels(side=256, radius=14, across=4):
    """Discs numbered from 1, on a ground of 0."""
    y, x = np.ogrid[:side, :side]
    pitch = side // across
    return ndimage.label(np.hypot(y % pitch - pitch // 2, x % pitch - pitch // 2) < radius)[0]


METHODS = [name for name in methods.METHODS if name != "deep"]  # which needs its extra
DISCS = disc_labels()


def noisy(values, noise=5, dtype=np.float32, seed=0):
    return (values + np.random.default_rng(seed).normal(0, noise, np.shape(values))).astype(dtype)


def discs(dtype=np.uint8, seed=0):
    """Sixteen discs of 220 on 100."""
    return noisy(100 + 120 * (DISCS > 0), dtype=dtype, seed=seed)


def overlaps(labels, truth):
    """Each true object's best intersection over union with a region."""
    areas, best = np.bincount(labels.ravel()), []
    for number, box in enumerate(ndimage.find_objects(truth), 1):
        shared = np.bincount(labels[box][truth[box] == number])
        best.append((shared / np.maximum(shared.sum() + areas[: len(shared)] - shared, 1)).max())
    return np.array(best)


def finds(labels, truth=DISCS, least=0.75):
    """Whether the regions are the objects and their ground."""
    return labels.max() == truth.max() + 1 and overlaps(labels, truth).min() > least


def assert_labelling(labels, mask=None, connectivity=None):
    assert labels.dtype == np.int32
    assert_covers(labels, mask)
    assert_connected(labels, connectivity)


def random_graph(seed):
    """Edges that may repeat or be loops, weights of few values, and the number of nodes."""
    rng = np.random.default_rng(seed)
    nodes, count = rng.integers(1, 60), rng.integers(0, 120)
    first, reach = rng.integers(0, nodes, count), rng.choice([2, 5, 60])
    edges = np.stack([first, (first + rng.integers(-reach, reach, count)) % nodes], axis=1)
    weights = rng.integers(-2, rng.choice([1, 4, 20, 999]), count).astype(float)
    return edges.astype(np.int32), weights, int(nodes)
