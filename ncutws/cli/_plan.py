"""Which files are inputs, and what their outputs are called."""

import functools
import itertools
import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ncutws.cli._journal import Journal, Source
from ncutws.cli.segment import EXTRAS
from ncutws.io._reading import is_zarr

SUFFIXES = {
    "labels": "labels.tif",
    "chunked labels": "labels.zarr",
    "overlay": "overlay.jpg",
    **{name: suffix for name, (suffix, _) in EXTRAS.items()},
}
EXTENSIONS = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".gif", ".bmp", ".webp", ".avif"),
    *(".heic", ".heif", ".hif", ".jp2", ".j2k", ".pbm", ".pgm", ".ppm", ".pnm", ".zarr"),
    *(".tif", ".tiff", ".btf", ".tf8", ".lsm", ".stk", ".svs", ".ndpi", ".qptiff"),
}
_ENDINGS = tuple(f".{suffix}" for suffix in SUFFIXES.values())
_STEM_BYTES = 220  # file systems allow 255 for a name


@dataclass
class Job:
    path: Path
    source: Source
    journal: Journal  # of the folder that gets the outputs
    stem: str = ""

    def name(self, kind: str) -> str:
        return f"{self.stem}.{SUFFIXES[kind]}"


def _folded(name: str) -> str:
    """Some file systems tell neither case nor the two spellings of an accent apart."""
    return unicodedata.normalize("NFC", name).casefold()


class Plan:
    """The jobs for the arguments. A folder's subfolders are repeated in the output folder."""

    def __init__(
        self, inputs: list[Path], output: Path, mask: Path | None, fail: Callable[..., None]
    ) -> None:
        self.output, self.fail = output, fail
        self.journal_at = functools.cache(Journal)
        self.spared = set() if mask is None else {_folded(str(mask.resolve()))}
        self.jobs: list[Job] = []
        seen = set() if mask is None else {str(mask.resolve())}
        for given in inputs:
            found = list(self._find(given))
            if not found and given.is_dir() and not is_zarr(given):
                fail(given, ValueError("holds no image"))
            for path, folder in found:
                if (resolved := os.path.realpath(path)) not in seen:
                    seen.add(resolved)
                    self._add(path, folder)
        by_folder: dict[Journal, list[Job]] = {}
        for job in self.jobs:
            by_folder.setdefault(job.journal, []).append(job)
        for journal, jobs in by_folder.items():
            self._name(journal, jobs)

    def _add(self, path: Path, folder: Path) -> None:
        try:
            if path.exists() and not (path.is_file() or path.is_dir()):
                raise ValueError("not a regular file")
            self.jobs.append(Job(path, Source.of(path), self.journal_at(folder.resolve())))
        except (OSError, ValueError) as error:
            self.fail(path, error)

    def _is_ours(self, path: Path) -> bool:
        """Note every other file as one that no output may replace."""
        if path.name in self.journal_at(path.parent.resolve()).entries:
            return True
        self.spared |= {
            _folded(os.path.realpath(path)),
            _folded(str(path.parent.resolve() / path.name)),
        }
        return False

    def _find(self, given: Path) -> Iterator[tuple[Path, Path]]:
        if not given.is_dir() or is_zarr(given):
            if not self._is_ours(given):
                yield given, self.output
            return
        for root, folders, files in os.walk(given, onerror=lambda e: self.fail(e.filename, e)):
            here = Path(root)
            stores = [name for name in folders if name.lower().endswith(".zarr")]
            folders[:] = sorted(
                name
                for name in set(folders) - set(stores)
                if not name.startswith(".") and (here / name).resolve() != self.output.resolve()
            )
            for name in sorted(files + stores):
                path = here / name
                image = path.suffix.lower() in EXTENSIONS and not name.startswith(".")
                if image and not self._is_ours(path) and not name.lower().endswith(_ENDINGS):
                    yield path, self.output / here.relative_to(given)

    def _name(self, journal: Journal, jobs: list[Job]) -> None:
        """An input keeps the stem that it had, and never takes one that another input had."""
        owners = [(name.rsplit(".", 2)[0], entry) for name, entry in journal.entries.items()]
        taken: set[str] = set()

        def claim(job: Job, stem: str) -> bool:
            paths = (_folded(str(journal.folder / (stem + ending))) for ending in _ENDINGS)
            if _folded(stem) not in taken and self.spared.isdisjoint(paths):
                job.stem = stem
                taken.add(_folded(stem))
            return bool(job.stem)

        for field in Source._fields:
            earlier = {getattr(entry, field): stem for stem, entry in owners}
            for job in jobs:
                if not job.stem and (stem := earlier.get(getattr(job.source, field))):
                    claim(job, stem)
        taken |= {
            _folded(name.rsplit(".", 2)[0])
            for name in journal.entries
            if (journal.folder / name).exists()
        }
        stems = Counter(_folded(job.path.stem) for job in jobs)
        names = Counter(_folded(job.path.name) for job in jobs)
        # Inputs with a stem of their own go first, so that they get it.
        for job in sorted(jobs, key=lambda job: stems[_folded(job.path.stem)] > 1):
            path = Path(os.path.abspath(job.path))
            choices = [path.stem] * (stems[_folded(path.stem)] == 1)
            choices += [path.name] * (names[_folded(path.name)] == 1 and not choices)
            choices += [f"{path.parent.name}-{path.stem}".lstrip(".")]
            numbered = (f"{_shortened(path.stem)}-{number}" for number in itertools.count(2))
            candidates = itertools.chain(map(_shortened, choices), numbered)
            while not job.stem:
                claim(job, next(candidates))


def _shortened(stem: str) -> str:
    while len(os.fsencode(stem)) > _STEM_BYTES:
        stem = stem[:-1]
    return stem
