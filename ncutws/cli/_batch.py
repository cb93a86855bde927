"""Running a command's jobs side by side, whatever befalls one of them."""

import argparse
import contextlib
import errno
import functools
import itertools
import math
import os
import sys
import threading
from pathlib import Path
from typing import Any

import ncutws
from ncutws._core.progress import Bar
from ncutws._core.threads import parallel_map, using_workers, worker_count
from ncutws.cli import _outputs, _processes
from ncutws.cli._console import EXPECTED_ERRORS, announcing_compilation, complain, describe, say
from ncutws.cli._journal import Source, digest
from ncutws.cli._options import EXTRAS
from ncutws.cli._ownership import owning
from ncutws.cli._plan import Job, Plan
from ncutws.cli._summary import Summary
from ncutws.io._reading import is_zarr, open_image
from ncutws.io._refusals import MAX_PIXELS, check_size
from ncutws.io._viewer import check_viewable

_PIXELS_AT_ONCE = 100_000_000  # bounds the memory, however many cores there are
_LEAST_COST = 200_000  # what even a tiny image costs, in pixels
_DECIDING = ("finder", "choices", "channel_axis", "spacing", "series", "dask", "simplify")
_NOUNS = {
    None: ("region", "regions"),
    "segment_nuclei": ("nucleus", "nuclei"),
    "split_objects": ("object", "objects"),
}
_BAR = "{percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}]"


