"""The outlines of regions: drawn, boxed and traced."""

import numpy as np

from ncutws._jit import inline, kernel
from ncutws._kernels.union_find import find, union


@inline
def _add_borders(labels: np.ndarray, y: int, thickness: int, flags: np.ndarray) -> None:
    """Shift in a bit along a row: whether a line this thick, centred on the borders, passes."""
    height, width = labels.shape
    before, after = thickness // 2, thickness - thickness // 2
    row, above, below = labels[y], labels[max(y - before, 0)], labels[min(y + after, height - 1)]
    inner = max(width - thickness, 0)
    left, here, right = row, row[before:], row[thickness:]
    up, down, target = above[before:], below[before:], flags[before:]
    for x in range(inner):
        own = here[x]
        crossed = (left[x] != own) | (right[x] != own) | (up[x] != own) | (down[x] != own)
        target[x] += target[x] + crossed
    for index in range(width - inner):
        x = index if index < before else index + inner
        own, first, last = row[x], row[max(x - before, 0)], row[min(x + after, width - 1)]
        crossed = (first != own) | (last != own) | (above[x] != own) | (below[x] != own)
        flags[x] += flags[x] + crossed


@kernel
def draw_borders(
    labels: np.ndarray,
    first: int,
    thickness: tuple[int, int],
    colour: tuple[int, int, int],
    flags: np.ndarray,
    picture: np.ndarray,
) -> None:
    """Draw on the RGB rows from `first` on: a line, over a wider one that darkens."""
    for y in range(len(picture)):
        for x in range(len(flags)):
            flags[x] = 0
        for index in range(2):
            _add_borders(labels, first + y, thickness[index], flags)
        row = picture[y]
        for x in range(len(flags)):
            if flags[x] != 0:
                for channel in range(3):
                    row[x, channel] = colour[channel] if flags[x] > 1 else row[x, channel] >> 1


@kernel
def grow_boxes(labels: np.ndarray, boxes: np.ndarray) -> None:
    """Widen ``boxes[label]``, (first, past the last) by (z, y, x), to hold each run of it."""
    depth, height, width = labels.shape
    for z in range(depth):
        for y in range(height):
            row, start = labels[z, y], 0
            for x in range(1, width + 1):
                if x == width or row[x] != row[start]:
                    box = boxes[row[start]]
                    box[0, 0], box[1, 0] = min(box[0, 0], z), z + 1
                    box[0, 1], box[1, 1] = min(box[0, 1], y), max(box[1, 1], y + 1)
                    box[0, 2], box[1, 2] = min(box[0, 2], start), max(box[1, 2], x)
                    start = x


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
