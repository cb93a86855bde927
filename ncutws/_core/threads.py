"""Thread policy: one pool, one meaning of ``workers``, one thread for BLAS."""

import contextlib
import functools
import itertools
import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

BAND_PIXELS = 1 << 17  # a band and its scratch arrays stay in the cache
_CORES = os.cpu_count() or 1
_MANY_WORKERS, _MANY_ITEMS = 3, 1 << 16
_LEAST_SHARE = 1 << 15  # pixels that are worth waking a thread for
_QUOTA_FILES = (
    ("sys/fs/cgroup", ["cpu.max"]),
    ("sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]),
)

_workers: ContextVar[int | None] = ContextVar("workers", default=None)


class _Offer:
    """Work that an idle helper may join. A future would hold the GIL several times as long."""

    def __init__(self, work: Callable[[], None]) -> None:
        self.work: Callable[[], None] | None = work
        self.taken = threading.Lock()

    def withdraw(self) -> None:
        """Wait for a helper that has begun, but never behind another caller's work."""
        self.taken.acquire()
        self.work = None  # the offer may stay in a busy queue, and must not keep the call's arrays


def _help(offers: SimpleQueue[_Offer]) -> None:
    while True:
        offer = offers.get()
        if offer.taken.acquire(blocking=False):
            offer.work()  # type: ignore[misc]
            offer.taken.release()


class _Process:
    """What a forked child must not inherit."""

    def __init__(self) -> None:
        self.offers: SimpleQueue[_Offer] = SimpleQueue()
        self.helpers = 0
        self.blas_lock = threading.Lock()
        self.blas_users = 0
        self.blas_limits: dict[Any, Any] = {}

    def offer(self, work: Callable[[], None], count: int) -> list[_Offer]:
        offers = [_Offer(work) for _ in range(count)]
        for offer in offers:
            self.offers.put(offer)
        # A server's threads may outlive the main one, and then no other can be started.
        with contextlib.suppress(RuntimeError):
            for _ in range(min(self.offers.qsize(), _CORES - self.helpers)):
                self.helpers += 1
                name = f"ncutws_{self.helpers}"
                threading.Thread(None, _help, name, (self.offers,), daemon=True).start()
        return offers


_process = _Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Process.__init__(_process))


def worker_count() -> int:
    """Threads that the current call may use."""
    if (chosen := _workers.get()) is not None:
        return chosen
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, cpu_quota() or sys.maxsize)


