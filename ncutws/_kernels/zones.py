"""Flooding pixel by pixel, within the zones of basins that several markers compete for."""

from typing import Any, NamedTuple

import numpy as np

from ncutws._jit import inline, kernel
from ncutws._kernels.machine import prefetch

# A pixel's distance is 0 outside the zones and once it is settled. Under rising water it is twice
# the length of the way from a source, plus _WAITING while it is queued.
_WAITING, _SHORE, _DRY = 1, 1, 2**31 - 1
AHEAD = 8  # how far down a queue to prefetch

Scratch = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class Grid(NamedTuple):
    shape: tuple[int, int, int]
    steps: np.ndarray  # (K, 5): three components, the flat step and its length


class Terrain(NamedTuple):
    """Flat arrays over the pixels, and the zone of each basin.

    Water enters a zone from its own labelled pixels, and from those of zone 0.
    """

    relief: np.ndarray
    basins: np.ndarray
    zones: np.ndarray
    labels: np.ndarray
    distances: np.ndarray


@inline
def _locate(grid: Grid, pixel: int) -> tuple[Any, ...]:
    """Coordinates, and whether all the neighbours exist."""
    depth, height, width = grid.shape
    row = np.intp(np.uint32(pixel) // np.uint32(width))
    z = row if height == 1 else np.intp(np.uint32(row) // np.uint32(height))
    y, x = row - z * height, pixel - row * width
    flat = height == 1  # then no step leaves the row's plane
    return z, y, x, (0 < z < depth - 1) & (0 < x < width - 1) & (flat | (0 < y < height - 1))


@inline
def _exists(grid: Grid, place: tuple[Any, ...], step: int) -> bool:
    z, y, x, interior = place
    steps, (depth, height, width) = grid.steps, grid.shape
    return interior or (
        0 <= z + steps[step, 0] < depth
        and 0 <= y + steps[step, 1] < height
        and 0 <= x + steps[step, 2] < width
    )


@inline
def _lowest_source(grid: Grid, terrain: Terrain, zone: int, pixel: int) -> int:
    """The step to the lowest flooded neighbour, the nearest on a tie; -1 if there is none."""
    relief, basins, zones, labels, distances = terrain
    place, best, lowest = _locate(grid, pixel), -1, np.inf
    for step in range(len(grid.steps)):
        other = np.uintp(pixel + grid.steps[step, 3] * _exists(grid, place, step))
        if labels[other] != 0 and distances[other] == 0:
            around, height = zones[np.uintp(basins[other])], np.float64(relief[other])
            nearer = height == lowest and grid.steps[step, 4] < grid.steps[best, 4]
            if (around == 0 or around == zone) and (height < lowest or nearer):
                best, lowest = step, height
    return best


@inline
def _push(levels: np.ndarray, pixels: np.ndarray, size: int, level: float, pixel: Any) -> None:
    place = np.uintp(size + 1)
    while place > 1 and level < levels[place >> np.uintp(1)]:
        above = place >> np.uintp(1)
        levels[place], pixels[place] = levels[above], pixels[above]
        place = above
    levels[place], pixels[place] = level, pixel


@inline
def _drop_lowest(levels: np.ndarray, pixels: np.ndarray, size: int) -> None:
    place = 1
    while 2 * place < size:
        child = 2 * place + int(levels[np.uintp(2 * place + 1)] < levels[np.uintp(2 * place)])
        if levels[np.uintp(child)] >= levels[size]:
            break
        levels[np.uintp(place)] = levels[np.uintp(child)]
        pixels[np.uintp(place)] = pixels[np.uintp(child)]
        place = child
    levels[place], pixels[place] = levels[size], pixels[size]


@inline
def _prefetch_around(grid: Grid, terrain: Terrain, pixel: int) -> None:
    _, height, width = grid.shape
    for near in (pixel - height * width, pixel, pixel + height * width):
        prefetch(terrain.distances, near)
        prefetch(terrain.labels, near)
        prefetch(terrain.relief, near)
        prefetch(terrain.basins, near)


@kernel
def _cover(
    grid: Grid, terrain: Terrain, level: float, count: int, size: int, scratch: Scratch
) -> int:
    """Spread the first `count` covered pixels under `level`; return the new size of the shore.

    It goes breadth first, and a pixel queues again if a shorter way to it turns up.
    """
    relief, basins, zones, labels, distances = terrain
    levels, shore, queue, covered = scratch
    steps, zone = grid.steps, zones[basins[covered[0]]]
    head, tail, last = 0, count, len(queue) - 1 - AHEAD
    while head != tail:
        pixel, upcoming = np.intp(queue[np.uintp(head)]), np.intp(queue[np.uintp(head + AHEAD)])
        head = head + 1 if head < last else 0
        _prefetch_around(grid, terrain, upcoming)
        place, here = _locate(grid, pixel), np.intp(distances[np.uintp(pixel)]) - _WAITING
        distances[np.uintp(pixel)] = here
        for step in range(len(steps)):
            other = np.uintp(pixel + steps[step, 3] * _exists(grid, place, step))
            known, way = distances[other], min(here + 2 * steps[step, 4], _DRY - 2) | _WAITING
            if known <= way or zones[np.uintp(basins[other])] != zone:
                continue
            if relief[other] > level:
                _push(levels, shore, size, np.float64(relief[other]), np.intp(other))
                distances[other] = _SHORE
                size += 1
                continue
            covered[np.uintp(count)] = other
            count += int(known == _DRY)
            if known == _DRY or not known & _WAITING:
                queue[np.uintp(tail)] = other
                tail = tail + 1 if tail < last else 0
            labels[other], distances[other] = labels[np.uintp(pixel)], way
    for index in range(count):
        distances[np.uintp(covered[index])] = 0
    return size


@kernel
def _flood_zone(grid: Grid, terrain: Terrain, members: np.ndarray, scratch: Scratch) -> None:
    """Raise the water level by level. What one level covers goes to the nearest source."""
    relief, basins, zones, labels, distances = terrain
    levels, shore, queue, covered = scratch
    steps, zone, size = grid.steps, zones[basins[members[0]]], 0
    for index in range(len(members)):
        pixel = np.intp(members[index])
        if labels[np.uintp(pixel)] == 0:
            distances[np.uintp(pixel)], step = _DRY, _lowest_source(grid, terrain, zone, pixel)
            if step >= 0:
                level = np.float64(max(relief[pixel], relief[pixel + steps[step, 3]]))
                _push(levels, shore, size, level, pixel)
                size += 1
    while size > 0:
        level, before, count = levels[1], size, 0
        while size > 0 and levels[1] == level:
            pixel = np.intp(shore[1])
            _drop_lowest(levels, shore, size)
            shore[size] = pixel
            size -= 1
        for index in range(before, size, -1):
            pixel, upcoming = np.intp(shore[index]), np.intp(shore[max(index - AHEAD, 1)])
            _prefetch_around(grid, terrain, upcoming)
            if labels[pixel] == 0:
                step = _lowest_source(grid, terrain, zone, pixel)
                labels[pixel] = labels[pixel + steps[step, 3]]
                distances[pixel] = 2 * steps[step, 4] + _WAITING
                queue[count], covered[count] = pixel, pixel
                count += 1
        if count:
            size = _cover(grid, terrain, level, count, size, scratch)


@kernel
def flood_zones(
    grid: Grid,
    terrain: Terrain,
    members: np.ndarray,
    starts: np.ndarray,
    scratch: Scratch,
) -> None:
    """Label the pixels of some zones, listed zone by zone."""
    for zone in range(len(starts) - 1):
        _flood_zone(grid, terrain, members[starts[zone] : starts[zone + 1]], scratch)


@kernel
def group_members(
    members: np.ndarray, basins: np.ndarray, zones: np.ndarray, ends: np.ndarray, result: np.ndarray
) -> None:
    """Counting sort of pixels by zone. `ends` starts as zeros, two more than the last zone."""
    for pixel in members:
        ends[np.uintp(zones[np.uintp(basins[np.uintp(pixel)])] + 1)] += 1
    for zone in range(1, len(ends)):
        ends[zone] += ends[zone - 1]
    for pixel in members:
        own = np.uintp(zones[np.uintp(basins[np.uintp(pixel)])])
        result[np.uintp(ends[own])] = pixel
        ends[own] += 1


@kernel
def flag_rims(grid: Grid, labels: np.ndarray, rows: tuple[int, int], rims: np.ndarray) -> None:
    """Flag the labelled pixels beside another label. Arrays are flat."""
    depth, height, width = grid.shape
    for row in range(rows[0], rows[1]):
        for step in grid.steps:
            if 0 <= row // height + step[0] < depth and 0 <= row % height + step[1] < height:
                first = row * width + max(0, -step[2])
                here, there, flags = labels[first:], labels[first + step[3] :], rims[first:]
                for x in range(width - abs(step[2])):
                    flags[x] |= (here[x] != there[x]) & (here[x] != 0) & (there[x] != 0)


@kernel
def draw_lines(grid: Grid, labels: np.ndarray, rims: np.ndarray) -> None:
    """Clear the `rims`, then give each its label back unless another label is now beside it."""
    for index in range(len(rims)):
        rims[index, 1], labels[rims[index, 0]] = labels[rims[index, 0]], 0
    for index in range(len(rims)):
        pixel, label = np.intp(rims[index, 0]), rims[index, 1]
        place, clash = _locate(grid, pixel), False
        for step in range(len(grid.steps)):
            if _exists(grid, place, step):
                other = labels[np.uintp(pixel + grid.steps[step, 3])]
                clash |= (other != 0) & (other != label)
        labels[pixel] = 0 if clash else label
