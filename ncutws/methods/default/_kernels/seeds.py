"""Between an image and its smaller copy."""

import numpy as np

from ncutws._core._kernels.machine import lesser
from ncutws._core.jit import kernel


@kernel
def sink_seeds(
    seeds: np.ndarray, rows: np.ndarray, columns: np.ndarray, relief: np.ndarray
) -> None:
    """Set to -1 each pixel of a larger relief whose row and column in `seeds` hold one."""
    for y in range(len(rows)):
        source, row = seeds[rows[y]], relief[y]
        for x in range(len(columns)):
            sunk = np.float32(source[columns[x]] != 0)
            row[x] = row[x] * (np.float32(1) - sunk) - sunk


@kernel
def vote_seeds(
    seeds: np.ndarray, basins: np.ndarray, rows: np.ndarray, columns: np.ndarray, votes: np.ndarray
) -> None:
    """Majority vote, in one pass, of the seeds whose centre lies in each basin of a larger image.

    A row of `votes` holds the leading seed and its lead.
    """
    for y in range(len(seeds)):
        row = basins[rows[y]]
        for x in range(len(columns)):
            seed, vote = seeds[y, x], votes[np.uintp(row[columns[x]])]
            leader = seed if (vote[1] == 0) & (seed != 0) else vote[0]
            vote[0] = leader
            vote[1] += int(seed != 0) * (2 * int(seed == leader) - 1)


@kernel
def mark_insides(
    padded: np.ndarray, relief: np.ndarray, floors: np.ndarray, seeds: np.ndarray
) -> None:
    """Keep the labels that all eight neighbours share, or else those of a basin's lowest pixels.

    Pixels that were sunk to -1 as seeds at the size before stay seeds.
    """
    for y in range(len(seeds)):
        above, row, below, target = padded[y], padded[y + 1], padded[y + 2], seeds[y]
        for x in range(len(target)):
            own = row[x + 1]
            inside = (row[x] == own) & (row[x + 2] == own)
            for step in range(3):
                inside &= (above[x + step] == own) & (below[x + step] == own)
            target[x] = own * inside
        for x in range(len(target)):
            label = np.uintp(row[x + 1])
            floors[label] = lesser(
                floors[label], relief[y, x] if target[x] == 0 else np.float32(-1)
            )
    for y in range(len(seeds)):
        row, target = padded[y + 1, 1:], seeds[y]
        for x in range(len(target)):
            target[x] |= row[x] * (relief[y, x] == floors[np.uintp(row[x])])
