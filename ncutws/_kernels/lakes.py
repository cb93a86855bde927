"""Dissolving basins into their neighbours, pixel by pixel.

The height at which each lake fills is known, so no water has to rise. A pixel under water points
to the nearest place where water enters, and one above it points downhill. Lakes need nothing from
each other until the pointers are followed.
"""

from typing import NamedTuple

import numpy as np

from ncutws._jit import inline, kernel
from ncutws._kernels.machine import prefetch
from ncutws._kernels.neighbours import LENGTH, Grid, locate, neighbour

_FAR = 2**31 - 1
AHEAD = 8  # how far down a queue to prefetch


class Terrain(NamedTuple):
    """Flat arrays over the pixels."""

    relief: np.ndarray
    basins: np.ndarray  # 0 outside a mask; -1 - p points to the pixel p
    ways: np.ndarray  # lake << 32 | distance under water, and otherwise 0


@kernel
def list_members(
    terrain: Terrain, run: tuple[int, int], lakes: np.ndarray, water: np.ndarray, result: np.ndarray
) -> tuple[int, int]:
    """List a run's pixels whose basin has a lake, those under water first; return both counts."""
    relief, basins, ways = terrain
    count, wet = 0, 0
    for pixel in range(run[0], run[1]):
        result[np.uintp(count)] = pixel
        count += int(lakes[np.uintp(basins[np.uintp(pixel)])] != 0)
    for index in range(count):
        member = np.uintp(result[index])
        basin = np.uintp(basins[member])
        under = int(relief[member] <= water[basin])
        ways[member] = under * (int(lakes[basin]) << 32 | _FAR)
        result[index], result[np.uintp(wet)] = result[np.uintp(wet)], member
        wet += under
    return wet, count


@kernel
def point_downhill(grid: Grid, terrain: Terrain, pixels: np.ndarray) -> None:
    """Point pixels above the water along their rainfall, unless they are markers."""
    relief, basins, ways = terrain
    for index in range(len(pixels)):
        pixel = np.intp(pixels[index])
        place, best = locate(grid, pixel), np.uintp(pixel)
        lowest = relief[best]
        for step in range(len(grid.steps)):
            other = neighbour(grid, pixel, place, step)
            lower = (relief[other] < lowest) & (basins[other] != 0)
            best, lowest = other if lower else best, relief[other] if lower else lowest
        if ways[np.uintp(pixel)] == 0:
            basins[np.uintp(pixel)] = -1 - np.intp(best)


@inline
def _is_source(terrain: Terrain, pixel: int, lake: int, level: float, walled: bool) -> bool:
    relief, basins, ways = terrain
    if walled:
        return (ways[pixel] == lake << 32) & (relief[pixel] <= level)
    return (ways[pixel] >> 32 != lake) & (relief[pixel] <= level) & (basins[pixel] != 0)


@kernel
def find_inlets(
    grid: Grid, terrain: Terrain, pixels: np.ndarray, water: np.ndarray, walled: bool
) -> int:
    """Point each wet pixel to its lowest source, the nearest on a tie; move those to the front.

    A `walled` lake is fed by its own markers, whose distance is 0. Any other is fed from outside.
    """
    relief, basins, ways = terrain
    steps, count = grid.steps, 0
    for index in range(len(pixels)):
        pixel = np.intp(pixels[index])
        own = ways[np.uintp(pixel)]
        if own & _FAR == 0:
            continue
        place, level, fed = locate(grid, pixel), water[np.uintp(basins[np.uintp(pixel)])], False
        for step in range(len(steps)):
            fed |= _is_source(
                terrain, neighbour(grid, pixel, place, step), own >> 32, level, walled
            )
        if not fed:
            continue
        source, length = pixel, _FAR
        for step in range(len(steps)):
            other = neighbour(grid, pixel, place, step)
            better = (relief[other] < level) | (steps[step, LENGTH] < length)
            if better & _is_source(terrain, other, own >> 32, level, walled):
                source, length, level = np.intp(other), steps[step, LENGTH], relief[other]
        basins[np.uintp(pixel)], ways[np.uintp(pixel)] = -1 - source, own - _FAR + length
        pixels[index], pixels[count] = pixels[count], pixel
        count += 1
    return count


@inline
def _reach_out(grid: Grid, terrain: Terrain, pixel: int, queue: np.ndarray, tail: int) -> int:
    _, basins, ways = terrain
    place, own, source = locate(grid, pixel), ways[np.uintp(pixel)], basins[np.uintp(pixel)]
    unreached = own | _FAR
    for step in range(len(grid.steps)):
        other = neighbour(grid, pixel, place, step)
        known, way = ways[other], min(own + grid.steps[step, LENGTH], unreached - 1)
        if (way < known) & (known <= unreached):
            queue[np.uintp(tail)] = other
            tail += int(known == unreached)
            ways[other], basins[other] = way, source
    return tail


@kernel
def fill_lakes(
    grid: Grid, terrain: Terrain, inlets: np.ndarray, shortest: int, queue: np.ndarray
) -> None:
    """Dijkstra's algorithm in each lake, from `inlets`, which are sorted ``lake << 32 | pixel``.

    It needs no heap: all pixels within the `shortest` step of the nearest one are final.
    """
    _, basins, ways = terrain
    stride, start = grid.shape[1] * grid.shape[2], 0
    while start < len(inlets):
        lake, head, tail = inlets[start] >> 32, 0, 0
        while start < len(inlets) and inlets[start] >> 32 == lake:
            queue[np.uintp(tail)] = inlets[start] & _FAR
            start, tail = start + 1, tail + 1
        limit = lake << 32
        while head < tail:
            limit, due = limit + shortest, head
            for index in range(head, tail):
                pixel = queue[np.uintp(index)]
                queue[np.uintp(index)], queue[np.uintp(due)] = queue[np.uintp(due)], pixel
                due += int(ways[np.uintp(pixel)] <= limit)
            for index in range(head, due):
                upcoming = np.intp(queue[np.uintp(index + AHEAD)])
                for near in (upcoming - stride, upcoming + stride):
                    prefetch(ways, near)
                    prefetch(basins, near)
                tail = _reach_out(grid, terrain, np.intp(queue[np.uintp(index)]), queue, tail)
            head = due


@kernel
def follow_pointers(basins: np.ndarray, pixels: np.ndarray) -> None:
    """Replace pointers by the basin that they lead to. Threads may race: all write the same."""
    for index in range(len(pixels)):
        link = basin = basins[np.uintp(pixels[index])]
        while basin < 0:
            basin = basins[np.uintp(-1 - basin)]
        basins[np.uintp(pixels[index])] = basin
        while link < 0:
            passed = np.uintp(-1 - link)
            link, basins[passed] = basins[passed], basin
