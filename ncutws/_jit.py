"""Numba policy: how kernels are compiled and cached.

Kernels release the GIL and are run side by side by `_threads`. ``parallel=True`` is not used:
on a plain install its threading layers abort after a fork or under two calling threads.
"""

import contextlib
import functools
import hashlib
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

Compiled = Callable[..., Any]

_KERNEL_IMPORT = re.compile(rb"^from ncutws\._kernels\.(\w+) import", re.MULTILINE)


@functools.cache
def _fingerprint(source: Path) -> bytes:
    """Hash of a kernel module, of the kernel modules that it imports and of this policy."""
    text = source.read_bytes()
    digest = hashlib.sha256(text + Path(__file__).read_bytes())
    for name in _KERNEL_IMPORT.findall(text):
        digest.update(_fingerprint(source.with_name(f"{name.decode()}.py")))
    return digest.digest()


class _SourceCache(FunctionCache):
    """Numba's own cache misses a change to a helper in another file, and so runs stale code."""

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        source = Path(inspect.getfile(self._py_func))
        return (*super()._index_key(sig, codegen), _fingerprint(source), numba.config.BOUNDSCHECK)

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs a compilation, not the result
            super().save_overload(sig, data)


def _compile(function: Compiled, **options: Any) -> Compiled:
    if numba.config.DISABLE_JIT:
        return function
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(
        function
    )
    with contextlib.suppress(RuntimeError):  # no writable folder: compile in each process
        dispatcher._cache = _SourceCache(function)
    return dispatcher


def kernel(function: Compiled) -> Compiled:
    """Compile a loop over arrays that the caller allocated.

    It keeps no reference counts, so slices and calls inside it are free, and it cannot allocate.
    """
    return _compile(function, _nrt=False)


def float_kernel(function: Compiled) -> Compiled:
    """Like `kernel`, but sums may be reordered and values are taken to be finite."""
    return _compile(function, _nrt=False, fastmath=True)


def allocating_kernel(function: Compiled) -> Compiled:
    """Compile a function that creates or returns arrays."""
    return _compile(function, _nrt=True)


def inline(function: Compiled) -> Compiled:
    """Compile a small step into the kernels that call it."""
    return _compile(function, _nrt=False, forceinline=True)
