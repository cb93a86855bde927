"""Pictures of segmentations, as uint8 arrays."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ncutws import _checks
from ncutws._checks import ChannelAxis, frozen
from ncutws._kernels.outlines import draw_borders
from ncutws._regions import compact_labels, pixels_under
from ncutws._threads import bands, parallel_map, using_workers
from ncutws.graph import measure_regions
from ncutws.hierarchy import Hierarchy
from ncutws.linkage import first_joins

__all__ = ["contact_sheet", "mean_colors", "outlines", "preview_png", "ucm"]

_SCREEN = 800  # pixels on which a whole picture is looked at
_SAMPLE = 1 << 16
_TINTS = np.array([(0, 1, 0), (1, 0, 1), (0, 0.6, 1), (1, 0.4, 0), (1, 1, 0), (1, 1, 1)])


def outlines(
    image: ArrayLike,
    labels: ArrayLike,
    *,
    color: Sequence[int] = (255, 230, 0),
    thickness: int | None = None,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
) -> np.ndarray:
    """The image, with the borders of the regions drawn on it.

    Parameters
    ----------
    image : array
        Shaped like `labels`, with or without channels, of any type and range. Values that fill
        little of their type's range are stretched; channels other than RGB are tinted and added.
    labels : (H, W) or (D, H, W) integer array
        A volume is drawn slice by slice.
    color : (red, green, blue)
        From 0 to 255. A dark rim keeps the line visible on any background.
    thickness : int, optional
        In pixels. By default it grows with the image, so that it shows when the whole is viewed.
    channel_axis : int, None or "auto"
        By default the last axis, if `image` has one more than `labels`.
    workers : int, optional
        Threads to use.

    Returns
    -------
    picture : (H, W, 3) or (D, H, W, 3) uint8 array

    Examples
    --------
    >>> outlines(np.zeros((1, 4)), [[1, 1, 2, 2]])[0, :, 0].tolist()
    [0, 255, 0, 0]
    """
    if np.shape(color) != (3,):
        raise ValueError(f"color must be (red, green, blue), not {color!r}")
    colour = tuple(_checks.check_integer(part, "color", 0, 255) for part in color)
    with using_workers(workers):
        numbers, _ = compact_labels(labels)
        line = _thickness(thickness, numbers.shape)
        widths = line, line + 2 * math.ceil(line / 3)
        picture = _visible(pixels_under(image, numbers.shape, channel_axis))
        height, width = numbers.shape[-2:]
        planes, targets = numbers.reshape(-1, height, width), picture.reshape(-1, height, width, 3)

        def draw(part: tuple[int, slice]) -> None:
            z, rows = part
            flags = np.empty(width, np.uint8)
            draw_borders(planes[z], rows.start, widths, colour, flags, targets[z, rows])

        parallel_map(draw, ((z, r) for z in range(len(planes)) for r in bands(height, width)))
    return picture


def mean_colors(
    image: ArrayLike,
    labels: ArrayLike,
    *,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
) -> np.ndarray:
    """Every region filled with its mean colour, and label 0 with black.

    The parameters are those of `outlines`.

    Returns
    -------
    picture : (H, W, 3) or (D, H, W, 3) uint8 array

    Examples
    --------
    >>> mean_colors(np.uint8([[100, 200, 30]]), [[1, 1, 2]])[0, :, 0].tolist()
    [150, 150, 30]
    """
    with using_workers(workers):
        numbers, _ = compact_labels(labels)
        picture = _visible(pixels_under(image, numbers.shape, channel_axis))
        means = measure_regions(numbers, _checks.Image(frozen(picture), 1, 0, 255, None))[2]
        table = np.insert(np.rint(means), 0, 0, axis=0).astype(np.uint8)
        parallel_map(
            lambda rows: np.take(table, numbers[rows], axis=0, out=picture[rows], mode="clip"),
            bands(len(numbers), numbers[0].size),
        )
    return picture


def ucm(tree: Hierarchy, *, thickness: int | None = None, workers: int | None = None) -> np.ndarray:
    """Every border of a hierarchy on white: the later its two sides merge, the darker.

    Parameters
    ----------
    tree : Hierarchy
    thickness : int, optional
        In pixels. By default it grows with the image.
    workers : int, optional
        Threads to use.

    Returns
    -------
    picture : uint8 array of the hierarchy's shape
        The last merge is black. For the levels themselves, see `Hierarchy.ucm`.

    Examples
    --------
    >>> ucm(Hierarchy([[1, 2, 3]], [[1, 2], [0, 1]], [0.2, 0.8])).tolist()
    [[0, 191, 255]]
    """
    _check_tree(tree)
    with using_workers(workers):
        return _draw_levels(tree, tree.basins, _thickness(thickness, tree.shape))


def contact_sheet(slices: ArrayLike, count: int = 16) -> np.ndarray:
    """Up to `count` evenly spaced slices of a (D, H, W[, 3]) picture, side by side in rows.

    Examples
    --------
    >>> contact_sheet(np.zeros((60, 10, 20, 3), np.uint8), 4).shape
    (22, 42, 3)
    """
    stack = _checks.as_numbers(slices, "slices")
    if stack.ndim not in (3, 4):
        raise ValueError(f"slices must be a stack of pictures, but has shape {stack.shape}")
    chosen = spread_slices(len(stack), _checks.check_integer(count, "count"))
    columns = math.ceil(math.sqrt(len(chosen)))
    height, width = stack.shape[1] + 2, stack.shape[2] + 2
    shape = math.ceil(len(chosen) / columns) * height - 2, columns * width - 2, *stack.shape[3:]
    sheet = np.full(shape, 127, stack.dtype)
    for place, z in enumerate(chosen):
        row, column = divmod(place, columns)
        sheet[row * height :, column * width :][: height - 2, : width - 2] = stack[z]
    return sheet


def preview_png(tree: Hierarchy) -> bytes:
    """A screen-sized `ucm` as PNG, which notebooks show; four slices of a volume."""
    import imagecodecs

    _check_tree(tree)
    volume = len(tree.shape) == 3
    step = math.ceil(max(tree.shape[-2:]) / (_SCREEN / (1 + volume)))
    basins = tree.basins[..., ::step, ::step]
    if volume:
        picture = contact_sheet(_draw_levels(tree, basins[spread_slices(len(basins), 4)], 1))
    else:
        picture = _draw_levels(tree, basins, 1)
    return bytes(imagecodecs.png_encode(picture))


def spread_slices(depth: int, count: int) -> np.ndarray:
    """The middles of `count` equal parts of a stack, or every slice of a shorter one."""
    count = min(count, depth)
    return (2 * np.arange(count) + 1) * depth // (2 * count)


def _check_tree(tree: object) -> None:
    if not isinstance(tree, Hierarchy):
        raise TypeError(f"tree must be a Hierarchy, not {type(tree).__name__}")


def _thickness(chosen: int | None, shape: tuple[int, ...]) -> int:
    if chosen is not None:
        return _checks.check_integer(chosen, "thickness", 1, 1000)
    return max(1, round(min(max(shape[-2:]), 4 * min(shape[-2:])) / _SCREEN))


def _draw_levels(tree: Hierarchy, basins: np.ndarray, thickness: int) -> np.ndarray:
    height, width = basins.shape[-2:]
    flat = frozen(basins).reshape(-1)

    def cracks(rows: slice) -> tuple[np.ndarray, np.ndarray, int]:
        """The pixels that differ from the next in their row, then from the one below."""
        start, stop = rows.start * width, rows.stop * width
        parts = []
        for step, span in (1, width), (width, height * width):
            after = flat[start + step : stop + step]
            places = np.flatnonzero(flat[start : start + len(after)] != after) + start
            places = places[places % span < span - step]
            parts.append((places - start, np.stack([flat[places], flat[places + step]], axis=1)))
        places, pairs = (np.concatenate(column) for column in zip(*parts, strict=True))
        return places.astype(np.int32), pairs, len(parts[0][0])

    runs = bands(flat.size // width, width)
    found = parallel_map(cracks, runs)
    pairs = np.concatenate([part[1] for part in found])
    # Label 0 is a node too, which no merge reaches.
    joins = first_joins(tree.merges + 1, tree.n_basins + 1, pairs.clip(0, tree.n_basins, out=pairs))
    top = tree.levels.max(initial=0) or 1
    shades = np.rint(255 * (1 - np.append(tree.levels / top, 1))).astype(np.uint8)[joins]
    picture = np.full(basins.shape, 255, np.uint8)
    ends = np.cumsum([len(part[0]) for part in found])

    def paint(index: int) -> None:
        places, _, across = found[index]
        own, band = (
            shades[ends[index] - len(places) :],
            picture.reshape(-1)[runs[index].start * width :],
        )
        band[places[:across]] = own[:across]
        band[places[across:]] = np.minimum(band[places[across:]], own[across : len(places)])

    parallel_map(paint, range(len(runs)))
    for axis in (-1, -2):
        thin, thick = np.moveaxis(picture.copy(), axis, 0), np.moveaxis(picture, axis, 0)
        for shift in range(1, thickness // 2 + 1):
            np.minimum(thick[shift:], thin[:-shift], out=thick[shift:])
            if 2 * shift < thickness:
                np.minimum(thick[:-shift], thin[shift:], out=thick[:-shift])
    return picture


def _visible(pixels: np.ndarray) -> np.ndarray:
    """A new RGB uint8 picture of (..., C) pixels."""
    channels = pixels.shape[-1]
    low, high = _display_range(pixels)
    picture = np.empty((*pixels.shape[:-1], 3), np.uint8)
    as_stored = pixels.dtype == np.uint8 and (low == 0).all() and (high == 255).all()
    real = np.result_type(pixels.dtype, np.float32)
    if channels in (1, 3):  # one range for all, which a scalar applies quickest
        low, high = low[0], high[0]

    def convert(rows: slice) -> None:
        values = pixels[rows]
        if not as_stored:
            with np.errstate(all="ignore"):
                values = np.subtract(values, low, dtype=real)
                values *= (255 / (high - low)).astype(real)
            values = np.fmin(np.fmax(values, 0, out=values), 255, out=values)  # NaN turns black
        if channels not in (1, 3):
            tints = _TINTS[np.arange(channels) % len(_TINTS)] / math.ceil(channels / len(_TINTS))
            values = np.minimum(np.einsum("...c,ck->...k", values, tints.astype(real)), 255)
        if values.dtype != np.uint8:
            values = np.rint(values, out=values).astype(np.uint8)
        if channels == 1:
            for channel in range(3):
                picture[rows, ..., channel] = values[..., 0]
        else:
            picture[rows] = values

    parallel_map(convert, bands(len(pixels), pixels[0].size))
    return picture


def _display_range(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values shown as black and as white in each channel."""
    channels, grid = pixels.shape[-1], pixels.shape[:-1]
    step = math.ceil((math.prod(grid) / _SAMPLE) ** (1 / len(grid)))
    sample = pixels[(slice(None, None, step),) * len(grid)].reshape(-1, channels)
    groups = [sample] if channels in (1, 3) else sample.T
    ranges = []
    for values in groups:
        values = values[np.isfinite(values)]
        least, most = (float(values.min()), float(values.max())) if values.size else (0, 0)
        usual = [np.iinfo(values.dtype).max] if values.dtype.kind == "u" else [1, 255]
        top = next((top for top in usual if least >= 0 and top / 4 < most <= top), None)
        # A microscope's 16 bits are mostly headroom, even where one spot saturates.
        if top and (top <= 255 or channels == 3):
            ranges.append((0.0, float(top)))
            continue
        # A few hot pixels must not darken all the others.
        low, high = np.quantile(values.astype(float), [0.001, 0.999]) if most > least else (0, 0)
        if high <= low:
            low, high = (least, most) if most > least else (min(least, 0), max(most, usual[0]))
        ranges.append((low, high))
    low, high = np.array(ranges, float).T
    return low, high
