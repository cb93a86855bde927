"""Regions as GeoJSON polygons."""

import itertools
import json
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core.checks import as_numbers, check_grid, check_number
from ncutws._core.describe import label_picture
from ncutws._core.extras import require
from ncutws._core.files import PathLike, atomic_write
from ncutws._core.labels import compact_labels
from ncutws._core.picture import Picture
from ncutws.basins import Pieces
from ncutws.io._kernels import trace_rings
from ncutws.io._simplifying import simplified

Rows = dict[tuple[int, int], dict[str, float]]  # by frame and label
Columns = Mapping[str, ArrayLike] | None
Projection = Callable[[np.ndarray], np.ndarray]


def to_geojson(
    labels: ArrayLike, *, like: Any = None, table: Columns = None, tolerance: float = 0
) -> dict[str, Any]:
    """The outline of every region but 0, as a GeoJSON feature collection.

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
    tolerance : float
        Simplify the outlines, each to within this many pixels of the exact one. Neighbours still
        share their borders, and no region is lost. It needs the 'geo' extra.

    Examples
    --------
    >>> feature = to_geojson([[0, 7]])["features"][0]
    >>> feature["properties"]["label"], feature["geometry"]["coordinates"]
    (7, [[[2, 0], [2, 1], [1, 1], [1, 0], [2, 0]]])
    """
    head, features = _collection(labels, like, table, tolerance)
    return head | {"features": list(features)}


def write_geojson(
    path: PathLike,
    labels: ArrayLike,
    *,
    like: Any = None,
    table: Columns = None,
    tolerance: float = 0,
) -> None:
    """Write `to_geojson` of the labels, one feature a line, whole or not at all."""
    head, features = _collection(labels, like, table, tolerance)
    with atomic_write(path) as file:
        file.write(_compact(head)[:-1] + b',"features":[')
        for index, feature in enumerate(features):
            file.write((b",\n" if index else b"\n") + _compact(feature))
        file.write(b"\n]}\n")


def _compact(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _collection(
    labels: ArrayLike, like: Any, table: Columns, tolerance: float
) -> tuple[dict[str, Any], Iterator[dict[str, Any]]]:
    picture = label_picture(labels, as_numbers(labels, "labels"), like)
    if tolerance := check_number(tolerance, "tolerance"):
        require("shapely", "geo")
    head: dict[str, Any] = {"type": "FeatureCollection"}
    project: Projection = np.asarray
    if picture.place is not None:
        from ncutws.io._geotiff import projection

        project, crs = projection(picture.place)
        if crs:
            head["crs"] = {"type": "name", "properties": {"name": crs}}
    return head, _features(picture, project, {} if table is None else _rows(table), tolerance)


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


def _features(
    picture: Picture, project: Projection, rows: Rows, tolerance: float
) -> Iterator[dict[str, Any]]:
    for t, frame in enumerate(picture.frames()):
        numbers, values = compact_labels(frame.pixels)
        for z, plane in enumerate(numbers.reshape(-1, *numbers.shape[-2:])):
            where = {name: at for name, at in (("z", z), ("t", t)) if name.upper() in picture.axes}
            for number, polygons in _polygons(plane, project, tolerance):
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


def _polygons(
    plane: np.ndarray, project: Projection, tolerance: float
) -> Iterator[tuple[int, list[Any]]]:
    """Each label with its polygons, each a list of closed rings."""
    if not plane.any():
        return
    ground = plane.max() + 1
    # The ground is simplified with the regions, so that none of them grows over another.
    framed = np.pad(np.where(plane, plane, ground) if tolerance else plane, 1)
    check_grid(framed.shape, "labels", (2,))
    rings, owners = _rings(framed)
    polygons: dict[int, list[int]] = {}
    for ring, owner in enumerate(owners):
        polygons.setdefault(owner, []).append(ring)
    if tolerance:
        rings = simplified(rings, list(polygons.values()), framed, tolerance)
    origin, *ends = project(np.array([[0, 0], [1, 0], [0, 1]]))
    turn = -1 if np.linalg.det(ends - origin) < 0 else 1  # outer rings run anticlockwise
    rings = np.split(project(np.concatenate(rings)), np.cumsum(list(map(len, rings)))[:-1])
    label_at = framed.reshape(-1).item
    for label, pieces in itertools.groupby(sorted(polygons, key=label_at), label_at):
        if label != ground:
            paths = ([rings[ring][::turn].tolist() for ring in polygons[each]] for each in pieces)
            yield label, [[[*path, list(path[0])] for path in own] for own in paths]


def _rings(framed: np.ndarray) -> tuple[list[np.ndarray], list[int]]:
    """The (x, y) corners of each ring, and the first pixel of the piece that it bounds."""
    width, pieces = framed.shape[1], Pieces.of(framed, 1)
    runs = np.count_nonzero(pieces.numbers)  # each has four corners
    corners, rings = np.empty(4 * runs, np.int32), np.empty((runs, 2), np.int64)
    flat = pieces.paint(pieces.numbers).reshape(-1)
    owners, stops = rings[: trace_rings(flat, width, np.zeros(flat.size, bool), corners, rings)].T
    firsts = pieces.starts[np.unique(pieces.numbers, return_index=True)[1]]
    points = np.stack(np.divmod(corners[: stops[-1]], width)[::-1], axis=1) - 1
    return np.split(points, stops[:-1]), firsts[owners].tolist()
