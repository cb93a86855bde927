"""Superpixels: basins merged into a given number of even, connected pieces."""

import functools
import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import memory
from ncutws._core.checks import ChannelAxis, Spacing, check_integer, check_number, frozen
from ncutws._core.grid import Grid, as_slices
from ncutws._core.grouping import label_table, relabel
from ncutws._core.image import Image, ImageLike, as_image, frame_by_frame
from ncutws._core.sets import number_sets
from ncutws._core.threads import bands, map_bands, parallel_map, using_workers
from ncutws.basins import Pieces, find_basins, find_borders, measure_regions
from ncutws.features import decimate, gradient, standardize, to_lab
from ncutws.superpixel._kernels import AREA, BINS, COLOUR, PLACE, double_labels, merge_evenly

__all__ = ["even_regions", "feasible_count", "superpixels"]

# These were chosen on 60 training images of BSDS500.
_CHROMA_GAIN, _RIPPLE, _PLACE_WEIGHT = 2, 3e-4, 1.5e-3  # the last two for a compactness of 1
_ROOM = 30  # pixels of the working copy in a superpixel, at least
_LEAST_PIXELS, _MOST_HALVINGS = 16_000, 6  # of that copy


@frame_by_frame
def superpixels(
    image: ImageLike,
    n: int,
    *,
    compactness: float = 10,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Spacing = None,
    workers: int | None = None,
) -> np.ndarray:
    """Split an image into exactly `n` connected regions of similar size, along its edges.

    Parameters
    ----------
    image : (H, W[, C]) or (D, H, W[, C]) array, xarray, Pillow image or `io.Picture`
        Grey, colour or with any number of bands. Each frame of a time-lapse is split alone.
    n : int
        From the number of the mask's separate pieces, up to that of its pixels.
    compactness : float
        More gives rounder and more even regions, and less follows the image more closely.
    mask, channel_axis, spacing, workers
        As in `segment`.

    Returns
    -------
    labels : int32 array
        1..n, and 0 outside the mask.

    Examples
    --------
    >>> int(superpixels(np.random.default_rng(0).random((60, 80, 3)), 25).max())
    25
    """
    with using_workers(workers):
        return even_regions(as_image(image, channel_axis, mask, spacing), n, compactness)


def even_regions(image: Image, n: int, compactness: float) -> np.ndarray:
    """`superpixels` of a validated image."""
    compactness = check_number(compactness, "compactness", 0, 1e6)
    least, most = _count_range(image)
    if not least <= check_integer(n, "n", -math.inf) <= most:  # type: ignore[arg-type]
        raise ValueError(
            f"n is {n}, but must lie between {least} and {most}: "
            "the numbers of separate pieces and of pixels"
        )
    image, halved = standardize(image), _axes_to_halve(image, n)
    if not halved:
        return _merged_basins(image, n, compactness, most)
    if image.pixels.itemsize == 8:  # the copy is in float32, which a large offset would swamp
        image = _scaled(image, 1)
    strides = [2 ** halved.count(axis) for axis in range(len(image.shape))]
    spacing = tuple(np.multiply(image.grid.relative_spacing, strides))
    copy = replace(image, pixels=frozen(decimate(image.pixels, strides)), spacing=spacing, unit=1)
    labels = _merged_basins(copy, n, compactness, math.prod(copy.shape))
    means = frozen(measure_regions(labels, copy)[2], np.float32)
    for axis in reversed(halved):
        strides[axis] //= 2
        labels = _doubled(
            labels, axis, image.pixels[*(slice(None, None, each) for each in strides)], means
        )
    return labels


def feasible_count(image: Image, wanted: int) -> int:
    least, most = _count_range(image)
    return max(least, min(wanted, most))


def _count_range(image: Image) -> tuple[int, int]:
    if image.mask is None:
        return 1, math.prod(image.shape)
    return Pieces.of(image.mask, 1).total, int(np.count_nonzero(image.mask))


