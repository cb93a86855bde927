"""Dissolving basins into their neighbours, pixel by pixel.

A pool is a group of basins whose owner hangs on a tie.
The height at which each pool fills is known, so no water has to rise. A pixel under water points
to the nearest place where water enters, and one above it points downhill. Pools need nothing from
each other until the pointers are followed.
"""

from typing import NamedTuple

import numpy as np

from ncutws._core._kernels.machine import lesser, lowest_bit, prefetch
from ncutws._core._kernels.neighbours import LONGEST_STEP, Neighbours, position
from ncutws._core.jit import inline, kernel

_FAR = 2**31 - 1
_BLOCK = 128  # pixels that are first tested together


class PoolPixels(NamedTuple):
    """Flat arrays over the pixels."""

    relief: np.ndarray
    basins: np.ndarray  # 0 outside a mask; -1 - p points to the pixel p
    ways: np.ndarray  # pool << 32 | distance under water, and otherwise 0


@kernel
def list_members(
    state: PoolPixels,
    run: tuple[int, int],
    pools: np.ndarray,
    water: np.ndarray,
    result: np.ndarray,
) -> tuple[int, int]:
    """List a run's pixels whose basin has a pool, those under water first; return both counts.

    The list is the first of the two rows of `result`.
    """
    relief, basins, ways = state
    members, spare, count, wet = result[0], result[1], 0, 0
    for first in range(run[0], run[1], _BLOCK):
        block, chosen = basins[first : min(first + _BLOCK, run[1])], 0
        for x in range(len(block)):
            chosen |= pools[np.uintp(block[x])]
        for x in range(len(block) if chosen else 0):
            members[np.uintp(count)] = first + x
            count += int(pools[np.uintp(block[x])] != 0)
    for index in range(count):
        member = np.uintp(members[index])
        basin = np.uintp(basins[member])
        under = int(relief[member] <= water[basin])
        ways[member] = under * (int(pools[basin]) << 32 | _FAR)
        members[np.uintp(wet)], spare[np.uintp(index - wet)] = member, member
        wet += under
    for index in range(count - wet):
        members[np.uintp(wet + index)] = spare[index]
    return wet, count


@kernel
def point_downhill(grid: Neighbours, state: PoolPixels, pixels: np.ndarray) -> None:
    """Point pixels above the water along their rainfall."""
    relief, basins, _ = state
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
    grid: Neighbours, state: PoolPixels, pixels: np.ndarray, water: np.ndarray, result: np.ndarray
) -> int:
    """List the wet pixels that water enters from outside their pool, as ``pool << 32 | pixel``.

    Each points to its lowest source, the nearest on a tie.
    """
    relief, basins, ways = state
    lengths, count = grid.lengths, 0
    for index in range(len(pixels)):
        pixel = np.intp(pixels[index])
        jumps, pool = grid.jumps[position(grid, pixel)], ways[np.uintp(pixel)] >> 32
        level, sources = water[np.uintp(basins[np.uintp(pixel)])], 0
        for step in range(len(jumps)):
            other = np.uintp(pixel + jumps[step])
            flows = (ways[other] >> 32 != pool) & (relief[other] <= level) & (basins[other] != 0)
            sources |= int(flows) << step
        if not sources:
            continue
        source, length = pixel, _FAR
        while sources:
            step = lowest_bit(sources)
            other, sources = np.uintp(pixel + jumps[step]), sources & (sources - 1)
            if (relief[other] < level) | ((relief[other] == level) & (lengths[step] < length)):
                source, length, level = np.intp(other), lengths[step], relief[other]
        basins[np.uintp(pixel)], ways[np.uintp(pixel)] = -1 - source, pool << 32 | length
        result[np.uintp(count)] = pool << 32 | pixel
        count += 1
    return count


@inline
def _reach_out(
    grid: Neighbours, state: PoolPixels, pixel: int, queue: np.ndarray, tail: int
) -> int:
    _, basins, ways = state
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
def fill_pools(
    grid: Neighbours, state: PoolPixels, inlets: np.ndarray, shortest: int, queue: np.ndarray
) -> None:
    """Dijkstra's algorithm in each pool, from `inlets`, which are sorted ``pool << 32 | pixel``.

    It needs no heap: all pixels within the `shortest` step of the nearest one are final.
    """
    ways, start = state.ways, 0
    while start < len(inlets):
        pool, head, tail = inlets[start] >> 32, 0, 0
        while start < len(inlets) and inlets[start] >> 32 == pool:
            queue[np.uintp(tail)] = inlets[start] & _FAR
            start, tail = start + 1, tail + 1
        limit = pool << 32
        while head < tail:
            limit, due = limit + shortest, head
            for index in range(head, tail):
                pixel = queue[np.uintp(index)]
                queue[np.uintp(index)], queue[np.uintp(due)] = queue[np.uintp(due)], pixel
                due += int(ways[np.uintp(pixel)] <= limit)
            for index in range(head, due):
                tail = _reach_out(grid, state, np.intp(queue[np.uintp(index)]), queue, tail)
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
