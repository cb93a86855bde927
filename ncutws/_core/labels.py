"""Label images from anywhere, renumbered for the kernels."""

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import checks
from ncutws._core.checks import frozen
from ncutws._core.device import namespace


def compact_labels(labels: ArrayLike, name: str = "labels") -> tuple[np.ndarray, np.ndarray]:
    """int32 labels from 0 to at most their count, and the value that each one stands for.

    0 stays 0. Some labels may be unused.
    """
    array = checks.as_numbers(labels, name)
    checks.check_grid(array.shape, name, (2, 3))
    if array.dtype.kind not in "iu":
        array = checks.as_labels(array, name, negative=True)
    low, high = map(int, checks.finite_range(array, name))
    if low >= 0 and high <= array.size:
        return frozen(array, np.int32), namespace(array).arange(high + 1)
    values = np.unique(array[array != 0])
    numbers = np.where(array != 0, np.searchsorted(values, array) + 1, 0)
    return frozen(numbers, np.int32), np.concatenate(
        [namespace(array).zeros(1, values.dtype), values]
    )
