"""The outlines of regions: drawn, boxed and traced."""

import numpy as np

from ncutws._core.jit import kernel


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
