"""Numbering within one chunk of a larger array."""

import numpy as np

from ncutws._jit import kernel
from ncutws._kernels.lookup import look_up


@kernel
def number_pits(
    links: np.ndarray,
    shape: tuple[int, int, int],
    own: tuple[int, int, int, int, int, int],
    following: np.ndarray,
    sinks: np.ndarray,
    columns: np.ndarray,
) -> None:
    """Number, in scan order, the pits of `join_pits` whose first pixel is in the box `own`.

    `following` has the next free number of each of the box's rows, and `sinks` has two rows: each
    sink's number, and the row where it starts. A sink that comes with another number is a later
    piece of a pit, and keeps it.
    """
    depth, height, width = shape
    front, back, top, bottom, left, right = own
    size, sink = depth * height * width, 1
    for row in range(depth * height):
        pixels, count, expected = links[row * width : (row + 1) * width], 0, size + sink
        for x in range(width):  # sinks were made in scan order
            columns[np.uintp(count)] = x
            count += int(pixels[x] == expected + count)
        z, y = row // height, row % height
        if front <= z < back and top <= y < bottom:
            line = (z - front) * (bottom - top) + y - top
            number = following[line]
            for index in range(count):
                here = np.uintp(sink + index)
                first = (links[np.uintp(expected + index)] == expected + index) & (
                    left <= columns[index] < right
                )
                if first and (sinks[0, here] == 0 or sinks[0, here] == number):
                    sinks[0, here], sinks[1, here] = number, line
                    number += 1
            following[line] = number
        sink += count


@kernel
def look_up_box(
    labels: np.ndarray, corner: tuple[int, int, int], table: np.ndarray, result: np.ndarray
) -> None:
    """``table[labels]`` for the box of the shape of `result` that starts at `corner`."""
    depth, height, width = result.shape
    for z in range(depth):
        for y in range(height):
            row = labels[corner[0] + z, corner[1] + y]
            look_up(row[corner[2] : corner[2] + width], table, result[z, y])


@kernel
def list_runs(rows: np.ndarray, places: np.ndarray, found: np.ndarray) -> int:
    """List 0, then each label that differs from the one before and the one above; return how many.

    `places` gets, for each pixel, a place in that list where its label stands.
    """
    found[0], count = 0, 1
    for y in range(len(rows)):
        row, above, known, target = rows[y], rows[max(y - 1, 0)], places[max(y - 1, 0)], places[y]
        previous, place = found[0], 0
        for x in range(len(row)):
            label = row[x]
            continues, hangs = label == previous, (label == above[x]) & (y > 0)
            other = int(known[x]) if hangs else count
            place = place if continues else other
            found[np.uintp(count)] = label
            count += int(not (continues | hangs))
            target[x], previous = place, label
    return count
