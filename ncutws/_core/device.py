"""Where an array lives, and running work there. Nothing here imports a GPU library.

Inside a function that is `on_either_device`, a GPU's arrays are CuPy's. The steps of the pixel
interface are then either portable kernels, or `twinned` with a function in a `_cuda` module.
"""

import dataclasses
import functools
import importlib
import inspect
import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import numpy as np

from ncutws._core.threads import BAND_PIXELS, bands, is_worth_sharing, parallel_map, shares

Record = TypeVar("Record")
Function = TypeVar("Function", bound=Callable[..., Any])

is_device_call: ContextVar[bool] = ContextVar("is_device_call", default=False)


def is_on_device(value: Any) -> bool:
    """Whether it is a CuPy array or a CUDA tensor."""
    if type(value) is np.ndarray:
        return False
    if isinstance(value, getattr(sys.modules.get("cupy"), "ndarray", ())):
        return True
    is_tensor = isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))
    return is_tensor and value.is_cuda


def has_many_threads(array: Any) -> bool:
    """Whether its rows are on a GPU, or so many that work on them `is_worth_sharing`."""
    return is_on_device(array) or is_worth_sharing(len(array))


def namespace(array: Any) -> Any:
    """NumPy, or CuPy for its arrays."""
    return sys.modules["cupy"] if is_on_device(array) else np


def to_host(array: Any) -> Any:
    if not is_on_device(array):
        return array
    return array.cpu().numpy() if hasattr(array, "cpu") else array.get()


def on_host(record: Record) -> Record:
    """A frozen dataclass, with all its arrays on the host."""
    moved = {name: to_host(value) for name, value in vars(record).items() if is_on_device(value)}
    for array in moved.values():
        array.setflags(write=False)
    return dataclasses.replace(cast(Any, record), **moved) if moved else record


def beside(array: Any, table: Any) -> Any:
    """A table, on the device of `array`."""
    return namespace(array).asarray(table)


def pick(array: Any, indices: np.ndarray) -> np.ndarray:
    """Some rows of an array, on the host."""
    return to_host(array.take(beside(array, indices), axis=0))


def bands_of(array: Any, item_size: int = 1, band_size: int = BAND_PIXELS) -> list[slice]:
    """`bands` of an array's first axis. A GPU takes it whole."""
    return (
        [slice(0, len(array))] if is_on_device(array) else bands(len(array), item_size, band_size)
    )


def launch(
    kernel: Callable[..., None], count: int, first: Any, *rest: Any, cost: float = 1
) -> None:
    """Run a portable kernel on `count` items, wherever its `first` array is. See `shares`."""
    if is_on_device(first):
        _gpu().launch(kernel, count, (first, *rest))
    else:
        runs = shares(count, cost)
        parallel_map(lambda run: kernel((run.start, run.stop), first, *rest), runs)


def twinned(function: Function) -> Function:
    """With an array on a GPU, call the function of that name in the package's `_cuda` instead."""
    module, name = f"{function.__module__.rpartition('.')[0]}._cuda", function.__name__.lstrip("_")

    @functools.wraps(function)
    def wrapper(*given: Any, **options: Any) -> Any:
        if is_device_call.get() and any(is_on_device(getattr(x, "pixels", x)) for x in given):
            return getattr(importlib.import_module(module), name)(*given, **options)
        return function(*given, **options)

    return cast(Function, wrapper)


def on_either_device(*names: str) -> Callable[[Function], Function]:
    """Let the arrays of these `names` be on a GPU. The result then is too, and of their kind."""

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def wrapper(*given: Any, **options: Any) -> Any:
            has_library = "cupy" in sys.modules or "torch" in sys.modules
            if not has_library or not any(map(is_on_device, (*given, *options.values()))):
                return function(*given, **options)
            return _gpu().call(function, inspect.signature(function).bind(*given, **options), names)

        return cast(Function, wrapper)

    return decorate


def _gpu() -> Any:
    return importlib.import_module("ncutws._core.gpu")
