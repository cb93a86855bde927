"""The Gaussian filter, with scikit-image's conversion to floats."""

from typing import Any

import numpy as np
from skimage import filters, util

from ncutws._core.dropin import accelerates, for_each_axis, is_whole, need, plain_array
from ncutws._core.threads import map_bands
from ncutws.scipy.ndimage._smoothing import gaussian_taps, smoothed


@accelerates(filters.gaussian)
def gaussian(
    image: Any, sigma: Any, mode: Any, preserve_range: Any, truncate: Any, channel_axis: Any
) -> np.ndarray:
    pixels = plain_array(image, ndim=(2, 3, 4))
    sigmas = for_each_axis(sigma, pixels.ndim - (channel_axis is not None))
    need(min(sigmas) >= 0, channel_axis is None or is_whole(channel_axis))
    if channel_axis is not None:
        sigmas.insert(channel_axis % pixels.ndim, 0)
    taps = gaussian_taps(sigmas, pixels.ndim, mode, truncate)
    if pixels.dtype.kind == "f":
        return smoothed(pixels, taps, mode, np.empty(pixels.shape, pixels.dtype))
    convert: Any = (lambda part: part.astype(float)) if preserve_range else util.img_as_float
    floats = np.ascontiguousarray(map_bands(convert, pixels))
    return smoothed(floats, taps, mode, floats)
