"""Label images from anywhere, renumbered for the kernels."""

import numpy as np
from numpy.typing import ArrayLike

from ncutws import _checks
from ncutws._checks import ChannelAxis, frozen


def compact_labels(labels: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """int32 labels from 0 to at most their count, and the value that each one stands for.

    0 stays 0. Some labels may be unused.
    """
    array = _checks.as_numbers(labels, "labels")
    _checks.check_grid(array.shape, "labels", (2, 3))
    if array.dtype.kind not in "iu":
        array = _checks.as_labels(array, "labels", negative=True)
    low, high = map(int, _checks.finite_range(array, "labels"))
    if low >= 0 and high <= array.size:
        return frozen(array, np.int32), np.arange(high + 1)
    values = np.unique(array[array != 0])
    numbers = np.where(array != 0, np.searchsorted(values, array) + 1, 0)
    return frozen(numbers, np.int32), np.insert(values, 0, 0)


def pixels_under(
    image: ArrayLike, shape: tuple[int, ...], channel_axis: ChannelAxis = "auto"
) -> np.ndarray:
    """The (*shape, channels) pixels of the image under labels of this shape, without alpha."""
    channel_axis = _checks.channel_layout(image, channel_axis)
    array = _checks.as_numbers(image, "image")
    if channel_axis not in ("auto", "grey+alpha"):
        pixels = _checks.channels_last(array, channel_axis)
    elif array.ndim != len(shape) + 1:
        pixels = array[..., np.newaxis]
    else:
        pixels = array[..., :-1] if array.shape[-1] in (2, 4) else array
    _checks.check_shape(pixels.shape[:-1], shape, "image")
    return pixels
