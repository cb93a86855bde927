"""Flooding from markers, pixel by pixel in scikit-image's order.

The grid is flat and walled in. A pixel's owner is 0 while it is free, then the index of the
marker that has the best claim to it. With compactness or lines, the index turns negative when the
pixel leaves the queue. Markers enter the queue with age 0.
"""

import math
from typing import NamedTuple

import numpy as np

from ncutws._jit import inline, kernel
from ncutws._kernels.flood_queues import (
    CHUNK,
    FREE_COUNT,
    SPARE_CHUNKS,
    USED_PLACES,
    Heap,
    RadixQueue,
    detach,
    first_bucket,
    heap_drop_root,
    heap_push,
    key_of,
    load,
    next_place,
    precedes,
    radix_push,
    release,
)
from ncutws._kernels.machine import prefetch

MARKER = np.dtype([("label", np.int64), ("pixel", np.uint32), ("wave", np.uint32)], align=True)
WALL = -1  # the owner outside the mask and on watershed lines
FIRST_MARKER = 2  # the records before it are those of free pixels and of walls
DONE, FULL = 0, 1  # what a flood returns, unless it is the index of a marker
SIZE, AGE, REPEATS, LEVEL, HEAD, TAIL, WAVE_AGE = range(7)  # the fields of `Terrain.progress`

_ANY_OWNER = 2**31 - 1
_AHEAD = 8
_SOON = 256  # a bucket of at most this many pixels is flooded before the cache forgets them


class Terrain(NamedTuple):
    heights: np.ndarray
    owners: np.ndarray
    markers: np.ndarray  # MARKER
    jumps: np.ndarray  # to the neighbours, in the order of their turns
    rows: np.ndarray  # one jump into each row that has neighbours
    strides: np.ndarray  # of all axes but the last
    compactness: float
    lines: bool
    found: np.ndarray  # scratch, for one pixel's neighbours
    progress: np.ndarray