@functools.cache
def cpu_quota(root: str = "/") -> int | None:
    """The cores' worth of time that Linux's control groups, such as a container's, allow."""
    quotas, groups = [], ["0::/"]
    with contextlib.suppress(OSError):
        groups += Path(root, "proc/self/cgroup").read_text().splitlines()
    for _, controllers, path in (line.split(":", 2) for line in groups):
        if not controllers or "cpu" in controllers.split(","):
            # A group's parents limit it too, and in a container the topmost is its own.
            for folder in (Path(path), *Path(path).parents):
                for mount, names in _QUOTA_FILES:
                    files = (Path(root, mount, *folder.parts[1:], name) for name in names)
                    with contextlib.suppress(OSError, ValueError):  # absent, or "max"
                        quota, period = map(int, " ".join(map(Path.read_text, files)).split())
                        quotas += [-(-quota // period)] * (quota > 0)
    return min(quotas, default=None)


def using_workers(workers: int | None) -> contextlib.AbstractContextManager[None]:
    """Apply a ``workers`` argument to everything called inside; None keeps the caller's."""
    if workers is None:
        return contextlib.nullcontext()
    if not isinstance(workers, int | np.integer) or isinstance(workers, bool) or workers < 1:
        raise ValueError(f"workers must be a positive integer or None, not {workers!r}")
    return _limit_workers(int(workers))


@contextlib.contextmanager
def _limit_workers(workers: int) -> Iterator[None]:
    token = _workers.set(workers)
    try:
        yield
    finally:
        _workers.reset(token)


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """``list(map(function, items))`` on the allowed threads. Calls nested inside run serially."""
    items = list(items)
    if len(items) < 2 or (helpers := min(worker_count(), len(items)) - 1) < 1:
        return list(map(function, items))
    pending = deque(enumerate(items))
    results: list[Any] = [None] * len(pending)

    errors: list[BaseException] = []

    def work() -> None:
        token = _workers.set(1)
        try:
            while True:
                try:
                    index, item = pending.popleft()
                except IndexError:
                    return
                results[index] = function(item)
        except BaseException as error:
            pending.clear()  # after an error or Ctrl-C, the other threads stop too
            errors.append(error)
        finally:
            _workers.reset(token)

    offers = _process.offer(work, helpers)
    work()
    for offer in offers:
        offer.withdraw()
    if errors:
        del errors[1:]
        raise errors.pop()
    return results


def is_worth_sharing(items: int) -> bool:
    """Whether an algorithm pays that does about twice the work, but shares all of it.

    Where there are two, both give the same result.
    """
    return items >= _MANY_ITEMS and worker_count() >= _MANY_WORKERS


def shares(count: int, cost: float = 1) -> list[slice]:
    """One run for each worker, for work whose result does not depend on the split.

    An item may `cost` as much as many pixels.
    """
    least = max(1, int(_LEAST_SHARE / cost))
    return bands(count, 1, least if count <= least else max(least, -(-count // worker_count())))


def spread_if_many(function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    """`parallel_map`, unless the items are too few for the threads, which then work within each."""
    return (
        parallel_map(function, items)
        if len(items) >= worker_count()
        else list(map(function, items))
    )


def map_bands(
    function: Callable[..., np.ndarray], *arrays: np.ndarray, halo: int = 0
) -> np.ndarray:
    """A function of whole arrays, in bands of their first axis. It may look `halo` rows away."""
    length, row = len(arrays[0]), max(math.prod(array.shape[1:]) for array in arrays)
    runs = bands(length, row, max(BAND_PIXELS // 2, 6 * halo * row))

    def part(run: slice) -> np.ndarray:
        first = max(run.start - halo, 0)
        found = function(*(array[first : run.stop + halo] for array in arrays))
        return found[run.start - first : run.stop - first]

    if len(runs) == 1 or not isinstance(arrays[0], np.ndarray):  # a GPU takes its arrays whole
        return function(*arrays)
    sample = part(slice(0, 1))
    result = np.empty((length, *sample.shape[1:]), sample.dtype)
    parallel_map(lambda run: result.__setitem__(run, part(run)), runs)
    return result


def concatenate(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """`np.concatenate` of arrays of one type, or the only one. Threads share the page faults."""
    if len(arrays) == 1:
        return arrays[0]
    stops = list(itertools.accumulate(map(len, arrays)))
    if stops[-1] * math.prod(arrays[0].shape[1:]) < 4 * BAND_PIXELS:
        return np.concatenate(arrays)
    result = np.empty((stops[-1], *arrays[0].shape[1:]), arrays[0].dtype)
    parallel_map(lambda pair: np.copyto(*pair), zip(np.split(result, stops), arrays, strict=False))
    return result


def copied(array: np.ndarray) -> np.ndarray:
    """A copy, likewise."""
    if not isinstance(array, np.ndarray) or len(runs := shares(len(array), array[0].size / 8)) < 2:
        return array.copy()
    return concatenate([array[run] for run in runs])


def side_by_side(*jobs: Callable[[], Any], worthwhile: bool = True) -> list[Any]:
    """The results of unlike jobs, on threads unless they are too small for that."""
    return parallel_map(lambda job: job(), jobs) if worthwhile else [job() for job in jobs]


def bands(count: int, item_size: int = 1, band_size: int = BAND_PIXELS) -> list[slice]:
    """Split ``range(count)`` evenly into runs of at most about `band_size` / `item_size` items.

    The split ignores the number of workers, so that no result depends on it.
    """
    if count * item_size <= band_size:
        return [slice(0, count)]
    parts = min(count, -(-count * item_size // band_size))
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


@functools.cache
def _blas_libraries(with_scipy: bool) -> list[Any]:
    """Those loaded so far: NumPy's, and later SciPy's, which is slow to import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_blas_threads(library: Any, count: int) -> None:
    library.set_num_threads(count)
    # From 3.8 on, threadpoolctl would otherwise ignore every other thread, the host's too.
    getattr(library, "clear_controlling_thread", lambda: None)()


@contextlib.contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread: it is faster on small problems, and rounds the same everywhere."""
    # The limit is process-wide, so the first caller sets it and the last one lifts it.
    with _process.blas_lock:
        for library in _blas_libraries("scipy.linalg._flapack" in sys.modules):
            if library.filepath not in _process.blas_limits and (count := library.num_threads) != 1:
                _process.blas_limits[library.filepath] = library, count
                _set_blas_threads(library, 1)
        _process.blas_users += 1
    try:
        yield
    finally:
        with _process.blas_lock:
            _process.blas_users -= 1
            while _process.blas_users == 0 and _process.blas_limits:
                _set_blas_threads(*_process.blas_limits.popitem()[1])
