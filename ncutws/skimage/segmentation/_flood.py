"""Running the flood kernels, so that tied markers come out as they do in scikit-image.

There their order falls out of the whole history of a binary heap, which is slow to replay. It
seldom matters, and the fast flood notices when it could: only then is the heap replayed.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ncutws._checks import check_grid
from ncutws._kernels import flood_queues as queues
from ncutws._kernels import ordered_flood as kernels
from ncutws._kernels.flood_queues import BUCKETS, CHUNK, ITEM, Heap, RadixQueue
from ncutws._kernels.ordered_flood import (
    AGE,
    DONE,
    FIRST_MARKER,
    FULL,
    HEAD,
    LEVEL,
    REPEATS,
    SIZE,
    TAIL,
    WALL,
)
from ncutws._threads import bands, parallel_map

SMALL_PIXELS = 20_000  # up to here the heap is shallow, and the radix queue's buckets cost more


@dataclass(frozen=True)
class Frame:
    """An image inside a wall so thick that no step leaves the array."""

    shape: tuple[int, ...]
    inner: tuple[slice, ...]
    jumps: np.ndarray
    rows: np.ndarray
    strides: np.ndarray
    symmetric: bool

    @classmethod
    def around(cls, shape: tuple[int, ...], steps: np.ndarray) -> "Frame":
        """For (K, ndim) `steps` to the neighbours of a pixel."""
        steps = steps[(np.abs(steps) < shape).all(axis=1)]
        margins = np.abs(steps).max(axis=0, initial=0).tolist()
        padded = tuple(size + 2 * margin for size, margin in zip(shape, margins, strict=True))
        check_grid(padded, "image", [len(shape)])
        strides = np.array([math.prod(padded[axis + 1 :]) for axis in range(len(shape))])
        jumps = steps @ strides
        return cls(
            padded,
            tuple(
                slice(margin, margin + size) for size, margin in zip(shape, margins, strict=True)
            ),
            jumps,
            np.unique(jumps - steps[:, -1]),
            strides[:-1].astype(np.uint32),
            set(jumps.tolist()) == set((-jumps).tolist()),
        )


class Flood:
    """One watershed of validated arrays; `markers` are zero outside the mask."""

    def __init__(
        self,
        frame: Frame,
        image: np.ndarray,
        markers: np.ndarray,
        mask: np.ndarray | None,
        compactness: float,
        lines: bool,
    ) -> None:
        self.frame, self.mask, self.dtype = frame, mask, markers.dtype
        self.bands = bands(len(image), image[0].size, 1 << 19)
        self.owners = np.full(frame.shape, WALL, np.int32)
        heights, marked = np.empty(frame.shape), np.zeros(frame.shape, bool)

        def copy_in(rows: slice) -> None:
            heights[frame.inner][rows] = image[rows]
            np.not_equal(markers[rows], 0, out=marked[frame.inner][rows])

        parallel_map(copy_in, self.bands)
        records = np.zeros(FIRST_MARKER + np.count_nonzero(marked), kernels.MARKER)
        records["pixel"][FIRST_MARKER:] = np.flatnonzero(marked)
        records["label"][FIRST_MARKER:] = markers[marked[frame.inner]]
        self.pixels = records["pixel"][FIRST_MARKER:]
        self.terrain = kernels.Terrain(
            heights.reshape(-1),
            self.owners.reshape(-1),
            records,
            frame.jumps,
            frame.rows,
            frame.strides,
            compactness,
            lines,
            np.empty(len(frame.jumps) + 1, np.int64),
            np.zeros(7, np.int64),
        )

    def labels(self) -> np.ndarray:
        """Flood, and give each pixel the label of its owner. The object is then spent."""
        self._flood()
        table = self.terrain.markers["label"].astype(self.dtype)
        if self.terrain.lines:  # a marker keeps its label even on a line
            self._place_markers()
        del self.terrain
        owners = self.owners[self.frame.inner]
        result = np.empty(owners.shape, self.dtype)

        def copy_out(rows: slice) -> None:
            indices = owners[rows].astype(np.intp)
            table.take(np.abs(indices, out=indices), out=result[rows], mode="clip")

        parallel_map(copy_out, self.bands)
        return result

    def _flood(self) -> None:
        if self.owners.size <= SMALL_PIXELS:
            heap = self._replay(self._last_tie())
            self.terrain.progress[REPEATS] = 0
            self._run_heap(heap, math.inf, 2**32)
            return
        # One-way neighbours can make a line without the two sides seeing each other.
        if self.frame.symmetric or not self.terrain.lines:
            racer = self._finish(self._replay(None))
            if racer == DONE:
                return
            height = self.terrain.heights[self.pixels[racer - FIRST_MARKER]]
            if self._is_calm_above(height) and self._finish(self._replay(height)) == DONE:
                return
        self._finish(self._replay(self._last_tie()))

    def _is_calm_above(self, height: float) -> bool:
        """Whether another race is unlikely, as when a few markers met on one flat sky."""
        if 200 * len(self.pixels) > self.owners.size:
            return False
        heights = self.terrain.heights[self.pixels]
        higher = heights[heights > height]
        return 4 * len(np.unique(higher)) > 3 * len(higher)

    def _last_tie(self) -> float | None:
        """The greatest height that two markers share."""
        heights = np.sort(self.terrain.heights[self.pixels])
        tied = heights[1:][heights[1:] == heights[:-1]]
        return tied[-1] if len(tied) else None

    def _place_markers(self) -> None:
        owners = np.arange(FIRST_MARKER, FIRST_MARKER + len(self.pixels), dtype=np.int32)
        settled = self.terrain.lines or self.terrain.compactness > 0
        self.terrain.owners[self.pixels] = -owners if settled else owners

    def _replay(self, height: float | None) -> Heap:
        """Start afresh, and return the heap as it is once the markers up to `height` have left."""
        terrain, inner = self.terrain, self.owners[self.frame.inner]
        if self.mask is None:
            inner[...] = 0
        else:
            np.subtract(self.mask, 1, out=inner, dtype=np.int32)  # 0 inside, WALL outside
        self._place_markers()
        terrain.markers["wave"] = 0
        terrain.progress[:] = 0
        terrain.progress[SIZE] = len(self.pixels)
        # Lines that spread again and again can take exponential time: stop copying that.
        terrain.progress[REPEATS] = 4 * inner.size + (1 << 18)
        room = len(self.pixels) + min(inner.size // 8, 1 << 12) + 3
        heap = Heap(np.zeros(room, ITEM), np.zeros(room, np.uint8))
        kernels.seed_heap(terrain, heap)
        return heap if height is None else self._run_heap(heap, height, 1)

    def _run_heap(self, heap: Heap, height: float, age: int) -> Heap:
        """Flood whatever comes before `height` and `age`."""
        while kernels.flood_by_heap(self.terrain, heap, height, age) == FULL:
            _resize(heap, len(heap.items) * 5 // 4 + len(self.frame.jumps))
        return heap

    def _finish(self, heap: Heap) -> int:
        """Flood the rest with the radix queue; see `flood_by_waves`."""
        progress, reserve = self.terrain.progress, queues.SPARE_CHUNKS + len(self.frame.jumps)
        items = heap.items[1 : 1 + progress[SIZE]]
        items = items[: kernels.drop_enclosed(self.terrain, items)]
        if progress[AGE] > 0:
            items = items.take(np.argsort(items["age"]))
        queue = _radix_queue(len(items) // CHUNK + reserve)
        progress[LEVEL] = np.iinfo(np.int64).min
        kernels.seed_radix(queue, progress[LEVEL], items)
        del items
        _resize(heap, 0)
        front = np.empty(1024 + 2 * len(self.frame.jumps), np.int64)
        while (outcome := kernels.flood_by_waves(self.terrain, queue, front)) == FULL:
            if queue.status[queues.FREE_COUNT] < reserve:
                _add_chunks(queue, len(queue.links) // 8 + reserve)
                continue
            waiting = front[progress[HEAD] : progress[TAIL]].copy()
            progress[HEAD], progress[TAIL] = 0, len(waiting)
            if not 0 < len(waiting) < len(front) // 4:
                _resize([front], 2 * len(front))
            front[: len(waiting)] = waiting
        return outcome


def _resize(arrays: Iterable[np.ndarray], length: int) -> None:
    """In place, which the allocator can often do without a copy. No view of them may live."""
    for array in arrays:
        array.resize(length, refcheck=False)


def _radix_queue(spare_chunks: int) -> RadixQueue:
    buckets = np.zeros(BUCKETS, queues.BUCKET)
    buckets["lowest"], buckets["tail"] = queues.LAST_KEY, np.arange(BUCKETS) * CHUNK
    queue = RadixQueue(
        np.empty(BUCKETS * CHUNK, ITEM),
        np.empty(BUCKETS, np.int32),
        buckets,
        np.zeros(queues.PLACES, np.int64),
        np.zeros(3, np.int64),
    )
    _add_chunks(queue, spare_chunks)
    return queue


def _add_chunks(queue: RadixQueue, count: int) -> None:
    first = len(queue.links)
    _resize([queue.items], (first + count) * CHUNK)
    _resize([queue.links], first + count)
    queue.links[first:] = np.arange(first + 1, first + count + 1)
    queue.links[-1] = queue.status[queues.FREE_CHUNK]
    queue.status[queues.FREE_CHUNK] = first
    queue.status[queues.FREE_COUNT] += count
