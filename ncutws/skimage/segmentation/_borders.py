"""The boundaries of a label image, and the regions on its border."""

import functools
from typing import Any

import numpy as np
from skimage import segmentation, util

from ncutws._core.dropin import (
    accelerates,
    connectivity_of,
    for_each_axis,
    is_whole,
    need,
    plain_array,
)
from ncutws._core.threads import map_bands


@accelerates(segmentation.find_boundaries)
def find_boundaries(label_img: Any, connectivity: Any, mode: Any, background: Any) -> np.ndarray:
    labels = plain_array(label_img, "biu")
    return _boundaries(labels, connectivity_of(None, labels.ndim, connectivity), mode, background)


@accelerates(segmentation.mark_boundaries)
def mark_boundaries(
    image: Any, label_img: Any, color: Any, outline_color: Any, mode: Any, background_label: Any
) -> np.ndarray:
    labels, pixels = plain_array(label_img, "biu", [2]), plain_array(image)
    need(pixels.shape[:2] == labels.shape)
    channels = 3 if pixels.ndim == 2 else pixels.shape[2]
    colours = [for_each_axis(each, channels) for each in (color, outline_color) if each is not None]
    need(color is not None)
    lines = [_boundaries(labels, 1, mode, background_label)]
    if outline_color is not None:
        from ncutws.features import extreme_around

        lines.append(extreme_around(lines[0], 2))

    def mark(part: np.ndarray, *masks: np.ndarray) -> np.ndarray:
        marked = util.img_as_float(part, force_copy=True)
        marked = marked if marked.ndim == 3 else np.stack([marked] * 3, axis=-1)
        marked = np.ascontiguousarray(marked)
        for mask, colour in zip(masks[::-1], colours[::-1], strict=True):
            marked.reshape(-1, channels)[np.flatnonzero(mask)] = colour
        return marked

    return map_bands(mark, pixels, *lines)


@accelerates(segmentation.clear_border)
def clear_border(labels: Any, buffer_size: Any, bgval: Any) -> np.ndarray:
    array = plain_array(labels, "biu")
    need(
        is_whole(buffer_size) and 0 <= buffer_size < min(array.shape),
        is_whole(bgval) and bgval == 0,
    )
    from ncutws.basins import Pieces

    pieces = Pieces.of(array, array.ndim)
    return pieces.paint(array.flat[pieces.starts[:-1]] * ~pieces.near_edge(int(buffer_size)))


def _boundaries(labels: np.ndarray, connectivity: int, mode: Any, background: Any) -> np.ndarray:
    need(isinstance(mode, str) and mode in ("thick", "inner", "outer"), is_whole(background))
    labels = labels.view(np.uint8) if labels.dtype == bool else labels
    low, high = int(labels.min()), int(labels.max())
    need(low > -(2**53), high < 2**53)
    need(mode != "outer" or labels.dtype != np.uint64)
    overflows = labels.itemsize == 8 and _overflows()
    from ncutws.features import extreme_along, extreme_around

    # Narrow labels are compared faster. One value above them all stands for the background.
    narrow = np.min_scalar_type(high + 1) if low >= 0 else labels.dtype
    narrow = min(narrow, labels.dtype, key=lambda each: each.itemsize)

    def find(part: np.ndarray) -> np.ndarray:
        part = part.astype(narrow, copy=False)
        found = extreme_around(part, connectivity) != extreme_around(part, connectivity, np.minimum)
        if mode == "inner":
            found &= part != background
        elif mode == "outer":
            is_ground = part == background
            raised = np.where(is_ground, np.iinfo(narrow).max, part)
            meets = extreme_around(part, part.ndim) != extreme_around(raised, part.ndim, np.minimum)
            if overflows:
                columns = extreme_along(is_ground, 0, np.minimum)
                meets |= functools.reduce(extreme_along, range(1, part.ndim), columns)
            found &= is_ground | meets
        return found

    return map_bands(find, labels, halo=1)


@functools.cache
def _overflows() -> bool:
    """Whether the original's int64 ground wraps round after its first axis, and so marks more."""
    return bool(segmentation.find_boundaries(np.array([[0, 1]], np.int64), mode="outer").all())
