"""Training crops of nuclei, altered to look like those of other laboratories."""

import math

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

from ncutws._core.image import as_image
from ncutws.features._intensity import standardize
from ncutws.objects.stains import find_stain

SIDE = 128


class Source:
    """An image and its targets at several sizes: the mask, the depth and the log2 of the size."""

    def __init__(self, image, labels, stained):
        image = standardize(as_image(image))
        stain = find_stain(
            image.pixels.reshape(-1, image.channels)[::7], image.low, image.high, stained
        )
        depth, size = np.zeros((2, *labels.shape))
        diameters, self.centres = [], []
        for label, box in enumerate(ndimage.find_objects(labels), 1):
            if box is not None:
                box = tuple(slice(max(part.start - 1, 0), part.stop + 1) for part in box)
                inside = labels[box] == label
                distance = ndimage.distance_transform_edt(inside) - 0.5
                diameters.append(2 * math.sqrt(inside.sum() / math.pi))
                depth[box][inside] = distance[inside] / distance.max()
                size[box][inside] = math.log2(diameters[-1])
                self.centres.append([(part.start + part.stop) / 2 for part in box[::-1]])
        planes = np.moveaxis(image.pixels @ stain.gains + stain.offsets, -1, 0)
        self.diameter = float(np.median(diameters))
        self.levels = [
            torch.tensor(np.array([[*planes, labels > 0, depth, size]]), dtype=torch.float32)
        ]
        for _ in range(4):
            self.levels.append(functional.avg_pool2d(self.levels[-1], 2, ceil_mode=True))

    def crop(self, diameter, rng):
        """Turned, stretched and scaled so that the usual nucleus has this diameter."""
        scale, (height, width) = diameter / self.diameter, self.levels[0].shape[2:]
        angle, stretch = rng.uniform(0, 2 * math.pi), math.exp(rng.normal(0, 0.1))
        angle = angle if rng.random() < 0.6 else math.pi / 2 * rng.integers(4)
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        matrix = turn * (stretch * rng.choice([-1, 1]), 1 / stretch) * SIDE / scale
        centre = rng.choice(self.centres) + rng.normal(0, SIDE / 5 / scale, 2)
        centre = centre if rng.random() < 0.75 else rng.random(2) * (width, height)
        affine = np.column_stack([matrix, 2 * centre - (width, height)]) / [[width], [height]]
        grid = functional.affine_grid(
            torch.tensor(affine[None], dtype=torch.float32), (1, 1, SIDE, SIDE), False
        )
        level = self.levels[int(np.clip(round(-math.log2(scale) - 0.2), 0, 4))]
        crop = functional.grid_sample(level, grid, "bilinear", "reflection", False)[0].numpy()
        crop[-1] = crop[-1] / np.maximum(crop[-3], 1e-3) + math.log2(scale)
        return crop


def _log_uniform(rng, low, high):
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _field(rng, grain):
    """Smooth noise of about unit spread."""
    coarse = torch.from_numpy(rng.standard_normal((1, 1, *[int(SIDE / grain) + 2] * 2), np.float32))
    return 1.3 * functional.interpolate(coarse, SIDE, mode="bilinear")[0].numpy()


def example(sources, chances, rng):
    """The planes and the targets of one crop, and whether its scale is one that is segmented."""
    source = sources[rng.choice(len(sources), p=chances)]
    low, high = [(8, 36), (1.2, 8), (36, 140)][rng.choice(3, p=[0.82, 0.12, 0.06])]
    diameter = _log_uniform(rng, low, high)
    if low == 8 and rng.random() < 0.4:
        diameter = np.clip(source.diameter * math.exp(rng.normal(0, 0.15)), low, high)
    crop = source.crop(diameter, rng)
    if rng.random() < 0.25:
        _crowd(crop, source.crop(diameter, rng))
    planes, targets = crop[:-3], crop[-3:]
    if rng.random() < 0.04:
        planes[:], targets[:] = 0, 0
        noise = _field(rng, rng.choice([1, 1, 1.5, 2.5])) * rng.uniform(0, 0.22)
        if rng.random() < 0.4:  # a lamp's glow
            centre, (y, x) = (
                rng.uniform(-0.3, 0.3, 2),
                np.ogrid[-0.5 : 0.5 : SIDE * 1j, -0.5 : 0.5 : SIDE * 1j],
            )
            glow = np.exp(-rng.uniform(0.5, 6) * ((y - centre[0]) ** 2 + (x - centre[1]) ** 2))
            return planes + noise / 2 + (glow - glow.min()) / np.ptp(glow), targets, True
        return (
            planes + noise + rng.uniform(0, 0.6) + 0.1 * rng.random() * _field(rng, 128),
            targets,
            True,
        )
    if len(planes) == 3:
        planes = _restained(planes, rng)
    planes = _degraded(planes, targets[0], diameter, rng) if rng.random() < 0.65 else planes
    return planes * _log_uniform(rng, 0.6, 1.4), targets, low == 8


