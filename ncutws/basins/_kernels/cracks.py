"""The faces between the pixels of different basins."""

import numpy as np

from ncutws._core._kernels.machine import greater
from ncutws._core.jit import kernel
from ncutws.basins._kernels.adjacency import Scratch, list_contacts, pair_at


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
    pixels, indices, pairs = records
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
                index = recent[slot, 1] + new * (count - recent[slot, 1])
                pairs[np.uintp(count)] = pair
                count += new
                recent[slot, 0], recent[slot, 1] = pair, index
                pixel = found[contact] + jump * int(relief[there] > relief[here])
                pixels[np.uintp(cracks)], indices[np.uintp(cracks)] = pixel, index
                cracks += int((first <= pixel) & (pixel < last))
    return cracks, count


@kernel
def record_faces(
    labels: np.ndarray,
    shape: tuple[int, int, int],
    rows: tuple[int, int],
    steps: np.ndarray,
    records: np.ndarray,
    scratch: Scratch,
) -> int:
    """List each face's two pixels, the lower label first, and their nodes; return how many."""
    faces, pairs, found, count = records[0], records[1], scratch[2], 0
    for step in range(len(steps)):
        for row in range(rows[0], rows[1]):
            contacts, jump, _ = list_contacts(labels, None, shape, row, steps[step], scratch)
            for contact in range(contacts):
                pixel, at = found[contact], np.uintp(count + contact)
                here, there = labels[np.uintp(pixel)], labels[np.uintp(pixel + jump)]
                swap = jump * int(here > there)
                faces[at, 0], faces[at, 1] = pixel + swap, pixel + jump - swap
                pairs[at, 0], pairs[at, 1] = min(here, there) - 1, max(here, there) - 1
            count += contacts
    return count


@kernel
def draw_cracks(
    pixels: np.ndarray, indices: np.ndarray, values: np.ndarray, result: np.ndarray
) -> None:
    for crack in range(len(pixels)):
        pixel = np.uintp(pixels[crack])
        result[pixel] = greater(result[pixel], values[np.uintp(indices[crack])])
