"""Between an image and its smaller copy."""

import numpy as np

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
