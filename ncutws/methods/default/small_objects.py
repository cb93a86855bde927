"""Noticing that a large image plainly holds objects too small for its working copy."""

import math

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.device import on_host
from ncutws._core.grouping import minimum_by
from ncutws._core.image import Image
from ncutws.basins import find_basins, measure_regions
from ncutws.features import gradient, smooth

_EVEN = 2.9  # the gradient's fourth decile over its first, which is 2.2 on noise
_ABOVE_CALM, _PLAIN = 10, 3  # an edge over that first decile; a plain object's over any edge
_LARGEST_RIM = 150  # pixels on the edge of a small object
_LEAST_SHARE = 0.2  # of all the edges
_CROP, _CROWD = 192, 25  # the side of a look at a finer copy, and the objects that it must hold
_MEASURED, _MOST_MISSES = 16, 0.3
_ABOVE_RIPPLE = 20  # an object's contrast, over the usual deviation of the ground around it
_LEAST_DIAMETER = 3  # pixels of the image itself


def small_object_diameter(copies: list[Image]) -> float | None:
    """In pixels of the first of some ever smaller copies, the size of such objects, if any.

    They are compact, stand on a calm ground, and make up a good part of the image's edges.
    """
    whole = copies[0]
    for copy in copies[::-1]:
        # A crowd is mere texture in the smallest copy, but any part of a larger one shows it.
        corner = [0 if copy is copies[-1] else max(0, side - _CROP) // 2 for side in copy.shape]
        box = tuple(slice(at, None if copy is copies[-1] else at + _CROP) for at in corner)
        centres, areas = _plain_spots(_cropped(copy, box))
        if len(centres) < (1 if copy is copies[-1] else _CROWD):
            continue
        scale, some = (
            np.divide(whole.shape, copy.shape),
            slice(0, None, len(areas) // _MEASURED + 1),
        )
        spots = zip((centres[some] + corner + 0.5) * scale, areas[some], strict=True)
        sizes, misses = [], 0
        for at, area in spots:
            sizes.append(_diameter(whole, at, (0.5 * area**0.5 + 1) * scale))
            if (misses := misses + (sizes[-1] < _LEAST_DIAMETER)) > _MOST_MISSES * len(areas[some]):
                return None
        return float(np.quantile([size for size in sizes if size >= _LEAST_DIAMETER], 0.25))
    return None


def _cropped(image: Image, box: tuple[slice, ...]) -> Image:
    return on_host(image.in_own_range().cropped(box))


def _pieces(chosen: np.ndarray) -> tuple[np.ndarray, int]:
    return find_basins(np.zeros(chosen.shape, np.float32), chosen)


def _plain_spots(image: Image) -> tuple[np.ndarray, np.ndarray]:
    """The centres and areas of the small, strong and isolated patches of the gradient."""
    relief, nothing = gradient(image, 0), (np.empty((0, 2)), np.empty(0))
    sample = np.sort(relief[::5, ::5] if image.mask is None else relief[image.mask][::25], None)
    if not len(sample):
        return nothing
    (calm, usual), top = sample[[len(sample) // 10, 4 * len(sample) // 10]], relief.max()
    least = max(_ABOVE_CALM * calm, 0.03 * top)
    if top <= _PLAIN * least or usual > max(_EVEN * calm, 0.002 * top):
        return nothing
    pieces, count = _pieces(relief > least)
    at = np.flatnonzero(pieces)
    areas, centres, means = measure_regions(pieces, Image(frozen(relief[..., None]), 1, 0, 1, None))
    peaks = -minimum_by(pieces.take(at), -relief.take(at), count + 1)[1:]
    plain, strengths = (areas <= _LARGEST_RIM) & (peaks > _PLAIN * least), areas * means[:, 0] ** 2
    if strengths[plain].sum() < _LEAST_SHARE * strengths.sum():
        return nothing
    return centres[plain], areas[plain]


def _diameter(image: Image, centre: np.ndarray, reach: np.ndarray) -> float:
    """The width of the object that stands out in a box, or 0 if it is not plain and compact."""
    ends = np.maximum(centre - reach, 0).astype(int), np.ceil(centre + reach).astype(int)
    values = smooth(_cropped(image, tuple(map(slice, *ends))), 1).pixels.astype(float)
    rim = np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])
    contrast, ripple = (
        np.abs(each - np.median(rim, axis=0)).max(axis=-1) for each in (values, rim)
    )
    if contrast.max() <= _ABOVE_RIPPLE * np.median(ripple):
        return 0
    pieces, _ = _pieces(contrast > contrast.max() / 2)
    blob = np.pad(pieces == 1 + np.bincount(pieces.ravel())[1:].argmax(), 1)
    area, faces = blob.sum(), sum(np.count_nonzero(np.diff(blob, axis=axis)) for axis in (0, 1))
    width = 16 / math.pi * area / faces  # of a disc with this ratio
    return width if area < 2 * width**2 else 0
