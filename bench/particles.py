"""Generated particles and nuclei that touch, with their true labels."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree


def touching_balls(shape, radii=(8, 24), spacing=None, overlap=0.3, seed=0, tries=6):
    """Discs or balls, which press into each other by up to `overlap` of the smaller radius."""
    rng, ndim = np.random.default_rng(seed), len(shape)
    steps = np.array(spacing or (1.0,) * ndim)
    extent = steps * shape
    count = int(tries * extent.prod() / (2 * np.mean(radii)) ** ndim) + 1
    sizes = rng.uniform(*radii, count)
    centres = sizes[:, None] + rng.random((count, ndim)) * (extent - 2 * sizes[:, None])
    kept = np.zeros(count, bool)
    for index, near in enumerate(KDTree(centres).query_ball_point(centres, sizes + radii[1])):
        near = np.compress(kept[near], near)
        gaps = np.linalg.norm(centres[near] - centres[index], axis=1) - sizes[near] - sizes[index]
        kept[index] = (gaps > -overlap * np.minimum(sizes[near], sizes[index])).all()
    labels, power = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    for label, (centre, size) in enumerate(zip(centres[kept], sizes[kept], strict=True), 1):
        starts, stops = ((centre - size) / steps).astype(int), ((centre + size) / steps).astype(int)
        box = tuple(map(slice, starts, np.minimum(stops + 1, shape)))
        offsets = zip(np.ogrid[box], steps, centre, strict=True)
        own = size**2 - sum((line * step - at) ** 2 for line, step, at in offsets)
        labels[box][own > power[box]] = label
        np.maximum(power[box], own, out=power[box])
    return labels


def nuclei(shape, radius=9, spacing=None):
    """A noisy uint16 image of nuclei under uneven light, and their labels."""
    truth = touching_balls(shape, (0.8 * radius, 1.2 * radius), spacing, overlap=0.2, tries=0.5)
    rng, light = np.random.default_rng(0), np.linspace(0.5, 1, shape[-1])
    dye = rng.uniform(500, 1000, truth.max() + 1)[truth] * (truth > 0)
    blurred = ndimage.gaussian_filter(dye, radius / 9 / np.array(spacing or 1))
    return (100 + rng.poisson(light * (200 + blurred))).astype(np.uint16), truth
