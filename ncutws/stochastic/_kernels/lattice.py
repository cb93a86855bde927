"""The points of a lattice that lie in a box."""

import math

import numpy as np

from ncutws._core.jit import kernel


@kernel
def mark_lattice(basis: np.ndarray, origin: np.ndarray, box: np.ndarray, marks: np.ndarray) -> None:
    """Flag the voxels that hold a point of a lattice, whose 3 `basis` vectors are rows.

    `box` has the least and the greatest steps to try along the last two. Lines along the first are
    clipped, since a thin image would fill little of a whole box.
    """
    for second in range(box[0, 0], box[1, 0] + 1):
        for third in range(box[0, 1], box[1, 1] + 1):
            z = origin[0] + second * basis[1, 0] + third * basis[2, 0]
            y = origin[1] + second * basis[1, 1] + third * basis[2, 1]
            x = origin[2] + second * basis[1, 2] + third * basis[2, 2]
            first, last = -np.inf, np.inf
            for axis, start in enumerate((z, y, x)):
                if basis[0, axis] != 0:
                    one, other = (
                        -start / basis[0, axis],
                        (marks.shape[axis] - start) / basis[0, axis],
                    )
                    first, last = max(first, min(one, other)), min(last, max(one, other))
            for step in range(math.ceil(first), math.floor(last) + 1):
                plane = marks[min(int(z + step * basis[0, 0]), len(marks) - 1)]
                row = plane[min(int(y + step * basis[0, 1]), len(plane) - 1)]
                row[min(int(x + step * basis[0, 2]), len(row) - 1)] = True
