"""Contour strengths on the cracks between basins."""

import math

import numpy as np

from ncutws._core.jit import float_inline, float_kernel, inline, kernel

CHORD_REACH = 3  # pixels on each side of a crack that set its direction


@float_inline
def _jump(vectors: np.ndarray, first: int, second: int) -> float:
    total = np.float32(0)
    if first != second and first != 0 and second != 0:
        one, other = vectors[np.uintp(first)], vectors[np.uintp(second)]
        for index in range(len(one)):
            total += abs(one[index] - other[index])
    return total  # type: ignore[return-value]


@float_kernel
def paint_jumps(labels: np.ndarray, vectors: np.ndarray, out: np.ndarray) -> None:
    """Gradient norm of region-wise constant `vectors`, summed over them, at each pixel corner."""
    for y in range(len(labels) - 1):
        above, below = labels[y], labels[y + 1]
        for x in range(len(above) - 1):
            a, b, c, d = above[x], above[x + 1], below[x], below[x + 1]
            if (a != b) | (a != c) | (a != d):
                across = _jump(vectors, a, b) + _jump(vectors, c, d)
                down = _jump(vectors, a, c) + _jump(vectors, b, d)
                out[y, x] = 0.5 * math.sqrt(across * across + down * down)


@inline
def _chord_orientation(labels: np.ndarray, y: int, x: int, step: tuple[int, int]) -> int:
    """The normals of the nearby cracks between the same two basins add up to their chord's."""
    one, other = labels[y, x], labels[y + step[0], x + step[1]]
    top, bottom = max(y - CHORD_REACH + step[0], 0), min(y + CHORD_REACH + 1, labels.shape[0])
    left, right = max(x - CHORD_REACH + step[1], 0), min(x + CHORD_REACH + 1, labels.shape[1])
    down = across = 0
    for row in range(top, bottom):
        line, above = labels[row, left:right], labels[max(row - 1, top), left:right]
        before = 0
        for column in range(len(line)):
            # Sides are +1 and -1, and other basins 0: a crack is where the product is negative.
            side = int(line[column] == one) - int(line[column] == other)
            upper = int(above[column] == one) - int(above[column] == other)
            across += side if side * before < 0 else 0
            down += side if side * upper < 0 else 0
            before = side
    if down == 0 and across == 0:  # round a speck
        return 4 * step[0]
    return int(math.atan2(-down, across) * (8 / math.pi) + 16.5) & 7


@kernel
def weigh_faces(
    labels: np.ndarray, oriented: np.ndarray, faces: np.ndarray, values: np.ndarray
) -> None:
    """The strength on each face between two flat pixels, in the orientation of its border."""
    width = labels.shape[1]
    for face in range(len(faces)):
        first, jump = min(faces[face, 0], faces[face, 1]), abs(faces[face, 0] - faces[face, 1])
        y, x, down = first // width, first % width, int(jump == width)
        plane = oriented[_chord_orientation(labels, y, x, (down, 1 - down))]
        values[face] = max(plane[y, x], plane[y + down, x + 1 - down], 0)
