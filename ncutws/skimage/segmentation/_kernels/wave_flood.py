"""The flood of `ordered_flood` without its heap, for as long as tied markers do not race.

A wave is the pixels that share a key and were queued by one wave, which is their age. Only
markers of one height can share a wave, and the order of the waves does not depend on theirs. So
their order matters only where two of them meet within a wave.
"""

from typing import Any

import numpy as np

from ncutws._core.jit import inline, kernel
from ncutws.skimage.segmentation._kernels.ordered_flood import (
    AGE,
    DONE,
    FIRST_MARKER,
    FULL,
    HEAD,
    LEVEL,
    TAIL,
    WAVE_AGE,
    Rules,
    Terrain,
    claim,
    prefetch_around,
    scan_neighbours,
    settle,
)
from ncutws.skimage.segmentation._kernels.queues import (
    CHUNK,
    FREE_COUNT,
    SPARE_CHUNKS,
    USED_PLACES,
    RadixQueue,
    detach,
    first_bucket,
    key_of,
    load,
    next_place,
    radix_push,
    release,
)

_LOW = 0xFFFFFFFF  # an entry has an age in its high half, and a pixel or a place in the low one
_SEVERAL = -1
_AHEAD = 8
_SOON = 256  # a bucket of at most this many pixels is flooded before the cache forgets them
_SEARCHED = 2048  # entries; in a larger wave, any meeting counts as a race


@kernel
def list_open(terrain: Terrain, rules: Rules | None, items: np.ndarray, entries: np.ndarray) -> int:
    """List the items that have anything to do, and count them: not the inside of a marker."""
    kept = 0
    for index in range(len(items)):
        _, age, pixel = load(items, index)
        owner = abs(np.int64(terrain.owners[np.uintp(pixel)]))
        count, contested = scan_neighbours(terrain, rules, pixel, owner, False)
        if rules is not None:  # it has yet to settle
            count += int((age > 0) | (rules.lines & contested))
        entries[np.uintp(kept)] = (age << 32) | index
        kept += int(count > 0)
    return kept


@kernel
def seed_radix(queue: RadixQueue, level: int, items: np.ndarray, entries: np.ndarray) -> None:
    for index in range(len(entries)):
        key, age, pixel = load(items, entries[index] & _LOW)
        radix_push(queue, level, key, age, pixel)


@inline
def _raise_level(
    terrain: Terrain, queue: RadixQueue, first: int, front: np.ndarray
) -> tuple[int, int]:
    """Move the lowest items of the first bucket to the front, and file the rest more finely."""
    count, level = detach(queue, first)
    index, tail = first * CHUNK, 0
    for _ in range(count):
        key, age, pixel = load(queue.items, index)
        if key == level:
            front[np.uintp(tail)] = (age << 32) | pixel
            tail += 1
        else:
            radix_push(queue, level, key, age, pixel)
        if 1 < count <= _SOON:
            prefetch_around(terrain, pixel)
        index = next_place(queue, index)
    release(queue, index)
    return level, tail


@inline
def _take_free(
    terrain: Terrain, pixel: int, owner: int, wave: int, entries: np.ndarray
) -> tuple[int, bool]:
    """`scan_neighbours` and `claim` of a plain flood, without a branch."""
    count, contested = 0, False
    for jump in terrain.jumps:
        other = np.int64(terrain.owners[np.uintp(pixel + jump)])
        free = np.int64(other == 0)
        terrain.owners[np.uintp(pixel + jump)] = other | (owner & -free)
        entries[np.uintp(count)] = (wave << 32) | (pixel + jump)
        count += int(free)
        contested |= (other > 0) & (other != owner)
    return count, contested


@inline
def _is_fresh(front: np.ndarray, wave: int, pixel: int) -> bool:
    """Whether this wave of a plain flood may have claimed a pixel. Its claims end the front."""
    for back in range(min(len(front), _SEARCHED)):
        entry = front[np.uintp(len(front) - 1 - back)]
        if entry >> 32 != wave or entry & _LOW == pixel:
            return entry >> 32 == wave
    return len(front) > _SEARCHED


