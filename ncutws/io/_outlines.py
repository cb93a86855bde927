"""Regions as GeoJSON polygons."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core.checks import as_numbers, check_grid
from ncutws._core.describe import label_picture
from ncutws._core.files import PathLike, atomic_write
from ncutws._core.labels import compact_labels
from ncutws._core.picture import Picture
from ncutws.io._kernels import find_pieces, trace_rings

Rows = dict[tuple[int, int], dict[str, float]]  # by frame and label
Columns = Mapping[str, ArrayLike] | None
Projection = Callable[[np.ndarray], np.ndarray]


def to_geojson(labels: ArrayLike, *, like: Any = None, table: Columns = None) -> dict[str, Any]:
    """The exact outline of every region but 0, as a GeoJSON feature collection.

    Coordinates are (x, y) in pixels, from the image's top left corner, as QuPath has them,
    unless the labels are `like` a georeferenced image.
    Polygons are valid, keep their holes, and tile the image without gap or overlap. Parts that
    touch only at a corner form a MultiPolygon.

    Parameters
    ----------
    labels : ([T,] [D,] H, W) integer array
        A volume or a time-lapse gives a feature for each region in each plane, with QuPath's
        ``plane``.
    like : Picture, xarray or array from `read_image`, optional
        The image that was segmented. Coordinates are in its system, which ``crs`` names.
    table : mapping of str to (n,) array, optional
        Such as that of `region_table`. Each region gets its row as QuPath's ``measurements``, and
        on a map as plain properties too, where GIS tools look for them.

    Examples
    --------
    >>> feature = to_geojson([[0, 7]])["features"][0]
    >>> feature["properties"]["label"], feature["geometry"]["coordinates"]
    (7, [[[2, 0], [2, 1], [1, 1], [1, 0], [2, 0]]])
    """
    head, features = _collection(labels, like, table)
    return head | {"features": list(features)}


def write_geojson(
    path: PathLike, labels: ArrayLike, *, like: Any = None, table: Columns = None
) -> None:
    """Write `to_geojson` of the labels, one feature a line, whole or not at all."""
    head, features = _collection(labels, like, table)
    with atomic_write(path) as file:
        file.write(_compact(head)[:-1] + b',"features":[')
        for index, feature in enumerate(features):
            file.write((b",\n" if index else b"\n") + _compact(feature))
        file.write(b"\n]}\n")


def _compact(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _collection(
    labels: ArrayLike, like: Any, table: Columns
) -> tuple[dict[str, Any], Iterator[dict[str, Any]]]:
    picture = label_picture(labels, as_numbers(labels, "labels"), like)
    head: dict[str, Any] = {"type": "FeatureCollection"}
    project: Projection = np.asarray
    if picture.place is not None:
        from ncutws.io._geotiff import projection

        project, crs = projection(picture.place)
        if crs:
            head["crs"] = {"type": "name", "properties": {"name": crs}}
    return head, _features(picture, project, {} if table is None else _rows(table))


def _rows(table: Mapping[str, ArrayLike]) -> Rows:
    columns: dict[str, Any] = {
        str(name): as_numbers(c, name).tolist() if np.size(c) else [] for name, c in table.items()
    }
    if "label" not in columns or len(set(map(len, columns.values()))) != 1:
        raise ValueError("table must hold columns of the same length, one of them named label")
    labels = columns.pop("label")
    keys = zip(columns.pop("frame", [0] * len(labels)), labels, strict=True)
    return {
        key: {name: c[row] + 0 for name, c in columns.items() if math.isfinite(c[row])}
        for row, key in enumerate(keys)
    }


def _features(picture: Picture, project: Projection, rows: Rows) -> Iterator[dict[str, Any]]:
    for t, frame in enumerate(picture.frames()):
        numbers, values = compact_labels(frame.pixels)
        for z, plane in enumerate(numbers.reshape(-1, *numbers.shape[-2:])):
            where = {name: at for name, at in (("z", z), ("t", t)) if name.upper() in picture.axes}
            for number, polygons in _polygons(plane, project):
                geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": polygons}
                if len(polygons) == 1:
                    geometry = {"type": "Polygon", "coordinates": polygons[0]}
                if where:
                    geometry["plane"] = {"c": -1, "z": z, "t": t}
                label = int(values[number])
                properties = {"objectType": "annotation", "name": str(label), "label": label}
                if row := rows.get((t, label)):
                    properties = (row if picture.place else {}) | properties | {"measurements": row}
                yield {"type": "Feature", "geometry": geometry, "properties": properties | where}


def _polygons(plane: np.ndarray, project: Projection) -> Iterator[tuple[int, list[Any]]]:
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
    points = project(np.stack(np.divmod(corners[: stops[-1]], width)[::-1], axis=1) - 1)
    origin, *ends = project(np.array([[0, 0], [1, 0], [0, 1]]))
    turn = -1 if np.linalg.det(ends - origin) < 0 else 1  # outer rings run anticlockwise
    order = np.lexsort((owners, flat[owners]))
    for group in np.split(order, np.flatnonzero(np.diff(flat[owners[order]])) + 1):
        polygons: dict[int, list[Any]] = {}
        for ring in group:
            path = points[starts[ring] : stops[ring]][::turn].tolist()
            polygons.setdefault(owners[ring], []).append([*path, list(path[0])])
        yield flat[owners[group[0]]], list(polygons.values())
