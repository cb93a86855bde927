"""Rainfalling within one band of slices.

`links` is a forest. Its first `size` nodes are the band's pixels, each linked to the pixel that
it drains to. The nodes behind them are sinks: sink 0 is the outside of the mask, then come the
pits (connected pixels without descent), then the exits into the neighbouring bands.
"""

import numpy as np

from ncutws._core._kernels.union_find import find, join, union
from ncutws._core.jit import float_kernel, inline, kernel

Layout = tuple[int, int, int]  # a band's pits; where they and its exits stand among all sinks


@inline
def _compare_eight(
    heights: np.ndarray, at: int, jumps: np.ndarray, link: int, lowest: np.ndarray, row: np.ndarray
) -> None:
    """Offer eight neighbours to each pixel from `at` on, whose own node is `link` and so on."""
    eight = jumps[0], jumps[1], jumps[2], jumps[3], jumps[4], jumps[5], jumps[6], jumps[7]
    for x in range(len(row)):
        best, way = lowest[x], np.int32(0)
        for jump in eight:
            height = heights[np.uintp(at + jump + x)]
            way = np.int32(jump) if height < best else way
            best = height if height < best else best
        lowest[x] = best
        # Arithmetic, since a conditional store would become a slow masked one.
        found = np.uint32(0xFFFFFFFF if way != 0 else 0)
        row[x] ^= (row[x] ^ np.uint32((link + x + int(way)) & 0xFFFFFFFF)) & found


