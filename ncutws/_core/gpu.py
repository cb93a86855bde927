"""GPU policy: CuPy holds the arrays, and Numba compiles the portable kernels for CUDA.

Everything runs on the device and the current stream of the caller's library.
"""

import contextlib
import dataclasses
import functools
import inspect
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ncutws._core._kernels import machine, portable
from ncutws._core.device import is_device_call, is_on_device, to_host
from ncutws._core.extras import require

cupy = require("cupy", "cuda")
require("numba_cuda", "cuda")
cuda = require("numba.cuda", "cuda")

_THREADS, _LEAST_BLOCKS, _MOST_BLOCKS = 256, 128, 1 << 15  # Numba warns about fewer blocks

# numba-cuda 0.30 cannot compile anything without this name, which NumPy 2.5 has dropped.
vars(np).setdefault("row_stack", np.vstack)


def call(
    function: Callable[..., Any], given: inspect.BoundArguments, names: tuple[str, ...]
) -> Any:
    """Call a function that is `on_either_device`. A box that wraps round is left to the host."""
    arrays = {name: each for name in names if (each := given.arguments.get(name)) is not None}
    places = {name: _place(array) for name, array in arrays.items()}
    if len(set(places.values())) > 1:
        found = ", ".join(f"{name} is on {place}" for name, place in places.items())
        raise ValueError(f"the arrays must be on one device, but {found}")
    if not is_on_device(first := next(iter(arrays.values()), None)):
        return function(*given.args, **given.kwargs)
    with _working_beside(first):
        convert = to_host if np.any(given.arguments.get("periodic")) else lambda array: array
        given.arguments.update({name: convert(_as_cupy(array)) for name, array in arrays.items()})
        return _like(first, function(*given.args, **given.kwargs))


def _is_tensor(array: Any) -> bool:
    return not isinstance(array, cupy.ndarray)


def _device_number(array: Any) -> int:
    return array.device.index if _is_tensor(array) else array.device.id


def _place(array: Any) -> str:
    return f"GPU {_device_number(array)}" if is_on_device(array) else "the host"


def _as_cupy(array: Any) -> Any:
    if not _is_tensor(array):
        return array
    is_unknown = array.dtype == sys.modules["torch"].bfloat16
    return cupy.from_dlpack((array.float() if is_unknown else array).detach())


def _like(given: Any, result: Any) -> Any:
    """A new result, whose arrays are on the device and of the kind that was given."""
    if isinstance(result, np.ndarray | cupy.ndarray):
        array = cupy.asarray(result)
        return sys.modules["torch"].from_dlpack(array) if _is_tensor(given) else array
    if isinstance(result, dict):
        return {name: _like(given, value) for name, value in result.items()}
    if isinstance(result, tuple):
        return tuple(_like(given, value) for value in result)
    if dataclasses.is_dataclass(result) or hasattr(result, "basins"):
        vars(result).update(_like(given, vars(result)))
    return result


@contextlib.contextmanager
def _working_beside(array: Any) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        stack.callback(is_device_call.reset, is_device_call.set(True))
        stack.enter_context(cupy.cuda.Device(_device_number(array)))
        if _is_tensor(array):
            handle = sys.modules["torch"].cuda.current_stream(array.device).cuda_stream
            stream = types.SimpleNamespace(__cuda_stream__=lambda: (0, handle))
            stack.enter_context(cupy.cuda.Stream.from_external(stream))
        try:
            yield
        except cupy.cuda.memory.OutOfMemoryError as error:
            cause = str(error)
        else:
            return
    # Raised out here, it keeps no frames alive that hold the device's memory.
    raise MemoryError(
        f"{_place(array)} has too little free memory for an input of shape {tuple(array.shape)}: "
        f"free some, pass a part of it, or copy it to NumPy ({cause})"
    )


def launch(kernel: Callable[..., None], count: int, arguments: tuple[Any, ...]) -> None:
    """Start a portable kernel on the current stream. NumPy arguments are tables, to be uploaded."""
    if count:
        blocks = min(max(-(-count // _THREADS), _LEAST_BLOCKS), _MOST_BLOCKS)
        handle = cupy.cuda.get_current_stream().ptr
        stream = cuda.external_stream(handle) if handle else 0
        compiled(kernel)[blocks, _THREADS, stream](int(count), _as_argument(arguments))


def _as_argument(value: Any) -> Any:
    if isinstance(value, np.ndarray | cupy.ndarray):
        return cuda.as_cuda_array(cupy.asarray(value), sync=False)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_as_argument, value))
    return value


@functools.cache
def compiled(kernel: Callable[..., None]) -> Any:
    body = _device_function(kernel)

    def entry(count: int, arguments: tuple[Any, ...]) -> None:
        body((0, count), *arguments)

    entry.__name__ = entry.__qualname__ = kernel.__name__  # for profilers
    return cuda.jit(entry)


@functools.cache
def _device_function(step: Any) -> Any:
    """A kernel's own Python, in which the steps that it calls are device functions too."""
    if step in _PRIMITIVES:
        return cuda.jit(device=True)(_PRIMITIVES[step])
    function = getattr(step, "py_func", step)
    names = dict(function.__globals__)
    for name in names.keys() & function.__code__.co_names:
        called = getattr(names[name], "py_func", names[name])
        if inspect.isfunction(called) and "._kernels" in called.__module__:
            names[name] = _device_function(names[name])
    return cuda.jit(device=True)(types.FunctionType(function.__code__, names))


def _each(run: portable.Run) -> range:
    return range(cuda.grid(1), run[1], cuda.gridsize(1))


def _exchange_min(array: Any, index: Any, value: Any) -> Any:
    return cuda.atomic.min(array, index, value)


def _compare_and_swap(array: Any, index: Any, expected: Any, value: Any) -> Any:
    return cuda.atomic.cas(array, index, expected, value)


def _multiply_add(first: Any, second: Any, third: Any) -> Any:
    return cuda.fma(first, second, third)


_PRIMITIVES: dict[Any, Callable[..., Any]] = {
    portable.each: _each,
    portable.exchange_min: _exchange_min,
    portable.compare_and_swap: _compare_and_swap,
    machine.multiply_add: _multiply_add,
}
