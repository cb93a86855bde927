"""SLIC's steps, on (rows, channels, width) planes. A centre is (z, y, x, *values)."""

import numpy as np

from ncutws._core.jit import inline, kernel


@inline
def _claim(
    pixels: np.ndarray,
    left: int,
    centre: np.ndarray,
    terms: tuple[float, float],
    scratch: tuple[np.ndarray, ...],
    label: int,
) -> None:
    """Give a centre the pixels of a row to which it is strictly nearest so far."""
    (away, weight), (across, colours, best, labels) = terms, scratch
    if len(pixels) == 3:
        a, b, c, p, q, r = (
            pixels[0, left:],
            pixels[1, left:],
            pixels[2, left:],
            centre[3],
            centre[4],
            centre[5],
        )
        for x in range(len(across)):
            colour = (a[x] - p) * (a[x] - p) + (b[x] - q) * (b[x] - q) + (c[x] - r) * (c[x] - r)
            distance, old, owner = (away + across[x]) * weight + colour, best[x], labels[x]
            labels[x] = label if distance < old else owner
            best[x] = distance if distance < old else old
        return
    for channel in range(len(pixels)):
        row, value = pixels[channel, left:], centre[3 + channel]
        for x in range(len(across)):
            square = (row[x] - value) * (row[x] - value)
            colours[x] = colours[x] + square if channel else square
    for x in range(len(across)):
        distance, old, owner = (away + across[x]) * weight + colours[x], best[x], labels[x]
        labels[x] = label if distance < old else owner
        best[x] = distance if distance < old else old


@inline
def _squared_step(centre: float, at: int, step: float, room: np.ndarray) -> float:
    room[0] = at  # in the image's own precision
    length = step * (centre - room[0])
    return length * length


@kernel
def assign_rows(
    planes: np.ndarray,
    rows: tuple[int, int, int],
    centres: np.ndarray,
    windows: np.ndarray,
    factors: np.ndarray,
    scratch: np.ndarray,
    labels: np.ndarray,
    ranges: np.ndarray,
) -> None:
    """Label some rows, and note each one's least and greatest label.

    `rows` is (first, last, height). `factors` has the spacing and the weight of space.
    """
    (first, last, height), across, colours = rows, scratch[-1], scratch[-2]
    for row in range(last - first):
        best = scratch[row]
        for x in range(len(best)):
            best[x] = np.inf
    for label in range(len(centres)):
        centre, low, high = centres[label], windows[label, 0], windows[label, 1]
        left, width, is_ready = low[2], high[2] - low[2], False
        for z in range(max(low[0], first // height), min(high[0], (last - 1) // height + 1)):
            for row in range(max(z * height + low[1], first), min(z * height + high[1], last)):
                for x in range(0 if is_ready else width):
                    across[x] = _squared_step(centre[2], left + x, factors[2], colours)
                away, is_ready = _squared_step(centre[0], z, factors[0], colours), True
                away += _squared_step(centre[1], row - z * height, factors[1], colours)
                own = across[:width], colours, scratch[row - first, left:], labels[row, left:]
                _claim(planes[row], left, centre, (away, factors[3]), own, np.int32(label))
    for row in range(first, last):
        line = labels[row]
        least = most = line[0]
        for x in range(len(line)):
            least, most = min(least, line[x]), max(most, line[x])
        ranges[row, 0], ranges[row, 1] = least, most


@kernel
def sum_clusters(
    planes: np.ndarray,
    height: int,
    labels: np.ndarray,
    ranges: np.ndarray,
    share: tuple[int, int],
    sums: np.ndarray,
    counts: np.ndarray,
) -> None:
    """For a share of the labels, pixel after pixel in scan order."""
    for row in range(len(labels)):
        if ranges[row, 1] < share[0] or ranges[row, 0] >= share[1]:
            continue
        line, pixels, start = labels[row], planes[row], 0
        z, y = np.float32(row // height), np.float32(row % height)
        while start < len(line):
            label, end = line[np.uintp(start)], start + 1
            while end < len(line) and line[np.uintp(end)] == label:
                end += 1
            if share[0] <= label < share[1]:
                own = sums[np.uintp(label)]
                counts[np.uintp(label)] += end - start
                a, b, c = own[0], own[1], own[2]
                for x in range(start, end):
                    a, b, c = a + z, b + y, c + np.float32(x)
                own[0], own[1], own[2] = a, b, c
                for channel in range(len(pixels)):
                    total, values = own[3 + channel], pixels[channel, start:end]
                    for x in range(len(values)):
                        total += values[x]
                    own[3 + channel] = total
            start = end


@kernel
def grow_pieces(
    labels: np.ndarray,
    jumps: np.ndarray,
    sizes: tuple[int, int],
    queue: np.ndarray,
    pieces: np.ndarray,
) -> None:
    """Number the pieces, of at most a size, within a wall of -1. `pieces` starts as -1.

    One under the least size takes the number that its search, breadth first, met last.
    """
    (least, most), number = sizes, 0
    for first in range(len(labels)):
        label = labels[first]
        if label < 0 or pieces[first] >= 0:
            continue
        pieces[first], queue[0], done, size, met = number, first, 0, 1, number
        while done < size < most:
            for step in range(len(jumps)):
                other = np.uintp(queue[np.uintp(done)] + jumps[step])
                piece = pieces[other]
                if piece < 0:
                    if labels[other] == label:
                        pieces[other], queue[np.uintp(size)] = number, other
                        size += 1
                        if size == most:
                            break
                elif piece != number:
                    met = piece
            done += 1
        for index in range(size if size < least else 0):
            pieces[np.uintp(queue[index])] = met
        number += int(size >= least)
