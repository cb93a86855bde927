"""The histogram of a float image."""

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.threads import bands, parallel_map
from ncutws.features._kernels.histogram import add_counts


def count_between(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """As `np.histogram` counts, for even and distinct `edges` that span the values."""
    flat = frozen(values).reshape(-1)

    def count(run: slice) -> np.ndarray:
        counts = np.zeros((4, len(edges) - 1), np.int64)
        add_counts(flat[run], edges, counts)
        return counts

    return np.sum(
        parallel_map(count, bands(flat.size, 1, max(1 << 18, 64 * len(edges)))), axis=(0, 1)
    )
