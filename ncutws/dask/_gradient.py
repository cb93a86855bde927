"""The gradient, chunk by chunk."""

import dataclasses
import functools
from typing import Any

import dask.array as da
import numpy as np

from ncutws import features
from ncutws._core.checks import ChannelAxis, Spacing, check_number
from ncutws._core.grid import Grid
from ncutws._core.image import as_image, as_pixel_type
from ncutws._core.picture import Picture
from ncutws.dask._blocks import Block, Tiling
from ncutws.dask._inputs import as_picture, over_frames
from ncutws.features import Levels, apply_levels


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
    picture = as_picture(image, channel_axis, mask, spacing)
    derive, reach = gradient_step(picture, sigma)

    def paint(frame: Picture) -> da.Array:
        tiling = Tiling(frame.samples.chunks[:-1], reach, reach)
        return tiling.paint(derive, frame.samples, frame.valid, dtype=np.float32)

    return over_frames(paint, picture)


def gradient_step(
    picture: Picture, sigma: float, levels: Levels | None = None
) -> tuple[Any, list[int]]:
    """The function for one chunk, and the halo that it needs along each axis.

    With `levels`, it gives the relief that the methods take of the standardized image.
    """
    sigma = check_number(sigma, "sigma", 0, features.MAX_SIGMA)
    grid = Grid(picture.frame_shape, 1, picture.spacing)
    reach = [features.gaussian_taps(sigma, step).shape[1] - 1 for step in grid.relative_spacing]
    if levels is not None and grid.thick_axes:
        reach = [max(each, features.SLICE_REACH) + 1 for each in reach]
    if picture.valid is not None:  # a pixel outside repeats the nearest inside, further off
        reach = [each + sum(reach) for each in reach]
    if levels is not None:
        reach[-2:] = (each + features.LEVELS_HALO for each in reach[-2:])
    return functools.partial(_gradient, sigma, picture.spacing, levels), reach


def leveled(levels: Levels, pixels: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    return apply_levels(levels, as_pixel_type(pixels), mask)


def _gradient(
    sigma: float, spacing: Spacing, levels: Levels | None, block: Block, pixels: Any, mask: Any
) -> np.ndarray:
    if mask is not None and not mask[block.own].any():
        return np.zeros(mask[block.own].shape, np.float32)
    if levels is None:
        return features.gradient(as_image(pixels, -1, mask, spacing), sigma)[block.own]
    image = as_image(leveled(levels, pixels, mask), -1, mask, spacing)
    return features.relief_of(dataclasses.replace(image, noise=levels.noise), sigma)[block.own]
