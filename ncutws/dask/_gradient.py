"""The gradient, chunk by chunk."""

import functools
from typing import Any

import dask.array as da
import numpy as np

from ncutws import features
from ncutws._checks import ChannelAxis, Spacing, check_number, check_spacing
from ncutws.dask._blocks import Block, Tiling
from ncutws.dask._inputs import as_image


def gradient(
    image: Any,
    sigma: float = 1.0,
    *,
    mask: Any = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Spacing = None,
) -> da.Array:
    """`ncutws.gradient` of a Dask, Zarr or NumPy array, as a lazy float32 Dask array.

    Examples
    --------
    >>> gradient(da.from_array([[0.0, 0.0, 1.0, 1.0]], chunks=2), sigma=0).compute()
    array([[0. , 0.5, 0.5, 0. ]], dtype=float32)
    """
    pixels, inside = as_image(image, channel_axis, mask)
    derive, reach = gradient_step(pixels.ndim - 1, sigma, spacing, inside is not None)
    return Tiling(pixels.chunks[:-1], reach, reach).paint(derive, pixels, inside, dtype=np.float32)


def gradient_step(ndim: int, sigma: float, spacing: Spacing, masked: bool) -> tuple[Any, list[int]]:
    """The function for one chunk, and the halo that it needs along each axis."""
    sigma, steps = check_number(sigma, "sigma", 0, features.MAX_SIGMA), check_spacing(spacing, ndim)
    reach = [features.gaussian_taps(sigma, step / min(steps)).shape[1] - 1 for step in steps]
    if masked:  # a pixel outside repeats the nearest inside, which may lie further off
        reach = [each + sum(reach) for each in reach]
    return functools.partial(_gradient, sigma, steps), reach


def _gradient(sigma: float, spacing: Spacing, block: Block, pixels: Any, mask: Any) -> np.ndarray:
    if mask is not None and not mask[block.own].any():
        return np.zeros(mask[block.own].shape, np.float32)
    return features.gradient(pixels, sigma, mask=mask, channel_axis=-1, spacing=spacing)[block.own]
