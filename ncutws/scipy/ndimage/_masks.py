"""The distances, pieces and holes of a mask."""

from typing import Any

import numpy as np
from scipy import ndimage

from ncutws._core.dropin import accelerates, connectivity_of, for_each_axis, need, plain_array


@accelerates(ndimage.distance_transform_edt)
def distance_transform_edt(input: Any, sampling: Any) -> np.ndarray:
    mask = _mask(input)
    spacing = tuple(map(float, for_each_axis(1 if sampling is None else sampling, mask.ndim)))
    need(min(spacing) > 1e-100, max(spacing) < 1e100, not mask.all())
    from ncutws._core.grid import Grid
    from ncutws.features import find_distances

    return find_distances(mask, Grid(mask.shape, 1, spacing), 1, np.float64)


@accelerates(ndimage.label)
def label(input: Any, structure: Any) -> tuple[np.ndarray, int]:
    mask = _mask(input)
    connectivity = connectivity_of(_listed(structure), mask.ndim, 1)
    from ncutws.basins import Pieces

    pieces = Pieces.of(mask, connectivity)
    return pieces.paint(pieces.numbers), pieces.total


@accelerates(ndimage.binary_fill_holes)
def binary_fill_holes(input: Any, structure: Any) -> np.ndarray:
    mask = _mask(input)
    connectivity = connectivity_of(_listed(structure), mask.ndim, 1)
    from ncutws.basins import Pieces

    gaps = Pieces.of(mask, connectivity, background=1)
    return gaps.paint(~gaps.near_edge())


def _mask(values: Any) -> np.ndarray:
    array = plain_array(values)
    return array if array.dtype == bool else array != 0


def _listed(structure: Any) -> Any:
    return np.array(structure) if isinstance(structure, list) else structure
