"""Fewer vertices for outlines that tile a plane, with every shared border simplified once.

GEOS does the work, by Douglas and Peucker's rule (1973) and without making lines cross.
"""

import itertools

import numpy as np

from ncutws._core.extras import require


def simplified(
    rings: list[np.ndarray], polygons: list[list[int]], plane: np.ndarray, tolerance: float
) -> list[np.ndarray]:
    """`rings` are (x, y) corners, and each polygon lists its own, the outer one first.

    The `plane` of labels has a frame of zeros, and no other.
    """
    shapely, width = require("shapely", "geo"), plane.shape[1] - 1
    pinned = _junctions(plane).reshape(-1)
    paths = [_every_step(ring @ (1, width), width) for ring in rings]
    for path in paths:
        if np.count_nonzero(pinned[path]) < 2:
            pinned[[path.min(), path.max()]] = True

    def points(path: np.ndarray) -> np.ndarray:
        return np.column_stack(np.divmod(path, width)[::-1])

    while True:
        # A border is known by its first step, from either end.
        arcs = {
            min(tuple(arc[:2]), tuple(arc[:-3:-1])): arc
            for path in paths
            for arc in _arcs(path, pinned)
        }.values()
        owners = np.repeat(np.arange(len(arcs)), list(map(len, arcs)))
        lines = shapely.linestrings(points(np.concatenate(list(arcs))), indices=owners)
        left = shapely.get_coordinates(shapely.simplify(shapely.multilinestrings(lines), tolerance))
        is_kept = pinned.copy()
        is_kept[left.astype(np.intp) @ (1, width)] = True
        found = [points(path[is_kept[path]]) for path in paths]

        # A thin region may have collapsed or turned over. It then keeps its corners.
        spoilt = [i for i, ring in enumerate(found) if _area(ring) * _area(rings[i]) <= 0] or [
            index
            for own in polygons
            if not shapely.Polygon(found[own[0]], [found[i] for i in own[1:]]).is_valid
            for index in own
        ]
        if not spoilt:
            return found
        corners = np.concatenate([rings[index] for index in spoilt]) @ (1, width)
        if pinned[corners].all():
            return rings
        pinned[corners] = True


def _junctions(plane: np.ndarray) -> np.ndarray:
    """The pixel corners where three or four borders meet, and the image's own four."""
    across, down = plane[:, 1:] != plane[:, :-1], plane[1:] != plane[:-1]
    result = across[1:].astype(np.uint8) + across[:-1] + down[:, 1:] + down[:, :-1] > 2
    result[np.ix_([0, -1], [0, -1])] = True
    return result


def _every_step(corners: np.ndarray, width: int) -> np.ndarray:
    sides = np.diff(corners, append=corners[0])
    steps = np.sign(sides) * np.where(np.abs(sides) < width, 1, width)
    return corners[0] + np.cumsum(np.repeat(steps, sides // steps))


def _arcs(path: np.ndarray, pinned: np.ndarray) -> list[np.ndarray]:
    stops = np.flatnonzero(pinned[path]).tolist()
    twice = np.tile(path, 2)
    return [twice[a : b + 1] for a, b in itertools.pairwise([*stops, stops[0] + len(path)])]


def _area(ring: np.ndarray) -> float:
    (x, y), (next_x, next_y) = ring.T, np.roll(ring, -1, axis=0).T
    return float(x @ next_y - y @ next_x) / 2
