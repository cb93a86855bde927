"""Ever smaller copies of an image."""

import dataclasses
import math

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.device import twinned
from ncutws._core.image import Image
from ncutws._core.threads import bands, parallel_map
from ncutws.features._kernels.shrinking import shrink_rows

_LEAST_FACTOR, _MOST_FACTOR = 1.2, 4.0  # between the sides of one copy and the next


def pyramid(image: Image, pixels: float) -> list[Image]:
    """The image, and ever smaller copies down to one of about `pixels` square pixels."""
    steps = (1, 1) if image.spacing is None or image.has_square_pixels else image.spacing
    sides = [side * step / max(steps) for side, step in zip(image.shape, steps, strict=True)]
    factor = math.sqrt(math.prod(sides) / pixels)
    # A strip cannot shrink across, and so shrinks further along.
    factor = 1 if factor < _LEAST_FACTOR else max(factor, max(sides) / pixels)
    factors = [factor * max(steps) / step for step in steps]
    count, copies = math.ceil(math.log(max(factors), _MOST_FACTOR)), [image]
    for index in range(1, count + 1):
        height, width = (
            max(1, round(side / each ** (index / count)))
            for side, each in zip(image.shape, factors, strict=True)
        )
        copies.append(shrink(copies[-1], (height, width)))
    return copies


def shrink(image: Image, shape: tuple[int, int]) -> Image:
    """Mean values over a coarser grid. A pixel is in the mask if it covers any of it."""
    mask = image.mask
    if mask is not None:
        mask = frozen(_box_means(frozen(mask[..., np.newaxis].view(np.uint8)), shape)[..., 0] > 0)
    return dataclasses.replace(image, pixels=frozen(_box_means(image.pixels, shape)), mask=mask)


@twinned
def _box_means(pixels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    height, width, channels = pixels.shape
    real, plane = np.result_type(pixels, np.float32), pixels.reshape(height, -1)
    result, steps = (
        np.empty((shape[0], shape[1] * channels), real),
        (height / shape[0], width / shape[1]),
    )

    def fill(rows: slice) -> None:
        shrink_rows(
            plane, channels, rows.start, steps, np.empty(plane.shape[1], real), result[rows]
        )

    parallel_map(fill, bands(shape[0], height * width // shape[0], 1 << 19))
    return result.reshape(*shape, channels)
