"""Between an image and its smaller copy."""

import numpy as np

from ncutws._core._kernels.portable import Run, each, lower
from ncutws._core.jit import kernel


@kernel
def sink_seeds(
    run: Run,
    relief: np.ndarray,
    seeds: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    stretch: int,
) -> None:
    """Set to -1 each pixel of a larger relief whose row and column in `seeds` hold one.

    An item is a `stretch` of a row.
    """
    stretches = (len(columns) + stretch - 1) // stretch
    for item in each(run):
        y, first = item // stretches, item % stretches * stretch
        source, row, own = seeds[rows[y]], relief[y, first:], columns[first : first + stretch]
        for x in range(len(own)):
            sunk = np.float32(source[own[x]] != 0)
            row[x] = row[x] * (np.float32(1) - sunk) - sunk


@kernel
def list_ballots(seeds: np.ndarray, basins: np.ndarray, ballots: np.ndarray) -> int:
    """The basin, seed and length of each run of flat pixels that agree; returns how many."""
    count, start = 0, 0
    for pixel in range(1, len(seeds) + 1):
        at, last = np.uintp(min(pixel, len(seeds) - 1)), np.uintp(pixel - 1)
        row = ballots[np.uintp(count)]
        row[0], row[1], row[2] = basins[last], seeds[last], pixel - start
        ends = (seeds[at] != seeds[last]) | (basins[at] != basins[last]) | (at == last)
        count += int(ends & (seeds[last] != 0))
        start += int(ends) * (pixel - start)
    return count


@kernel
def vote_seeds(ballots: np.ndarray, votes: np.ndarray) -> None:
    """Boyer and Moore's majority vote. A row of `votes` holds the leading seed and its lead."""
    for index in range(len(ballots)):
        vote, seed, weight = (
            votes[np.uintp(ballots[index, 0])],
            ballots[index, 1],
            ballots[index, 2],
        )
        if seed == vote[0]:
            vote[1] += weight
        else:
            vote[0], vote[1] = seed if weight > vote[1] else vote[0], abs(vote[1] - weight)


@kernel
def mark_insides(
    run: Run, padded: np.ndarray, relief: np.ndarray, floors: np.ndarray, seeds: np.ndarray
) -> None:
    """For some rows, keep the labels that all eight neighbours share. Those get a floor of -1."""
    for y in each(run):
        above, row, below, target = padded[y], padded[y + 1], padded[y + 2], seeds[y]
        for x in range(len(target)):
            own = row[x + 1]
            inside = (row[x] == own) & (row[x + 2] == own)
            for step in range(3):
                inside &= (above[x + step] == own) & (below[x + step] == own)
            target[x] = own * inside
        for x in range(len(target)):
            lower(floors, row[x + 1], relief[y, x] if target[x] == 0 else np.float32(-1))


@kernel
def mark_floors(
    run: Run, labels: np.ndarray, relief: np.ndarray, floors: np.ndarray, seeds: np.ndarray
) -> None:
    """Add the pixels that lie on their floor. Those that were sunk to -1 before stay seeds."""
    for y in each(run):
        row, target = labels[y], seeds[y]
        for x in range(len(target)):
            target[x] |= row[x] * (relief[y, x] == floors[np.uintp(row[x])])
