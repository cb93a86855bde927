"""The two priority queues of the drop-in watershed. Both order pixels by key, then by age.

The binary heap releases equal items in the order that scikit-image's does. The radix queue is
several times faster, but wants keys that never fall below the last one taken, and ages that
never fall.
"""

from typing import Any, NamedTuple

import numpy as np

from ncutws._core._kernels.machine import highest_bit, lowest_bit, precedes, prefetch
from ncutws._core.jit import inline

ITEM = np.dtype([("key", np.int64), ("age", np.uint32), ("pixel", np.uint32)], align=True)
BUCKET = np.dtype([("lowest", np.int64), ("tail", np.uint32), ("count", np.uint32)], align=True)

CHUNK = 16  # items; a bucket is a linked list of chunks
SPARE_CHUNKS = 3  # enough to file a bucket anew, as that frees chunks as fast as it takes them
DIGIT_BITS = 6  # so that one word tells which buckets of a place are in use
PLACES = -(-64 // DIGIT_BITS)
BUCKETS = PLACES << DIGIT_BITS
USED_PLACES, FREE_CHUNK, FREE_COUNT = range(3)  # the fields of `RadixQueue.status`

_SIGN = -(2**63)
_MAGNITUDE = 2**63 - 1
LAST_KEY = _MAGNITUDE  # above that of infinity


@inline
def key_of(height: float) -> int:
    """An integer that sorts like the float."""
    bits = np.float64(np.float64(height) + 0.0).view(np.int64)  # the sum turns -0.0 into 0.0
    return bits ^ ((bits >> 63) & _MAGNITUDE)  # type: ignore[return-value]


@inline
def _store(items: np.ndarray, place: Any, key: int, age: int, pixel: int) -> None:
    item = items[np.uintp(place)]
    item["key"], item["age"], item["pixel"] = key, age, pixel


@inline
def load(items: np.ndarray, place: Any) -> tuple[int, int, int]:
    item = items[np.uintp(place)]
    return item["key"], np.int64(item["age"]), np.int64(item["pixel"])  # type: ignore[return-value]


class Heap(NamedTuple):
    """A binary heap whose root is ``items[1]``."""

    items: np.ndarray  # ITEM
    turns: np.ndarray  # 1 where a node's right child precedes its left: a descent compares nothing


@inline
def _update_turn(heap: Heap, node: int) -> None:
    left, right = heap.items[np.uintp(2 * node)], heap.items[np.uintp(2 * node + 1)]
    heap.turns[np.uintp(node)] = precedes(right["key"], right["age"], left["key"], left["age"])


@inline
def heap_push(heap: Heap, size: int, key: int, age: int, pixel: int) -> None:
    """Add an item that is no older than any other."""
    items, place = heap.items, size + 1
    items[np.uintp(place + 1)]["key"] = LAST_KEY  # a missing right child loses
    while place > 1 and key < items[np.uintp(place >> 1)]["key"]:
        items[np.uintp(place)] = items[np.uintp(place >> 1)]
        _update_turn(heap, place >> 1)
        place >>= 1
    _store(items, place, key, age, pixel)
    _update_turn(heap, place >> 1)


@inline
def heap_drop_root(heap: Heap, size: int) -> None:
    """The last item sinks from the root, below strictly smaller children; left wins a tie."""
    items, turns = heap
    key, age, pixel = load(items, size)
    items[np.uintp(size)]["key"] = LAST_KEY
    turns[np.uintp(size >> 1)] = 0
    place: Any = 1
    while 2 * place < size:
        child = 2 * place + np.int64(turns[np.uintp(place)])
        least = items[np.uintp(child)]
        if not precedes(least["key"], least["age"], key, age):
            break
        items[np.uintp(place)] = least
        _update_turn(heap, place >> 1)
        place = child
    _store(items, place, key, age, pixel)
    _update_turn(heap, place >> 1)


class RadixQueue(NamedTuple):
    """Items above the level, filed under the highest digit in which their key differs from it."""

    items: np.ndarray  # ITEM, in chunks; bucket i starts in chunk i
    links: np.ndarray  # the chunk after each chunk, in its bucket or among the free ones
    buckets: np.ndarray  # BUCKET
    used_digits: np.ndarray  # for each place, a bit for each bucket in use
    status: np.ndarray


@inline
def radix_push(queue: RadixQueue, level: int, key: int, age: int, pixel: int) -> None:
    status = queue.status
    place = highest_bit(key ^ level) * 43 >> 8  # divides by DIGIT_BITS
    digit = ((key ^ _SIGN) >> (place * DIGIT_BITS)) & 63
    bucket = queue.buckets[np.uintp((place << DIGIT_BITS) + digit)]
    tail = np.int64(bucket["tail"])
    bucket["lowest"] = min(bucket["lowest"], key)
    bucket["count"] += 1
    bucket["tail"] = tail + 1
    queue.used_digits[np.uintp(place)] |= np.int64(1) << digit
    status[USED_PLACES] |= 1 << place
    _store(queue.items, tail, key, age, pixel)
    if (tail + 1) & (CHUNK - 1) == 0:
        fresh = status[FREE_CHUNK]
        status[FREE_CHUNK] = queue.links[np.uintp(fresh)]
        status[FREE_COUNT] -= 1
        queue.links[np.uintp(tail // CHUNK)] = fresh
        bucket["tail"] = fresh * CHUNK


@inline
def first_bucket(queue: RadixQueue) -> int:
    """The bucket with the least keys, in a queue that is not empty."""
    place = lowest_bit(queue.status[USED_PLACES])
    return (place << DIGIT_BITS) + lowest_bit(queue.used_digits[np.uintp(place)])


@inline
def detach(queue: RadixQueue, index: int) -> tuple[Any, int]:
    """Mark a bucket as empty, and return its count and least key. Walk it with `next_place`."""
    bucket, place = queue.buckets[np.uintp(index)], index >> DIGIT_BITS
    count, lowest = np.int64(bucket["count"]), bucket["lowest"]
    bucket["lowest"], bucket["tail"], bucket["count"] = LAST_KEY, index * CHUNK, 0
    digits = queue.used_digits[np.uintp(place)] ^ (np.int64(1) << (index & 63))
    queue.used_digits[np.uintp(place)] = digits
    queue.status[USED_PLACES] ^= np.int64(digits == 0) << place
    return count, lowest


@inline
def release(queue: RadixQueue, place: int) -> None:
    """Free the chunk of a place, unless it is a bucket's own."""
    chunk = place // CHUNK
    if chunk >= BUCKETS:
        queue.links[np.uintp(chunk)] = queue.status[FREE_CHUNK]
        queue.status[FREE_CHUNK] = chunk
        queue.status[FREE_COUNT] += 1


@inline
def next_place(queue: RadixQueue, place: int) -> Any:
    """Step through a detached bucket, freeing the chunks left behind."""
    if (place + 1) & (CHUNK - 1) != 0:
        return place + 1
    following = np.int64(queue.links[np.uintp(place // CHUNK)]) * CHUNK
    release(queue, place)
    prefetch(queue.items, following + CHUNK // 2)
    return following
