"""Running the flood kernels, so that tied markers come out as they do in scikit-image.

There their order falls out of the whole history of a binary heap, which is slow to replay. It
matters only where two of them race for a pixel. So the heap is replayed as far as races are
likely, and then a faster flood is tried, which notices any further one.
"""

import math
from collections.abc import Iterable

import numpy as np

from ncutws._core._kernels.grouping import look_up
from ncutws._core.threads import bands, parallel_map
from ncutws.basins import Pieces
from ncutws.skimage.segmentation._frame import Frame
from ncutws.skimage.segmentation._kernels import ordered_flood as kernels
from ncutws.skimage.segmentation._kernels import queues
from ncutws.skimage.segmentation._kernels.ordered_flood import (
    DONE,
    FIRST_MARKER,
    FULL,
    HEAD,
    LEVEL,
    REPEATS,
    SIZE,
    TAIL,
    WALL,
    Rules,
    Terrain,
)
from ncutws.skimage.segmentation._kernels.queues import BUCKETS, CHUNK, ITEM, Heap, RadixQueue
from ncutws.skimage.segmentation._kernels.wave_flood import flood_by_waves, list_open, seed_radix

SMALL_PIXELS = 10_000  # up to here the heap is shallow, and the radix queue's buckets cost more
_SPARSE_PIXELS = 100  # for each marker
_TRIALS = 2
_ROOM = 1 << 16  # items that a queue starts with, beyond those that it is given
_BAND_PIXELS = 1 << 17
_GROUP_PIXELS = 1 << 18  # of the image, for each group that is flooded alone
_LOWEST = -(2**63)


def exact_float(dtype: np.dtype) -> np.dtype:
    """The narrowest type that orders heights as scikit-image's float64 does."""
    return np.dtype(np.float32 if np.can_cast(dtype, np.float32) else np.float64)


