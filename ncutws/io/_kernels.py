"""The outlines of regions: drawn, boxed and traced."""

import numpy as np

from ncutws._core._kernels.union_find import find, union
from ncutws._core.jit import kernel


@kernel
def find_pieces(labels: np.ndarray, width: int, pieces: np.ndarray) -> int:
    """Give each pixel the first pixel of its 4-connected piece; return a bound on the corners.

    `labels` is flat, with a frame of zeros, and `pieces` starts as zeros.
    """
    runs = 0
    for pixel in range(width, len(labels) - width):
        own = labels[pixel]
        if own != 0:
            continues = labels[pixel - 1] == own
            pieces[pixel] = pieces[pixel - 1] if continues else pixel
            runs += int(not continues)
            if labels[pixel - width] == own and not (
                continues and labels[pixel - width - 1] == own
            ):
                union(pieces, pixel, pixel - width)
    for pixel in range(len(pieces)):
        pieces[pixel] = find(pieces, pixel)
    return 4 * runs


@kernel
def trace_rings(
    pieces: np.ndarray, width: int, seen: np.ndarray, corners: np.ndarray, rings: np.ndarray
) -> int:
    """Walk round every piece and every hole; return the number of rings.

    A corner is the pixel whose top left it is. A ring is (piece, end of its corners), and a
    piece's outer ring comes first. Where a piece touches itself at a corner the walk crosses
    over, so that no ring touches itself.
    """
    count, used = 0, 0
    for start in range(width, len(pieces) - width):
        piece = pieces[start]
        if piece == 0 or pieces[start - width] == piece or seen[start]:
            continue
        pixel, ahead, outward = start, 1, -width
        while True:
            if ahead == 1:
                if seen[pixel]:
                    break
                seen[pixel] = True
            crosses = pieces[pixel + ahead + outward] == piece
            if not crosses and pieces[pixel + ahead] == piece:
                pixel += ahead
                continue
            corners[used] = pixel + max(ahead, 0) + max(outward, 0)
            used += 1
            if crosses:
                pixel, ahead, outward = pixel + ahead + outward, outward, -ahead
            else:
                ahead, outward = -outward, ahead
        rings[count, 0], rings[count, 1] = piece, used
        count += 1
    return count
