"""`label2rgb`, through a table of colours."""

from typing import Any

import numpy as np
from skimage import color, util
from skimage.color.colorlabel import DEFAULT_COLORS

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


@accelerates(color.label2rgb)
def label2rgb(
    label: Any,
    image: Any,
    colors: Any,
    alpha: Any,
    bg_label: Any,
    bg_color: Any,
    image_alpha: Any,
    kind: Any,
) -> np.ndarray:
    labels, pixels = plain_array(label, "iu"), None
    need(is_whole(bg_label), isinstance(kind, str) and kind in ("avg", "overlay"))
    if image is not None:
        pixels = plain_array(image, "iuf", (2, 3, 4))
        need(pixels.shape in (labels.shape, (*labels.shape, 3)))
        low, _ = finite_ends(pixels)
    if kind == "avg":
        need(pixels is not None)
        return _mean_colours(labels, pixels, bg_label, for_each_axis(bg_color, 3))
    need(pixels is None or low >= 0, is_real(alpha), is_real(image_alpha))
    need(
        labels.min() >= bg_label >= -(labels.dtype.kind == "i"),
        labels.max() < np.iinfo(labels.dtype).max,
    )
    colours = DEFAULT_COLORS if colors is None else colors
    need(isinstance(colours, list | tuple | np.ndarray) and len(colours))
    cycle = np.array([_rgb((0, 0, 0) if bg_color is None else bg_color), *map(_rgb, colours)])
    need(cycle.dtype == float)
    from ncutws._core.labels import compact_labels
    from ncutws.basins import sum_pixels

    numbers, values = compact_labels(labels)
    areas = sum_pixels(numbers, len(values) - 1)
    is_used = np.append(areas.sum() < labels.size, areas > 0) & (values != bg_label)
    order, ranks = values.argsort(), np.empty(len(values), int)
    ranks[order] = np.cumsum(is_used[order]) - 1
    table = cycle[(ranks % len(colours) + 1) * is_used]
    if pixels is None:
        return map_bands(lambda own: table.take(own, axis=0), numbers)
    table *= alpha

    def blend(own: np.ndarray, part: np.ndarray) -> np.ndarray:
        grey = (
            part
            if part.ndim == own.ndim
            else np.maximum(np.maximum(part[..., 0], part[..., 1]), part[..., 2])
        )
        grey = util.img_as_float(grey) * image_alpha + (1 - image_alpha)
        result, shade = table.take(own, axis=0), grey * (1 - alpha)
        for channel in range(3):
            result[..., channel] += shade
        if bg_color is None:
            bare = ~is_used.take(own)
            result[bare] = grey[bare, np.newaxis]
        return result

    return map_bands(blend, numbers, pixels)


def _rgb(colour: Any) -> np.ndarray:
    colour = color.color_dict.get(colour) if isinstance(colour, str) else colour
    need(np.ndim(colour) == 1)
    return np.array(for_each_axis(colour[:3], 3))


def _mean_colours(
    labels: np.ndarray, pixels: Any, bg_label: int, bg_color: list[Any]
) -> np.ndarray:
    from ncutws._core.checks import frozen
    from ncutws._core.image import as_pixel_type
    from ncutws.skimage.graph._scan import Coded, sum_colours

    coded = Coded.of(labels)
    counts, totals = sum_colours(coded, frozen(as_pixel_type(pixels)))
    table = np.empty((len(counts), 3), pixels.dtype)
    table[:] = totals / np.maximum(counts, 1)[:, np.newaxis]
    if (is_ground := (coded.labels == bg_label) & (counts > 0)).any():
        table[is_ground] = bg_color
    return map_bands(lambda own: table.take(own, axis=0), coded.rows).reshape(*labels.shape, 3)
