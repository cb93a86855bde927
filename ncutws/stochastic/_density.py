"""Before and after the trials: scaling heights, and smoothing and thinning a density."""

import numpy as np

from ncutws._core.checks import finite_range, frozen
from ncutws._core.image import Image
from ncutws._core.threads import bands, parallel_map
from ncutws.basins import Cracks, basin_floors, find_basins
from ncutws.features import smooth
from ncutws.graph import components, dynamics, spanning_saddles

_LEAST_DEPTH = 0.7  # of a lake, as a share of its saddle
_SLOPE_GAIN = 1 / 3


def parzen(
    density: np.ndarray, sigma: float, mask: np.ndarray | None, spacing: tuple[float, ...]
) -> np.ndarray:
    """Smooth with a Gaussian window. The result lies in [0, 1], and is 0 outside the mask."""
    if sigma > 0:
        image = Image(frozen(density[..., np.newaxis]), 1.0, 0.0, 1.0, None, spacing)
        density = smooth(image, sigma).pixels[..., 0].clip(0, 1)
    if mask is not None:
        density *= mask
    return density


def sharpen(density: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Keep the crests of a density and lower its slopes.

    A shallow basin high on a slope gets no crest round it, and slopes stay above 0: either would
    make a deep pit of it, and so a speck in `contrast_hierarchy`.
    """
    basins, count = find_basins(density, mask)
    merges, saddles = spanning_saddles(basins, count, density)
    depths = dynamics(merges, saddles, basin_floors(basins, count, density))
    lakes, _ = components(merges.compress(depths < _LEAST_DEPTH * saddles, axis=0), count)
    cracks = Cracks(basins, density)
    gain = cracks.draw(lakes.take(cracks.pairs[:, 0]) != lakes.take(cracks.pairs[:, 1]))
    return np.multiply(gain.clip(_SLOPE_GAIN, out=gain), density, out=gain)


def unit_heights(
    relief: np.ndarray, mask: np.ndarray | None, *, floor: float | None = None
) -> np.ndarray:
    """float32 heights from 0 to 1, and 0 outside the mask. `floor` becomes 0 if none is lower."""
    low, high = finite_range(relief, "relief", mask)
    low = low if floor is None else min(low, relief.dtype.type(floor))
    result = np.zeros(relief.shape, np.float32)

    def above(values: np.ndarray) -> np.ndarray:
        if values.dtype.kind == "f":
            return values / 2 - low / 2  # halves cannot overflow
        return (values - low).view(f"u{values.itemsize}")  # wraps round to the true difference

    span = above(np.array([high]))[0] or 1

    def scale(rows: slice) -> None:
        values = relief[rows] if mask is None else np.where(mask[rows], relief[rows], low)
        result[rows] = above(values) / span

    parallel_map(scale, bands(len(relief), relief[0].size))
    return result
