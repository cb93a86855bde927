"""Regions as GeoJSON polygons."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ncutws._checks import check_grid
from ncutws._files import PathLike, atomic_write
from ncutws._kernels.outlines import find_pieces, trace_rings
from ncutws._regions import compact_labels


def to_geojson(labels: ArrayLike) -> dict[str, Any]:
    """The exact outline of every region but 0, as a GeoJSON feature collection.

    Coordinates are (x, y) in pixels, from the image's top left corner, as QuPath has them.
    Polygons are valid, keep their holes, and tile the image without gap or overlap. Parts that
    touch only at a corner form a MultiPolygon.

    Parameters
    ----------
    labels : (H, W) or (D, H, W) integer array
        A volume gives one feature for each region in each slice, with QuPath's ``plane``.

    Examples
    --------
    >>> feature = to_geojson([[0, 7]])["features"][0]
    >>> feature["properties"]["label"], feature["geometry"]["coordinates"]
    (7, [[[2, 0], [2, 1], [1, 1], [1, 0], [2, 0]]])
    """
    return {"type": "FeatureCollection", "features": list(_features(labels))}


def write_geojson(path: PathLike, labels: ArrayLike) -> None:
    """Write `to_geojson` of the labels, one feature a line, whole or not at all."""
    with atomic_write(path) as file:
        file.write(b'{"type":"FeatureCollection","features":[')
        for index, feature in enumerate(_features(labels)):
            file.write(b",\n" if index else b"\n")
            file.write(json.dumps(feature, separators=(",", ":")).encode())
        file.write(b"\n]}\n")


def _features(labels: ArrayLike) -> Iterator[dict[str, Any]]:
    numbers, values = compact_labels(labels)
    for z, plane in enumerate(numbers.reshape(-1, *numbers.shape[-2:])):
        for number, polygons in _polygons(plane):
            geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": polygons}
            if len(polygons) == 1:
                geometry = {"type": "Polygon", "coordinates": polygons[0]}
            label = int(values[number])
            properties = {"objectType": "annotation", "name": str(label), "label": label}
            if numbers.ndim == 3:
                geometry["plane"], properties["z"] = {"c": -1, "z": z, "t": 0}, z
            yield {"type": "Feature", "geometry": geometry, "properties": properties}


def _polygons(plane: np.ndarray) -> Iterator[tuple[int, list[Any]]]:
    """Each label with its polygons, each a list of closed rings."""
    framed = np.pad(plane, 1)
    check_grid(framed.shape, "labels", (2,))
    flat, width = framed.reshape(-1), framed.shape[1]
    pieces = np.zeros(flat.size, np.int32)
    most = find_pieces(flat, width, pieces)
    corners, rings = np.empty(most, np.int32), np.empty((most // 4, 2), np.int64)
    rings = rings[: trace_rings(pieces, width, np.zeros(flat.size, bool), corners, rings)]
    if len(rings) == 0:
        return
    owners, stops = rings.T
    starts = np.append(0, stops[:-1])
    points = np.stack(np.divmod(corners[: stops[-1]], width)[::-1], axis=1) - 1
    order = np.lexsort((owners, flat[owners]))
    for group in np.split(order, np.flatnonzero(np.diff(flat[owners[order]])) + 1):
        polygons: dict[int, list[Any]] = {}
        for ring in group:
            path = points[starts[ring] : stops[ring]].tolist()
            polygons.setdefault(owners[ring], []).append([*path, list(path[0])])
        yield flat[owners[group[0]]], list(polygons.values())
