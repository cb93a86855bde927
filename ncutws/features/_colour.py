"""Colour as Lab."""

import numpy as np

from ncutws._core import memory
from ncutws._core.checks import check_span
from ncutws._core.image import Image
from ncutws._core.threads import bands, parallel_map
from ncutws.features._kernels.colour import berkeley_lab, split_channels, srgb_to_lab


def to_lab(image: Image, chroma_gain: float = 1.0) -> np.ndarray:
    """Lab over 100, with the image's range from black to white."""
    real = np.result_type(image.pixels, np.float32).type
    check_span(image.high - image.low, real)
    low, high = image.low, image.high
    lab = memory.empty((*image.shape, 3), np.float32)

    def convert(rows: slice) -> None:
        rgb = memory.empty(lab[rows].shape, np.float32)
        np.divide(image.pixels[rows] - real(low), real(high - low or 1), out=rgb)
        srgb_to_lab(rgb.reshape(-1), float(chroma_gain), lab[rows].reshape(-1))

    parallel_map(convert, bands(*image.shape))
    return lab


_GREY = (0.29894, 0.58704, 0.11402)
_LEAST_SPAN = 0.25  # of its type's range; an image that uses less is stretched


def unit_scaling(image: Image) -> tuple[float, float]:
    """The offset and gain with which `split_channels` brings an image into [0, 1]."""
    low, high = image.low * image.unit, image.high * image.unit
    if low >= 0 and high <= 1 and high - low >= _LEAST_SPAN:
        return 0.0, 2 * image.unit
    return image.low / 2, 1 / max(image.high / 2 - image.low / 2, 1e-307)


def quantise(image: Image) -> np.ndarray:
    """Byte planes: L, a and b of a colour image, or else each channel; then grey."""
    height, width, channels = image.pixels.shape
    pixels, planes = (
        image.pixels.reshape(-1, channels),
        np.empty((channels + 1, height * width), "u1"),
    )
    shares = _GREY if channels == 3 else [1 / channels] * channels

    def convert(run: slice) -> None:
        values = memory.empty((channels, run.stop - run.start), np.float32)
        split_channels(pixels[run].ravel(), unit_scaling(image), values)
        planes[-1, run] = sum(255 * s * v for s, v in zip(shares, values, strict=True)) + 0.5
        if channels == 3:
            berkeley_lab(values)
        planes[:-1, run] = np.clip(255 * values + 0.5, 0, 255)

    parallel_map(convert, bands(len(pixels), 1, 1 << 15))
    return planes.reshape(-1, height, width)
