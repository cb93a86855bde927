"""Which regions touch, and what they hold."""

import numpy as np

from ncutws._core._kernels.grouping import fill
from ncutws._core._kernels.machine import greater, lesser, lowest_bit
from ncutws._core._kernels.union_find import find, union
from ncutws._core.jit import inline, kernel

RECENT_BITS = 13
# The columns of a float64 record. The first holds the bits of ``high << 32 | low``, and the last
# two are left out without a relief.
NODES, FACES, SADDLE, TOTAL = range(4)

Scratch = tuple[np.ndarray, np.ndarray, np.ndarray]  # flags, their int64 view, and their indices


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
    # A diagonal contact adds nothing when the two regions also meet, no higher, round a corner.
    left, right = labels[first + leg :], labels[first + jump - leg :]
    if not diagonal:
        for x in range(count):
            flags[x] = (here[x] != there[x]) & (min(here[x], there[x]) != 0)
    elif relief is None:
        for x in range(count):
            one, other = here[x], there[x]
            apart = (left[x] != one) & (left[x] != other) & (right[x] != one) & (right[x] != other)
            flags[x] = (one != other) & (min(one, other) != 0) & apart
    else:
        near, far = relief[first:], relief[first + jump :]
        over_left, over_right = relief[first + leg :], relief[first + jump - leg :]
        for x in range(count):
            one, other, top = here[x], there[x], greater(near[x], far[x])
            apart = ((left[x] != one) & (left[x] != other)) | (over_left[x] > top)
            apart &= ((right[x] != one) & (right[x] != other)) | (over_right[x] > top)
            flags[x] = (one != other) & (min(one, other) != 0) & apart


@kernel
def list_contacts(
    labels: np.ndarray,
    relief: np.ndarray | None,
    shape: tuple[int, int, int],
    row: int,
    step: np.ndarray,
    scratch: Scratch,
) -> tuple[int, int, int]:
    """List the pixels of a row that have another region one `step` on, in no useful order.

    Returns their count, the flat step, and 1 if it crosses a face. `labels` and `relief` are flat.
    """
    flags, words, found = scratch
    pairs = _row_pairs(shape, row, step)
    first, width, jump, _ = pairs
    face = int(abs(step[0]) + abs(step[1]) + abs(step[2]) == 1)
    if width == 0:
        return 0, jump, face
    _flag_contacts(labels, relief, pairs, face == 0, flags)
    for x in range(64):
        flags[np.uintp(width + x)] = 0
    count = 0
    for block in range((width + 63) >> 6):
        bits = np.int64(0)
        for word in range(8):
            bits |= words[np.uintp(8 * block + word)] << word
        rest = np.int64(bits).view(np.uint64)
        while rest:
            bit = np.intp(lowest_bit(rest))  # type: ignore[arg-type]
            found[np.uintp(count)] = first + 64 * block + 8 * (bit & 7) + (bit >> 3)
            count += 1
            rest &= rest - np.uint64(1)
    return count, jump, face


@inline
def pair_at(labels: np.ndarray, here: int, there: int) -> tuple[int, int]:
    """The nodes of two pixels as ``high << 32 | low``, and their slot among the recent pairs."""
    one, other = np.int64(labels[here]), np.int64(labels[there])
    low, high = min(one, other) - 1, max(one, other) - 1
    slot = np.uintp(((low * 40503 + high) * 37) & ((1 << RECENT_BITS) - 1))
    return (high << 32) | low, slot  # type: ignore[return-value]


@kernel
def record_contacts(
    labels: np.ndarray,
    relief: np.ndarray | None,
    shape: tuple[int, int, int],
    rows: tuple[int, int],
    later: np.ndarray,
    records: tuple[np.ndarray, np.ndarray],
    scratch: tuple[Scratch, np.ndarray, np.ndarray],
) -> tuple[int, int]:
    """Record the pairs of regions that touch, until the records may run out.

    `records` come with their int64 view.
    A small table of recent pairs catches most repeats; the caller merges the rest. Returns the
    number of records and the first row not yet read. `labels` and `relief` are flat.
    """
    values, bits = records
    listed, indices, recent = scratch
    found, count = listed[2], 0
    for record in range(len(values)):
        values[record, FACES] = 0
        if relief is not None:
            values[record, SADDLE], values[record, TOTAL] = np.inf, 0
    for row in range(rows[0], rows[1]):
        if count + len(later) * shape[2] >= len(values):
            return count, row
        for step in range(len(later)):
            contacts, jump, face = list_contacts(labels, relief, shape, row, later[step], listed)
            for contact in range(contacts):
                pixel = found[contact]
                pair, slot = pair_at(labels, np.uintp(pixel), np.uintp(pixel + jump))
                new = int(recent[slot, 0] != pair)
                index = recent[slot, 1] + new * (count - recent[slot, 1])
                count += new
                recent[slot, 0], recent[slot, 1] = pair, index
                bits[np.uintp(index), NODES], indices[contact] = pair, index
            for contact in range(contacts):
                pixel, at = found[contact], np.uintp(indices[contact])
                values[at, FACES] += face
                if relief is not None:
                    near = np.float64(relief[np.uintp(pixel)])
                    far = np.float64(relief[np.uintp(pixel + jump)])
                    values[at, SADDLE] = lesser(values[at, SADDLE], greater(near, far))
                    values[at, TOTAL] += face * 0.5 * (near + far)
    return count, rows[1]


