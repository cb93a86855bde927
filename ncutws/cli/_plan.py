"""Which files are inputs, and what their outputs are called."""

import functools
import glob
import itertools
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ncutws.cli._journal import Journal, Source
from ncutws.cli._options import EXTRAS
from ncutws.io._reading import is_zarr

EXTENSIONS = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".gif", ".bmp", ".webp", ".avif"),
    *(".heic", ".heif", ".hif", ".jp2", ".j2k", ".pbm", ".pgm", ".ppm", ".pnm", ".zarr"),
    *(".tif", ".tiff", ".btf", ".tf8", ".lsm", ".stk", ".svs", ".ndpi", ".qptiff"),
}
_ENDINGS = (".labels.tif", ".labels.zarr", ".overlay.jpg", *(f".{s}" for s, _ in EXTRAS.values()))
RUN_STEM = "ncutws-run"  # of what tells about a whole run
_STEM_BYTES = 220  # file systems allow 255 for a name


@dataclass
class Job:
    path: Path
    source: Source
    journal: Journal  # of the folder that gets the outputs
    stem: str = ""

    def is_done(self, suffixes: list[str], options: str) -> bool:
        names = [f"{self.stem}.{suffix}" for suffix in suffixes]
        if f"{self.stem}.hierarchy.npz" in names:  # a time-lapse has one for each frame
            entries = self.journal.stems.get(self.stem, {})
            if frames := [
                n for n, e in entries.items() if ".hierarchy-t" in n and e.options == options
            ]:
                names = [name for name in names if not name.endswith(".npz")] + frames
        return all(self.journal.is_current(name, self.source, options) for name in names)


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
        self.found: list[tuple[Source, Path]] = []  # each input, and the folder for its outputs
        seen = set() if mask is None else {str(mask.resolve())}
        for given in itertools.chain.from_iterable(map(_expanded, inputs)):
            found = list(self._find(given))
            if not found and given.is_dir() and not is_zarr(given):
                fail(given, ValueError("holds no image"))
            for path, folder in found:
                if (resolved := os.path.realpath(path)) not in seen:
                    seen.add(resolved)
                    self._add(path, folder)

    def jobs(self) -> list[Job]:
        """Call this only while owning the output folder: the journals decide the names."""
        journal_at = functools.cache(Journal)
        jobs = [Job(source.path, source, journal_at(folder)) for source, folder in self.found]
        by_folder: dict[Journal, list[Job]] = {}
        for job in jobs:
            by_folder.setdefault(job.journal, []).append(job)
        for journal, some in by_folder.items():
            journal.sweep()
            self._name(journal, some)
        return jobs

    def _add(self, path: Path, folder: Path) -> None:
        try:
            if path.exists() and not (path.is_file() or path.is_dir()):
                raise ValueError("not a regular file")
            self.found.append((Source(path), folder.resolve()))
        except (OSError, ValueError) as error:
            self.fail(path, error)

    def _is_ours(self, path: Path) -> bool:
        """Note every other file as one that no output may replace."""
        if path.name in self.journal_at(path.parent.resolve()):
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
        visited = set()
        for root, folders, files in os.walk(given, True, lambda e: self.fail(e.filename, e), True):
            if (here := Path(root)).resolve() in visited:  # a link may lead in a circle
                folders.clear()
                continue
            visited.add(here.resolve())
            stores = [name for name in folders if name.lower().endswith(".zarr")]
            folders[:] = sorted(
                name
                for name in set(folders) - set(stores)
                if not name.startswith(".") and (here / name).resolve() != self.output.resolve()
            )
            folders[:] = [name for name in folders if not _leads_back(here / name, given)]
            for name in sorted(files + stores):
                path = here / name
                image = path.suffix.lower() in EXTENSIONS and not name.startswith(".")
                if image and not self._is_ours(path) and not name.lower().endswith(_ENDINGS):
                    yield path, self.output / here.relative_to(given)

    def _name(self, journal: Journal, jobs: list[Job]) -> None:
        """An input keeps the stem that it had, and never takes one that another input had."""
        taken = {RUN_STEM}

        def claim(job: Job, stem: str) -> bool:
            paths = (_folded(str(journal.folder / (stem + ending))) for ending in _ENDINGS)
            if _folded(stem) not in taken and self.spared.isdisjoint(paths):
                job.stem = stem
                taken.add(_folded(stem))
            return bool(job.stem)

        places: dict[str, str] = {}
        states: dict[str, dict[str, str]] = defaultdict(dict)  # by glance
        for stem, entries in journal.stems.items():
            for entry in entries.values():
                places[entry.place] = states[entry.state.partition("/")[0]][entry.state] = stem
        for job in jobs:
            if job.source.place in places:
                claim(job, places[job.source.place])
        for job in jobs:  # moved
            alike = {} if job.stem else states[job.source.glance]
            if alike and (earlier := alike.get(job.source.state) or alike.get(job.source.glance)):
                claim(job, earlier)
        taken |= {
            _folded(stem)
            for stem, entries in journal.stems.items()
            if any((journal.folder / name).exists() for name in entries)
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


def _expanded(given: Path) -> list[Path]:
    """Windows' shells leave wildcards to the program."""
    matches = [] if os.path.lexists(given) else sorted(glob.glob(str(given), recursive=True))
    return list(map(Path, matches)) or [given]


def _leads_back(folder: Path, top: Path) -> bool:
    """Whether a link leads to a folder that the search covers anyway, or to one that holds it."""
    target, top = folder.resolve(), top.resolve()
    return folder.is_symlink() and (target.is_relative_to(top) or top.is_relative_to(target))


def _shortened(stem: str) -> str:
    while len(os.fsencode(stem)) > _STEM_BYTES:
        stem = stem[:-1]
    return stem
