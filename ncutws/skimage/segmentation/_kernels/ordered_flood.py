"""Flooding from markers, pixel by pixel in scikit-image's order.

The grid is flat and walled in. A pixel's owner is 0 while it is free, then the index of the
marker that has the best claim to it. With compactness or lines, the index turns negative when the
pixel leaves the queue. Markers enter the queue with age 0.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ncutws._core._kernels.machine import precedes, prefetch
from ncutws._core.jit import inline, kernel
from ncutws.skimage.segmentation._kernels.queues import (
    Heap,
    heap_drop_root,
    heap_push,
    key_of,
    load,
)

MARKER = np.dtype([("label", np.int64), ("pixel", np.uint32), ("wave", np.uint32)], align=True)
WALL = -1  # the owner outside the mask and on watershed lines
FIRST_MARKER = 2  # the records before it are those of free pixels and of walls
DONE, FULL = 0, 1  # what a flood returns, unless it is the index of a marker
SIZE, AGE, REPEATS, LEVEL, HEAD, TAIL, WAVE_AGE = range(7)  # the fields of `Terrain.progress`


class Terrain(NamedTuple):
    heights: np.ndarray
    owners: np.ndarray
    markers: np.ndarray  # MARKER
    jumps: Any  # to the neighbours, in the order of their turns; loops over a tuple are unrolled
    rows: Any  # one jump into each row that has neighbours
    found: np.ndarray  # scratch, for one pixel's neighbours
    progress: np.ndarray


class Rules(NamedTuple):
    """Compactness or lines. Kernels take None for a plain flood, and compile without them."""

    compactness: float
    lines: bool
    strides: np.ndarray  # of all axes but the last


@inline
def _cost(terrain: Terrain, rules: Rules, pixel: int, owner: int) -> int:
    height = terrain.heights[np.uintp(pixel)]
    if rules.compactness == 0:
        return key_of(height)
    here, there = np.uint32(pixel), terrain.markers[np.uintp(owner)]["pixel"]
    squared = 0.0
    for axis in range(len(rules.strides)):
        stride = rules.strides[axis]
        squared += (float(here // stride) - float(there // stride)) ** 2
        here, there = np.uint32(here % stride), np.uint32(there % stride)
    squared += (float(here) - float(there)) ** 2
    return key_of(np.float64(height) + rules.compactness * math.sqrt(squared))


@inline
def scan_neighbours(
    terrain: Terrain, rules: Rules | None, pixel: int, owner: int, repeats: bool
) -> tuple[int, bool]:
    """List the neighbours that `owner` may claim, and tell whether another marker holds any."""
    count, contested = 0, False
    for jump in terrain.jumps:
        other = np.int64(terrain.owners[np.uintp(pixel + jump)])
        terrain.found[np.uintp(count)] = pixel + jump
        if rules is None:
            count += int(other == 0)
            contested |= (other > 0) & (other != owner)
        else:
            queued = (other > 0) & (repeats | (not rules.lines) & (other != owner))
            count += int((other == 0) | queued)
            contested |= (abs(other) >= FIRST_MARKER) & (abs(other) != owner)
    return count, contested


@inline
def claim(
    terrain: Terrain, rules: Rules | None, pixel: int, owner: int, level: int
) -> tuple[int, bool]:
    """The key at which `owner` reaches a pixel, and whether that beats every earlier claim."""
    if rules is None:
        key, won = max(key_of(terrain.heights[np.uintp(pixel)]), level), True
    else:
        key, rival = (
            max(_cost(terrain, rules, pixel, owner), level),
            terrain.owners[np.uintp(pixel)],
        )
        won = rival == 0 or (rival != owner and key < _cost(terrain, rules, pixel, rival))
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
def prefetch_around(terrain: Terrain, pixel: int) -> None:
    for row in terrain.rows:
        prefetch(terrain.owners, pixel + row)
        prefetch(terrain.heights, pixel + row)


@inline
def settle(terrain: Terrain, rules: Rules, pixel: int, owner: int, contested: bool) -> None:
    is_line = rules.lines and contested and _is_line(terrain, pixel, owner)
    terrain.owners[np.uintp(pixel)] = WALL if is_line else -owner


@kernel
def seed_heap(terrain: Terrain, rules: Rules | None, heap: Heap) -> None:
    """Queue the markers, and give each its own pixel."""
    for index in range(FIRST_MARKER, len(terrain.markers)):
        pixel = np.int64(terrain.markers[index]["pixel"])
        terrain.owners[np.uintp(pixel)] = index if rules is None else -index
        heap_push(heap, index - FIRST_MARKER, key_of(terrain.heights[np.uintp(pixel)]), 0, pixel)


@kernel
def flood_by_heap(
    terrain: Terrain, rules: Rules | None, heap: Heap, end_height: float, end_age: int
) -> int:
    """Flood whatever comes before a height and an age.

    The shape of the heap orders tied markers. So while ``progress[REPEATS]`` lasts, it is also
    given every claim that cannot win, and lines spread again each time that they come up.
    """
    owners, progress = terrain.owners, terrain.progress
    size, youngest, outcome = progress[SIZE], progress[AGE], DONE
    end = key_of(end_height)
    while size > 0:
        level, age, pixel = load(heap.items, 1)
        if not precedes(level, age, end, end_age):
            break
        if size + len(terrain.jumps) + 2 >= len(heap.items):
            outcome = FULL
            break
        prefetch_around(terrain, pixel)
        heap_drop_root(heap, size)
        size -= 1
        owner, repeats = np.int64(owners[np.uintp(pixel)]), progress[REPEATS] > 0
        if rules is not None:
            if owner == WALL and repeats:
                progress[REPEATS] -= 1
            elif owner < 0 and age > 0:
                continue
            owner = abs(owner)
        count, contested = scan_neighbours(terrain, rules, pixel, owner, repeats)
        if rules is not None:
            settle(terrain, rules, pixel, owner, contested)
        for index in range(count):
            key, won = claim(terrain, rules, terrain.found[index], owner, level)
            if won or repeats:
                youngest += 1
                heap_push(heap, size, key, youngest, terrain.found[index])
                size += 1
    progress[SIZE], progress[AGE] = size, youngest
    return outcome
