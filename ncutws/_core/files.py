"""Writing a file whole or not at all."""

import contextlib
import os
import secrets
import stat
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]

_OWN_FILES = "/proc/self/fd"

_unfinished: set[Path] = set()
_busy: set[object] = set()
_stopping = threading.Event()


@contextlib.contextmanager
def unfinished(path: Path) -> Iterator[None]:
    """Remove `path` afterwards, even if the program is interrupted."""
    _unfinished.add(path)
    try:
        yield
    finally:
        discard(path)
        _unfinished.discard(path)


@contextlib.contextmanager
def partial_beside(path: Path, name: str | None = None) -> Iterator[Path]:
    """A hidden name beside `path`, which is removed afterwards if it is still in use."""
    partial = path.with_name(name or f".ncutws-{secrets.token_hex(8)}.partial")
    try:
        with unfinished(partial):
            yield partial
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """A short step that `discard_unfinished` waits for, and that does not begin after it."""
    _busy.add(token := object())
    try:
        if _stopping.is_set():
            _busy.discard(token)
            threading.Event().wait()  # until the process ends
        yield
    finally:
        _busy.discard(token)


def discard_unfinished() -> None:
    """For a program that exits without waiting for its threads."""
    _stopping.set()
    while _busy:
        time.sleep(0.01)
    for partial in list(_unfinished):
        discard(partial)


def discard(path: Path) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        import shutil

        shutil.rmtree(path, ignore_errors=True)
    else:
        with contextlib.suppress(OSError):
            path.unlink()


def copy_permissions(old: Path, new: Path | int) -> None:
    """Give a file, or its descriptor, the mode and the owners of the one that it replaces."""
    try:
        status = old.stat()
    except FileNotFoundError:
        return
    if stat.S_ISDIR(status.st_mode) != os.path.isdir(new):
        return
    for owner in (-1, status.st_uid) if hasattr(os, "chown") else ():
        with contextlib.suppress(OSError):  # only root may give a file away
            os.chown(new, owner, status.st_gid)
    with contextlib.suppress(OSError, TypeError):  # some file systems have no modes
        os.chmod(new, stat.S_IMODE(status.st_mode))


def _open_nameless(folder: Path) -> BinaryIO | None:
    """On Linux, a file that vanishes with the process, even a killed one, unless it is linked."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir(_OWN_FILES):
        with contextlib.suppress(OSError):  # not on every file system
            return open(
                folder,
                "wb",
                opener=lambda name, _: os.open(name, os.O_TMPFILE | os.O_WRONLY, 0o666),
            )
    return None


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a hidden file that takes the place of `path` once it is complete."""
    path = Path(path)
    with partial_beside(path) as partial:
        nameless = _open_nameless(path.parent)
        with nameless or open(partial, "xb") as file:
            copy_permissions(path, file.fileno())
            yield file
            file.flush()
            os.fsync(file.fileno())
            if nameless:
                # Only with a folder's descriptor does os.link follow the link in /proc.
                with uninterrupted():
                    os.link(f"{_OWN_FILES}/{file.fileno()}", partial, src_dir_fd=file.fileno())
        with uninterrupted():
            os.replace(partial, path)
