"""Gaussian smoothing, and the Gaussian gradient that is the usual relief."""

import dataclasses
import functools
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import memory
from ncutws._core.checks import ChannelAxis, Spacing, check_number, check_span, frozen
from ncutws._core.device import on_either_device, twinned
from ncutws._core.image import Image, ImageLike, as_image, frame_by_frame
from ncutws._core.threads import bands, parallel_map, using_workers
from ncutws.features._kernels.filters import (
    filter_across,
    gradient_rows,
    interpolate_rows,
    smooth_rows,
)

MAX_SIGMA = 1000
_KEPT_SIGMA = 0.9  # in the rows kept: wide enough to leave no ripple, and to span eight of them


@on_either_device("image", "mask")
@frame_by_frame
def gradient(
    image: ImageLike,
    sigma: float = 1.0,
    *,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Spacing = None,
    workers: int | None = None,
) -> np.ndarray:
    """Norm of the Gaussian gradient, as the root mean square over the channels.

    Parameters
    ----------
    image : (H, W[, C]) or (D, H, W[, C]) array
        Integers are scaled by their type's range; floats are taken as they are.
    sigma : float
        Smoothing, in pixels along the most finely sampled axis. 0 gives central differences.
    mask : array of bool, optional
        Pixels that count. The others get 0, may be NaN, and make no edge along the mask.
    channel_axis : int, None or "auto"
        As in `segment`.
    spacing : sequence of float, optional
        Distance between pixels along each axis. Only the ratios matter.
    workers : int, optional
        Threads to use.

    Returns
    -------
    relief : (H, W) or (D, H, W) float32 array
        Change of intensity per pixel.

    Examples
    --------
    >>> gradient([[0.0, 0.0, 1.0, 1.0]], sigma=0)
    array([[0. , 0.5, 0.5, 0. ]], dtype=float32)
    """
    sigma = check_number(sigma, "sigma", 0, MAX_SIGMA)
    with using_workers(workers):
        source = as_image(image, channel_axis, mask, spacing)
        relief = _gradient_norm(source, sigma)
    if source.mask is not None:
        relief *= source.mask
    return relief


@functools.lru_cache(64)
def gaussian_taps(sigma: float, step: float = 1, dtype: type = np.float32) -> np.ndarray:
    """Right halves of a Gaussian of unit sum and of its derivative, scaled to measure a ramp."""
    sigma = max(sigma / step, 0.05)
    reach = np.arange(max(1, int(4 * sigma + 0.5)) + 1)
    bell = np.exp(-0.5 * (reach / sigma) ** 2)
    slope = reach * bell / (2 * step * np.sum(reach**2 * bell))
    bell /= 2 * bell.sum() - 1
    bell[bell < 1e-12] = 0  # subnormal products are slow
    taps: np.ndarray = np.zeros((2, len(reach) | 1), dtype)
    taps[:, : len(reach)] = bell, slope
    return frozen(taps)


@twinned
def smooth(image: Image, sigma: float) -> Image:
    """The image after a Gaussian filter. On a 2-D image, its time does not grow with `sigma`."""
    pixels, steps = image.pixels, image.grid.relative_spacing
    real, length = working_type(pixels), image.shape[-1] * image.channels
    result: np.ndarray = memory.empty((*image.shape[:-1], length), real)
    taps = [gaussian_taps(sigma, step, real) for step in steps]

    def fill(plane: np.ndarray, _: np.ndarray, *rest: object) -> None:
        smooth_rows(plane, image.channels, *rest)

    stride = int(sigma / steps[0] / 2**0.5 / _KEPT_SIGMA)
    if len(steps) == 3 or stride < 2:
        _filter(pixels, taps, fill, result, np.arange(pixels.shape[-3]))
    else:
        # Two Gaussians make one. The first is needed only at every so many rows, between which
        # the second interpolates.
        distances = np.arange(-3, 5) - np.arange(stride)[:, np.newaxis] / stride
        weights = np.exp(-0.5 * (distances / _KEPT_SIGMA) ** 2)
        weights = (weights / weights.sum(axis=1, keepdims=True)).astype(real)
        rest = math.sqrt((sigma / steps[0]) ** 2 - (_KEPT_SIGMA * stride) ** 2)
        rows = stride * np.arange(-3, (len(pixels) - 1) // stride + 5)
        coarse: np.ndarray = np.empty((len(rows), length), real)
        _filter(pixels, [gaussian_taps(rest, 1, real), taps[1]], fill, coarse, rows)
        parallel_map(
            lambda run: interpolate_rows(coarse, weights, run.start, result[run]),
            bands(*image.shape),
        )
    return dataclasses.replace(image, pixels=frozen(result.reshape(pixels.shape)))


def _gradient_norm(image: Image, sigma: float) -> np.ndarray:
    pixels, scale = image.pixels, image.unit / math.sqrt(image.channels)
    check_span((image.high - image.low) * image.unit, np.float32)
    if not 1e-10 < max(-image.low, image.high) < 1e10 and image.high > image.low:
        pixels = frozen(pixels, np.float64)  # squares would leave the range of float32
    steps, real = image.grid.relative_spacing, working_type(pixels)
    return _norm_of_slopes(pixels, [gaussian_taps(sigma, step, real) for step in steps], scale)


@twinned
def _norm_of_slopes(pixels: np.ndarray, taps: list[np.ndarray], scale: float) -> np.ndarray:
    result, rows = memory.empty(pixels.shape[:-1], np.float32), np.arange(pixels.shape[-3])
    _filter(pixels, taps, lambda *arguments: gradient_rows(*arguments, scale), result, rows)
    return result


def working_type(pixels: np.ndarray) -> type:
    return np.float64 if pixels.dtype == np.float64 else np.float32


def _filter(
    pixels: np.ndarray,
    taps: list[np.ndarray],
    fill: Callable[..., None],
    result: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Run a kernel on `rows` of an image, or of a volume's slices after filtering in depth."""
    (*_, height, width, channels), (*across, down, along) = pixels.shape, taps
    length, real = width * channels, down.dtype

    def run(band: slice) -> None:
        scratch = np.zeros((5, length + 2 * along.shape[1] * channels), real)
        if not across:
            planes = pixels.reshape(height, length), frozen(np.empty((0, length), real))
            fill(*planes, rows[band], (down, along), scratch, result[band])
            return
        (smoothed, slope), slices = (
            np.empty((2, height * length), real),
            pixels.reshape(len(pixels), -1),
        )
        planes = frozen(smoothed.reshape(height, length)), frozen(slope.reshape(height, length))
        for z in range(band.start, band.stop):
            filter_across(slices, z, across[0], smoothed, slope)
            fill(*planes, rows, (down, along), scratch, result[z])

    parallel_map(run, bands(len(result), height * width if across else width))
