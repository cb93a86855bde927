"""Shrinking a relief by a random half of each block, and enlarging a density again."""

import numpy as np

from ncutws._core.jit import float_kernel, kernel

_FACTORS = np.array([1, 0], np.float32)


@kernel
def sample_blocks(
    relief: np.ndarray,
    mask: np.ndarray | None,
    block: tuple[int, int, int],
    draws: np.ndarray,
    sizes: np.ndarray,
    scratch: np.ndarray,
    result: np.ndarray,
) -> None:
    """The mean of half of each block's `sizes` pixels, rounded up; `result` starts as zeros.

    A pixel is taken with probability wanted / left, which makes all subsets equally likely.
    `draws` are uniform over uint16.
    """
    left, wanted = scratch[0], scratch[1]
    for z in range(result.shape[0]):
        for y in range(result.shape[1]):
            sums, size = result[z, y], sizes[z, y]
            for x in range(len(sums)):
                left[x], wanted[x] = size[x], (size[x] + 1) // 2
            for plane in range(z * block[0], min((z + 1) * block[0], relief.shape[0])):
                for row in range(y * block[1], min((y + 1) * block[1], relief.shape[1])):
                    heights, luck = relief[plane, row], draws[plane, row]
                    for x in range(len(sums)):
                        total, rest, due = sums[x], left[x], wanted[x]
                        for column in range(x * block[2], min((x + 1) * block[2], len(heights))):
                            pixel = np.uintp(column)
                            if mask is None or mask[plane, row, pixel]:
                                # -1 or 0, by arithmetic: no branch could be predicted.
                                taken = (np.int64(luck[pixel]) * rest - (due << 16)) >> 63
                                total += heights[pixel] * _FACTORS[np.uintp(taken + 1)]
                                rest, due = rest - 1, due + taken
                        sums[x], left[x], wanted[x] = total, rest, due
            for x in range(len(sums)):
                sums[x] /= max(1, (size[x] + 1) // 2)


@float_kernel
def add_enlarged(source: np.ndarray, factor: int, first: int, result: np.ndarray) -> None:
    """Interpolate linearly along the middle of three axes, for the indices from `first` on."""
    last = source.shape[1] - 1
    for outer in range(len(source)):
        for index in range(result.shape[1]):
            slot = min(max((first + index + 0.5) / factor - 0.5, 0.0), last)
            low = int(slot)
            share, sums = np.float32(slot - low), result[outer, index]
            before, after = source[outer, low], source[outer, min(low + 1, last)]
            for x in range(len(sums)):
                sums[x] += before[x] + share * (after[x] - before[x])
