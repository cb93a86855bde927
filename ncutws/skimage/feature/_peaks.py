"""`peak_local_max`, for all labels in one pass."""

import inspect
from typing import Any

import numpy as np
from scipy import ndimage
from skimage import feature

from ncutws._core.dropin import accelerates, finite_ends, is_real, is_whole, need, plain_array

# Infinity in scikit-image 0.26, and None in 0.27.
_NO_LIMIT = inspect.signature(feature.peak_local_max).parameters["num_peaks"].default


@accelerates(feature.peak_local_max)
def peak_local_max(
    image: Any,
    min_distance: Any,
    threshold_abs: Any,
    threshold_rel: Any,
    exclude_border: Any,
    num_peaks: Any,
    footprint: Any,
    labels: Any,
    num_peaks_per_label: Any,
    p_norm: Any,
) -> np.ndarray:
    values = plain_array(image, "iuf")
    need(is_whole(min_distance) and min_distance > 0)
    need(np.isscalar(p_norm) and p_norm in (1, 2, np.inf), values.size > 1)
    need((2 * int(min_distance) + 1) ** values.ndim <= max(4 * values.size, 1 << 12))
    most, most_each = _limit(num_peaks, values), _limit(num_peaks_per_label, values)
    threshold, (low, high) = threshold_abs, finite_ends(values)
    need(all(each is None or is_real(each) for each in (threshold_abs, threshold_rel)))
    threshold = low if threshold is None else threshold
    threshold = threshold if threshold_rel is None else max(threshold, threshold_rel * high)
    inner, offsets = (
        _inner_box(exclude_border, min_distance, values.shape),
        _offsets(footprint, min_distance, values.ndim),
    )
    if labels is not None:
        labels = plain_array(labels, "biu")
        lowest = (np.finfo if values.dtype.kind == "f" else np.iinfo)(values.dtype).min
        need(labels.shape == values.shape, labels.dtype != np.uint64, threshold >= lowest)
        need(labels[inner].size and 0 < labels[inner].max() <= labels.size)
    from ncutws.features import spaced, window_peaks

    def strongest(pixels: np.ndarray, groups: np.ndarray, limit: int) -> np.ndarray:
        order = np.lexsort((-values.flat[pixels], groups))
        pixels, groups = pixels[order], groups[order]
        if min_distance > 1:
            near = np.argwhere(np.ones((2 * min_distance - 1,) * values.ndim)) - (min_distance - 1)
            near = near[np.linalg.norm(near, p_norm, axis=1) < min_distance]
            kept = spaced(pixels, groups, values.shape, near)
            pixels, groups = pixels[kept], groups[kept]
        return pixels[np.arange(len(pixels)) - groups.searchsorted(groups) < limit]

    if labels is None:
        # A little under the threshold, which NumPy then compares in the image's own type.
        floor = (
            float(threshold) - 1e-6 * abs(float(threshold)) * (threshold != low)
            if low < high
            else np.inf
        )
        pixels = window_peaks(
            values, None, offsets, floor if abs(floor) < 2**52 or low == high else -np.inf, high
        )
        places = zip(np.unravel_index(pixels, values.shape), inner, strict=True)
        inside = [(part.start <= at) & (at < part.stop) for at, part in places]
        pixels = pixels[np.all(inside, axis=0) & (values.flat[pixels] > threshold)]
        pixels = strongest(pixels, np.zeros(len(pixels), np.int32), most)
    else:
        regions = np.zeros(labels.shape, np.uint8 if labels.dtype == bool else np.int32)
        regions[inner] = labels[inner] if labels.dtype.kind != "i" else np.maximum(labels[inner], 0)
        pixels = _without_flat_regions(
            window_peaks(values, regions, offsets, -np.inf, high), regions
        )
        pixels = pixels[values.flat[pixels] > threshold]
        pixels = strongest(pixels, regions.flat[pixels].astype(np.int32), most_each)
        if len(pixels) > most:
            pixels = strongest(np.sort(pixels), np.zeros(len(pixels), np.int32), most)
    return np.column_stack(np.unravel_index(pixels, values.shape))


def _limit(count: Any, values: np.ndarray) -> int:
    count = np.inf if count is _NO_LIMIT else count
    need((is_whole(count) and count > 0) or (isinstance(count, float) and count == np.inf))
    return int(min(count, values.size))


def _inner_box(exclude_border: Any, min_distance: int, shape: tuple[int, ...]) -> tuple[slice, ...]:
    widths = min_distance * exclude_border if isinstance(exclude_border, bool) else exclude_border
    need(isinstance(exclude_border, int) or isinstance(widths, tuple))
    widths = widths if isinstance(widths, tuple) else (int(widths),) * len(shape)
    need(len(widths) == len(shape), all(isinstance(each, int) and each >= 0 for each in widths))
    return tuple(slice(each, max(side - each, 0)) for each, side in zip(widths, shape, strict=True))


def _offsets(footprint: Any, min_distance: int, ndim: int) -> np.ndarray:
    """Those of a footprint that holds, with each offset, all that lie nearer along any axis."""
    cells = (
        np.ones((2 * min_distance + 1,) * ndim, bool)
        if footprint is None
        else plain_array(footprint, ndim=[ndim]) != 0
    )
    centre = np.array(cells.shape) // 2
    offsets = np.argwhere(cells) - centre
    for axis in np.eye(ndim, dtype=int):
        need(cells[*(offsets - np.sign(offsets) * axis + centre).T].all())
    need(*(np.ptp(offsets, axis=0) > 0 if len(offsets) else [False]))
    return offsets[offsets.any(axis=1)]


def _without_flat_regions(pixels: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Where every pixel of a region is a peak, only those that an opening removes count."""
    from ncutws.basins import sum_pixels

    owners = regions.flat[pixels]
    counts = np.bincount(owners)[1:]
    is_mask = regions.dtype == np.uint8
    areas = [np.count_nonzero(regions)] if is_mask else sum_pixels(regions, len(counts))
    kept, order = np.ones(len(pixels), bool), owners.argsort(kind="stable")
    stops = np.cumsum(counts)
    for label in np.flatnonzero((counts == areas) & (counts > 2 * regions.ndim)):
        own = order[stops[label] - counts[label] : stops[label]]
        places = np.array(np.unravel_index(pixels[own], regions.shape))
        places -= places.min(axis=1, keepdims=True)
        shape = np.zeros(places.max(axis=1) + 1, bool)
        shape[*places] = True
        kept[own] = ~ndimage.binary_opening(shape)[*places]
    return pixels[kept]
