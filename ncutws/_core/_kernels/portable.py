"""What a kernel may use that runs on many threads at once, of the processor or of a GPU.

Such a kernel loops over ``each(run)`` and is started by `device.launch`. Its items meet only
through the operations here, so that the result does not depend on their order. Uncompiled, a lock
stands in for the processor's.
"""

import threading
from typing import Any

import numpy as np
from numba import extending, types

from ncutws._core._kernels.machine import intrinsic
from ncutws._core.jit import inline

Run = tuple[int, int]

_lock = threading.Lock()


@inline
def each(run: Run) -> range:
    """The items that fall to this thread."""
    return range(run[0], run[1])


def exchange_min(array: np.ndarray, index: Any, value: Any) -> Any:
    """Keep the lesser of an element and `value`, and return what the element was."""
    with _lock:
        old = array[index]
        array[index] = min(old, value)
    return old


def compare_and_swap(array: np.ndarray, index: Any, expected: Any, value: Any) -> Any:
    """Set an element to `value` if it is as `expected`, and return what it was."""
    with _lock:
        old = array[index]
        array[index] = value if old == expected else old
    return old


@inline
def lower(array: np.ndarray, index: Any, value: Any) -> None:
    """`exchange_min`, which most values need not wait for."""
    if value < array[np.uintp(index)]:
        exchange_min(array, index, value)


@extending.overload(exchange_min, strict=False)
def _exchange_min(array: Any, index: Any, value: Any) -> Any:
    return lambda array, index, value: _emit_min(array, index, value)


@extending.overload(compare_and_swap, strict=False)
def _compare_and_swap(array: Any, index: Any, expected: Any, value: Any) -> Any:
    return lambda array, index, expected, value: _emit_swap(array, index, expected, value)


def _element(context: Any, builder: Any, array: Any, arguments: Any) -> Any:
    data = context.make_array(array)(context, builder, arguments[0]).data
    return builder.gep(data, [arguments[1]])


@intrinsic
def _emit_min(typing_context: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operation = "fmin" if isinstance(array.dtype, types.Float) else "min"
        element = _element(context, builder, array, arguments)
        return builder.atomic_rmw(operation, element, arguments[2], "monotonic")

    return array.dtype(array, types.intp, array.dtype), emit


@intrinsic
def _emit_swap(typing_context: Any, array: Any, index: Any, expected: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = _element(context, builder, array, arguments)
        return builder.extract_value(builder.cmpxchg(element, *arguments[2:], "monotonic"), 0)

    return array.dtype(array, types.intp, array.dtype, array.dtype), emit
