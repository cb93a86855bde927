"""What an output folder remembers: which input and options each of its files came from."""

import contextlib
import hashlib
import itertools
import json
import os
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ncutws.cli._console import complain

_NAME = ".ncutws-journal"


def digest(*parts: Any) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def _listing(folder: Path) -> list[tuple[str, os.stat_result]]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return [(path.relative_to(folder).as_posix(), path.stat()) for path in files]


class Source(NamedTuple):
    """An input, known by its place or, after a move, by its state. Neither reveals a path."""

    place: str
    state: str

    @classmethod
    def of(cls, path: Path) -> "Source":
        files = _listing(path) if path.is_dir() else [(path.name, path.stat())]
        states = [(name, status.st_size, status.st_mtime_ns) for name, status in files]
        return cls(digest(str(path.resolve())), digest(path.name, states, _head(path)))


def _head(path: Path) -> bytes:
    """Cameras and archives give many files the same name, size and time."""
    if not path.is_file():
        return b""
    with open(path, "rb") as file:
        head = file.read(1 << 16)
        file.seek(os.fstat(file.fileno()).st_size // 2)
        return hashlib.sha256(head + file.read(1 << 16)).digest()


def _checksum(path: Path) -> str:
    if path.is_dir():
        return digest([(name, status.st_size) for name, status in _listing(path)])
    total = 0
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            total = zlib.crc32(block, total)
        return f"{file.tell()}-{total:08x}"


class Entry(NamedTuple):
    place: str
    state: str
    options: str
    checksum: str | None  # None while a new file is being written


class Journal:
    """One line for each file written to a folder. The last line about a file counts."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder, threading.Lock()
        self.entries: dict[str, Entry] = {}
        with contextlib.suppress(OSError):
            for line in (folder / _NAME).read_bytes().splitlines():
                with contextlib.suppress(ValueError, TypeError):  # cut short by a kill
                    name, *fields = json.loads(line)
                    self.entries[name] = Entry(*fields)

    def is_current(self, name: str, source: Source, options: str) -> bool:
        entry = self.entries.get(name)
        if entry is None or (entry.state, entry.options) != (source.state, options):
            return False
        return (self.folder / name).exists() and entry.checksum == _checksum(self.folder / name)

    @contextlib.contextmanager
    def writing(self, name: str, source: Source, options: str) -> Iterator[Path]:
        """Record a file. One that somebody else made or edited is first moved aside."""
        path, entry = self.folder / name, self.entries.get(name)
        self.folder.mkdir(parents=True, exist_ok=True)
        before = _checksum(path) if path.exists() else None
        if before and (entry is None or entry.checksum not in (None, before)):
            stem, kind, extension = name.rsplit(".", 2)
            names = (f"{stem}.kept{number}.{kind}.{extension}" for number in itertools.count(1))
            kept = next(other for other in map(path.with_name, names) if not other.exists())
            path.rename(kept)
            complain(f"{path} was made or changed elsewhere; it is now {kept.name}")
            before = None
        # If the writing fails, the old file stays: out of date, and guarded against edits.
        self._append(name, Entry(*source, "", before))
        yield path
        self._append(name, Entry(*source, options, _checksum(path)))

    def _append(self, name: str, entry: Entry) -> None:
        with self.lock, open(self.folder / _NAME, "a", encoding="ascii") as file:
            file.write("\n" + json.dumps([name, *entry]))
            self.entries[name] = entry
