"""A GPU for machines without one: Numba's simulator, and a strict stand-in for CuPy.

The stand-in has only the names listed here, and refuses what CuPy refuses: NumPy arrays as
operands, and silent copies to the host. If CuPy is installed, calls must also fit its signatures.
"""

import contextlib
import functools
import importlib.util
import inspect
import operator
import os
import sys
import threading
import types
from unittest import mock

import numba
import numpy as np

from ncutws._core import device, threads

CREATORS = "empty zeros ones full arange"
FUNCTIONS = """ascontiguousarray bincount clip concatenate copy count_nonzero cumsum diff
empty_like flatnonzero may_share_memory moveaxis nan_to_num nanmax nanmin searchsorted shape
unique where"""
UFUNCS = "maximum sqrt"
# Each method, and how many arguments it takes by position.
METHODS = {"all": 1, "any": 1, "astype": 2, "copy": 1, "cumsum": 1, "max": 1, "mean": 1, "min": 1}
METHODS |= {"nonzero": 0, "repeat": 2, "reshape": 5, "searchsorted": 1, "take": 1, "transpose": 4}
METHODS |= {"view": 1}
OPERATORS = "add sub mul truediv floordiv pow and or lshift rshift"
COMPARISONS = "eq ne lt le gt ge neg invert"

real = importlib.import_module("cupy") if importlib.util.find_spec("cupy") else None


class State:
    """What the tests look at."""

    def __init__(self):
        self.device, self.stream, self.thread = 0, 0, threading.current_thread()
        self.room = np.inf  # bytes of one array
        self.downloads, self.launches, self.examples = [], set(), {}


state = State()


class OutOfMemoryError(MemoryError):
    pass


def unwrap(value, is_strict=True):
    assert threading.current_thread() is state.thread, "other threads have other streams"
    if isinstance(value, ndarray):
        assert value.device.id == state.device or not is_strict, "the device is not current"
        return value.data
    if isinstance(value, tuple | list):
        items = [unwrap(item, is_strict) for item in value]
        return getattr(value, "_make", type(value))(items)
    if isinstance(value, np.ndarray) and is_strict:
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    return value


def wrap(value):
    if isinstance(value, tuple):
        return tuple(map(wrap, value))
    return ndarray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def forward(function, original=None):
    def call(*given, **options):
        with contextlib.suppress(ValueError):  # it has no signature
            if original:
                inspect.signature(original).bind(*given, **options)
        options = {name: unwrap(value) for name, value in options.items()}
        with np.errstate(all="ignore"):
            return wrap(function(*unwrap(given), **options))

    return call


class ndarray:
    __hash__ = None
    shape, dtype, size, ndim, itemsize, nbytes = (
        property(operator.attrgetter(f"data.{name}"))
        for name in ("shape", "dtype", "size", "ndim", "itemsize", "nbytes")
    )
    T = property(lambda self: self.transpose())

    def __init__(self, data):
        if data.nbytes > state.room:
            raise OutOfMemoryError(f"Out of memory allocating {data.nbytes} bytes")
        self.data, self.device = data, Device(state.device)

    def get(self):
        state.downloads.append(self.nbytes)
        return self.data.copy()

    def argsort(self):
        return wrap(self.data.argsort(kind="stable"))

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, ufunc, method, *given, **options):
        assert method == "__call__" and options.keys() <= {"out", "dtype"}
        assert real is None or hasattr(real, ufunc.__name__)
        assert not any(isinstance(each, tuple | list) for each in given)
        return forward(ufunc)(*given, **options)

    def __array_function__(self, function, _, given, options):
        return getattr(cupy, function.__name__)(*given, **options)

    __getitem__, __setitem__ = forward(operator.getitem), forward(operator.setitem)

    def __len__(self):
        return len(self.data)

    def __iter__(self):
        return (self[index] for index in range(len(self)))

    def __bool__(self):
        return bool(self.data)

    def __int__(self):
        return int(self.data)

    def __float__(self):
        return float(self.data)


def _method(name, most):
    def method(self, *given, **options):
        assert len(given) <= most and (real is None or hasattr(real.ndarray, name))
        assert options.keys() <= {"axis", "dtype", "copy", "keepdims"}
        if name in ("take", "searchsorted"):
            assert isinstance(given[0], ndarray)
        if name.startswith("__"):
            assert not any(isinstance(each, tuple | list) for each in given)
        return forward(getattr(np.ndarray, name))(self, *given, **options)

    return method


_operators = [f"__{side}{name}__" for name in OPERATORS.split() for side in ("", "r", "i")]
_operators += [f"__{name}__" for name in COMPARISONS.split()]
for _name, _most in (METHODS | dict.fromkeys(_operators, 1)).items():
    setattr(ndarray, _name, _method(_name, _most))


