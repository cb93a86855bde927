"""One run at a time owns an output folder, with the subfolders that it writes to."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from ncutws._core import files
from ncutws.cli._console import complain

_NAME = ".ncutws-lock"


@contextlib.contextmanager
def owning(folder: Path, subfolders: Iterable[Path], quiet: bool) -> Iterator[None]:
    """Wait for any run into this folder, into one above it, or into one of the `subfolders`.

    Each run takes its own lock before it looks at the others, so that of two, one sees the other.
    The lower one gives way, so that they never wait for each other.
    """
    folder = folder.resolve()
    while True:
        with _locked(folder, quiet):
            above = next(filter(_is_locked, folder.parents), None)
            if above is None:
                for below in {path.resolve() for path in subfolders} - {folder}:
                    for between in (below, *below.parents):
                        if between != folder and between.is_relative_to(folder):
                            _wait_for(between, quiet)
                yield
                return
        _wait_for(above, quiet)


@contextlib.contextmanager
def _locked(folder: Path, quiet: bool) -> Iterator[None]:
    lock = FileLock(folder / _NAME, mode=0o666)  # anybody who shares the folder must wait on it
    try:
        lock.acquire(timeout=0)
    except Timeout:
        if not quiet:
            complain(f"waiting for another run to finish with {folder}")
        lock.acquire()
    try:
        with files.unfinished(folder / _NAME):  # a waiting run notices that the file is gone
            yield
    finally:
        lock.release()


def _is_locked(folder: Path) -> bool:
    if not os.path.exists(folder / _NAME):
        return False
    try:
        with FileLock(folder / _NAME, timeout=0, mode=0o666):
            return False
    except Timeout:
        return True
    except PermissionError:  # not left by a run, which lets anybody open it
        return False


def _wait_for(folder: Path, quiet: bool) -> None:
    if _is_locked(folder):
        with _locked(folder, quiet):
            pass
