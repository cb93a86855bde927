"""Turning the regions of a cut back into a label image."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core._kernels.grouping import look_up
from ncutws._core.checks import frozen
from ncutws._core.threads import bands, parallel_map

_SMALL_PIXELS = 1 << 13
_BAND_PIXELS = 1 << 18  # read twice while it is in the cache


def check_labels(labels: ArrayLike, error: type[Exception]) -> np.ndarray:
    """An integer label image. The type of `error` for any other is scikit-image's."""
    array = np.asarray(labels)
    if array.size == 0:
        raise ValueError(f"labels is empty: its shape is {array.shape}")
    if array.dtype.kind not in "biu":
        raise error(f"labels must be an array of integers, not of dtype {array.dtype}")
    return np.asarray(array, np.uint8 if array.dtype == bool else array.dtype.newbyteorder("="))


def paint(
    labels: np.ndarray, old: np.ndarray, new: np.ndarray, dtype: Any, keep_others: bool
) -> np.ndarray:
    """Replace each `old` label by its `new` one. Others are kept, or else become 0."""
    top = int(_unsigned(old.astype(np.int64, copy=False)).max(initial=0))
    if top < labels.size + 256 and top < 1 << (8 * labels.itemsize - (labels.dtype.kind == "i")):
        table = np.arange(top + 1, dtype=dtype) if keep_others else np.zeros(top + 1, dtype)
        table[old] = new
        result, greatest = _look_up(labels, table)
        if greatest == top:
            return result
    # Labels that are negative, far apart or not in the graph.
    values, codes = np.unique(labels, return_inverse=True)
    if len(old) and old.max() > values[-1]:
        raise IndexError(f"rag holds label {old.max()}, but labels ends at {values[-1]}")
    table, present = (values * keep_others).astype(dtype), np.isin(old, values)
    table[np.searchsorted(values, old[present].astype(values.dtype))] = new[present]
    return table[codes.reshape(labels.shape)]


def _look_up(labels: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, int]:
    """``table[labels]`` for the labels within the table, and the greatest as an unsigned one."""
    if labels.size <= _SMALL_PIXELS:
        return table.take(labels.astype(np.intp), mode="clip"), int(_unsigned(labels).max())
    result = np.empty(labels.shape, table.dtype)
    source, target, table = frozen(labels).reshape(-1), result.reshape(-1), frozen(table)

    def paint_band(run: slice) -> int:
        look_up((run.start, run.stop), source, table, target)
        return int(_unsigned(source[run]).max())

    return result, max(parallel_map(paint_band, bands(source.size, 1, _BAND_PIXELS)))


def _unsigned(labels: np.ndarray) -> np.ndarray:
    """A view in which one maximum also finds negative labels."""
    return labels.view(f"u{labels.itemsize}")
