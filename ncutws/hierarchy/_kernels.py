"""The ultrametric contour map."""

import numpy as np

from ncutws._core.jit import kernel


@kernel
def interleave_cracks(
    below: np.ndarray, right: np.ndarray, levels: np.ndarray, rows: tuple[int, int], ucm: np.ndarray
) -> None:
    """Write some rows of pixels into a contour map, each with its two cracks and their corner.

    `below` and `right` hold indices in the rising `levels`.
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
