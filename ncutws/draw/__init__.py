"""Pictures of segmentations, as uint8 arrays."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import checks
from ncutws._core.checks import ChannelAxis, frozen
from ncutws._core.image import Image, ImageLike, picture_under
from ncutws._core.labels import compact_labels
from ncutws._core.picture import Picture
from ncutws._core.threads import bands, parallel_map, using_workers
from ncutws.basins import measure_regions
from ncutws.draw._display import to_rgb
from ncutws.draw._kernels import draw_borders
from ncutws.draw._matte import matte
from ncutws.hierarchy import Hierarchy, check_tree, draw_merges

__all__ = ["as_shown", "contact_sheet", "cutout", "mean_colors", "outlines", "preview_png", "ucm"]

_SCREEN = 800  # pixels on which a whole picture is looked at


def outlines(
    image: ImageLike,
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
    colour = tuple(checks.check_integer(part, "color", 0, 255) for part in color)
    with using_workers(workers):
        numbers, _ = compact_labels(labels)
        line = _thickness(thickness, numbers.shape)
        widths = line, line + 2 * math.ceil(line / 3)
        picture = _shown(image, numbers.shape, channel_axis)
        height, width = numbers.shape[-2:]
        planes, targets = numbers.reshape(-1, height, width), picture.reshape(-1, height, width, 3)

        def draw(part: tuple[int, slice]) -> None:
            z, rows = part
            flags = np.empty(width, np.uint8)
            draw_borders(planes[z], rows.start, widths, colour, flags, targets[z, rows])

        parallel_map(draw, ((z, r) for z in range(len(planes)) for r in bands(height, width)))
    return picture


def mean_colors(
    image: ImageLike,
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
        picture = _shown(image, numbers.shape, channel_axis)
        means = measure_regions(numbers, Image(frozen(picture), 1, 0, 255, None))[2]
        table = np.insert(np.rint(means), 0, 0, axis=0).astype(np.uint8)
        parallel_map(
            lambda rows: np.take(table, numbers[rows], axis=0, out=picture[rows], mode="clip"),
            bands(len(numbers), numbers[0].size),
        )
    return picture


def cutout(
    image: ImageLike,
    mask: ArrayLike,
    *,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
) -> np.ndarray:
    """The masked part of a picture on a transparent ground, with a soft edge and no fringe.

    Returns
    -------
    picture : (H, W, 4) array
        RGB and alpha. A photograph keeps its values and its 8 or 16 bits. Pixels that are fully
        transparent are black, so that the background cannot be recovered.

    Examples
    --------
    >>> cutout(np.full((1, 12), 90, np.uint8), [[1] * 6 + [0] * 6])[0, ::11].tolist()
    [[90, 90, 90, 255], [0, 0, 0, 0]]
    """
    inside = checks.as_numbers(mask, "mask") != 0
    checks.check_grid(inside.shape, "mask", (2,))
    with using_workers(workers):
        picture = picture_under(image, inside.shape, channel_axis)
        result = matte(as_shown(picture, np.uint16), inside)
    if picture.alpha is not None and picture.alpha.dtype == result.dtype:
        np.minimum(result[..., 3], picture.alpha, out=result[..., 3])
    if picture.mask is not None:
        result[~picture.mask] = 0
    return result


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
    check_tree(tree)
    with using_workers(workers):
        return _draw_levels(tree, tree.basins, _thickness(thickness, tree.shape))


def contact_sheet(slices: ArrayLike, count: int = 16) -> np.ndarray:
    """Up to `count` evenly spaced slices of a (D, H, W[, 3]) picture, side by side in rows.

    Examples
    --------
    >>> contact_sheet(np.zeros((60, 10, 20, 3), np.uint8), 4).shape
    (22, 42, 3)
    """
    stack = checks.as_numbers(slices, "slices")
    if stack.ndim not in (3, 4):
        raise ValueError(f"slices must be a stack of pictures, but has shape {stack.shape}")
    chosen = spread_slices(len(stack), checks.check_integer(count, "count"))
    columns = math.ceil(math.sqrt(len(chosen)))
    height, width = stack.shape[1] + 2, stack.shape[2] + 2
    shape = math.ceil(len(chosen) / columns) * height - 2, columns * width - 2, *stack.shape[3:]
    sheet = np.full(shape, 127, stack.dtype)
    for index, z in enumerate(chosen):
        row, column = divmod(index, columns)
        sheet[row * height :, column * width :][: height - 2, : width - 2] = stack[z]
    return sheet


def preview_png(tree: Hierarchy) -> bytes:
    """A screen-sized `ucm` as PNG, which notebooks show; four slices of a volume."""
    import imagecodecs

    check_tree(tree)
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


def as_shown(picture: Picture, deepest: type = np.uint8) -> np.ndarray:
    """RGB. A photograph, however dark, stays as it is; other images are scaled to bytes."""
    samples = picture.samples
    if samples.dtype in (np.uint8, deepest) and samples.shape[-1] in (1, 3):
        return np.broadcast_to(samples, (*picture.shape, 3))
    return to_rgb(samples, picture.valid)


def _shown(image: ImageLike, shape: tuple[int, ...], channel_axis: ChannelAxis) -> np.ndarray:
    picture = picture_under(image, shape, channel_axis)
    return to_rgb(picture.samples, picture.valid)


def _thickness(chosen: int | None, shape: tuple[int, ...]) -> int:
    if chosen is not None:
        return checks.check_integer(chosen, "thickness", 1, 1000)
    return max(1, round(min(max(shape[-2:]), 4 * min(shape[-2:])) / _SCREEN))


def _draw_levels(tree: Hierarchy, basins: np.ndarray, thickness: int) -> np.ndarray:
    top = tree.levels.max(initial=0) or 1
    shades = np.rint(255 * (1 - np.append(tree.levels / top, 1))).astype(np.uint8)
    picture = ~draw_merges(basins, tree.n_basins, tree.merges, ~shades, range(basins.ndim)[-2:])
    for axis in (-1, -2):
        thin, thick = np.moveaxis(picture.copy(), axis, 0), np.moveaxis(picture, axis, 0)
        for shift in range(1, thickness // 2 + 1):
            np.minimum(thick[shift:], thin[:-shift], out=thick[shift:])
            if 2 * shift < thickness:
                np.minimum(thick[:-shift], thin[shift:], out=thick[:-shift])
    return picture