class Device:
    def __init__(self, number):
        self.id = number

    def __enter__(self):
        self.before, state.device = state.device, self.id

    def __exit__(self, *_):
        state.device = self.before


class Stream:
    def __init__(self, ptr=7):
        self.ptr = ptr

    @classmethod
    def from_external(cls, stream):
        return cls(stream.__cuda_stream__()[1])

    def __enter__(self):
        self.before, state.stream = state.stream, self.ptr

    def __exit__(self, *_):
        state.stream = self.before


def _spoilt(create):
    """New memory holds anything."""

    def spoilt(*given):
        array = create(*given)
        array.reshape(-1).view(np.uint8)[:] = 1 if array.dtype == bool else 0xA5
        return array

    return spoilt


cupy = types.ModuleType("cupy")
for _name in f"{CREATORS} {FUNCTIONS} {UFUNCS}".split():
    _function = _spoilt(getattr(np, _name)) if "empty" in _name else getattr(np, _name)
    _original = real and getattr(real, _name)
    setattr(cupy, _name, forward(_function, inspect.isfunction(_original) and _original))
cupy.ndarray = ndarray
cupy.asarray = lambda value: (
    value if isinstance(value, ndarray) else wrap(np.array(value, order="C"))
)
cupy.from_dlpack = lambda tensor: tensor.array
cupy.cuda = types.SimpleNamespace(
    Device=Device,
    Stream=Stream,
    get_current_stream=lambda: Stream(state.stream),
    memory=types.SimpleNamespace(OutOfMemoryError=OutOfMemoryError),
)


class Tensor:
    """What is used of a CUDA tensor."""

    is_cuda = True

    def __init__(self, array):
        self.array, self.shape, self.dtype = array, array.shape, array.dtype
        self.device = types.SimpleNamespace(index=array.device.id)

    def detach(self):
        return self

    def cpu(self):
        return types.SimpleNamespace(numpy=self.array.get)


torch = types.SimpleNamespace(
    Tensor=Tensor,
    bfloat16=np.dtype("V2"),
    from_dlpack=Tensor,
    cuda=types.SimpleNamespace(current_stream=lambda _: types.SimpleNamespace(cuda_stream=9)),
)


def _example(value):
    """A small argument of the same type."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_example, value))
    if isinstance(value, np.ndarray):
        assert value.flags.c_contiguous
        return np.zeros((1,) * value.ndim, value.dtype)
    return value


def _remember(kernel, arguments):
    example = _example(arguments)
    state.examples[(kernel.__module__, kernel.__name__), str(numba.typeof(example))] = example


@contextlib.contextmanager
def simulating():
    """Gives the stand-in. Kernels run on two blocks of three threads."""
    with contextlib.ExitStack() as stack:
        patch = stack.enter_context
        patch(mock.patch.dict(os.environ, NUMBA_ENABLE_CUDASIM="1"))
        numba.config.reload_config()
        cuda = importlib.import_module("numba.cuda")
        stack.callback(_restore, "cupy", sys.modules.get("cupy"))
        stack.callback(_restore, "numba_cuda", sys.modules.get("numba_cuda"))
        sys.modules["cupy"] = cupy
        sys.modules.setdefault("numba_cuda", types.ModuleType("numba_cuda"))
        gpu = importlib.import_module("ncutws._core.gpu")
        patch(mock.patch.object(cuda, "as_cuda_array", lambda array, sync: array.data, create=True))
        patch(mock.patch.object(cuda, "external_stream", int, create=True))
        patch(mock.patch.object(gpu, "compiled", functools.partial(_Watched, gpu.compiled)))
        patch(mock.patch.multiple(gpu, _THREADS=3, _LEAST_BLOCKS=2, _MOST_BLOCKS=2))
        yield cupy


def _restore(name, module):
    del sys.modules[name]
    sys.modules.update({name: module} if module else {})


class _Watched:
    def __init__(self, compiled, kernel):
        self.kernel, self.simulated = kernel, compiled(kernel)

    def __getitem__(self, configuration):
        state.launches.add((state.device, configuration[2]))

        def start(count, arguments):
            _remember(self.kernel, arguments)
            with np.errstate(all="ignore"):
                self.simulated[configuration](count, arguments)

        return start


def on_processor():
    """For large inputs: the same kernels, compiled for the processor and racing on its threads."""

    def launch(kernel, count, arguments):
        _remember(kernel, arguments := unwrap(arguments, is_strict=False))
        with threads.using_workers(8):
            device.launch(kernel, count, *arguments, cost=64)

    return mock.patch("ncutws._core.gpu.launch", launch)