class Flood:
    """One watershed of validated arrays."""

    def __init__(
        self,
        frame: Frame,
        image: np.ndarray,
        markers: np.ndarray,
        mask: np.ndarray | None,
        compactness: float,
        lines: bool,
    ) -> None:
        self.frame, self.dtype, self.lines = frame, markers.dtype, lines
        self.rules = Rules(compactness, lines, frame.strides) if compactness or lines else None
        self.bands = bands(len(image), image[0].size, _BAND_PIXELS)
        self.room = min(image.size // 2, _ROOM) + 2 * len(frame.jumps) + 3
        heights = np.empty(frame.shape, exact_float(image.dtype))
        owners = np.empty(frame.shape, np.int32)
        for axis, part in enumerate(frame.inner):
            walls = np.moveaxis(owners, axis, 0)
            walls[: part.start] = walls[part.stop :] = WALL

        def copy_in(rows: slice) -> np.ndarray:
            heights[frame.inner][rows] = image[rows]
            owners[frame.inner][rows] = 0 if mask is None else mask[rows] + np.int8(WALL)
            is_marked = markers[rows] != 0 if mask is None else (markers[rows] != 0) & mask[rows]
            pixels = np.flatnonzero(is_marked)
            own = np.zeros(len(pixels), kernels.MARKER)
            own["label"], own["pixel"] = (
                markers[rows].take(pixels),
                frame.place(pixels + rows.start * image[0].size),
            )
            return own

        records = np.concatenate(
            [np.zeros(FIRST_MARKER, kernels.MARKER), *parallel_map(copy_in, self.bands)],
            dtype=kernels.MARKER,
        )
        self.markers = records[FIRST_MARKER:]
        self.groups = None
        if mask is not None and self.rules is None and image.size >= 2 * _GROUP_PIXELS:
            self.groups = _groups(mask, frame, self.markers["pixel"])
        jumps, rows = frame.unrolled if self.rules is None else (frame.jumps, frame.rows)
        found, progress = np.empty(len(frame.jumps) + 1, np.int64), np.zeros(7, np.int64)
        # Lines that spread again and again can take exponential time: stop copying that.
        progress[SIZE], progress[REPEATS] = len(self.markers), 4 * image.size + (1 << 18)
        grids = heights.ravel(), owners.ravel()
        self.terrain = Terrain(*grids, records, jumps, rows, found, progress)

    def labels(self) -> np.ndarray:
        """Flood, and give each pixel the label of its owner. The object is then spent."""
        owners = self._flood()
        table = self.terrain.markers["label"].astype(self.dtype)
        if self.lines:  # a marker keeps its label even on a line
            owners[self.markers["pixel"]] = np.arange(FIRST_MARKER, len(table))
        del self.terrain, self.markers
        owners = owners.reshape(self.frame.shape)[self.frame.inner]
        result, bits = np.empty(owners.shape, self.dtype), f"u{self.dtype.itemsize}"

        def copy_out(rows: slice) -> None:
            indices = np.abs(owners[rows]).reshape(-1)
            look_up(
                (0, len(indices)), indices, table.view(bits), result[rows].reshape(-1).view(bits)
            )

        parallel_map(copy_out, self.bands)
        return result

    def _flood(self) -> np.ndarray:
        """Each pixel's owner."""
        terrain, room = self.terrain, len(self.markers) + self.room // 4 + 3
        heap = Heap(np.empty(room, ITEM), np.empty(room, np.uint8))
        kernels.seed_heap(terrain, self.rules, heap)
        heights = terrain.heights.take(self.markers["pixel"])
        is_dense = _SPARSE_PIXELS * len(heights) > terrain.owners.size
        if terrain.owners.size <= SMALL_PIXELS * (3 if is_dense else 1):
            if self.rules is not None:
                self._replay(heap, _last_tie(heights))
                terrain.progress[REPEATS] = 0
            self._replay(heap, math.inf, 2**32)
            return terrain.owners
        # One-way neighbours can make a line without the two sides seeing each other.
        trials = _TRIALS if self.frame.symmetric or not self.lines else 0
        height = _last_likely_race(heights, self.markers["label"], terrain.owners.size)
        while (last := _last_tie(heights, height)) is not None and trials > 0:
            self._replay(heap, height)
            if not self._is_much_left():
                break
            trial = terrain._replace(owners=terrain.owners.copy())
            if (racer := self._finish(trial, heap)) == DONE:
                return trial.owners
            height, trials = heights[racer - FIRST_MARKER], trials - 1
            self.markers["wave"] = 0
            del trial
        self._replay(heap, height if last is None else last)
        self._finish(terrain, heap)
        return terrain.owners

    def _is_much_left(self) -> bool:
        """Enough to pay for a trial, which must first copy the heap. Plain replays are cheap."""
        free, queued = np.count_nonzero(self.terrain.owners == 0), self.terrain.progress[SIZE]
        return self.rules is not None or free > 3 * queued + len(self.markers)

    def _replay(self, heap: Heap, height: float | None, age: int = 1) -> None:
        """Flood whatever comes before `height` and `age`: by default, up to the markers there."""
        if height is not None:
            while kernels.flood_by_heap(self.terrain, self.rules, heap, float(height), age) == FULL:
                _resize(heap, len(heap.items) * 5 // 4 + len(self.frame.jumps))

    def _finish(self, terrain: Terrain, heap: Heap) -> int:
        """Flood the rest with radix queues, one for each group; see `flood_by_waves`."""
        size = terrain.progress[SIZE]
        items, entries = heap.items[1 : 1 + size], np.empty(size, np.int64)
        entries = entries[: list_open(terrain, self.rules, items, entries)]
        entries.sort()
        if self.groups is not None:
            own = self.groups[terrain.owners[items["pixel"][entries & 0xFFFFFFFF]] - FIRST_MARKER]
            parts = np.split(entries[own.argsort(kind="stable")], np.cumsum(np.bincount(own))[:-1])
            outcomes = parallel_map(
                lambda part: self._drain(terrain, self._seeded(heap, part)), parts
            )
            return max(outcomes)
        queue = self._seeded(heap, entries)
        del items, entries
        if terrain is self.terrain:  # no trial, so there is no way back
            _resize(heap, 0)
        return self._drain(terrain, queue)

    def _seeded(self, heap: Heap, entries: np.ndarray) -> RadixQueue:
        reserve = queues.SPARE_CHUNKS + len(self.frame.jumps)
        queue = _radix_queue((len(entries) + self.room) // CHUNK + reserve)
        seed_radix(queue, _LOWEST, heap.items[1:], entries)
        return queue

    def _drain(self, terrain: Terrain, queue: RadixQueue) -> int:
        progress, reserve = terrain.progress.copy(), queues.SPARE_CHUNKS + len(self.frame.jumps)
        terrain = terrain._replace(progress=progress, found=terrain.found.copy())
        progress[LEVEL], front = _LOWEST, np.empty(self.room, np.int64)
        while (outcome := flood_by_waves(terrain, self.rules, queue, front)) == FULL:
            if queue.status[queues.FREE_COUNT] < reserve:
                _add_chunks(queue, len(queue.links) // 8 + reserve)
                continue
            waiting = front[progress[HEAD] : progress[TAIL]].copy()
            progress[HEAD], progress[TAIL] = 0, len(waiting)
            if not 0 < len(waiting) < len(front) // 4:
                _resize([front], 2 * len(front))
            front[: len(waiting)] = waiting
        return outcome


def _groups(mask: np.ndarray, frame: Frame, pixels: np.ndarray) -> np.ndarray | None:
    """For each marker, its group of the mask's pieces. Groups flood side by side, in cache."""
    if mask.ndim not in (2, 3) or any(part.start > 1 for part in frame.inner):
        return None
    pieces = Pieces.of(mask, 1 if frame.is_by_faces else mask.ndim)
    runs = frame.place(pieces.starts[:-1]).searchsorted(pixels, "right") - 1
    numbers = pieces.numbers[runs].astype(np.int64)
    return np.unique(
        numbers * (mask.size // _GROUP_PIXELS) // (pieces.total + 1), return_inverse=True
    )[1]


def _last_tie(heights: np.ndarray, above: float | None = None) -> float | None:
    """The greatest height that two markers share."""
    heights = np.sort(heights if above is None else heights[heights > above])
    tied = heights[1:][heights[1:] == heights[:-1]]
    return tied[-1] if len(tied) else None


def _last_likely_race(heights: np.ndarray, labels: np.ndarray, pixels: int) -> float | None:
    """A guess, from how often two markers of one height would be neighbours by chance."""
    heights = np.append(heights[:1], heights[1:][labels[1:] != labels[:-1]])
    levels, counts = np.unique(heights, return_counts=True)
    pairs_above = (counts * (counts - 1))[::-1].cumsum()[::-1]
    # Sparse markers that lie high are mostly enclosed before their turn. Dense ones are not.
    harmless = 2.5 if pixels > _SPARSE_PIXELS * len(heights) else 0.5  # pairs for each marker
    crowded = levels[pairs_above > harmless * len(heights)]
    return crowded[-1] if len(crowded) else None


def _resize(arrays: Iterable[np.ndarray], length: int) -> None:
    """In place, which the allocator can often do without a copy. No view of them may live."""
    for array in arrays:
        array.resize(length, refcheck=False)


def _radix_queue(spare_chunks: int) -> RadixQueue:
    buckets = np.zeros(BUCKETS, queues.BUCKET)
    buckets["lowest"], buckets["tail"] = queues.LAST_KEY, np.arange(BUCKETS) * CHUNK
    queue = RadixQueue(
        np.empty((BUCKETS + spare_chunks) * CHUNK, ITEM),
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
