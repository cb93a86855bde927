"""The default segmenter: basins, merged in stages by small fitted combiners."""

import dataclasses

import numpy as np

from ncutws._checks import Image, frozen
from ncutws._progress import progress_bar
from ncutws._threads import serial_blas
from ncutws.fitted.combiner import Table, load_table
from ncutws.fitted.stages import REGIONS_LEFT, WORKING_PIXELS, Stages
from ncutws.fitted.survey import survey
from ncutws.hierarchy import Hierarchy
from ncutws.scales import enlarge, pyramid

DEFAULT_LEVEL = 0.37  # about the best covering on BSDS500 val, in colour and in grey


def fitted_hierarchy(
    image: Image, detail: float = 1, progress: bool = False, table: Table | None = None
) -> Hierarchy:
    """The hierarchy of a grey or RGB image. The working scale follows the box around its mask."""
    if image.mask is None:
        return _whole_hierarchy(image, detail, progress, table)
    rows, columns = (np.flatnonzero(image.mask.any(axis=axis)) for axis in (1, 0))
    box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    crop = dataclasses.replace(
        image, pixels=frozen(image.pixels[box]), mask=frozen(image.mask[box])
    )
    tree = _whole_hierarchy(crop, detail, progress, table)
    basins = np.zeros(image.shape, np.int32)
    basins[box] = tree.basins
    return Hierarchy(basins, tree.merges, tree.levels, DEFAULT_LEVEL)


def _whole_hierarchy(image: Image, detail: float, progress: bool, table: Table | None) -> Hierarchy:
    with serial_blas(), progress_bar(progress, "Segmenting", len(REGIONS_LEFT) + 2) as bar:
        copies = pyramid(image, WORKING_PIXELS * detail**2)
        relief, basins, regions = survey(copies[-1])
        stages = Stages(regions)
        combiners = (table or load_table())["grey" if regions.is_grey else "colour"]
        bar.update()
        while not stages.finished:
            stages.advance(combiners[stages.stage](stages.cues()))
            bar.update()
        return enlarge(Hierarchy(basins, *stages.result(), DEFAULT_LEVEL), relief, copies)
