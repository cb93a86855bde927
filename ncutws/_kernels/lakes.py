"""Dissolving basins into their neighbours, pixel by pixel.

The height at which each lake fills is known, so no water has to rise. A pixel under water points
to the nearest place where water enters, and one above it points downhill. Lakes need nothing from
each other until the pointers are followed.
"""

from typing import NamedTuple

import numpy as np

from ncutws._jit import inline, kernel
from ncutws._kernels.adjacency import lesser
from ncutws._kernels.machine import lowest_bit, prefetch
from ncutws._kernels.neighbours import Grid, position

LONGEST_STEP = 1024  # distances are integers, so that equal ways tie exactly
_FAR = 2**31 - 1
_BLOCK = 128  # pixels that are first tested together


class Terrain(NamedTuple):
    """Flat arrays over the pixels."""

    relief: np.ndarray
    basins: np.ndarray  # 0 outside a mask; -1 - p points to the pixel p
    ways: np.ndarray  # lake << 32 | distance under water, and otherwise 0


@kernel
def list_members(
    terrain: Terrain, run: tuple[int, int], lakes: np.ndarray, water: np.ndarray, result: np.ndarray
) -> tuple[int, int]:
    """List a run's pixels whose basin has a lake, those under water first; return both counts.

    The list is the first of the two rows of `result`.
    """
    relief, basins, ways = terrain
    members, spare, count, wet = result[0], result[1], 0, 0
    for first in range(run[0], run[1], _BLOCK):
        block, chosen = basins[first : min(first + _BLOCK, run[1])], 0
        for x in range(len(block)):
            chosen |= lakes[np.uintp(block[x])]
        for x in range(len(block) if chosen else 0):
            members[np.uintp(count)] = first + x
            count += int(lakes[np.uintp(block[x])] != 0)
    for index in range(count):
        member = np.uintp(members[index])
        basin = np.uintp(basins[member])
        under = int(relief[member] <= water[basin])
        ways[member] = under * (int(lakes[basin]) << 32 | _FAR)
        members[np.uintp(wet)], spare[np.uintp(index - wet)] = member, member
        wet += under
    for index in range(count - wet):
        members[np.uintp(wet + index)] = spare[index]
    return wet, count


@kernel
def point_downhill(grid: Grid, terrain: Terrain, pixels: np.ndarray) -> None:
    """Point pixels above the water along their rainfall."""
    relief, basins, _ = terrain
    for index in range(len(pixels)):
        pixel = np.intp(pixels[index])
        jumps, lowest, best = grid.jumps[position(grid, pixel)], relief[np.uintp(pixel)], 0
        for step in range(len(jumps)):
            other = np.uintp(pixel + jumps[step])
            if basins[other] != 0:
                best = max(best, step * int(relief[other] < lowest))  # no branch could be predicted
                lowest = lesser(relief[other], lowest)
        basins[np.uintp(pixel)] = -1 - pixel - jumps[np.uintp(best)]


@kernel
def find_inlets(
    grid: Grid, terrain: Terrain, pixels: np.ndarray, water: np.ndarray, result: np.ndarray
) -> int:
    """List the wet pixels that water enters from outside their lake, as ``lake << 32 | pixel``.

    Each points to its lowest source, the nearest on a tie.
    """
    relief, basins, ways = terrain
    lengths, count = grid.lengths, 0
    for index in range(len(pixels)):
        pixel = np.intp(pixels[index])
        jumps, lake = grid.jumps[position(grid, pixel)], ways[np.uintp(pixel)] >> 32
        level, sources = water[np.uintp(basins[np.uintp(pixel)])], 0
        for step in range(len(jumps)):
            other = np.uintp(pixel + jumps[step])
            flows = (ways[other] >> 32 != lake) & (relief[other] <= level) & (basins[other] != 0)
            sources |= int(flows) << step
        if not sources:
            continue
        source, length = pixel, _FAR
        while sources:
            step = lowest_bit(sources)
            other, sources = np.uintp(pixel + jumps[step]), sources & (sources - 1)
            if (relief[other] < level) | ((relief[other] == level) & (lengths[step] < length)):
                source, length, level = np.intp(other), lengths[step], relief[other]
        basins[np.uintp(pixel)], ways[np.uintp(pixel)] = -1 - source, lake << 32 | length
        result[np.uintp(count)] = lake << 32 | pixel
        count += 1
    return count


@inline
def _reach_out(grid: Grid, terrain: Terrain, pixel: int, queue: np.ndarray, tail: int) -> int:
    _, basins, ways = terrain
    jumps, own, source = (
        grid.jumps[position(grid, pixel)],
        ways[np.uintp(pixel)],
        basins[np.uintp(pixel)],
    )
    unreached = own | _FAR
    own = min(own, unreached - LONGEST_STEP - 1)  # millions of steps on, all ways count as equal
    for step in range(len(jumps)):
        other, way = np.uintp(pixel + jumps[step]), own + grid.lengths[step]
        if (way < ways[other]) & (ways[other] <= unreached):
            queue[np.uintp(tail)] = other
            tail += int(ways[other] == unreached)
            ways[other], basins[other] = way, source
            prefetch(ways, pixel + 2 * jumps[step])
            prefetch(basins, pixel + 2 * jumps[step])
    return tail


@kernel
def fill_lakes(
    grid: Grid, terrain: Terrain, inlets: np.ndarray, shortest: int, queue: np.ndarray
) -> None:
    """Dijkstra's algorithm in each lake, from `inlets`, which are sorted ``lake << 32 | pixel``.

    It needs no heap: all pixels within the `shortest` step of the nearest one are final.
    """
    ways, start = terrain.ways, 0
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