def _axes_to_halve(image: Image, n: int) -> list[int]:
    """In turn, the finest first. A mask would lose its thin parts in a smaller copy."""
    axes: list[int] = []
    steps, sides = list(image.grid.relative_spacing), list(image.shape)
    while image.mask is None and len(axes) < _MOST_HALVINGS:
        axis = min(reversed(range(len(sides))), key=lambda axis: (sides[axis] < 16, steps[axis]))
        if math.prod(sides) < 2 * max(_ROOM * n * 2 ** (len(sides) - 2), _LEAST_PIXELS):
            break
        steps[axis], sides[axis] = 2 * steps[axis], (sides[axis] + 1) // 2
        axes.append(axis)
    return axes


def _merged_basins(image: Image, n: int, compactness: float, pixels: int) -> np.ndarray:
    colours, size, ndim = _colours(image), pixels / n, len(image.shape)
    basins, count = _rippled_basins(colours, compactness)
    areas, centres, means = measure_regions(basins, colours)
    if areas.max() > 2 * size or count < 2 * n:
        basins, count = _subdivided(basins, areas > size / 2, size / 2)
        areas, centres, means = measure_regions(basins, colours)
    edges = find_borders(basins, count).edges.copy()
    steps, rows = (
        np.array(image.grid.relative_spacing),
        np.zeros((count, COLOUR + colours.channels), np.float32),
    )
    rows[:, AREA], rows[:, COLOUR:] = areas / size, means
    rows[:, PLACE : PLACE + ndim] = centres * (steps / (size * steps.prod()) ** (1 / ndim))
    parent = np.arange(count, dtype=np.int32)
    scratch = *np.empty((2, len(edges)), np.int32), np.empty(BINS + 1, np.int32)
    merge_evenly(edges, rows, np.float32(_PLACE_WEIGHT * compactness), int(n), scratch, parent)
    return relabel(basins, label_table(number_sets(parent)[0]), out=basins)


def _colours(image: Image) -> Image:
    """Lab for RGB, or else the channels, so that black and white lie 1 apart."""
    if image.channels != 3:
        return _scaled(image, math.sqrt(image.channels))
    return replace(image, pixels=frozen(to_lab(image, _CHROMA_GAIN)), unit=1.0, low=0.0, high=1.0)


def _scaled(image: Image, spans: float) -> Image:
    low, span = np.float64(image.low), (image.high - image.low or 1) * spans
    pixels = map_bands(lambda part: ((part - low) / span).astype(np.float32), image.pixels)
    return replace(image, pixels=frozen(pixels), unit=1.0, low=0.0, high=1.0)


def _rippled_basins(colours: Image, compactness: float) -> tuple[np.ndarray, int]:
    """A ripple breaks up the flat parts of the gradient."""
    relief = gradient(replace(colours, spacing=None), 0)
    lines: Any = np.indices(colours.shape, sparse=True)
    for line in lines:
        relief += np.float32(line % 2 * _RIPPLE * max(compactness, 1))
    return find_basins(relief, colours.mask)


def _subdivided(basins: np.ndarray, is_large: np.ndarray, size: float) -> tuple[np.ndarray, int]:
    """The large basins, cut along a chequerboard whose cells have at most a size, or one pixel."""
    side = max(int(size ** (1 / basins.ndim)), 1)
    lines: Any = np.indices(basins.shape, sparse=True)
    is_black = functools.reduce(np.bitwise_xor, (line // side % 2 == 1 for line in lines))
    pieces = Pieces.of(np.where(is_black & np.append(False, is_large)[basins], -basins, basins), 1)
    return pieces.paint(pieces.numbers), pieces.total


def _doubled(labels: np.ndarray, axis: int, pixels: np.ndarray, means: np.ndarray) -> np.ndarray:
    fine, (depth, height, width) = (
        memory.empty(pixels.shape[:-1], np.int32),
        Grid(pixels.shape[:-1]).solid,
    )
    given, along = as_slices(labels), range(3)[Grid(labels.shape).solid_axes][axis]
    parallel_map(
        lambda run: double_labels(
            given, along, (run.start, run.stop), as_slices(pixels, 1), means, as_slices(fine)
        ),
        bands(depth * height, width, 1 << 18),
    )
    return fine
