"""Which regions touch, and what they hold."""

import numpy as np

from ncutws._jit import inline, kernel

RECENT_BITS = 13


@inline
def _row_pairs(shape: tuple[int, ...], row: int, step: np.ndarray) -> tuple[int, int, int, int]:
    """The pixels of a row that have a neighbour one `step` on: the first, and how many.

    Then the flat step, and its first leg: where a diagonal step can turn the corner.
    """
    depth, height, width = shape
    z, y, dz, dy, dx = row // height, row % height, step[0], step[1], step[2]
    count = width - abs(dx) if z + dz < depth and 0 <= y + dy < height else 0
    across = (dz * height + dy) * width
    return row * width + max(0, -dx), count, across + dx, across if dx != 0 else dy * width


@inline
def _flag_contacts(
    labels: np.ndarray,
    relief: np.ndarray | None,
    pairs: tuple[int, int, int, int],
    diagonal: bool,
    flags: np.ndarray,
) -> None:
    first, count, jump, leg = pairs
    here, there = labels[first:], labels[first + jump :]
    for x in range(count):
        flags[x] = (here[x] != there[x]) & (here[x] != 0) & (there[x] != 0)
    if not diagonal:
        return
    # A diagonal contact adds nothing when the two regions also meet, no higher, round the corner.
    for corner in (first + leg, first + jump - leg):
        via = labels[corner:]
        if relief is None:
            for x in range(count):
                flags[x] &= (via[x] != here[x]) & (via[x] != there[x])
        else:
            low, high, middle = relief[first:], relief[first + jump :], relief[corner:]
            for x in range(count):
                higher = (middle[x] > low[x]) & (middle[x] > high[x])
                flags[x] &= ((via[x] != here[x]) & (via[x] != there[x])) | higher


@kernel
def record_contacts(
    labels: np.ndarray,
    relief: np.ndarray | None,
    shape: tuple[int, int, int],
    rows: tuple[int, int],
    later: np.ndarray,
    records: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> tuple[int, int]:
    """Record the pairs of regions that touch, until the records may run out.

    A record has the two nodes, the number of pixel faces, the lowest pass and the summed height.
    A small table of recent pairs catches most repeats; the caller merges the rest. Returns the
    number of records and the first row not yet read. `labels` and `relief` are flat.
    """
    edges, lengths, passes, totals = records
    flags, found, recent = scratch
    count = 0
    for row in range(rows[0], rows[1]):
        if count + len(later) * shape[2] >= len(lengths):
            return count, row
        for step in range(len(later)):
            pairs = _row_pairs(shape, row, later[step])
            first, width, jump, _ = pairs
            if width == 0:
                continue
            face = int(abs(later[step, 0]) + abs(later[step, 1]) + abs(later[step, 2]) == 1)
            _flag_contacts(labels, relief, pairs, face == 0, flags)
            contacts = 0
            for x in range(width):
                found[np.uintp(contacts)] = x
                contacts += int(flags[x])
            for contact in range(contacts):
                pixel = first + int(found[contact])
                here, there = np.uintp(pixel), np.uintp(pixel + jump)
                one, other = int(labels[here]), int(labels[there])
                low, high = min(one, other) - 1, max(one, other) - 1
                slot = np.uintp(((low * 40503 + high) * 37) & ((1 << RECENT_BITS) - 1))
                key = (low << 32) | high
                new = int(recent[slot, 0] != key)
                index = np.uintp(recent[slot, 1] + new * (count - recent[slot, 1]))
                count += new
                recent[slot, 0], recent[slot, 1] = key, index
                edges[index, 0], edges[index, 1] = low, high
                lengths[index] += face
                if relief is not None:
                    near, far = np.float64(relief[here]), np.float64(relief[there])
                    passes[index] = min(passes[index], max(near, far))
                    totals[index] += face * 0.5 * (near + far)
    return count, rows[1]


@kernel
def label_ranges(labels: np.ndarray, ranges: np.ndarray) -> None:
    """Least positive and greatest label of each row."""
    for row in range(len(labels)):
        values, low, high = labels[row], np.int32(0x7FFFFFFF), np.int32(0)
        for x in range(len(values)):
            low = min(low, values[x] if values[x] > 0 else np.int32(0x7FFFFFFF))
            high = max(high, values[x])
        ranges[row, 0], ranges[row, 1] = low, high


@kernel
def sum_regions(
    labels: np.ndarray, pixels: np.ndarray, ranges: np.ndarray, first: int, sums: np.ndarray
) -> None:
    """Add up area, coordinates and channels for the labels from `first` that have a row of sums.

    Threads own labels, not pixels, so that each sum is taken in scan order.
    """
    _, height, width, channels = pixels.shape
    for row in range(len(labels)):
        if ranges[row, 1] < first or ranges[row, 0] >= first + len(sums):
            continue
        z, y = row // height, row % height
        values, colours = labels[row], pixels[z, y]
        for x in range(width):
            node = int(values[x]) - first
            if 0 <= node < len(sums):
                region = sums[np.uintp(node)]
                region[0] += 1
                region[1] += z
                region[2] += y
                region[3] += x
                if channels == 3:  # a loop of unknown length costs more than the sums
                    region[4] += colours[x, 0]
                    region[5] += colours[x, 1]
                    region[6] += colours[x, 2]
                elif channels == 1:
                    region[4] += colours[x, 0]
                else:
                    for channel in range(channels):
                        region[4 + channel] += colours[x, channel]