@kernel
def descend(
    relief: np.ndarray,
    first: int,
    last: int,
    steps: np.ndarray,
    links: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Link each pixel of slices first..last to its lowest strictly lower neighbour, or itself.

    `scratch` has the flat relief, a row of its type, and room for 32 jumps.
    """
    (depth, height, width), (heights, lowest, jumps) = relief.shape, scratch
    for index in range(first * height, last * height):
        z, y = index // height, index % height
        at, start = index * width, (index - first * height) * width
        row, own = links[start : start + width], relief[z, y]
        for x in range(width):
            lowest[x] = own[x]
            row[x] = start + x
        count = 0
        for step in range(len(steps)):
            dz, dy, dx = steps[step, 0], steps[step, 1], steps[step, 2]
            if 0 <= z + dz < depth and 0 <= y + dy < height:
                jumps[count] = (dz * height + dy) * width + dx
                for x in (0, width - 1):
                    if 0 <= x + dx < width and heights[at + x + jumps[count]] < lowest[x]:
                        lowest[x] = heights[at + x + jumps[count]]
                        row[x] = (start + x + jumps[count]) & 0xFFFFFFFF
                count += 1
        for spare in range(count, len(jumps)):
            jumps[spare] = 0  # a pixel is never lower than itself
        for group in range(0, count, 8):
            _compare_eight(heights, at + 1, jumps[group:], start + 1, lowest[1:], row[1:-1])
        if z == first:  # the slice before has no nodes: any link but to itself will do
            for x in range(width):
                if row[x] > start + x + 2 * height * width + 1:
                    row[x] = start + x + 1


@inline
def _join_touched(links: np.ndarray, size: int, sink: int, start: int, stop: int) -> int:
    """Join `sink` with the pits among some earlier pixels. `size` stands for no sink yet."""
    seen = size
    for pixel in range(start, stop):
        other = int(np.intp(links[np.uintp(pixel)]))
        if other > size and other != seen:
            seen = other
            sink = other if sink == size else union(links, sink, other)
    return sink


@kernel
def join_pits(
    links: np.ndarray,
    size: int,
    shape: tuple[int, int, int],
    around: np.ndarray,
    mask: np.ndarray,
    columns: np.ndarray,
) -> int:
    """Link the pixels without descent to one sink per connected set; return the sink count.

    `around` comes from `neighbour_rows`. `mask` is flat, and empty when every pixel counts.
    """
    depth, height, width = shape
    earlier, along_rows = around[: len(around) // 2], len(around) % 2 == 1  # the middle is its own
    links[size] = size
    end = size + 1
    for row_index in range(depth * height):
        z, y, start = row_index // height, row_index % height, row_index * width
        row = links[start : start + width]
        if len(mask):
            inside = mask[start : start + width]
            for x in range(width):
                row[x] = row[x] if inside[x] else size
        count = 0
        for x in range(width):
            columns[np.uintp(count)] = x
            count += int(row[x] == start + x)
        columns[count] = -1
        left = columns[0]
        for index in range(count):
            right = columns[index] + 1
            if along_rows and columns[index + 1] == right:
                continue
            sink = size
            for other in range(len(earlier)):
                dz, dy, reach = earlier[other, 0], earlier[other, 1], earlier[other, 2]
                if z + dz >= 0 and 0 <= y + dy < height:
                    to = start + (dz * height + dy) * width
                    touched = to + max(left - reach, 0), to + min(right + reach, width)
                    sink = _join_touched(links, size, sink, touched[0], touched[1])
            if sink == size:
                sink = end
                links[np.uintp(end)] = end
                end += 1
            for x in range(left, right):
                row[np.uintp(x)] = sink
            left = columns[index + 1]
    return end - size


@kernel
def drain(links: np.ndarray, size: int, above: int, sinks: int, result: np.ndarray) -> None:
    """Write the sink of each pixel from `above` on; the pixels around those are exits."""
    stop = above + len(result)
    for index in range(size - len(result)):
        pixel, exit_node = index if index < above else index + len(result), size + sinks + index
        links[exit_node] = exit_node
        if pixel >= stop or links[pixel] < size:
            links[pixel] = exit_node
    # A sweep each way settles nearly every path, so that the last branch is seldom taken.
    own = links[above:stop]
    for pixel in range(len(own)):
        back = np.uintp(len(own) - 1 - pixel)
        own[back] = links[links[own[back]]]
    for pixel in range(len(own)):
        node = links[links[own[pixel]]]
        if links[node] != node:
            node = np.uint32(find(links, node))
        own[pixel] = node
        result[pixel] = node - size


@kernel
def enter_sinks(parent: np.ndarray, pits: np.ndarray, layout: Layout, exits: int) -> None:
    """Start a band's part of the union-find over the sinks of all bands."""
    _, first_pit, first_exit = layout
    for pit in range(len(pits)):
        parent[np.uintp(first_pit + pit)] = first_pit + pits[pit] if pit else 0
    for node in range(first_exit, first_exit + exits):
        parent[np.uintp(node)] = node


@inline
def _node(layout: Layout, sink: int) -> int:
    pits, first_pit, first_exit = layout
    return sink + (first_pit if sink < pits else first_exit - pits)


@kernel
def sew_seam(
    parent: np.ndarray, layouts: tuple[Layout, Layout], sinks: tuple[np.ndarray, np.ndarray]
) -> None:
    """Join the sinks that two bands found for the same pixels. Other threads may do so too."""
    upper, lower = sinks
    for pixel in range(len(upper)):
        if pixel == 0 or upper[pixel] != upper[pixel - 1] or lower[pixel] != lower[pixel - 1]:
            join(parent, _node(layouts[0], upper[pixel]), _node(layouts[1], lower[pixel]))


@kernel
def renumber(sinks: np.ndarray, table: np.ndarray) -> None:
    for pixel in range(len(sinks)):
        sinks[pixel] = table[np.uintp(sinks[pixel])]


@float_kernel
def open_diagonals(relief: np.ndarray, pits: np.ndarray) -> None:
    """Dig a way round the corner for each pit that could only drain diagonally.

    Rain that flows through pixel faces then leaves half as many basins, as with 8 neighbours,
    and yet no basin hangs together by a corner, which a contour map could not show.
    `pits` is scratch for a row.
    """
    for y in range(1, len(relief) - 1):
        above, row, below = relief[y - 1], relief[y], relief[y + 1]
        for x in range(len(row) - 2):
            faces = min(min(row[x], row[x + 2]), min(above[x + 1], below[x + 1]))
            pits[x] = faces >= row[x + 1]
        count = 0
        for x in range(len(row) - 2):
            is_pit, pits[np.uintp(count)] = pits[x], x
            count += is_pit
        for index in range(count):  # digging makes no new pit, but may drain the next
            x = int(pits[index])
            height = row[x + 1]
            beside = above if min(above[x], above[x + 2]) < min(below[x], below[x + 2]) else below
            column = x if beside[x] < beside[x + 2] else x + 2
            if beside[column] < height <= min(row[x], above[x + 1], below[x + 1]):
                channel = np.float32(0.5) * (height + beside[column])
                if row[column] < beside[x + 1]:
                    row[column] = channel
                else:
                    beside[x + 1] = channel