class Batch:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.lock = arguments, threading.RLock()
        arguments.max_pixels = arguments.max_pixels or MAX_PIXELS
        mask = arguments.mask and Source(arguments.mask).state
        chosen = [getattr(arguments, name) for name in _DECIDING]
        self.options = digest(ncutws.__version__, mask, chosen)
        self.done = self.skipped = self.failed = self.total = 0
        self.shows_bar = not arguments.quiet and sys.stderr.isatty()
        self.bar: Any = None
        self.tables: dict[Path, _outputs.Measured] = {}
        self.failures: set[Path] = set()

    def run(self) -> int:
        arguments = self.arguments
        plan = Plan(arguments.inputs, arguments.output, arguments.mask, self.fail)
        if not plan.found and not self.failed:
            raise ValueError("nothing to segment: the inputs are this command's own outputs")
        if not plan.found:
            return 1
        arguments.output.mkdir(parents=True, exist_ok=True)
        if not os.access(arguments.output, os.W_OK):
            raise ValueError(f"cannot write to {arguments.output}")
        with contextlib.ExitStack() as stack:
            folders = {folder for _, folder in plan.found}
            stack.enter_context(owning(arguments.output, folders, arguments.quiet))
            jobs = plan.jobs()
            stack.enter_context(using_workers(arguments.workers))
            if not arguments.quiet:
                stack.enter_context(announcing_compilation())
            if any(map(self.is_chunked, jobs)):
                from ncutws.cli import _chunked

                stack.enter_context(_chunked.scheduling(arguments))
            sizes = parallel_map(self.size, jobs)
            pending = [(job, size) for job, size in zip(jobs, sizes, strict=True) if size]
            summary = Summary(arguments.output, jobs, self.options)
            if arguments.finder and (pending or not summary.is_current(self.failures)):
                summary.retire(is_replaced=True)
                self.work(pending)
                parallel_map(self.measure_again, [j for j in jobs if not self.is_chunked(j)])
                for job in filter(self.is_chunked, jobs):
                    self.measure_again(job)
                summary.write(self.tables)
            elif pending:
                if any(job.stem in job.journal.stems for job, _ in pending):
                    summary.retire(is_replaced=False)
                self.work(pending)
        if not arguments.quiet and (self.done or self.skipped):
            counts = {"segmented": self.done, "already done": self.skipped, "failed": self.failed}
            tally = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
            say(f"{tally}; results are in {arguments.output}")
        return int(self.failed > 0)

    def is_chunked(self, job: Job) -> bool:
        return self.arguments.dask or is_zarr(job.path)

    def labels_suffix(self, job: Job) -> str:
        return "labels.zarr" if self.is_chunked(job) else "labels.tif"

    def size(self, job: Job) -> int:
        """The pixels of an image, from its header; 0 if there is nothing to do for it."""
        suffixes = [self.labels_suffix(job), "overlay.jpg"]
        suffixes += [
            suffix for name, (suffix, _) in EXTRAS.items() if getattr(self.arguments, name)
        ]
        try:
            if not self.arguments.force and job.is_done(suffixes, self.options):
                with self.lock:
                    self.skipped += 1
                return 0
            if self.is_chunked(job):
                return _PIXELS_AT_ONCE
            with open_image(job.path, self.arguments.series) as opened:
                check_size(opened.shape, opened.channels, self.arguments.max_pixels)
                if self.arguments.html and self.arguments.channel_axis == "auto":
                    check_viewable(opened.shape)
                return max(math.prod(opened.shape), _LEAST_COST)
        except (OSError, ValueError) as error:
            self.fail(job.path, error)
            return 0

    def work(self, pending: list[tuple[Job, int]]) -> None:
        if not all(self.is_chunked(job) for job, _ in pending):
            self.mask = _outputs.read_mask(self.arguments)
        self.total, self.ended, workers = len(pending), 0, worker_count()

        def lanes(item: tuple[Job, int]) -> int:
            return max(1, min(workers, _PIXELS_AT_ONCE // item[1]))

        total, hidden = sum(size for _, size in pending), not self.shows_bar or self.total < 2
        with Bar(
            desc=f"0/{self.total}",
            total=total,
            bar_format=_BAR,
            disable=hidden,
            leave=False,
            smoothing=0.1,
        ) as self.bar:
            for count, group in itertools.groupby(sorted(pending, key=lanes, reverse=True), lanes):
                self.share_out(list(group), count)

    def share_out(self, items: list[tuple[Job, int]], lanes: int) -> None:
        """Process so many images at a time."""
        workers, small = worker_count(), [item for item in items if self.suits_processes(item[1])]
        count = min(lanes, _processes.MOST, len(small) // _processes.IMAGES_EACH)
        if count >= _processes.LEAST:
            self.process(workers, None, small[0])  # so that only one process compiles
            with (
                _processes.delegating(count, self.arguments, self.mask) as delegate,
                using_workers(count),
            ):
                parallel_map(functools.partial(self.process, workers // count, delegate), small[1:])
            items = [item for item in items if not self.suits_processes(item[1])]
        if items:
            with using_workers(lanes):
                parallel_map(
                    functools.partial(self.process, workers // min(lanes, len(items)), None), items
                )

    def suits_processes(self, size: int) -> bool:
        """Not within another program, whose main module each would run, nor with PyTorch."""
        is_light = getattr(self.arguments, "method", None) != "deep"
        return self.arguments.is_own_process and is_light and size <= _processes.MOST_PIXELS

    def process(self, threads: int, delegate: Any, item: tuple[Job, int]) -> None:
        job, size = item
        try:
            with (
                using_workers(threads),
                job.journal.writing(job.stem, job.source, self.options) as stage,
            ):
                if self.is_chunked(job):
                    from ncutws.cli._chunked import segment_file

                    count, found = segment_file(job.path, self.arguments, stage, self.shows_bar)
                elif outcome := delegate and delegate(job, stage):
                    count, found = outcome
                else:
                    progress = self.shows_bar and self.total == 1
                    count, found = _outputs.segment_file(
                        job.path, self.arguments, self.mask, stage, progress
                    )
        except Exception as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise  # the next image would fare no better
            self.fail(job.path, error)
        else:
            with self.lock:
                self.done += 1
                if found and self.arguments.finder:
                    self.tables[job.path] = found
            if not self.arguments.quiet:
                renamed = f", as {job.stem}.*" * (job.stem != job.path.stem)
                noun = _NOUNS[self.arguments.finder][count != 1]
                say(f"{job.path}: {count} {noun}{renamed}")
        with self.lock:
            self.ended += 1
            self.bar.set_description_str(f"{self.ended}/{self.total}", refresh=False)
            self.bar.update(size)

    def measure_again(self, job: Job) -> None:
        """An image that was already done still has its rows in the run's table."""
        if job.path in self.tables or job.path in self.failures:
            return
        given = (
            job.path,
            job.journal.folder / f"{job.stem}.{self.labels_suffix(job)}",
            self.arguments,
        )
        try:
            if self.is_chunked(job):
                from ncutws.cli._chunked import measure_file

                self.tables[job.path] = measure_file(*given, self.shows_bar)
            else:
                self.tables[job.path] = _outputs.measure_file(*given)
        except EXPECTED_ERRORS as error:
            self.fail(job.path, error)

    def fail(self, path: Path, error: BaseException) -> None:
        text = describe(error)
        with self.lock:
            self.failed += 1
            self.failures.add(path)
            complain(text if text.startswith(f"{path}:") else f"{path}: {text}")
