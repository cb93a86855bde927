"""Between an image and its smaller copy."""

import numpy as np

from ncutws._jit import float_kernel, kernel


@float_kernel
def shrink_rows(
    plane: np.ndarray,
    channels: int,
    first: int,
    steps: tuple[float, float],
    sums: np.ndarray,
    result: np.ndarray,
) -> None:
    """Means over boxes of `steps` pixels of a (H, W * C) plane, for the rows from `first` on."""
    real, (down, along) = sums.dtype.type, steps
    width = plane.shape[1] // channels
    for y in range(len(result)):
        top = (first + y) * down
        for x in range(len(sums)):
            sums[x] = 0
        for source in range(int(top), min(int(top + down) + 1, len(plane))):
            row = plane[source]
            weight = real((min(source + 1, top + down) - max(source, top)) / (down * along))
            for x in range(len(sums)):
                sums[x] += weight * real(row[x])
        target = result[y]
        for x in range(len(target) // channels):
            start, stop = x * along, min((x + 1) * along, width)
            left, right = int(start), min(int(stop), width - 1)
            before, after = real(start - left), real(stop - right)
            for channel in range(channels):
                total = after * sums[np.uintp(right * channels + channel)]
                total -= before * sums[np.uintp(left * channels + channel)]
                for column in range(left, right):
                    total += sums[np.uintp(column * channels + channel)]
                target[np.uintp(x * channels + channel)] = total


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
