"""What an output folder remembers: which input and options each of its files came from."""

import contextlib
import functools
import hashlib
import itertools
import json
import os
import secrets
import threading
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ncutws._core import files
from ncutws.cli._console import complain

_NAME = ".ncutws-journal"


def digest(*parts: Any) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def stem_of(name: str) -> str:
    return name.rsplit(".", 2)[0]


def _listing(folder: Path) -> list[tuple[str, os.stat_result]]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return [(path.relative_to(folder).as_posix(), path.stat()) for path in files]


class Source:
    """An input, known by its place or, after a move, by its state. Neither reveals a path."""

    def __init__(self, path: Path) -> None:
        files = _listing(path) if path.is_dir() else [(path.name, path.stat())]
        states = [(name, status.st_size, status.st_mtime_ns) for name, status in files]
        self.path, self.place = path, digest(str(path.resolve()))
        self.glance = digest(path.name, states, _head(path))

    @functools.cached_property
    def state(self) -> str:
        """The glance, and a checksum of everything, which is read only once it matters."""
        return f"{self.glance}/{_checksum(self.path)}"


class Sources(NamedTuple):
    """All the inputs of a run."""

    glance: str
    place: str = "run"

    @property
    def state(self) -> str:
        return self.glance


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
        return digest([(name, _checksum(path / name)) for name, _ in _listing(path)])
    total = 0
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            total = zlib.crc32(block, total)
        return f"{file.tell()}-{total:08x}"


class Entry(NamedTuple):
    place: str
    state: str  # in journals of 0.2.0, the glance alone
    options: str
    checksum: str | None  # in those, None for a write that began


class Journal:
    """One line for each file written to a folder. The last line about a file counts."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder, threading.Lock()
        self.stems: dict[str, dict[str, Entry]] = {}
        self._written: set[tuple[str, str | None]] = set()
        lines = []
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            lines = (folder / _NAME).read_bytes().splitlines()
        for number, line in enumerate(lines, 1):
            try:
                fields = json.loads(line)
            except ValueError:  # cut short by a kill
                continue
            if not _is_entry(fields):
                raise ValueError(
                    f"{folder / _NAME} is damaged at line {number}; delete that line, or the file"
                )
            self._note(fields[0], Entry(*fields[1:]))

    def __contains__(self, name: str) -> bool:
        return name in self.stems.get(stem_of(name), ())

    def is_current(self, name: str, source: Source | Sources, options: str) -> bool:
        entry, path = self.stems.get(stem_of(name), {}).get(name), self.folder / name
        if entry is None or entry.options != options or not entry.state.startswith(source.glance):
            return False
        return path.exists() and (entry.state, entry.checksum) == (source.state, _checksum(path))

    @contextlib.contextmanager
    def writing(
        self, stem: str, source: Source | Sources, options: str
    ) -> Iterator[Callable[[str], Path]]:
        """Give out a hidden path for each suffix; when all are written, put them in place."""
        staged: dict[str, Path] = {}
        origin = source.place, source.state, options

        def stage(suffix: str) -> Path:
            self.folder.mkdir(parents=True, exist_ok=True)
            target = self.folder / f"{stem}.{suffix}"
            hidden = f".ncutws-{secrets.token_hex(8)}.partial{target.suffix}"
            staged[target.name] = stack.enter_context(files.partial_beside(target, hidden))
            return staged[target.name]

        with contextlib.ExitStack() as stack:
            yield stage
            self._commit(stem, staged, origin)

    def retire(self, name: str, is_needed: bool) -> None:
        """Move a file that is out of date aside, or remove it if it is ours and is not needed."""
        if os.path.lexists(path := self.folder / name):
            if is_needed or not self._is_ours(name):
                complain(f"{path} is not from this run; it is now {_keep(path).name}")
            else:
                path.unlink()

    def sweep(self) -> None:
        """Remove what a killed run was staging. Only the folder's owner may."""
        for path in self.folder.glob(".ncutws-*.partial.*"):
            files.discard(path)

    def _commit(self, stem: str, staged: dict[str, Path], origin: tuple[str, str, str]) -> None:
        """What the new files outdate goes first, so that not even a kill leaves a contradiction."""
        entries = {name: Entry(*origin, _checksum(path)) for name, path in staged.items()}
        outdated = [name for name, e in self.stems.get(stem, {}).items() if e[1:3] != origin[1:]]
        present = (name for name in {*outdated, *staged} if os.path.lexists(self.folder / name))
        is_ours = {name: self._is_ours(name) for name in sorted(present)}
        with files.uninterrupted():
            self._append(entries)
            for name, ours in is_ours.items():
                path = self.folder / name
                if name in staged:
                    files.copy_permissions(path, staged[name])
                if not ours:
                    complain(f"{path} was made or changed elsewhere; it is now {_keep(path).name}")
                elif name in outdated or path.is_dir():
                    with files.partial_beside(path) as old:
                        path.rename(old)
            for name, path in staged.items():
                path.replace(self.folder / name)

    def _is_ours(self, name: str) -> bool:
        path = self.folder / name
        if path.is_symlink() or name not in self:
            return False
        if (name, _checksum(path)) in self._written:
            return True
        # 0.2.0 knew a store by its sizes alone, and wrote the overlay straight after it.
        overlay = path.with_name(f"{stem_of(name)}.overlay.jpg")
        if not (path.is_dir() and overlay.exists()):
            return False
        files = _listing(path)
        unedited = all(status.st_mtime_ns <= overlay.stat().st_mtime_ns for _, status in files)
        return unedited and (name, digest([(n, s.st_size) for n, s in files])) in self._written

    def _append(self, entries: dict[str, Entry]) -> None:
        with self.lock, open(self.folder / _NAME, "a", encoding="ascii") as file:
            for name, entry in entries.items():
                file.write("\n" + json.dumps([name, *entry]))
                self._note(name, entry)

    def _note(self, name: str, entry: Entry) -> None:
        self.stems.setdefault(stem_of(name), {})[name] = entry
        self._written.add((name, entry.checksum))


def _is_entry(fields: Any) -> bool:
    if not isinstance(fields, list) or len(fields) != 5 or not isinstance(fields[4], str | None):
        return False
    texts = all(isinstance(field, str) for field in fields[:4])
    return texts and fields[0].count(".") >= 2 and Path(fields[0]).name == fields[0]


def _keep(path: Path) -> Path:
    stem, kind, extension = path.name.rsplit(".", 2)
    names = (f"{stem}.kept{number}.{kind}.{extension}" for number in itertools.count(1))
    return path.rename(next(p for p in map(path.with_name, names) if not os.path.lexists(p)))
