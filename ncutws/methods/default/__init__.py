"""The default segmenter: basins, merged in stages by small fitted combiners.

The cascade follows Ren and Shakhnarovich, "Image segmentation by cascaded region agglomeration"
(2013). The cues are our own.
"""

import dataclasses
import math

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.image import Image
from ncutws._core.progress import progress_bar
from ncutws._core.threads import serial_blas
from ncutws.features import bulk_range, pyramid, standardize
from ncutws.hierarchy import Hierarchy
from ncutws.methods import Request
from ncutws.methods.default.combiner import Table, load_table
from ncutws.methods.default.enlargement import enlarge
from ncutws.methods.default.features import extract_features
from ncutws.methods.default.small_objects import small_object_diameter
from ncutws.methods.default.stages import REGIONS_LEFT, WORKING_PIXELS, Stages

DEFAULT_LEVEL = 0.37  # about the best covering on BSDS500 val, in colour and in grey
_SMALL_OBJECT_LEVEL = 0.28  # people pass over small things, so their borders score lower
_OBJECT_WIDTH = 12  # working pixels, from which on every plain object is found
_MOST_PIXELS = 8_000_000  # that small objects may raise the working copy to


def hierarchy(image: Image, request: Request, table: Table | None = None) -> Hierarchy:
    """The hierarchy of a grey or RGB image, with at least `n_regions` basins if it has that many.

    The working scale follows the box around its mask.
    """
    detail, n_regions, progress = request.detail, request.n_regions, request.progress
    box = (slice(None),) * 2 if image.mask is None else _box(image.mask)
    mask = None if image.mask is None else frozen(image.mask[box])
    crop = standardize(dataclasses.replace(image, pixels=frozen(image.pixels[box]), mask=mask))
    size, pixels = math.prod(crop.shape), WORKING_PIXELS * (detail or 1) ** 2
    copies, level = pyramid(crop, pixels), DEFAULT_LEVEL
    if detail is None and len(copies) > 1 and (diameter := small_object_diameter(copies)):
        pixels = max(pixels, min(size * (_OBJECT_WIDTH / diameter) ** 2, _MOST_PIXELS))
        copies, level = pyramid(crop, pixels), _SMALL_OBJECT_LEVEL
    tree = _merge_and_enlarge(copies, progress, table)
    while tree.n_basins < (n_regions or 0) <= size and pixels < size and len(copies) > 1:
        pixels *= 1.5 * (n_regions or 0) / tree.n_basins
        tree = _merge_and_enlarge(copies := pyramid(crop, pixels), progress, table)
    tree.default_level = level
    if crop.shape == image.shape:
        return tree
    basins = np.zeros(image.shape, np.int32)
    basins[box] = tree.basins
    return Hierarchy(frozen(basins), tree.merges, tree.levels, level)


def _box(mask: np.ndarray) -> tuple[slice, ...]:
    lines = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
    return tuple(slice(line[0], line[-1] + 1) for line in lines)


def _merge_and_enlarge(copies: list[Image], progress: bool, table: Table | None) -> Hierarchy:
    with serial_blas(), progress_bar(progress, "Segmenting", len(REGIONS_LEFT) + 2) as bar:
        relief, basins, regions = extract_features(
            copies[-1] if len(copies) == 1 else _restretched(copies[-1])
        )
        stages = Stages(regions)
        combiners = (table or load_table())["grey" if regions.is_grey else "colour"]
        bar.update()
        while not stages.finished:
            stages.advance(combiners[stages.stage](stages.cues()))
            bar.update()
        return enlarge(Hierarchy(frozen(basins), *stages.result(), DEFAULT_LEVEL), relief, copies)


def _restretched(copy: Image) -> Image:
    """Shrinking averages noise away, and so narrows the range."""
    low, high = bulk_range(copy.pixels[:: (step := 1 + copy.shape[0] // 160), ::step])
    return copy if copy.is_sparse or low == high else dataclasses.replace(copy, low=low, high=high)