@inline
def _cost(terrain: Terrain, pixel: int, owner: int) -> int:
    height = terrain.heights[np.uintp(pixel)]
    if terrain.compactness == 0:
        return key_of(height)
    here, there = np.uint32(pixel), terrain.markers[np.uintp(owner)]["pixel"]
    squared = 0.0
    for axis in range(len(terrain.strides)):
        stride = terrain.strides[axis]
        squared += (float(here // stride) - float(there // stride)) ** 2
        here, there = np.uint32(here % stride), np.uint32(there % stride)
    squared += (float(here) - float(there)) ** 2
    return key_of(height + terrain.compactness * math.sqrt(squared))


@inline
def _survey(terrain: Terrain, pixel: int, owner: int, most: int, skipped: int) -> tuple[int, bool]:
    """List the neighbours with owners up to `most`, and tell whether another marker holds any."""
    count, contested = 0, False
    for turn in range(len(terrain.jumps)):
        neighbour = pixel + terrain.jumps[turn]
        other = np.int64(terrain.owners[np.uintp(neighbour)])
        terrain.found[np.uintp(count)] = neighbour
        count += int((other >= 0) & (other <= most) & (other != skipped))
        contested |= (abs(other) >= FIRST_MARKER) & (abs(other) != owner)
    return count, contested


@inline
def _survey_plain(terrain: Terrain, pixel: int, owner: int) -> tuple[int, bool]:
    count, contested = 0, False
    for turn in range(len(terrain.jumps)):
        neighbour = pixel + terrain.jumps[turn]
        other = np.int64(terrain.owners[np.uintp(neighbour)])
        terrain.found[np.uintp(count)] = neighbour
        count += int(other == 0)
        contested |= (other > 0) & (other != owner)
    return count, contested


@inline
def _claim(terrain: Terrain, pixel: int, owner: int, level: int) -> tuple[int, bool]:
    """The key at which `owner` reaches a pixel, and whether that beats every earlier claim."""
    key, rival = max(_cost(terrain, pixel, owner), level), terrain.owners[np.uintp(pixel)]
    won = rival == 0 or (rival != owner and key < _cost(terrain, pixel, rival))
    if won:
        terrain.owners[np.uintp(pixel)] = owner
    return key, won


@inline
def _is_line(terrain: Terrain, pixel: int, owner: int) -> bool:
    label = terrain.markers[np.uintp(owner)]["label"]
    for jump in terrain.jumps:
        other = -terrain.owners[np.uintp(pixel + jump)]
        if other >= FIRST_MARKER and terrain.markers[np.uintp(other)]["label"] != label:
            return True
    return False


@inline
def _is_race(terrain: Terrain, pixel: int, owner: int, is_marker: bool) -> bool:
    """Whether a neighbour's marker is in step with `owner`, and would give another result."""
    mine, height = terrain.markers[np.uintp(owner)], terrain.heights[np.uintp(pixel)]
    for jump in terrain.jumps:
        other = abs(terrain.owners[np.uintp(pixel + jump)])
        theirs = terrain.markers[np.uintp(other)]
        if other < FIRST_MARKER or other == owner:
            continue
        if terrain.compactness > 0 or theirs["label"] != mine["label"]:
            if theirs["wave"] == mine["wave"]:
                return True
            # A marker can make a line of its neighbour before it has had its own turn.
            if is_marker and terrain.lines and terrain.heights[theirs["pixel"]] == height:
                return True
    return False


@inline
def _prefetch_around(terrain: Terrain, pixel: int) -> None:
    for row in range(len(terrain.rows)):
        prefetch(terrain.owners, pixel + terrain.rows[row])
        prefetch(terrain.heights, pixel + terrain.rows[row])


@inline
def _settle(terrain: Terrain, pixel: int, owner: int, contested: bool) -> None:
    is_line = terrain.lines and contested and _is_line(terrain, pixel, owner)
    terrain.owners[np.uintp(pixel)] = WALL if is_line else -owner


@kernel
def seed_heap(terrain: Terrain, heap: Heap) -> None:
    for index in range(FIRST_MARKER, len(terrain.markers)):
        pixel = np.int64(terrain.markers[index]["pixel"])
        heap_push(heap, index - FIRST_MARKER, key_of(terrain.heights[np.uintp(pixel)]), 0, pixel)


@kernel
def flood_by_heap(terrain: Terrain, heap: Heap, end_height: float, end_age: int) -> int:
    """Flood whatever comes before a height and an age.

    The shape of the heap orders tied markers. So while ``progress[REPEATS]`` lasts, it is also
    given every claim that cannot win, and lines spread again each time that they come up.
    """
    owners, progress = terrain.owners, terrain.progress
    size, youngest, outcome = progress[SIZE], progress[AGE], DONE
    plain, end = not terrain.lines and terrain.compactness == 0, key_of(end_height)
    while size > 0:
        level, age, pixel = load(heap.items, 1)
        if not precedes(level, age, end, end_age):
            break
        if size + len(terrain.jumps) + 2 >= len(heap.items):
            outcome = FULL
            break
        _prefetch_around(terrain, pixel)
        heap_drop_root(heap, size)
        size -= 1
        owner, repeats = np.int64(owners[np.uintp(pixel)]), progress[REPEATS] > 0
        if plain:
            count, _ = _survey_plain(terrain, pixel, owner)
        else:
            if owner == WALL and repeats:
                progress[REPEATS] -= 1
            elif owner < 0 and age > 0:
                continue
            owner = abs(owner)
            most = _ANY_OWNER if repeats or not terrain.lines else 0
            count, contested = _survey(terrain, pixel, owner, most, WALL if repeats else owner)
            _settle(terrain, pixel, owner, contested)
        for index in range(count):
            key, won = _claim(terrain, terrain.found[index], owner, level)
            if won or repeats:
                youngest += 1
                heap_push(heap, size, key, youngest, terrain.found[index])
                size += 1
    progress[SIZE], progress[AGE] = size, youngest
    return outcome


@kernel
def drop_enclosed(terrain: Terrain, items: np.ndarray) -> int:
    """Keep the items that have anything to do, and count them: not the inside of a marker."""
    kept = 0
    for index in range(len(items)):
        _, age, pixel = load(items, index)
        owner = abs(np.int64(terrain.owners[np.uintp(pixel)]))
        if age == 0:
            most = _ANY_OWNER if terrain.compactness > 0 else 0
            count, contested = _survey(terrain, pixel, owner, most, owner)
            if count == 0 and not (terrain.lines and contested):
                continue
        items[kept] = items[index]
        kept += 1
    return kept


@kernel
def seed_radix(queue: RadixQueue, level: int, items: np.ndarray) -> None:
    for index in range(len(items)):
        key, age, pixel = load(items, index)
        radix_push(queue, level, key, age, pixel)


@inline
def _raise_level(
    terrain: Terrain, queue: RadixQueue, first: int, front: np.ndarray
) -> tuple[int, int]:
    """Move the lowest items of the first bucket to the front, and file the rest more finely."""
    count, level = detach(queue, first)
    place, tail = first * CHUNK, 0
    for _ in range(count):
        key, age, pixel = load(queue.items, place)
        if key == level:
            front[np.uintp(tail)] = (age << 32) | pixel
            tail += 1
        else:
            radix_push(queue, level, key, age, pixel)
        if 1 < count <= _SOON:
            _prefetch_around(terrain, pixel)
        place = next_place(queue, place)
    release(queue, place)
    return level, tail


@kernel
def flood_by_waves(terrain: Terrain, queue: RadixQueue, front: np.ndarray) -> int:
    """Flood to the end, or return a marker whose place among its ties could change the result.

    A wave is the pixels that share a key and were queued by one wave, which is their age. Only
    markers of one height can share a wave, and the order of the waves does not depend on theirs.
    So their order matters only where two of them meet within a wave. The pixels at the level
    itself wait in `front`, packed with their ages.
    """
    owners, progress, status = terrain.owners, terrain.progress, queue.status
    wave, wave_age = progress[AGE], progress[WAVE_AGE]
    level, head, tail = progress[LEVEL], progress[HEAD], progress[TAIL]
    plain, outcome = not terrain.lines and terrain.compactness == 0, FULL
    most = _ANY_OWNER if terrain.compactness > 0 else 0
    room, reserve = len(front) - len(terrain.jumps), SPARE_CHUNKS + len(terrain.jumps)
    while status[FREE_COUNT] >= reserve:
        if head == tail:
            if status[USED_PLACES] == 0:
                outcome = DONE
                break
            first = first_bucket(queue)
            if queue.buckets[np.uintp(first)]["count"] > room:
                break
            level, tail = _raise_level(terrain, queue, first, front)
            head, wave_age = 0, -1
        if tail > room:
            break
        if head + _AHEAD < tail:
            _prefetch_around(terrain, front[np.uintp(head + _AHEAD)] & 0xFFFFFFFF)
        age, pixel = front[np.uintp(head)] >> 32, front[np.uintp(head)] & 0xFFFFFFFF
        head += 1
        wave += int(age != wave_age)
        wave_age = age

        owner = np.int64(owners[np.uintp(pixel)])
        if plain:
            count, contested = _survey_plain(terrain, pixel, owner)
        elif owner < 0 and age != 0:
            continue
        else:
            owner = abs(owner)
            count, contested = _survey(terrain, pixel, owner, most, owner)
            _settle(terrain, pixel, owner, contested)
        terrain.markers[np.uintp(owner)]["wave"] = wave
        if contested and _is_race(terrain, pixel, owner, age == 0):
            return owner  # type: ignore[return-value]
        for index in range(count):
            neighbour = terrain.found[index]
            key, won = _claim(terrain, neighbour, owner, level)
            if not won:
                continue
            if key == level:
                front[np.uintp(tail)] = (wave << 32) | neighbour
                tail += 1
            else:
                radix_push(queue, level, key, wave, neighbour)
    progress[AGE], progress[WAVE_AGE] = wave, wave_age
    progress[LEVEL], progress[HEAD], progress[TAIL] = level, head, tail
    return outcome
