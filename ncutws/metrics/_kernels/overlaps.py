"""Overlaps between the partitions of a hierarchy and a ground-truth partition."""

import math

import numpy as np

from ncutws._core._kernels.union_find import find, union
from ncutws._core.jit import kernel


@kernel
def open_cells(parent: np.ndarray, cells: np.ndarray, width: int) -> None:
    """Join each cell of a padded grid to its 8 open neighbours. A closed cell has parent -1."""
    for cell in cells:
        parent[cell] = cell
        for row in range(-width, width + 1, width):
            for other in range(cell + row - 1, cell + row + 2):
                above = parent[np.uintp(other)]
                if above >= 0 and above != parent[np.uintp(cell)]:
                    union(parent, cell, other)


@kernel
def number_roots(parent: np.ndarray, cells: np.ndarray, slots: np.ndarray, out: np.ndarray) -> None:
    """For each of `cells`, the index of the last one in the same set."""
    for index in range(len(cells)):
        out[index] = find(parent, cells[index])
        slots[np.uintp(out[index])] = index
    for index in range(len(cells)):
        out[index] = slots[np.uintp(out[index])]


@kernel
def sum_overlaps(
    table: tuple[np.ndarray, np.ndarray, np.ndarray],
    region_of: np.ndarray,
    areas: np.ndarray,
    scratch: np.ndarray,
    best: np.ndarray,
) -> tuple[float, float]:
    """Sums of n**2 and n log n over the overlaps n, and each true region's best IoU.

    `table` lists, for each true region in CSR form, the atoms that it meets and by how many
    pixels; `region_of` maps atoms to regions. `scratch` is zero before and after.
    """
    starts, atoms, counts = table
    squares = logs = 0.0
    for truth in range(len(best)):
        area = 0
        for entry in range(starts[truth], starts[truth + 1]):
            scratch[np.uintp(region_of[np.uintp(atoms[entry])])] += counts[entry]
            area += counts[entry]
        best[truth] = 0.0
        for entry in range(starts[truth], starts[truth + 1]):
            region = np.uintp(region_of[np.uintp(atoms[entry])])
            shared = float(scratch[region])
            if shared > 0:
                scratch[region] = 0
                squares += shared * shared
                logs += shared * math.log2(shared)
                best[truth] = max(best[truth], shared / (area + areas[region] - shared))
    return squares, logs
