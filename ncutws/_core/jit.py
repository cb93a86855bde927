"""Numba policy: how kernels are compiled.

Kernels release the GIL and are run side by side by `threads`. ``parallel=True`` is not used:
on a plain install its threading layers abort after a fork or under two calling threads.

Whatever rests on Numba's private names only saves time, and is done without if they move.
"""

import contextlib
import os
from collections.abc import Callable
from typing import Any

import numba

Compiled = Callable[..., Any]

_numba: Any = numba  # its type stubs lack most settings

# A child forked while another thread compiles would wait for the compiler forever.
with contextlib.suppress(ImportError, AttributeError):
    from numba.core.compiler_lock import global_compiler_lock as _lock

    os.register_at_fork(
        before=_lock._lock.acquire,
        after_in_parent=_lock._lock.release,
        after_in_child=_lock._lock.release,
    )


def _known_options(options: dict[str, bool]) -> dict[str, bool]:
    with contextlib.suppress(AttributeError):
        known = _numba.core.cpu.CPUTargetOptions
        return {name: value for name, value in options.items() if hasattr(known, name)}
    return {}


def _compile(function: Compiled, fastmath: bool = False, **private: bool) -> Compiled:
    if _numba.config.DISABLE_JIT:
        return function
    options = _known_options({"no_cfunc_wrapper": True, "_nrt": False, **private})
    # Left unset, fastmath would be inherited from whichever caller is compiled first.
    dispatcher = _numba.njit(fastmath=fastmath, nogil=True, error_model="numpy", **options)(
        function
    )
    with contextlib.suppress(Exception):  # also without a writable folder: each process compiles
        from ncutws._core.cache import SourceCache

        dispatcher._cache = SourceCache(function)
    return dispatcher


def kernel(function: Compiled) -> Compiled:
    """Compile a loop over arrays that the caller allocated.

    It keeps no reference counts, so slices and calls inside it are free, and it cannot allocate.
    """
    return _compile(function)


def float_kernel(function: Compiled) -> Compiled:
    """Like `kernel`, but sums may be reordered and values are taken to be finite."""
    return _compile(function, fastmath=True)


def inline(function: Compiled) -> Compiled:
    """Compile a small step into the kernels that call it. Python cannot call it."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)


def float_inline(function: Compiled) -> Compiled:
    """An `inline` step with the liberties of a `float_kernel`."""
    return _compile(function, fastmath=True, forceinline=True, no_cpython_wrapper=True)
