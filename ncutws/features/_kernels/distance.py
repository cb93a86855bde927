"""Squared distances, one axis at a time.

After the first axis, each value becomes the least of ``values[i + k] + (k * step)**2``. Most
objects are thin, so that a few k, tried on sixteen pixels at once, settle it. A line where they do
not gets the lower envelope of those parabolas, in linear time.
"""

import numpy as np

from ncutws._core._kernels.lanes import LANES, add, any_above, load, minimum, repeat, store
from ncutws._core._kernels.machine import lesser
from ncutws._core.jit import inline, kernel

REACH = 160  # the greatest k that is tried
_NEVER = np.float32(np.inf)


@kernel
def count_steps(mask: np.ndarray, columns: tuple[int, int], laps: int, steps: np.ndarray) -> None:
    """For some columns, the rows to the nearest one outside the mask. Two `laps` wrap round."""
    (first, last), count = columns, len(mask)
    for y in range(laps * count):
        inside, row, before = (
            mask[y % count, first:last],
            steps[y % count, first:last],
            steps[(y - 1) % count, first:last],
        )
        for x in range(len(row)):
            further = before[x] + np.float32(1) if y else _NEVER
            row[x] = further if inside[x] else np.float32(0)
    for y in range(laps * count - 2, -1, -1):
        row, after = steps[y % count, first:last], steps[(y + 1) % count, first:last]
        for x in range(len(row)):
            row[x] = lesser(row[x], after[x] + np.float32(1))


@kernel
def lower_envelope(line: np.ndarray, step: float, wraps: bool, scratch: np.ndarray) -> None:
    """In place. The rows of `scratch` hold each parabola's centre, height, left end and value."""
    centres, heights, starts, values = scratch[0], scratch[1], scratch[2], scratch[3]
    length, count, weight = len(line), 0, 1 / (step * step)
    margin = (length + 1) // 2 if wraps else 0
    for at in range(-margin, length + margin):
        value = line[np.uintp(at + length * (int(at < 0) - int(at >= length)))]
        height = value * weight + at * at
        if height < np.inf:
            start = -np.inf
            while count:
                top = np.uintp(count - 1)
                start = (height - heights[top]) / (2 * (at - centres[top]))
                if start > starts[top]:
                    break
                count -= 1
            centres[count], heights[count], starts[count], values[count] = at, height, start, value
            count += 1
    for at in range(length - 1 if count else -1, -1, -1):
        while starts[np.uintp(count - 1)] > at:
            count -= 1
        away = (at - centres[np.uintp(count - 1)]) * step
        line[np.uintp(at)] = values[np.uintp(count - 1)] + away * away


@inline
def _nearby(
    source: np.ndarray, at: int, jumps: np.ndarray, costs: np.ndarray, out: np.ndarray, to: int
) -> bool:
    """Settle sixteen values, if `REACH` is enough. ``jumps[REACH + k]`` leads k steps on."""
    best = load(source, at)
    for k in range(1, REACH, 4):
        if not any_above(best, repeat(costs[k])):
            store(out, to, best)
            return True
        for far in range(k, k + 4):
            sides = minimum(
                load(source, at + jumps[REACH - far]), load(source, at + jumps[REACH + far])
            )
            best = minimum(best, add(sides, repeat(costs[far])))
    return False


@inline
def _beyond(index: int, length: int, wraps: bool) -> int:
    """Past a wall the edge repeats, which is further off than it really is, and so harmless."""
    return index % length if wraps else min(max(index, 0), length - 1)


@kernel
def spread_down(
    plane: np.ndarray,
    factor: float,
    axis: tuple[float, bool, np.ndarray],
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Along the columns of a plane of steps, which `factor` turns into lengths.

    `axis` has the step, whether it wraps, and the cost of each k. `scratch` has room for a strip of
    `LANES` columns with margins, for another without, the jumps within those, and the envelope.
    """
    (height, width), (step, wraps, costs), (strip, result, jumps, envelope) = (
        plane.shape,
        axis,
        scratch,
    )
    for left in range(0, width, LANES):
        count = min(LANES, width - left)
        for y in range(height):
            row, target = plane[y, left:], strip[(y + REACH) * LANES :]
            for x in range(LANES):
                length = row[min(x, count - 1)] * factor
                target[x] = length * length
        for y in range(-REACH, 0):
            store(
                strip, (y + REACH) * LANES, load(strip, (_beyond(y, height, wraps) + REACH) * LANES)
            )
        for y in range(height, height + REACH):
            store(
                strip, (y + REACH) * LANES, load(strip, (_beyond(y, height, wraps) + REACH) * LANES)
            )
        y = 0
        while y < height and _nearby(strip, (y + REACH) * LANES, jumps, costs, result, y * LANES):
            row, found = plane[y, left:], result[y * LANES :]
            for x in range(count):
                row[x] = found[x]
            y += 1
        for x in range(count if y < height else 0):
            for y in range(height):
                result[y] = strip[(y + REACH) * LANES + x]
            lower_envelope(result[:height], step, wraps, envelope)
            for y in range(height):
                plane[y, left + x] = result[y]


@kernel
def finish_rows(
    rows: np.ndarray,
    factors: tuple[float, float],
    axis: tuple[float, bool, np.ndarray],
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Along rows, and then the root, times the second factor. The rest is as in `spread_down`.

    The rows hold steps, unless the first factor is 0, and then squares.
    """
    width, (step, wraps, costs), (padded, result, jumps, envelope) = rows.shape[1], axis, scratch
    (before, after), line = factors, padded[REACH:]
    for y in range(len(rows)):
        row = rows[y]
        for x in range(width):
            line[x] = (row[x] * before) * (row[x] * before) if before else row[x]
        if wraps:
            for x in range(REACH + LANES):
                line[width + x] = line[x]
            for x in range(REACH - 1, -1, -1):
                padded[x] = line[(x - REACH) % width]
        else:
            first, last, behind = line[0], line[width - 1], line[width:]
            for x in range(REACH):
                padded[x] = first
            for x in range(REACH + LANES):
                behind[x] = last
        x = 0
        while x < width and _nearby(padded, x + REACH, jumps, costs, result, x):
            x += LANES
        squares = result if x >= width else line
        if x < width:
            lower_envelope(line[:width], step, wraps, envelope)
        for x in range(width):
            row[x] = np.sqrt(squares[x]) * after


@kernel
def average_corners(
    values: np.ndarray,
    slices: tuple[int, int],
    wraps: np.ndarray,
    sums: np.ndarray,
    means: np.ndarray,
) -> None:
    """For some slices, the mean of each voxel and the seven that share its last corner.

    `sums` is scratch, one longer than a row.
    """
    depth, height, width = values.shape
    for z in range(slices[0], slices[1]):
        near, far = values[z], values[_beyond(z + 1, depth, wraps[0])]
        for y in range(height):
            below = _beyond(y + 1, height, wraps[1])
            a, b, c, d, row, later = near[y], near[below], far[y], far[below], means[z, y], sums[1:]
            for x in range(width):
                sums[x] = (a[x] + b[x]) + (c[x] + d[x])
            sums[width] = sums[_beyond(width, width, wraps[2])]
            for x in range(width):
                row[x] = (sums[x] + later[x]) * np.float32(0.125)
