"""The relief of a stack whose slices are thick, so that an object may fill only one.

A Gaussian across such slices would smear that object over three. Without one, noise would rule.
So slices are averaged only where they agree, and only a steady slope across them counts.
"""

import math
from dataclasses import replace

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.device import bands_of, namespace
from ncutws._core.image import Image
from ncutws._core.threads import parallel_map
from ncutws.features._gaussian import gradient, smooth

SLICE_REACH = 3  # slices that one pixel's relief depends on, to either side
_AGREEMENT = 1.25  # times the noise: smoothed slices that differ by less are averaged


def relief_of(image: Image, sigma: float = 1) -> np.ndarray:
    """The gradient of a standardized image, with a step between thick slices counted as a pixel."""
    if not image.grid.thick_axes:
        return gradient(image, sigma)
    apart = image.grid.spacing_with_slices(1e9)  # so that no filter crosses them
    planes = smooth(replace(image, spacing=apart), 0.85 * sigma)
    values, squares = planes.pixels.copy(), namespace(planes.pixels).zeros(image.shape, np.float32)
    for axis in image.grid.thick_axes:
        _cross_slices(values, axis, _AGREEMENT * image.noise / max(sigma, 1), image.unit, squares)
    relief = gradient(replace(planes, pixels=frozen(values)), 0)
    np.hypot(relief, np.sqrt(squares, out=squares), out=relief)
    return relief if image.mask is None else relief * image.mask


def _cross_slices(
    values: np.ndarray, axis: int, tolerance: float, unit: float, squares: np.ndarray
) -> None:
    """Diffuse `values` along an axis, and add the square of their slope to `squares`."""
    split = math.prod(values.shape[:axis]), values.shape[axis], -1
    columns = np.moveaxis(values.reshape(*split, values.shape[-1]), 1, 0)
    sums = np.moveaxis(squares.reshape(split), 1, 0)

    def cross(run: slice) -> None:
        part = columns[:, :, run]
        with np.errstate(all="ignore"):
            excess = ((np.diff(part, axis=0) / tolerance) ** 2).mean(axis=-1, keepdims=True)
            flow = np.nan_to_num(0.25 / (1 + excess**2), copy=False)
        for _ in range(SLICE_REACH - 1):
            moved = flow * np.diff(part, axis=0)
            part[:-1] += moved
            part[1:] -= moved
        steps = np.diff(part, axis=0) * part.dtype.type(unit)
        before, after = steps[:-1], steps[1:]
        # The harmonic mean is 0 beside a sudden step, and on a slice that differs from both sides.
        with np.errstate(all="ignore"):
            slopes = np.where(
                before * after > 0, 2 * before * after / (before + after), part.dtype.type(0)
            )
        sums[1:-1, :, run] += (slopes**2).mean(axis=-1)

    parallel_map(cross, bands_of(columns[0, 0], columns[:, :, 0].size))
