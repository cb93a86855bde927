"""Running a function on every chunk of some arrays, with a halo round it."""

import ctypes
import functools
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize

from ncutws._core.checks import check_grid
from ncutws._core.grouping import relabel
from ncutws._core.progress import Bar
from ncutws._core.threads import using_workers, worker_count
from ncutws.dask._halo import with_halo

Chunks = tuple[tuple[int, ...], ...]


class Block(NamedTuple):
    """Where a chunk lies in the array, and within its window: the chunk and its halo."""

    place: tuple[slice, ...]
    own: tuple[slice, ...]
    data: Any


class Tiling:
    """Chunks that are no thinner than their halo, which stops at the array's edge."""

    def __init__(
        self, chunks: Chunks, before: int | Sequence[int] = 0, after: int | Sequence[int] = 0
    ) -> None:
        reaches = zip(
            *(np.broadcast_to(side, len(chunks)).tolist() for side in (before, after)), strict=True
        )
        self.given, self.halo, kept = chunks, [], []
        for sizes, reach in zip(chunks, reaches, strict=True):
            length = sum(sizes)
            sizes = ensure_minimum_chunksize(min(max(*reach, 1), length), sizes)
            kept.append(tuple(size for size in sizes if size))
            self.halo.append(reach if len(kept[-1]) > 1 else (0, 0))
        self.chunks = tuple(kept)
        self.starts = [np.cumsum((0, *sizes)).tolist() for sizes in self.chunks]
        self.counts = tuple(map(len, self.chunks))
        largest = (max(sizes) + sum(reach) for sizes, reach in zip(kept, self.halo, strict=True))
        if np.prod(shape := tuple(largest), dtype=float) > 2**30:
            raise ValueError(f"chunks of shape {shape} are too large; rechunk the array")
        check_grid(shape, "a chunk")

    def place(self, index: tuple[int, ...]) -> tuple[slice, ...]:
        return tuple(
            slice(*starts[i : i + 2]) for starts, i in zip(self.starts, index, strict=True)
        )

    def gather(self, function: Callable[..., Any], *arrays: Any, data: Any = None) -> da.Array:
        """One object for each chunk: ``function(block, *windows)``.

        Arrays may be None, and may have a last axis of channels. `data` has one object a chunk.
        """
        chunks = tuple((1,) * count for count in self.counts)
        return self._apply(functools.partial(_boxed, function), arrays, data, chunks, object)

    def paint(
        self, function: Callable[..., np.ndarray], *arrays: Any, dtype: Any, data: Any = None
    ) -> da.Array:
        """Like `gather`, for a function that returns its chunk's own pixels."""
        painted = self._apply(function, arrays, data, self.chunks, dtype)
        return painted if self.chunks == self.given else painted.rechunk(self.given)

    def _apply(
        self, function: Any, arrays: Sequence[Any], data: Any, chunks: Chunks, dtype: Any
    ) -> da.Array:
        blocks, axes = np.empty(self.counts, object), tuple(range(len(chunks)))
        for index in np.ndindex(self.counts):
            place = self.place(index)
            before = (reach[0] * (i > 0) for reach, i in zip(self.halo, index, strict=True))
            own = tuple(slice(b, b + s.stop - s.start) for b, s in zip(before, place, strict=True))
            blocks[index] = Block(place, own, None if data is None else data[index])
        arguments: list[Any] = [da.from_array(blocks, chunks=1, name=False), axes]
        for array in arrays:
            if array is not None and array.ndim == 0:  # one object that every chunk needs
                arguments += [array, ()]
            elif array is not None:
                array = array.rechunk(self.chunks + (-1,) * (array.ndim - len(axes)))
                arguments += [with_halo(array, self.halo), tuple(range(array.ndim))]
            else:
                arguments += [None, None]
        return da.blockwise(
            functools.partial(_run, function),
            axes,
            *arguments,
            token=_title(function),
            align_arrays=False,
            adjust_chunks=dict(enumerate(chunks)),
            meta=np.empty((0,) * len(axes), dtype),
        )


def _title(function: Any) -> str:
    while isinstance(function, functools.partial):
        function = function.args[0] if function.func is _boxed else function.func
    return function.__name__.strip("_")


def _run(function: Callable[..., Any], block: np.ndarray, *windows: Any) -> Any:
    with using_workers(1):  # the scheduler runs the chunks side by side
        return function(block.item(), *(w[0] if isinstance(w, list) else w for w in windows))


def _boxed(function: Callable[..., Any], block: Block, *windows: Any) -> np.ndarray:
    return box(function(block, *windows), len(block.own))


def box(value: Any, ndim: int) -> np.ndarray:
    boxed = np.empty((1,) * ndim, object)
    boxed[(0,) * ndim] = value
    return boxed


def compute(*collections: Any, title: str, progress: bool) -> Any:
    """``dask.compute`` within the allowed threads, or on the active cluster."""
    if (client := getattr(dask.base.get_scheduler(), "__self__", None)) is not None:
        futures = client.compute(list(collections))
        if progress:
            from distributed import progress as show

            show(futures, multi=False)
        return client.gather(futures)
    options: dict[str, Any] = {}
    if progress:
        from tqdm.dask import TqdmCallback

        options["callbacks"] = [
            TqdmCallback(tqdm_class=Bar, desc=title, delay=0.3, leave=False)._callback
        ]
    if dask.base.get_scheduler(cls=da.Array) is not dask.threaded.get:
        return dask.compute(*collections, **options)
    # Dask's own pool would hang in a forked child.
    with ThreadPoolExecutor(worker_count(), thread_name_prefix="ncutws-dask") as pool:
        return dask.compute(*collections, pool=pool, **options)


def release_memory() -> None:
    """glibc keeps what the chunks' many small arrays took, and cannot use it for large ones."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def look_up(labels: da.Array, table: np.ndarray) -> da.Array:
    """Lazily, ``table[labels]``."""
    shared = da.from_array(box(table, 0), name=False)
    return Tiling(labels.chunks).paint(_look_up, labels, shared, dtype=table.dtype)


def _look_up(_: Block, labels: np.ndarray, boxed: np.ndarray) -> np.ndarray:
    return relabel(labels, boxed.item())
