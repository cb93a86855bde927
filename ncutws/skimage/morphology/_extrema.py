"""Extrema and reconstruction, on the graph of the basins."""

from collections.abc import Callable
from typing import Any

import numpy as np
from skimage import morphology

from ncutws._core.checks import ends_of
from ncutws._core.dropin import (
    accelerates,
    connectivity_of,
    finite_ends,
    is_real,
    need,
    plain_array,
)
from ncutws._core.threads import map_bands


@accelerates(morphology.reconstruction)
def reconstruction(seed: Any, mask: Any, method: Any, footprint: Any) -> np.ndarray:
    seeds, limits = plain_array(seed), plain_array(mask)
    _ends(seeds, "seed")
    _ends(limits, "mask")
    need(seeds.shape == limits.shape, isinstance(method, str) and method in ("dilation", "erosion"))
    connectivity, sign = (
        connectivity_of(footprint, limits.ndim, limits.ndim),
        1 if method == "erosion" else -1,
    )
    need(
        (seeds >= limits if sign > 0 else seeds <= limits).all(),
    )
    from ncutws.basins import basin_floors

    def springs(basins: np.ndarray, count: int) -> np.ndarray:
        return basin_floors(basins, count, _relief(seeds.astype(_real(limits), copy=False), sign))

    relief = _relief(limits, sign)
    basins, levels = _flood(relief, connectivity, springs, _real(limits))
    return map_bands(
        lambda own, heights: sign * np.maximum(levels.take(own), heights), basins, relief
    )


@accelerates(morphology.h_maxima)
def h_maxima(image: Any, h: Any, footprint: Any) -> np.ndarray:
    return _deep_minima(plain_array(image, "iuf"), -1, h, footprint)


@accelerates(morphology.h_minima)
def h_minima(image: Any, h: Any, footprint: Any) -> np.ndarray:
    return _deep_minima(plain_array(image, "iuf"), 1, h, footprint)


@accelerates(morphology.local_maxima)
def local_maxima(
    image: Any, footprint: Any, connectivity: Any, indices: Any, allow_borders: Any
) -> Any:
    return _extrema(np.maximum, image, footprint, connectivity, indices, allow_borders)


@accelerates(morphology.local_minima)
def local_minima(
    image: Any, footprint: Any, connectivity: Any, indices: Any, allow_borders: Any
) -> Any:
    return _extrema(np.minimum, image, footprint, connectivity, indices, allow_borders)


def _extrema(
    choose: np.ufunc, image: Any, footprint: Any, connectivity: Any, indices: Any, at_edges: Any
) -> Any:
    values = plain_array(image)
    steps = connectivity_of(
        footprint, values.ndim, values.ndim if connectivity is None else connectivity
    )
    need(finite_ends(values), at_edges or min(values.shape) >= 3)
    from ncutws._core.grid import Grid
    from ncutws.features import regional_extremes

    found = regional_extremes(values, Grid(values.shape, steps), choose, bool(at_edges))
    return np.nonzero(found) if indices else found


def _deep_minima(values: np.ndarray, sign: int, h: Any, footprint: Any) -> np.ndarray:
    connectivity, (low, high) = (
        connectivity_of(footprint, values.ndim, values.ndim),
        _ends(values, "image"),
    )
    need(is_real(h) and 0 < h <= float(high) - float(low))
    if is_float := values.dtype.kind == "f":
        need(h <= high - low, np.isfinite(float(max(high, -low)) + h), max(high, -low) < 1e37)
    else:
        limits = np.iinfo(values.dtype)
        need(h % 1 == 0, int(high) - int(low) <= limits.max, max(int(high), -int(low)) < 2**52)
    from ncutws.basins import basin_floors

    def springs(basins: np.ndarray, count: int) -> np.ndarray:
        floors = basin_floors(basins, count, relief).astype(real)
        if is_float:  # a little more, so that rounding does not lose an extremum
            return (floors + h + 2 * np.finfo(real).resolution * np.abs(floors)).astype(real)
        return np.minimum(floors + h, limits.max if sign > 0 else -limits.min)

    relief, real = _relief(values, sign), _real(values)
    basins, levels = _flood(relief, connectivity, springs, real)
    return map_bands(lambda own, heights: levels.take(own) - heights >= h, basins, relief).view(
        np.uint8
    )


def _ends(values: np.ndarray, name: str) -> tuple[Any, Any]:
    ends = np.array(ends_of(values))
    if np.isnan(ends).any():  # which can crash the original
        raise ValueError(f"{name} contains NaN; replace those values")
    return finite_ends(ends)


def _real(values: np.ndarray) -> Any:
    return np.float32 if values.dtype == np.float32 else np.float64


def _relief(values: np.ndarray, sign: int) -> np.ndarray:
    """Floats, in which the extrema are minima."""
    if sign > 0 and values.dtype.kind == "f":
        return values
    real = np.float32 if values.itemsize <= 2 else _real(values)
    return map_bands(lambda part: np.multiply(part, sign, dtype=real), values)


def _flood(
    relief: np.ndarray, connectivity: int, springs: Callable[..., np.ndarray], real: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The basins, and the water's level for each of their labels."""
    from ncutws._core.grid import Grid
    from ncutws.basins import find_basins
    from ncutws.graph import water_levels

    grid = Grid(relief.shape, connectivity)
    basins, count = find_basins(relief, None, grid)
    return basins, np.append(0, water_levels(basins, relief, grid, springs(basins, count))).astype(
        real
    )
