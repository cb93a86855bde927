"""Rainfalling within one band of slices.

`links` is a forest. Its first `size` nodes are the band's pixels, each linked to the pixel that
it drains to. The nodes behind them are sinks: sink 0 is the outside of the mask, then come the
pits (connected pixels without descent), then the exits into the neighbouring bands.
Neighbours come as rows (dz, dy, reach), in scan order: `reach` pixels to either side count too.
"""

import numpy as np

from ncutws._jit import inline, kernel
from ncutws._kernels.union_find import find, union


@inline
def _keep_lower(lowest: np.ndarray, links: np.ndarray, x: int, height: float, link: int) -> None:
    best = lowest[x]
    # Arithmetic, since a conditional store would become a slow masked one.
    lower = np.uint32(0xFFFFFFFF if height < best else 0)
    links[x] ^= (links[x] ^ np.uint32(link)) & lower
    lowest[x] = min(best, height)


@inline
def _compare_three(lowest: np.ndarray, links: np.ndarray, beside: np.ndarray, first: int) -> None:
    """Offer each pixel of a row the three nearest pixels of another."""
    last = len(beside) - 1
    inner_lowest, inner_links = lowest[1:], links[1:]
    for x in range(last - 1):
        left, middle, right = beside[x], beside[x + 1], beside[x + 2]
        best = min(left, middle)
        shift = np.uint32(2) if right < best else np.uint32(middle < left)
        _keep_lower(inner_lowest, inner_links, x, min(best, right), first + x + int(shift))
    for x in (0, last):
        for other in range(max(x - 1, 0), min(x + 1, last) + 1):
            _keep_lower(lowest, links, x, beside[other], first + other)


@kernel
def descend(
    relief: np.ndarray,
    first: int,
    last: int,
    around: np.ndarray,
    links: np.ndarray,
    lowest: np.ndarray,
) -> None:
    """Link each pixel of slices first..last to its lowest strictly lower neighbour, or itself."""
    depth, height, width = relief.shape
    for z in range(first, last):
        for y in range(height):
            start = ((z - first) * height + y) * width
            row, heights = links[start : start + width], relief[z, y]
            for x in range(width):
                lowest[x] = heights[x]
                row[x] = start + x
            for index in range(len(around)):
                dz, dy, reach = around[index, 0], around[index, 1], around[index, 2]
                if 0 <= z + dz < depth and 0 <= y + dy < height:
                    to = start + (dz * height + dy) * width
                    if z + dz < first:  # that slice has no nodes: any link but to itself will do
                        to = start + 2
                    beside = relief[z + dz, y + dy]
                    if reach:
                        _compare_three(lowest, row, beside, to)
                    else:
                        for x in range(width):
                            _keep_lower(lowest, row, x, beside[x], to + x)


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
    earlier: np.ndarray,
    mask: np.ndarray,
    columns: np.ndarray,
) -> int:
    """Link the pixels without descent to one sink per connected set; return the sink count.

    `mask` is flat, and empty when every pixel counts.
    """
    depth, height, width = shape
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
            if columns[index + 1] == right:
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
    # Two branch-free sweeps settle every path that does not zigzag.
    own = links[above:stop]
    for pixel in range(len(own)):
        own[pixel] = links[links[own[pixel]]]
    for pixel in range(len(own)):
        back = np.uintp(len(own) - 1 - pixel)
        own[back] = links[links[own[back]]]
    for pixel in range(len(own)):
        node = links[own[pixel]]
        if links[node] != node:
            node = np.uint32(find(links, node))
        own[pixel] = node
        result[pixel] = node - size


@kernel
def renumber(sinks: np.ndarray, table: np.ndarray) -> None:
    for pixel in range(len(sinks)):
        sinks[pixel] = table[np.uintp(sinks[pixel])]
