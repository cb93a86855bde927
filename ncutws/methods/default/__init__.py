"""The default segmenter: basins, merged in stages by small fitted combiners.

The cascade follows Ren and Shakhnarovich, "Image segmentation by cascaded region agglomeration"
(2013). The cues are our own.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.device import beside, namespace, on_host, to_host
from ncutws._core.image import Image
from ncutws._core.progress import progress_bar
from ncutws.features import bulk_range, pyramid, standardize
from ncutws.graph import sink_small_regions
from ncutws.hierarchy import Hierarchy
from ncutws.methods import Request
from ncutws.methods.default.combiner import Table, load_table
from ncutws.methods.default.enlargement import enlarge
from ncutws.methods.default.features import Regions, extract_features
from ncutws.methods.default.small_objects import small_object_diameter
from ncutws.methods.default.stages import REGIONS_LEFT, WORKING_PIXELS, Stages

DEFAULT_LEVEL = 0.37  # about the best covering on BSDS500 val, in colour and in grey
_SMALL_OBJECT_LEVEL = 0.28  # people pass over small things, so their borders score lower
_OBJECT_WIDTH = 12  # working pixels, from which on every plain object is found
_MOST_PIXELS = 8_000_000  # that small objects may raise the working copy to

Extractor = Callable[[Image], tuple[np.ndarray, np.ndarray, Regions]]


class Recipe(NamedTuple):
    """What another method may change."""

    table: Table | None = None
    extract: Extractor = extract_features
    level: float = DEFAULT_LEVEL
    speck: int = 0  # working pixels; a smaller region needs a stronger border to stand


_PLAIN = Recipe()


def hierarchy(image: Image, request: Request, recipe: Recipe = _PLAIN) -> Hierarchy:
    """The hierarchy of a grey or RGB image, with at least `n_regions` basins if it has that many.

    The working scale follows the box around its mask.
    """
    detail, n_regions, progress = request.detail, request.n_regions, request.progress
    box = (slice(None),) * 2 if image.mask is None else _box(image.mask)
    crop = standardize(image.cropped(box))
    size, pixels = math.prod(crop.shape), WORKING_PIXELS * (detail or 1) ** 2
    copies, level = pyramid(crop, pixels), recipe.level
    if detail is None and len(copies) > 1 and (diameter := small_object_diameter(copies)):
        pixels = max(pixels, min(size * (_OBJECT_WIDTH / diameter) ** 2, _MOST_PIXELS))
        copies, level = pyramid(crop, pixels), _SMALL_OBJECT_LEVEL
    tree = _merge_and_enlarge(copies, progress, recipe)
    while tree.n_basins < (n_regions or 0) <= size and pixels < size and len(copies) > 1:
        pixels *= 1.5 * (n_regions or 0) / tree.n_basins
        tree = _merge_and_enlarge(copies := pyramid(crop, pixels), progress, recipe)
    tree.default_level = level
    if crop.shape == image.shape:
        return tree
    basins = namespace(image.pixels).zeros(image.shape, np.int32)
    basins[box] = beside(basins, tree.basins)
    return Hierarchy(frozen(basins), tree.merges, tree.levels, level)


def _box(mask: np.ndarray) -> tuple[slice, ...]:
    lines = (np.flatnonzero(to_host(mask.any(axis=axis))) for axis in (1, 0))
    return tuple(slice(line[0], line[-1] + 1) for line in lines)


def _merge_and_enlarge(copies: list[Image], progress: bool, recipe: Recipe) -> Hierarchy:
    with progress_bar(progress, "Segmenting", len(REGIONS_LEFT) + 2) as bar:
        small = on_host(copies[-1])
        relief, basins, regions = recipe.extract(small if len(copies) == 1 else _restretched(small))
        stages = Stages(regions)
        combiners = (recipe.table or load_table())["grey" if regions.is_grey else "colour"]
        bar.update()
        while not stages.finished:
            stages.advance(combiners[stages.stage](stages.cues()))
            bar.update()
        merges, levels = stages.result()
        if recipe.speck:
            sizes = regions.areas / min(recipe.speck, basins.size / 500)
            merges, levels = sink_small_regions(merges, levels, sizes)
        return enlarge(Hierarchy(frozen(basins), merges, levels), relief, copies)


def _restretched(copy: Image) -> Image:
    """Shrinking averages noise away, and so narrows the range."""
    low, high = bulk_range(copy.pixels[:: (step := 1 + copy.shape[0] // 160), ::step])
    return copy if copy.is_sparse or low == high else dataclasses.replace(copy, low=low, high=high)
