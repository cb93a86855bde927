"""Evenly spread markers: a lattice, turned and shifted at random."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ncutws.stochastic._kernels.lattice import mark_lattice

_THIN = 8  # times thinner than the distance between markers
_LATTICES = {  # evenly spaced, hexagonal, body-centred cubic: one basis vector a row
    1: [[1.0]],
    2: [[1, 0], [0.5, math.sqrt(3) / 2]],
    3: [[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0.5]],
}


def random_lattices(
    shape: tuple[int, ...],
    spacing: tuple[float, ...],
    share: float,
    rngs: Sequence[np.random.Generator],
) -> Iterator[np.ndarray]:
    """For each generator, a boolean image of a lattice that takes `share` of it, on average."""
    axes = np.flatnonzero(np.array(shape) > 1)
    lengths = np.multiply(shape, spacing)
    while len(axes) > 1:  # a lattice in all axes would hardly ever meet a thin sheet or rod
        pitch = (lengths[axes].prod() / (share * math.prod(shape))) ** (1 / len(axes))
        if _THIN * lengths[axes].min() > pitch:
            break
        axes = np.delete(axes, lengths[axes].argmin())
    thin = [axis for axis, side in enumerate(shape) if side > 1 and axis not in axes]
    share *= math.prod(shape[axis] for axis in thin)
    sides, ndim = np.array(shape)[axes], len(axes)
    turns, triangles = np.linalg.qr([rng.normal(size=(ndim, ndim)) for rng in rngs])
    turns *= np.sign(triangles.diagonal(0, 1, 2))[:, np.newaxis]
    bases = _LATTICES[ndim] @ turns / np.array(spacing)[axes]
    bases /= (share * abs(np.linalg.det(bases[0]))) ** (1 / ndim)
    origins = np.array([[rng.random(ndim)] for rng in rngs]) @ bases
    corners = (np.indices((2,) * ndim).reshape(ndim, -1).T * sides - origins) @ np.linalg.inv(bases)
    boxes = np.stack([np.floor(corners.min(axis=1)), np.ceil(corners.max(axis=1))], axis=1)

    def in_three_axes(arrays: np.ndarray, rows: int) -> np.ndarray:
        return np.pad(arrays, [(0, 0), (0, rows - arrays.shape[1]), (0, 3 - ndim)])

    boxes = in_three_axes(boxes, 2)[..., 1:].astype(np.int64)
    for basis, origin, box, rng in zip(
        in_three_axes(bases, 3), in_three_axes(origins, 1), boxes, rngs, strict=True
    ):
        marks = np.zeros([1 if axis in thin else side for axis, side in enumerate(shape)], bool)
        mark_lattice(basis, origin[0], box, marks.reshape(*sides, *[1] * (3 - ndim)))
        if thin:
            points, marks = np.argwhere(marks), np.zeros(shape, bool)
            points[:, thin] = rng.integers(np.take(shape, thin), size=(len(points), len(thin)))
            marks[*points.T] = True
        yield marks
