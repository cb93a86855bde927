"""Weighted sums of neighbouring rows or columns."""

import numpy as np

from ncutws._core.jit import kernel


@kernel
def mix_rows(
    source: np.ndarray, indices: np.ndarray, weights: np.ndarray, result: np.ndarray
) -> None:
    """Row y of `result` is the sum of the rows ``indices[y]``, times ``weights[y]``."""
    for y in range(len(result)):
        target = result[y]
        for x in range(len(target)):
            target[x] = 0
        for tap in range(weights.shape[1]):
            row, weight = source[np.uintp(indices[y, tap])], weights[y, tap]
            for x in range(len(target)):
                target[x] += weight * np.float32(row[x])


@kernel
def mix_columns(
    source: np.ndarray, indices: np.ndarray, weights: np.ndarray, result: np.ndarray
) -> None:
    """The same along the middle axis of (H, W, C) arrays."""
    for y in range(len(result)):
        row, target = source[y], result[y]
        for x in range(len(target)):
            if target.shape[1] == 3:
                a = b = c = np.float32(0)
                for tap in range(weights.shape[1]):
                    weight, pixel = weights[x, tap], row[np.uintp(indices[x, tap])]
                    a, b, c = a + weight * pixel[0], b + weight * pixel[1], c + weight * pixel[2]
                target[x, 0], target[x, 1], target[x, 2] = a, b, c
                continue
            for channel in range(target.shape[1]):
                total = np.float32(0)
                for tap in range(weights.shape[1]):
                    total += weights[x, tap] * row[np.uintp(indices[x, tap]), channel]
                target[x, channel] = total
