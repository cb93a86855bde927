"""Painting regions from a table."""

import numpy as np

from ncutws._jit import kernel


@kernel
def look_up(labels: np.ndarray, table: np.ndarray, result: np.ndarray) -> None:
    last = np.uintp(len(table) - 1)
    for pixel in range(len(labels)):
        # Callers may hold on to their labels and change them; the clamp keeps that harmless.
        result[pixel] = table[min(np.uintp(labels[pixel]), last)]
