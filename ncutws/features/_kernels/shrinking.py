"""Box means over a coarser grid."""

import numpy as np

from ncutws._core.jit import float_kernel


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