def _crowd(crop, other):
    """Lay the nuclei of another crop under this one's, so that many touch."""
    share = other[-3] * (1 - crop[-3])
    if (other[-3] * crop[-3]).sum() < 0.15 * other[-3].sum():
        crop[:-3] += (1 - crop[-3]) * np.maximum(other[:-3] - crop[:-3], 0)
        apart = ndimage.distance_transform_edt(crop[-3] < 0.5) / 2 ** (other[-1] - 1.3)
        crop[-2] += share * np.minimum(other[-2], apart)
        crop[-1] = np.where(share > crop[-3], other[-1], crop[-1])
        crop[-3] += share


def _restained(planes, rng):
    if rng.random() < 0.12:
        return np.tile(np.tensordot(rng.dirichlet([3, 3, 3]), planes, 1), (3, 1, 1))
    if rng.random() < 0.1:  # such as the brown of DAB
        planes = planes[rng.permutation(3)]
    mixing = np.eye(3) + rng.normal(0, rng.uniform(0, 0.2), (3, 3))
    return np.tensordot(mixing, planes, 1) + rng.normal(0, 0.05, (3, 1, 1))


def _degraded(planes, mask, diameter, rng):
    planes = np.maximum(planes, 0) ** _log_uniform(rng, 0.6, 1.5)
    if rng.random() < 0.3:  # chromatin, and nucleoli
        grain = max(1.5, diameter / rng.uniform(3, 12))
        planes = planes * np.exp(rng.uniform(0, 0.35) * mask * _field(rng, grain))
    if rng.random() < 0.25:  # the glow of cytoplasm, and of what is out of focus
        glow = ndimage.gaussian_filter(
            planes[:, ::4, ::4], (0, *[diameter * rng.uniform(0.07, 0.3)] * 2)
        )
        glow = functional.interpolate(torch.from_numpy(glow[None]), SIDE, mode="bilinear")[
            0
        ].numpy()
        planes = planes + glow * rng.uniform(0, 1.2) * np.exp(
            0.3 * _field(rng, max(2, diameter / 2))
        )
    if rng.random() < 0.3:
        planes = ndimage.gaussian_filter(planes, (0, *[rng.uniform(0, min(diameter / 11, 3))] * 2))
    if rng.random() < 0.15:  # small nuclei are enlarged before they are segmented
        small = functional.interpolate(
            torch.from_numpy(planes[None]),
            int(SIDE / rng.uniform(1, max(1, diameter / 4.5))),
            mode="area",
        )
        planes = functional.interpolate(small, SIDE, mode="bilinear")[0].numpy()
    if rng.random() < 0.4:
        planes = planes * np.exp(0.35 * _field(rng, 128) - 0.1) * _log_uniform(rng, 0.25, 1.1)
    if rng.random() < 0.1:
        planes = np.minimum(planes * rng.uniform(1, 2.5), 1)
    if rng.random() < 0.5:
        contrast = (planes * mask).sum() / len(planes) / (mask.sum() + 1) + 0.02
        sigma = _log_uniform(rng, 0.03, min(1, diameter / 22 + 0.03)) * contrast
        shot = np.sqrt(np.maximum(1 + rng.random() * (planes / contrast - 1), 0.05))
        planes = (
            planes
            + sigma * shot * _field(rng, rng.choice([1, 1, 1.4, 2]))
            + 2 * sigma * rng.random()
        ) / (1 + 3 * sigma)
    if rng.random() < 0.4:
        planes = planes + rng.uniform(0, 0.6) * (1 + 0.2 * _field(rng, 128))
    return planes
