"""Rainfalling within one band of slices.

`links` is a forest. Its first `size` nodes are the band's pixels, each linked to the pixel that
it drains to. The nodes behind them are sinks: sink 0 is the outside of the mask, then come the
pits (connected pixels without descent), then the exits into the neighbouring bands.
"""

import numpy as np

from ncutws._jit import inline, kernel
from ncutws._kernels.union_find import find, union


@inline
def _keep_lower(lowest: np.ndarray, links: np.ndarray, heights: np.ndarray, first: int) -> None:
    for x in range(len(heights)):
        height, best = heights[x], lowest[x]
        # Arithmetic, since a conditional store would become a slow masked one.
        lower = np.uint32(0xFFFFFFFF if height < best else 0)
        links[x] ^= (links[x] ^ np.uint32(first + x)) & lower
        lowest[x] = min(best, height)


@kernel
def descend(
    relief: np.ndarray,
    first: int,
    last: int,
    steps: np.ndarray,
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
            for step in range(len(steps)):
                dz, dy, dx = steps[step, 0], steps[step, 1], steps[step, 2]
                if 0 <= z + dz < depth and 0 <= y + dy < height:
                    left, right = max(0, -dx), width - max(0, dx)
                    to = start + (dz * height + dy) * width + left + dx
                    if z + dz < first:  # that slice has no nodes: any link but to itself will do
                        to = start + left + 1
                    beside = relief[z + dz, y + dy, left + dx : right + dx]
                    _keep_lower(lowest[left:], row[left:], beside, to)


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
        previous, sink = -2, size
        for index in range(count):
            x = int(columns[index])
            continues = x == previous + 1
            sink = sink if continues else size
            for step in range(len(earlier)):
                dz, dy, dx = earlier[step, 0], earlier[step, 1], earlier[step, 2]
                if z + dz >= 0 and 0 <= y + dy < height and 0 <= x + dx < width:
                    other = np.intp(links[np.uintp(start + x + (dz * height + dy) * width + dx)])
                    if other > size and other != sink:
                        sink = other if sink == size else union(links, sink, other)
            if sink == size:
                sink = end
                links[np.uintp(end)] = end
                end += 1
            row[np.uintp(x)] = sink
            previous = x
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