@kernel
def range_keys(bits: np.ndarray, shift: int, keys: np.ndarray) -> None:
    for record in range(len(bits)):
        keys[record] = (bits[record, NODES] & 0xFFFFFFFF) >> shift


@kernel
def list_ends(bits: np.ndarray, ends: np.ndarray) -> tuple[int, int]:
    """The nodes of some records, counted from the least. Returns that, and how many they span."""
    least, greatest = 2**31 - 1, 0
    for record in range(len(bits)):
        least = min(least, bits[record, NODES] & 0xFFFFFFFF)
        greatest = max(greatest, bits[record, NODES] >> 32)
    for record in range(len(bits)):
        ends[record, 0] = (bits[record, NODES] & 0xFFFFFFFF) - least
        ends[record, 1] = (bits[record, NODES] >> 32) - least
    return least, max(greatest - least + 1, 0)


@kernel
def merge_records(
    records: np.ndarray,
    ends: np.ndarray,
    first: int,
    indices: np.ndarray,
    borders: tuple[np.ndarray, ...],
) -> None:
    """Sum up records, whose `ends` count from `first`, into the borders at `indices`."""
    edges, lengths, saddles, means = borders
    fill(lengths, 0)
    fill(saddles, np.inf)
    fill(means, 0.0)
    for record in range(len(indices)):
        edge = np.uintp(indices[record])
        edges[edge, 0], edges[edge, 1] = ends[record, 0] + first, ends[record, 1] + first
        lengths[edge] += records[record, FACES]
        if len(saddles):
            saddles[edge] = lesser(saddles[edge], records[record, SADDLE])
            means[edge] += records[record, TOTAL]
    for border in range(len(means)):
        means[border] = means[border] / lengths[border] if lengths[border] > 0 else saddles[border]


@kernel
def record_saddles(
    labels: np.ndarray,
    relief: np.ndarray,
    shape: tuple[int, int, int],
    rows: tuple[int, int],
    later: np.ndarray,
    records: tuple[np.ndarray, np.ndarray],
    scratch: tuple[Scratch, np.ndarray, np.ndarray, np.ndarray],
) -> tuple[int, int]:
    """Like `record_contacts`, for the pairs and their saddles alone, and twice as fast.

    A record stays in the table of recent pairs, at first zeros, until another needs its slot.
    """
    pairs, saddles = records
    listed, recent, lowest, zero_and_infinity = scratch
    found, count, row = listed[2], 0, rows[0]
    while row < rows[1] and count + len(later) * shape[2] + len(recent) < len(pairs):
        for step in range(len(later)):
            contacts, jump, _ = list_contacts(labels, relief, shape, row, later[step], listed)
            for contact in range(contacts):
                here, there = np.uintp(found[contact]), np.uintp(found[contact] + jump)
                pair, slot = pair_at(labels, here, there)
                slot &= np.uintp(len(recent) - 1)
                # No branch could be predicted: write always, and count only what leaves the table.
                old, height = recent[slot], lowest[slot]
                pairs[np.uintp(count)], saddles[np.uintp(count)] = old, height
                count += int((old != pair) & (old != 0))
                top = np.float64(greater(relief[here], relief[there]))
                recent[slot] = pair
                lowest[slot] = lesser(height + zero_and_infinity[np.uintp(old != pair)], top)
        row += 1
    for slot in range(len(recent)):
        pairs[np.uintp(count)], saddles[np.uintp(count)] = recent[slot], lowest[slot]
        count += int(recent[slot] != 0)
    return count, row


@kernel
def drop_bypassed(edges: np.ndarray, saddles: np.ndarray, parent: np.ndarray) -> int:
    """Move to the front the sorted edges whose ends no lower path joins; return their count."""
    for edge in range(len(edges)):  # a band holds few of the nodes, so set up only those
        for node in (edges[edge, 0], edges[edge, 1]):
            parent[np.uintp(node)] = node
    count, joined, level = 0, 0, -np.inf
    for edge in range(len(edges)):
        if saddles[edge] != level:
            for kept in range(joined, count):
                union(parent, edges[np.uintp(kept), 0], edges[np.uintp(kept), 1])
            joined, level = count, saddles[edge]
        first, second, index = edges[edge, 0], edges[edge, 1], np.uintp(count)
        edges[index, 0], edges[index, 1], saddles[index] = first, second, level
        count += int(find(parent, first) != find(parent, second))
    return count
