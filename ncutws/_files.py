"""Writing a file whole or not at all."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]

_OWN_FILES = "/proc/self/fd"

_unfinished: set[Path] = set()


@contextlib.contextmanager
def partial_beside(path: Path) -> Iterator[Path]:
    """A hidden name beside `path`, which is removed afterwards if it is still in use."""
    partial = path.with_name(f".ncutws-{secrets.token_hex(8)}.partial")
    _unfinished.add(partial)
    try:
        yield partial
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        _discard(partial)
        _unfinished.discard(partial)


def discard_unfinished() -> None:
    """For a program that exits without waiting for its threads."""
    for partial in list(_unfinished):
        _discard(partial)


def _discard(partial: Path) -> None:
    if os.path.isdir(partial):
        import shutil

        shutil.rmtree(partial, ignore_errors=True)
    else:
        with contextlib.suppress(OSError):
            partial.unlink()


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
            yield file
            file.flush()
            os.fsync(file.fileno())
            if nameless:
                # Only with a folder's descriptor does os.link follow the link in /proc.
                os.link(f"{_OWN_FILES}/{file.fileno()}", partial, src_dir_fd=file.fileno())
        os.replace(partial, path)
