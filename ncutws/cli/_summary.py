"""The table of a whole run, and the plot of its sizes."""

import contextlib
import csv
import os
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np

from ncutws import io
from ncutws.cli._journal import Journal, Sources, digest
from ncutws.cli._outputs import Measured
from ncutws.cli._plan import RUN_STEM, Job
from ncutws.draw._histogram import histogram
from ncutws.io._table import write_tables
from ncutws.io._units import converted, full_name

_SUFFIXES = "objects.csv", "sizes.png"


class Summary:
    def __init__(self, output: Path, jobs: list[Job], options: str) -> None:
        self.jobs, self.options, self.folder = jobs, options, output.resolve()
        self.names = [f"{RUN_STEM}.{suffix}" for suffix in _SUFFIXES]
        journals = (job.journal for job in jobs if job.journal.folder == self.folder)
        self.journal = next(journals, None) or Journal(self.folder)

    def is_current(self, failures: Collection[Path]) -> bool:
        sources = self._sources([job for job in self.jobs if job.path not in failures])
        return all(self.journal.is_current(name, sources, self.options) for name in self.names)

    def retire(self, is_replaced: bool) -> None:
        """Before labels change. A table with rows that this run will not write again is kept."""
        listed: set[str] = set()
        with (
            contextlib.suppress(OSError, csv.Error),
            open(
                self.folder / self.names[0], encoding="utf-8-sig", errors="replace", newline=""
            ) as file,
        ):
            listed = {row[0].lstrip("'") for row in csv.reader(file) if row} - {"file"}
        coming = {self._name(job).lstrip("'") for job in self.jobs if is_replaced}
        self.journal.retire(self.names[0], is_needed=not listed <= coming)
        self.journal.retire(self.names[1], is_needed=False)

    def write(self, tables: dict[Path, Measured]) -> None:
        if not (jobs := [job for job in self.jobs if job.path in tables]):
            return
        found = [tables[job.path] for job in jobs]
        texts = ({"file": self._name(job), "unit": tables[job.path].unit} for job in jobs)
        with self.journal.writing(RUN_STEM, self._sources(jobs), self.options) as stage:
            write_tables(
                stage(_SUFFIXES[0]), list(zip(texts, (each.table for each in found), strict=True))
            )
            io.write_image(stage(_SUFFIXES[1]), _plot(found))

    def _sources(self, jobs: list[Job]) -> Sources:
        return Sources(digest([(self._name(job), job.source.state) for job in jobs]))

    def _name(self, job: Job) -> str:
        """Its subfolder and its name, which is that of its outputs where two inputs share one."""
        path, folder = job.path, job.journal.folder
        name = path.name if job.stem in (path.stem, path.name) else job.stem + path.suffix
        return Path(os.path.relpath(folder, self.folder), name).as_posix()


def _plot(found: list[Measured]) -> np.ndarray:
    """A histogram for each kind of unit."""
    sizes: dict[str, list[np.ndarray]] = defaultdict(list)
    for table, unit in found:
        shared = next((other for other in sizes if converted(1, unit, other)), unit)
        sizes[shared].append(table["equivalent_diameter"] * (converted(1, unit, shared) or 1))
    return np.vstack(
        [
            histogram(np.concatenate(parts), f"equivalent diameter ({full_name(unit) or unit})")
            for unit, parts in sizes.items()
        ]
    )
