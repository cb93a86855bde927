"""Numbering within one chunk of a larger array."""

import numpy as np

from ncutws._core._kernels.grouping import look_up
from ncutws._core._kernels.union_find import find
from ncutws._core.jit import inline, kernel


@inline
def _greatest(links: np.ndarray, least: int) -> int:
    greatest = np.uint32(least)
    for x in range(len(links)):
        greatest = max(greatest, links[x])
    return np.intp(greatest)  # type: ignore[return-value]


@kernel
def number_pits(
    links: np.ndarray,
    shape: tuple[int, int, int],
    own: tuple[int, int, int, int, int, int],
    following: np.ndarray,
    sinks: np.ndarray,
) -> None:
    """Number, in scan order, the pits of `join_pits` whose first pixel is in the box `own`.

    `following` has the next free number of each of the box's rows, and `sinks` has two rows: each
    sink's number, and the row where it starts. A sink that comes with another number is a later
    piece of a pit, and keeps it.
    """
    depth, height, width = shape
    front, back, top, bottom, left, right = own
    size = depth * height * width
    newest = size  # sinks were made in scan order, so the greatest link so far tells which are new
    for row in range(depth * height):
        pixels, z, y = links[row * width : (row + 1) * width], row // height, row % height
        before = _greatest(pixels[:left], newest)
        last = _greatest(pixels[left:right], before)
        newest = _greatest(pixels[right:], last)
        if front <= z < back and top <= y < bottom:
            line = (z - front) * (bottom - top) + y - top
            number = following[line]
            for node in range(before + 1, last + 1):
                sink = np.uintp(node - size)
                if links[np.uintp(node)] == node and (
                    sinks[0, sink] == 0 or sinks[0, sink] == number
                ):
                    sinks[0, sink], sinks[1, sink] = number, line
                    number += 1
            following[line] = number


@kernel
def find_roots(links: np.ndarray, nodes: np.ndarray) -> None:
    """Replace each node by its root."""
    for index in range(len(nodes)):
        nodes[index] = find(links, nodes[index])


@kernel
def look_up_box(
    labels: np.ndarray, corner: tuple[int, int, int], table: np.ndarray, result: np.ndarray
) -> None:
    """``table[labels]`` for the box of the shape of `result` that starts at `corner`."""
    depth, height, width = result.shape
    for z in range(depth):
        for y in range(height):
            row = labels[corner[0] + z, corner[1] + y]
            look_up((0, width), row[corner[2] : corner[2] + width], table, result[z, y])


@kernel
def list_runs(rows: np.ndarray, indices: np.ndarray, found: np.ndarray) -> int:
    """List 0, then each label that differs from the one before and the one above; return how many.

    `indices` gets, for each pixel, an index in that list where its label stands.
    """
    found[0], count = 0, 1
    for y in range(len(rows)):
        row, above, known, target = rows[y], rows[max(y - 1, 0)], indices[max(y - 1, 0)], indices[y]
        previous, index = found[0], 0
        for x in range(len(row)):
            label = row[x]
            continues, hangs = label == previous, (label == above[x]) & (y > 0)
            other = int(known[x]) if hangs else count
            index = index if continues else other
            found[np.uintp(count)] = label
            count += int(not (continues | hangs))
            target[x], previous = index, label
    return count
