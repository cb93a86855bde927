"""Counting values into even bins."""

import numpy as np

from ncutws._core.jit import kernel


@kernel
def add_counts(values: np.ndarray, edges: np.ndarray, counts: np.ndarray) -> None:
    """The rows of `counts` take turns, so that a run of equal values does not wait on one."""
    last, low = len(edges) - 2, np.float64(edges[0])
    scale = (last + 1) / (edges[-1] - low)
    for index in range(len(values)):
        value = values[index]
        guess = min(max(int((value - low) * scale), 0), last)
        below, above = value < edges[np.uintp(guess)], value >= edges[np.uintp(guess + 1)]
        counts[index & 3, np.uintp(min(guess - int(below) + int(above), last))] += 1