@inline
def _is_race(
    terrain: Terrain, rules: Rules | None, pixel: int, owner: int, age: int, front: np.ndarray
) -> bool:
    """Whether a neighbour's marker is in step with `owner`, and would give another result."""
    mine, height = terrain.markers[np.uintp(owner)], terrain.heights[np.uintp(pixel)]
    for jump in terrain.jumps:
        other = abs(terrain.owners[np.uintp(pixel + jump)])
        theirs = terrain.markers[np.uintp(other)]
        in_step, differs = theirs["wave"] == mine["wave"], theirs["label"] != mine["label"]
        if rules is not None:
            differs |= rules.compactness > 0
            if rules.lines and age == 0:  # a marker can make a line of one that has had no turn
                in_step |= terrain.heights[theirs["pixel"]] == height
        if in_step & differs & (other >= FIRST_MARKER) & (other != owner):
            if rules is not None:
                return True
            if _is_fresh(front, int(mine["wave"]), pixel + jump):
                return True
    return False


@kernel
def flood_by_waves(
    terrain: Terrain, rules: Rules | None, queue: RadixQueue, front: np.ndarray
) -> int:
    """Flood to the end, or return a marker whose place among its ties could change the result.

    The pixels at the level itself wait in `front`. A plain flood puts all its claims there, and
    files the higher ones when their turn comes.
    """
    progress, status, outcome = terrain.progress, queue.status, FULL
    wave, wave_age = progress[AGE], progress[WAVE_AGE]
    level, head, tail = progress[LEVEL], progress[HEAD], progress[TAIL]
    room, reserve = len(front) - len(terrain.jumps), SPARE_CHUNKS + len(terrain.jumps)
    sole: Any = _SEVERAL  # the one owner that this wave has had, or 0 at its start
    while status[FREE_COUNT] >= reserve and tail <= room:
        if head == tail:
            if status[USED_PLACES] == 0:
                outcome = DONE
                break
            first = first_bucket(queue)
            if queue.buckets[np.uintp(first)]["count"] > room:
                break
            level, tail = _raise_level(terrain, queue, first, front)
            head, wave_age = 0, -1
        if head + _AHEAD < tail:
            prefetch_around(terrain, front[np.uintp(head + _AHEAD)] & _LOW)
        age, pixel = front[np.uintp(head)] >> 32, front[np.uintp(head)] & _LOW
        head += 1
        if rules is None:
            key = key_of(terrain.heights[np.uintp(pixel)])
            if key > level:
                radix_push(queue, level, key, age, pixel)
                continue
        # Pixels claimed in one wave make up the next, which has had no owner so far.
        same_wave = int(age == wave_age)
        wave += 1 - same_wave
        sole *= same_wave
        wave_age = age

        owner = np.int64(terrain.owners[np.uintp(pixel)])
        if rules is None:
            count, contested = _take_free(terrain, pixel, owner, wave, front[np.uintp(tail) :])
            tail += count
        elif owner < 0 and age != 0:
            continue
        else:
            owner = abs(owner)
            count, contested = scan_neighbours(terrain, rules, pixel, owner, False)
            settle(terrain, rules, pixel, owner, contested)
        terrain.markers[np.uintp(owner)]["wave"] = wave
        sole = owner if (sole == 0) | (sole == owner) else _SEVERAL
        # Order can matter only on a contested pixel, among markers or in a wave of several owners.
        suspect = contested & ((sole == _SEVERAL) | (age == 0))
        if suspect and _is_race(terrain, rules, pixel, owner, age, front[head:tail]):
            return owner  # type: ignore[return-value]
        if rules is not None:
            for neighbour in terrain.found[:count]:
                key, won = claim(terrain, rules, neighbour, owner, level)
                if won and key == level:
                    front[np.uintp(tail)] = (wave << 32) | neighbour
                    tail += 1
                elif won:
                    radix_push(queue, level, key, wave, neighbour)
    progress[AGE], progress[WAVE_AGE] = wave, wave_age
    progress[LEVEL], progress[HEAD], progress[TAIL] = level, head, tail
    return outcome
