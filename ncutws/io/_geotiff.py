"""A georeference, from GeoTIFF's tags and back to them."""

import io
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import tifffile

from ncutws._core.extras import require
from ncutws._core.picture import Place
from ncutws.io._calibration import Calibration

_SCALE, _TIE_POINTS, _MATRIX, _KEYS, _NUMBERS, _TEXTS = 33550, 33922, 34264, 34735, 34736, 34737
_POLYNOMIALS = 50844
_RASTER_TYPE, _PIXEL_IS_POINT, _USER_DEFINED = 1025, 2, 32767
_LENGTH_UNITS = {9001: "metre", 9002: "foot", 9003: "foot"}


def read_place(page: Any) -> tuple[Place, Calibration] | None:
    value = page.tags.valueof
    transform = None
    if value(_MATRIX):
        transform = np.reshape(value(_MATRIX), (4, 4))[:2, [0, 1, 3]]
    elif value(_SCALE) and np.size(value(_TIE_POINTS)) >= 6:
        (across, down, *_), (column, row, _, x, y, *_) = value(_SCALE), np.ravel(value(_TIE_POINTS))
        transform = np.array([[across, 0, x - column * across], [0, -down, y + row * down]])
    elif _TIE_POINTS not in page.tags and _POLYNOMIALS not in page.tags:
        return None
    codes = (_KEYS, _NUMBERS, _TEXTS, _POLYNOMIALS) + (_TIE_POINTS,) * (transform is None)
    tags = tuple((*page.tags[code].astuple()[:3], value(code)) for code in codes if value(code))
    keys = page.geotiff_tags or {}
    is_projected = "ProjectedCSTypeGeoKey" in keys or "ProjectionGeoKey" in keys
    code = int(keys.get("ProjectedCSTypeGeoKey" if is_projected else "GeographicTypeGeoKey", 0))
    crs = f"urn:ogc:def:crs:EPSG::{code}" if 0 < code < _USER_DEFINED else None
    if transform is None:
        return Place(None, tags, crs), Calibration({})
    transform[:, 2] -= _centring(tags) * transform[:, :2].sum(axis=1)
    steps: dict[str, Any] = {name: math.hypot(*transform[:, i]) for i, name in enumerate("XY")}
    unit = _LENGTH_UNITS.get(keys.get("ProjLinearUnitsGeoKey", 9001)) if is_projected else None
    unit = "degree" if code and not is_projected else unit
    return Place(tuple(transform.ravel().tolist()), tags, crs), Calibration(steps, unit)


def _centring(tags: tuple[tuple[Any, ...], ...]) -> float:
    """Half a pixel where the tags refer to the pixels' centres."""
    keys = np.reshape(next((tag[3] for tag in tags if tag[0] == _KEYS), ()), (-1, 4))[1:]
    return 0.5 * ([_RASTER_TYPE, 0, 1, _PIXEL_IS_POINT] in keys.tolist())


def place_tags(place: Place) -> list[tuple[Any, ...]]:
    """tifffile's ``extratags`` that put an image in a place."""
    tags = place.tags or (_tags_of(place.crs) if place.crs else ())
    if place.transform is not None:
        a, b, c, d, e, f = place.transform
        c, f = c + _centring(tags) * (a + b), f + _centring(tags) * (d + e)
        if b == d == 0 and a > 0 > e:
            tags += (_SCALE, "d", 3, (a, -e, 0)), (_TIE_POINTS, "d", 6, (0, 0, 0, c, f, 0))
        else:
            tags += ((_MATRIX, "d", 16, (a, b, 0, c, d, e, 0, f, *[0] * 7, 1)),)
    return [
        (code, kind, count, value.encode() if isinstance(value, str) else value, True)
        for code, kind, count, value in tags
    ]


def _tags_of(crs: str) -> tuple[tuple[Any, ...], ...]:
    rasterio = require("rasterio", "geo")
    with rasterio.MemoryFile() as memory:
        grid = {"crs": crs, "transform": rasterio.Affine.scale(2, -2)}
        memory.open(driver="GTiff", width=1, height=1, count=1, dtype="uint8", **grid).close()
        found = read_place(tifffile.TiffFile(io.BytesIO(memory.read())).pages.first)
    return found[0].tags if found else ()


def projection(place: Place) -> tuple[Callable[[np.ndarray], np.ndarray], str | None]:
    """A function from (n, 2) pixel corners, as (x, y), to coordinates; and their system's name."""
    crs, transform = place.crs, place.transform
    if transform is None or (crs is None and place.tags):  # only GDAL knows what the tags say
        rasterio, encoded = require("rasterio", "geo"), io.BytesIO()
        tifffile.imwrite(encoded, np.zeros((1, 1), np.uint8), extratags=place_tags(place))
        with (
            warnings.catch_warnings(action="ignore"),
            rasterio.open(io.BytesIO(encoded.getvalue())) as source,
        ):
            (points, points_crs), polynomials, system = source.gcps, source.rpcs, source.crs
        if transform is None:
            system = points_crs if points else rasterio.CRS.from_epsg(4326)

            def through_points(corners: np.ndarray) -> np.ndarray:
                found = rasterio.transform.xy(points or polynomials, *corners.T[::-1], offset="ul")
                return np.column_stack(found)

            return through_points, system and system.to_wkt()
        crs = system and system.to_wkt()
    matrix = np.reshape(transform, (2, 3))
    return (
        lambda corners: (
            corners[:, :1] * matrix[:, 0] + corners[:, 1:] * matrix[:, 1] + matrix[:, 2]
        ),
        crs,
    )
