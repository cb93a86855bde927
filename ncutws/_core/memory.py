"""Arrays whose memory is used again once they and their views are gone.

An allocator returns blocks of this size to the system, and faulting their pages in again at each
call would add a third to the time of a small image.
"""

import functools
import math
import os
import weakref
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

_LEAST_BITS, _MOST_BITS = 17, 23  # blocks have 128 kB to 8 MB
_FEW = 1 << _LEAST_BITS - 4  # items of any type
_KEPT_BYTES = (8 << 20) * max(os.cpu_count() or 1, 2)  # of each size, at most

_free: dict[int, deque[np.ndarray]] = {
    bits: deque(maxlen=_KEPT_BYTES >> bits) for bits in range(_LEAST_BITS, _MOST_BITS + 1)
}
_lent: dict[int, weakref.ref[np.ndarray]] = {}

Shape = int | tuple[int, ...]


def empty(shape: Shape, dtype: Any = float) -> np.ndarray:
    count = math.prod(shape) if isinstance(shape, tuple) else shape
    if count < _FEW or (bits := _bits(count, dtype)) not in _free:
        return np.empty(shape, dtype)
    try:
        block = _free[bits].pop()
    except IndexError:
        block = np.empty(1 << bits, np.uint8)
    # Through a buffer, so that every view refers to this array and not to the block.
    array = np.frombuffer(block.data, dtype, count)
    _lent[id(block)] = weakref.ref(array, functools.partial(_take_back, _lent, _free[bits], block))
    return array.reshape(shape)


def zeros(shape: Shape, dtype: Any = float) -> np.ndarray:
    if _bits(math.prod(shape) if isinstance(shape, tuple) else shape, dtype) > _MOST_BITS:
        return np.zeros(shape, dtype)
    (array := empty(shape, dtype)).fill(0)
    return array


def joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """`np.concatenate` of arrays of one type."""
    result = empty((sum(map(len, arrays)), *arrays[0].shape[1:]), arrays[0].dtype)
    return np.concatenate(arrays, out=result)


def release() -> None:
    """Hand back the memory that is not in use."""
    for blocks in _free.values():
        blocks.clear()


def _bits(count: int, dtype: Any) -> int:
    return (int(count) * np.dtype(dtype).itemsize - 1).bit_length()


def _take_back(lent: dict[int, Any], free: deque[np.ndarray], block: np.ndarray, _: Any) -> None:
    del lent[id(block)]
    free.append(block)
