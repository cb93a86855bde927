"""A cache of compiled kernels that follows their imports. It rests on Numba's internals."""

import contextlib
import functools
import glob
import hashlib
import inspect
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from ncutws._core.files import atomic_write

_PACKAGE = Path(__file__).parents[1]
_KERNEL_IMPORT = re.compile(rb"^from ncutws\.([\w.]*\b_kernels[\w.]*) import", re.MULTILINE)


@functools.cache
def _fingerprint(source: Path) -> bytes:
    """Hash of a kernel module, of the kernel modules that it imports and of the policy."""
    text = source.read_bytes()
    digest = hashlib.sha256(text + Path(__file__).with_name("jit.py").read_bytes())
    for name in _KERNEL_IMPORT.findall(text):
        digest.update(_fingerprint(_PACKAGE.joinpath(*name.decode().split(".")).with_suffix(".py")))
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
        setting = key, numba.__version__, vars(numba.config)["BOUNDSCHECK"]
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


class SourceCache(FunctionCache):
    """Any failure costs a compilation, not the result: a full disk, or a name that has moved."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        del self._cache_file  # raises if Numba's own index lives elsewhere, and would be used
        source = Path(inspect.getfile(function))
        self._cache_file: Any = _Entries(self.cache_path, self._impl.filename_base, source)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with contextlib.suppress(Exception):
            # Numba would first import all that it can compile, and SciPy: half a second.
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(sig, data)
