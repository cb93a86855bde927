"""The faces between the pixels of different basins."""

import numpy as np

from ncutws._jit import kernel
from ncutws._kernels.adjacency import Scratch, greater, list_contacts, pair_at


@kernel
def record_cracks(
    labels: np.ndarray,
    relief: np.ndarray,
    shape: tuple[int, int, int],
    own: tuple[int, int],
    faces: np.ndarray,
    records: tuple[np.ndarray, np.ndarray, np.ndarray],
    scratch: tuple[Scratch, np.ndarray],
) -> tuple[int, int]:
    """List the cracks whose higher pixel lies in the slices `own`, with their pairs of basins.

    Returns the number of cracks and of pairs, among which few repeat.
    """
    pixels, places, pairs = records
    listed, recent = scratch
    _, height, width = shape
    found, first, last = listed[2], own[0] * height * width, own[1] * height * width
    cracks, count = 0, 0
    for row in range(max(0, own[0] - 1) * height, own[1] * height):
        for step in range(len(faces)):
            contacts, jump, _ = list_contacts(labels, relief, shape, row, faces[step], listed)
            for contact in range(contacts):
                here, there = np.uintp(found[contact]), np.uintp(found[contact] + jump)
                pair, slot = pair_at(labels, here, there)
                new = int(recent[slot, 0] != pair)
                place = recent[slot, 1] + new * (count - recent[slot, 1])
                pairs[np.uintp(count)] = pair
                count += new
                recent[slot, 0], recent[slot, 1] = pair, place
                pixel = found[contact] + jump * int(relief[there] > relief[here])
                pixels[np.uintp(cracks)], places[np.uintp(cracks)] = pixel, place
                cracks += int((first <= pixel) & (pixel < last))
    return cracks, count


@kernel
def draw_cracks(
    pixels: np.ndarray, places: np.ndarray, values: np.ndarray, result: np.ndarray
) -> None:
    for crack in range(len(pixels)):
        pixel = np.uintp(pixels[crack])
        result[pixel] = greater(result[pixel], values[np.uintp(places[crack])])


@kernel
def interleave_cracks(
    below: np.ndarray, right: np.ndarray, levels: np.ndarray, rows: tuple[int, int], ucm: np.ndarray
) -> None:
    """Write some rows of pixels into a contour map, each with its two cracks and their corner.

    `below` and `right` hold places in the rising `levels`.
    """
    width = below.shape[1]
    for y in range(rows[0], rows[1]):
        upper, lower = ucm[2 * y + 1, 1:], ucm[2 * y + 2, 1:]
        for x in range(width):
            under, beside = below[y, x], right[y, x]
            # The highest of a corner's four cracks occurs twice, so three are enough.
            corner = max(under, beside, below[y, np.uintp(min(x + 1, width - 1))])
            upper[2 * x], upper[2 * x + 1] = 0, levels[np.uintp(beside)]
            lower[2 * x], lower[2 * x + 1] = levels[np.uintp(under)], levels[np.uintp(corner)]
