"""`skimage.segmentation.watershed`, pixel for pixel.

That is the flooding of Meyer and Beucher (1990), with the compactness of Neubert and Protzel
(2014).
"""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from skimage.util import regular_grid

from ncutws._core.checks import check_shape, ends_of
from ncutws.skimage.segmentation._flood import Flood, exact_float
from ncutws.skimage.segmentation._frame import frame_for
from ncutws.skimage.segmentation._kernels.regional_minima import label_minima

_grid = functools.lru_cache(maxsize=32)(regular_grid)


class MarkersError(TypeError, ValueError):
    """Markers that are not whole: a TypeError in scikit-image, a ValueError in the native API."""


def watershed(
    image: ArrayLike,
    markers: ArrayLike | None = None,
    connectivity: ArrayLike | None = 1,
    offset: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    compactness: float = 0,
    watershed_line: bool = False,
) -> np.ndarray:
    """Flood an image from markers, with the same result as scikit-image, ties included.

    Parameters
    ----------
    image : (M, ...) array
        Heights. NaN is allowed only outside the mask.
    markers : int or (M, ...) array of whole numbers, optional
        Labels to spread, with 0 elsewhere; or about how many markers to set on a regular grid.
        By default each local minimum is a marker.
    connectivity : int or array, optional
        How many axes a step may cross, or a footprint of the neighbours.
    offset : sequence of int, optional
        The centre of the footprint.
    mask : (M, ...) array of bool, optional
        Pixels to flood. The others get 0.
    compactness : float, optional
        Added to a pixel's height for each unit of its distance from the marker.
    watershed_line : bool, optional
        Leave pixels between two labels at 0. As in scikit-image, markers that touch get no line,
        and neither does a compact watershed.

    Returns
    -------
    labels : (M, ...) array
        Of the markers' dtype; int32 without markers and int64 for a count.

    Examples
    --------
    >>> watershed([[0, 1, 2, 1, 0]], [[1, 0, 0, 0, 2]], watershed_line=True)
    array([[1, 1, 0, 2, 2]])
    """
    image = np.asarray(image)
    if image.ndim == 0:
        raise TypeError("image must be an array with at least one axis, not a scalar")
    if mask is not None:
        mask = np.asarray(mask, bool)
        check_shape(mask.shape, image.shape, "mask")
    frame = frame_for(image.shape, connectivity, offset)
    _refuse_nan(image, mask)
    seeds = _marker_image(image, markers, mask, connectivity)
    if not hasattr(compactness, "__float__"):
        raise TypeError(f"compactness must be a number, not {compactness!r}")
    if not hasattr(watershed_line, "__int__"):
        raise TypeError(f"watershed_line must be True or False, not {watershed_line!r}")
    if image.size == 0:
        return np.zeros(image.shape, seeds.dtype)
    compactness = float(compactness) if compactness > 0 else 0.0
    flood = Flood(frame, image, seeds, mask, compactness, bool(watershed_line) and not compactness)
    del seeds
    return flood.labels()


def _refuse_nan(image: np.ndarray, mask: np.ndarray | None) -> None:
    if image.dtype.kind in "biu" or image.size == 0:
        return
    heights = image if image.dtype.kind == "f" else image.astype(float)
    if math.isnan(ends_of(heights)[0]) and (mask is None or np.isnan(heights[mask]).any()):
        raise ValueError("image contains NaN; replace those values or leave them out with mask=")


def _marker_image(
    image: np.ndarray, markers: Any, mask: np.ndarray | None, connectivity: Any
) -> np.ndarray:
    """Markers shaped like the image, in native byte order."""
    if markers is None:
        return _label_minima(image, mask, connectivity)
    if np.ndim(markers) == 0 and not isinstance(markers, np.ndarray):
        markers = _grid_markers(image.shape, markers, mask)
    seeds = np.asarray(markers)
    if seeds.dtype.kind not in "biuf":
        raise MarkersError(f"markers must hold whole numbers, not values of dtype {seeds.dtype}")
    if seeds.shape != image.shape:
        try:
            seeds = np.broadcast_to(seeds, image.shape)
        except ValueError:
            check_shape(seeds.shape, image.shape, "markers")
    if seeds.dtype.kind == "f":
        labels = seeds[seeds != 0 if mask is None else (seeds != 0) & mask].astype(float)
        if not ((np.abs(labels) < 2.0**63) & (labels == np.rint(labels))).all():
            raise MarkersError("markers must hold whole numbers that fit in int64")
    return seeds.astype(seeds.dtype.newbyteorder("="), copy=False)


def _grid_markers(shape: tuple[int, ...], count: float, mask: np.ndarray | None) -> np.ndarray:
    """A grid with about `count` markers inside the mask."""
    if not hasattr(count, "__float__"):
        raise TypeError(f"markers must be an array, a count or None, not {count!r}")
    share = 1 if mask is None else np.count_nonzero(mask) / mask.size
    if share == 0:
        return np.zeros(shape, int)
    if (points := int(count / share)) < 1:
        error = ZeroDivisionError if points == 0 else ValueError  # as scikit-image raises
        raise error(f"a count of markers must be at least 1, not {count}")
    seeds = np.zeros(shape, int)
    grid = seeds[_grid(shape, points)]
    grid[...] = np.arange(1, grid.size + 1).reshape(grid.shape)
    return seeds


def _label_minima(image: np.ndarray, mask: np.ndarray | None, connectivity: Any) -> np.ndarray:
    """The minima of the whole image, then masked. A constant image has none."""
    if connectivity is None or not np.isscalar(connectivity):
        error = TypeError if connectivity is None else ValueError
        raise error("without markers, connectivity must be a number")
    if image.size == 0 or image.min() == image.max():
        return np.zeros(image.shape, np.int32)
    if image.dtype.kind in "iu" and image.itemsize == 8 and np.abs(image * 1.0).max() >= 2**53:
        image = np.unique(image, return_inverse=True)[1]  # floats would make false plateaus
    frame = frame_for(image.shape, connectivity, None)
    heights = np.full(frame.shape, np.nan, exact_float(image.dtype))
    heights[frame.inner] = image
    labels, jumps = np.zeros(frame.shape, np.int32), frame.unrolled[0]
    label_minima(heights.ravel(), jumps, labels.ravel(), np.empty(image.size, np.int32))
    del heights
    if mask is None:
        return np.maximum(labels[frame.inner], 0)
    structure = ndimage.generate_binary_structure(image.ndim, connectivity)
    return ndimage.label((labels[frame.inner] > 0) & mask, structure)[0]
