"""SLIC (Achanta et al., 2012), label for label: every sum rounds as scikit-image's does."""

import math
from typing import Any

import numpy as np
from skimage import color, segmentation, util

from ncutws._core.dropin import (
    accelerates,
    finite_ends,
    for_each_axis,
    is_real,
    is_whole,
    need,
    plain_array,
)
from ncutws._core.threads import map_bands
from ncutws.scipy.ndimage._smoothing import gaussian_taps, smoothed


@accelerates(segmentation.slic)
def slic(
    image: Any,
    n_segments: Any,
    compactness: Any,
    max_num_iter: Any,
    sigma: Any,
    spacing: Any,
    convert2lab: Any,
    enforce_connectivity: Any,
    min_size_factor: Any,
    max_size_factor: Any,
    start_label: Any,
    channel_axis: Any,
) -> np.ndarray:
    need(
        channel_axis is None
        or (is_whole(channel_axis) and channel_axis in (-1, np.ndim(image) - 1))
    )
    pixels = plain_array(image, ndim=(2, 3) if channel_axis is None else (3, 4))
    samples = pixels[..., np.newaxis] if channel_axis is None else pixels
    shape, real = samples.shape[:-1], np.float32 if pixels.dtype == np.float32 else np.float64
    factors = compactness, min_size_factor, max_size_factor
    need(all(is_real(each) and each > 0 for each in (n_segments, *factors)))
    need(
        is_whole(max_num_iter) and max_num_iter > 0, is_whole(start_label) and start_label in (0, 1)
    )
    need(n_segments >= 1, channel_axis is None or samples.shape[-1] == 3 or not convert2lab)
    steps = np.ones(3, real)
    if spacing is not None:
        need(np.ndim(spacing) == 1)
        steps[-len(shape) :] = for_each_axis(spacing, len(shape))
    need(steps.min() > 0, np.ndim(sigma) == 0 or len(shape) == 3)
    sigmas: Any = np.array(for_each_axis(sigma, 3), real)
    sigmas = sigmas / (1 if np.ndim(sigma) else steps)
    need(sigmas.min() >= 0)
    ends = util.img_as_float(np.array(finite_ends(pixels)))
    solid = (1, *shape)[-3:]
    grid = util.regular_grid(solid, n_segments)
    lines = [np.arange(side)[part] for side, part in zip(solid, grid, strict=True)]
    size = math.prod(shape) / max(count := math.prod(map(len, lines)), 1)
    need(count, int(max_size_factor * size) > 0)
    is_rgb = samples.shape[-1] == 3 and (convert2lab or convert2lab is None)

    def convert(part: np.ndarray) -> np.ndarray:
        floats = (util.img_as_float(part) - ends[0]) / (ends[1] - ends[0] or 1)
        return color.rgb2lab(floats) if is_rgb else floats

    values = np.ascontiguousarray(map_bands(convert, samples)).reshape(*solid, -1)
    if sigmas.any():
        smoothed(values, gaussian_taps([*sigmas, 0], 4, "reflect", 4.0), "reflect", values)
    from ncutws.skimage.segmentation._clusters import cluster, connect

    stride = max(part.step or 1 for part in grid)
    labels = cluster(values, 1.0 / compactness, lines, stride, steps, int(max_num_iter))
    del values
    if enforce_connectivity:
        labels = connect(labels, int(min_size_factor * size), int(max_size_factor * size))
    return np.add(labels, start_label, dtype=np.intp).reshape(shape)
