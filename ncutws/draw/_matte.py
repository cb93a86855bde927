"""A soft edge for a hard mask: each pixel near it is read as a mix of the colours on both sides."""

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.image import Image
from ncutws._core.threads import parallel_map
from ncutws.features import smooth

_TILE = 256
_LEAST_CONTRAST = 0.08  # between the two sides; with less, the mask's own shape counts for more


def matte(colours: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """(H, W, 4) from (H, W, 3) integers. Under full transparency nothing of the picture is left."""
    result = np.zeros((*mask.shape, 4), colours.dtype)
    top, sigma = np.iinfo(colours.dtype).max, float(np.clip(max(mask.shape) / 2500, 0.8, 2))
    halo = int(20 * sigma)

    def fill(corner: tuple[int, int]) -> None:
        own = tuple(slice(start, start + _TILE) for start in corner)
        wide = tuple(slice(max(start - halo, 0), start + _TILE + halo) for start in corner)
        if mask[wide].all():
            result[own][..., :3], result[own][..., 3] = colours[own], top
        elif mask[wide].any():
            inner = tuple(slice(min(start, halo), min(start, halo) + _TILE) for start in corner)
            mixed = _unmixed(colours[wide] / np.float32(top), mask[wide], sigma)[inner]
            part = np.rint(top * mixed).astype(colours.dtype)
            result[own] = part * (part[..., 3:] > 0)

    rows, columns = (range(0, side, _TILE) for side in mask.shape)
    parallel_map(fill, [(row, column) for row in rows for column in columns])
    return result


def _unmixed(rgb: np.ndarray, mask: np.ndarray, sigma: float) -> np.ndarray:
    soft = _blurred(mask[..., np.newaxis], sigma)
    rgba = np.concatenate([rgb, np.ones_like(soft)], axis=-1)
    band = np.nonzero((soft[..., 0] > 0.03) & (soft[..., 0] < 0.97))
    # The mean colour of each side nearby, taken clear of the edge unless that side is thin.
    sums = (_blurred(rgba * weights**6, 2.5 * sigma)[band] for weights in (soft, 1 - soft))
    near, far = (each[:, :3] / (each[:, 3:] + 1e-20) for each in sums)
    span, pixels = near - far, rgb[band]
    contrast = (span * span).sum(axis=1, keepdims=True)
    share = (((pixels - far) * span).sum(axis=1, keepdims=True) / (contrast + 1e-9)).clip(0, 1)
    shape = (1.6 * soft[band] - 0.3).clip(0, 1)
    trust = (
        contrast / (contrast + _LEAST_CONTRAST**2) * (5 * soft[band] * (1 - soft[band])).clip(0, 1)
    )
    alpha = (1.2 * (shape + trust * (share - shape)) - 0.1).clip(0, 1)
    rgba[..., 3] = mask
    # Taking the background's part out of each colour leaves no fringe.
    pure = np.where(alpha < 1, pixels + (1 - share) * span, pixels)
    rgba[band] = np.hstack([pure.clip(0, 1), alpha])
    return rgba


def _blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    return smooth(Image(frozen(values, np.float32), 1, 0, 1, None), sigma).pixels
