"""Numba policy: how kernels are compiled and cached.

Kernels release the GIL and are run side by side by `_threads`. ``parallel=True`` is not used:
on a plain install its threading layers abort after a fork or under two calling threads.
"""

import contextlib
import functools
import glob
import hashlib
import inspect
import os
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from ncutws._files import atomic_write

Compiled = Callable[..., Any]

_numba: Any = numba  # its type stubs lack most settings

_KERNEL_IMPORT = re.compile(rb"^from ncutws\._kernels\.(\w+) import", re.MULTILINE)

# A child forked while another thread compiles would wait for the compiler forever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock._lock.acquire,
        after_in_parent=global_compiler_lock._lock.release,
        after_in_child=global_compiler_lock._lock.release,
    )


@functools.cache
def _fingerprint(source: Path) -> bytes:
    """Hash of a kernel module, of the kernel modules that it imports and of this policy."""
    text = source.read_bytes()
    digest = hashlib.sha256(text + Path(__file__).read_bytes())
    for name in _KERNEL_IMPORT.findall(text):
        digest.update(_fingerprint(source.with_name(f"{name.decode()}.py")))
    return digest.digest()


class _Entries:
    """One file for each compiled signature, named after everything that it depends on.

    Numba's own index of numbered files runs stale code when a helper in another file changes, and
    can point at the wrong file when two processes save at once or the disk fills up.
    """

    def __init__(self, folder: str, name: str, source: Path) -> None:
        self.folder, self.name = Path(folder), name
        # Hashed on import: by the first call, an upgrade may have replaced the files.
        self.version = f"{name}.{_fingerprint(source).hex()[:16]}"

    def _path(self, key: Any) -> Path:
        setting = key, numba.__version__, _numba.config.BOUNDSCHECK
        digest = hashlib.sha256(repr(setting).encode()).hexdigest()[:16]
        return self.folder / f"{self.version}.{digest}.nbc"

    def load(self, key: Any) -> Any:
        try:
            return pickle.loads(self._path(key).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None

    def save(self, key: Any, data: Any) -> None:
        with atomic_write(self._path(key)) as file:
            file.write(dumps(data))
        for path in self.folder.glob(f"{glob.escape(self.name)}.*.nbc"):
            if not path.name.startswith(self.version):
                path.unlink(missing_ok=True)


class _SourceCache(FunctionCache):
    def __init__(self, function: Compiled) -> None:
        super().__init__(function)
        source = Path(inspect.getfile(function))
        self._cache_file: Any = _Entries(self.cache_path, self._impl.filename_base, source)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import all that it can compile, and SciPy, which takes half a second.
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs a compilation, not the result
            super().save_overload(sig, data)


def _compile(function: Compiled, fastmath: bool = False, **options: Any) -> Compiled:
    if _numba.config.DISABLE_JIT:
        return function
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    # Left unset, fastmath would be inherited from whichever caller is compiled first.
    dispatcher = _numba.njit(fastmath=fastmath, **options)(function)
    with contextlib.suppress(RuntimeError, OSError):  # no writable folder: compile in each process
        dispatcher._cache = _SourceCache(function)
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
