"""The rainfalling watershed of De Bock, De Smet and Philips.

See their "Watersheds and normalized cuts as basic tools for perceptual grouping".
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import memory
from ncutws._core.checks import Periodic, as_relief, frozen
from ncutws._core.device import on_either_device, twinned
from ncutws._core.grid import Grid, as_slices, walled
from ncutws._core.grouping import find_indices, relabel
from ncutws._core.sets import number_sets
from ncutws._core.threads import bands, parallel_map, using_workers, worker_count
from ncutws.basins._kernels.rainfall import (
    descend,
    drain,
    enter_sinks,
    join_pits,
    open_diagonals,
    renumber,
    sew_seam,
)
from ncutws.basins._kernels.seams import drain_pixels

_NO_MASK = frozen(np.zeros(0, bool))
_BAND_PIXELS = 1 << 19
_LEAST_BAND_PIXELS = 1 << 15  # below this a second thread costs more than it saves
_JOINED_SINKS = 1 << 17  # are worth another thread
_LEAST_BAND_SLICES = 12  # thinner bands are mostly seam


@on_either_device("relief", "mask")
def rainfall(
    relief: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    connectivity: int | None = None,
    periodic: Periodic = False,
    workers: int | None = None,
) -> np.ndarray:
    """Split a relief into the basins that rain would drain to.

    Each pixel drains to its lowest strictly lower neighbour, the first in scan order on a tie.
    Connected pixels without descent form one pit, and each pit collects one basin. Only the
    order of the heights matters, and they are compared in their own type.

    Parameters
    ----------
    relief : (H, W) or (D, H, W) array
        Heights, usually from `gradient`.
    mask : array of bool, optional
        Pixels to segment. The others get 0, and may be NaN.
    connectivity : int, optional
        How many axes a step may cross. By default all: 8 neighbours, or 26 in a volume.
    periodic : bool or sequence of bool
        Whether the box wraps round, along all axes or along each.
    workers : int, optional
        Threads to use. By default, every core that the process may run on.

    Returns
    -------
    basins : int32 array, shaped like `relief`
        Labels 1..n, in the scan order of the pits. Those on a periodic face come last.

    Examples
    --------
    >>> rainfall([[0, 1, 2, 1, 1], [1, 2, 3, 2, 1]])
    array([[1, 1, 1, 2, 2],
           [1, 1, 1, 2, 2]], dtype=int32)
    """
    with using_workers(workers):
        heights, inside = as_relief(relief, mask)
        return find_basins(heights, inside, Grid.of(heights.shape, connectivity, None, periodic))[0]


@twinned
def find_basins(
    relief: np.ndarray, mask: np.ndarray | None, grid: Grid | None = None
) -> tuple[np.ndarray, int]:
    """`rainfall` of validated arrays, and the number of basins. By default through faces."""
    labels = memory.empty(relief.shape, np.int32)
    grid = grid or Grid(relief.shape)
    heights, sinks = as_slices(frozen(relief)), as_slices(labels)
    inside = None if mask is None else as_slices(frozen(mask))

    share = max(_LEAST_BAND_PIXELS, -(-relief.size // worker_count()))
    band_size = max(min(share, _BAND_PIXELS), 2 * _LEAST_BAND_SLICES * heights[0].size)
    drained = parallel_map(
        lambda rows: _drain_band(heights, inside, rows, grid, sinks),
        bands(len(heights), heights[0].size, band_size),
    )
    numbers, count = _join_bands(drained, sinks)
    parallel_map(lambda band: renumber(sinks[band.rows].reshape(-1), band.own(numbers)), drained)
    return labels, _drain_across_faces(relief, labels, count, grid) if grid.periodic else count


def _drain_across_faces(relief: np.ndarray, labels: np.ndarray, count: int, grid: Grid) -> int:
    """Redo the basins that touch a periodic face, which no other pixel's rain depends on."""
    redone = np.zeros(count + 1, bool)
    for axis in np.flatnonzero(grid.periodic):
        redone[labels.take([0, -1], axis)] = True
    redone[0], flat = False, labels.reshape(-1)
    pixels = find_indices(lambda run: redone[flat[run]], flat)
    numbers = np.cumsum(~redone, dtype=np.int32) - np.int32(1)
    relabel(labels, numbers, out=labels)
    flat[pixels] = -1 - np.arange(len(pixels), dtype=np.int32)
    parent = np.empty(len(pixels), np.int32)
    drain_pixels(grid.neighbours, frozen(relief).reshape(-1), flat, pixels.copy(), parent)
    found, added = number_sets(parent)
    flat[pixels] = found + numbers[-1] + 1
    return int(numbers[-1]) + added


def link_downhill(
    relief: np.ndarray, first: int, last: int, steps: np.ndarray, links: np.ndarray
) -> None:
    """Write where each pixel of some slices drains to, counting pixels from the first of them."""
    scratch = relief.reshape(-1), np.empty(relief.shape[2], relief.dtype), np.empty(32, np.int64)
    descend(relief, first, last, steps, links, scratch)


@dataclass
class _Band:
    rows: slice
    pits: np.ndarray  # union-find over the outside of the mask and the pits
    above: np.ndarray  # the sink of each pixel in the slice before the band
    below: np.ndarray
    first_pit: int = 0  # where its pits and its exits stand among the sinks of all bands
    first_exit: int = 0

    @property
    def exit_count(self) -> int:
        return len(self.above) + len(self.below)

    def own(self, values: np.ndarray) -> np.ndarray:
        """Its part of the values of all bands' sinks."""
        pits = values[self.first_pit : self.first_pit + len(self.pits)]
        return np.concatenate([pits, values[self.first_exit : self.first_exit + self.exit_count]])

    @property
    def layout(self) -> tuple[int, int, int]:
        return len(self.pits), self.first_pit, self.first_exit


def _drain_band(
    relief: np.ndarray,
    mask: np.ndarray | None,
    rows: slice,
    grid: Grid,
    sinks: np.ndarray,
) -> _Band:
    """Find each pixel's sink. The slice before the band is drained too, to join plateaus."""
    (depth, height, width), steps, around = relief.shape, grid.steps, grid.rows
    first, last = max(rows.start - 1, 0), min(rows.stop + 1, depth)
    window = slice(max(first - 1, 0), last)
    heights, inside = relief[window], _NO_MASK
    if mask is not None:
        heights = walled(heights, mask[window])
        inside = mask[first : rows.stop].reshape(-1)

    own = sinks[rows].reshape(-1)
    size, above = (last - first) * height * width, (rows.start - first) * height * width
    shape = (rows.stop - first, height, width)
    # Pits lie apart along each axis that a step follows; with corners, along all of them at once.
    most_pits = math.prod(shape)
    if len(steps) in (26, 8):
        most_pits = math.prod((side + 1) // 2 for side in shape)
    else:
        longest = int(np.compress(steps.any(axis=0), shape).max())
        most_pits = most_pits // longest * ((longest + 1) // 2)
    links = memory.empty(2 * size - len(own) + most_pits + 2, np.uint32)
    columns = np.empty(width + 1, np.int64)

    link_downhill(heights, first - window.start, rows.stop - window.start, steps, links)
    count = join_pits(links, size, shape, around, inside, columns)
    drain(links, size, above, count, own)
    parts = links[size : size + count], links[:above], links[above + len(own) : size]
    found = (np.concatenate(parts) - np.uint32(size)).view(np.int32)
    return _Band(rows, found[:count], found[count : count + above], found[count + above :])


def _join_bands(drained: list[_Band], sinks: np.ndarray) -> tuple[np.ndarray, int]:
    """The label of every band's sinks. Exits come last, so that pits decide the order."""
    total = 0
    for band in drained:
        band.first_pit, total = total, total + len(band.pits)
    for band in drained:
        band.first_exit, total = total, total + band.exit_count
    parent, exits = np.empty(total, np.int32), drained[0].first_exit

    def enter(band: _Band) -> None:
        enter_sinks(parent, band.pits, band.layout, band.exit_count)

    def sew(seam: tuple[_Band, _Band]) -> None:
        upper, lower = seam
        last, first = sinks[upper.rows.stop - 1].reshape(-1), sinks[lower.rows.start].reshape(-1)
        for pair in (last, lower.above), (upper.below, first):
            sew_seam(parent, (upper.layout, lower.layout), pair)

    with using_workers(min(worker_count(), 1 + total // _JOINED_SINKS)):
        parallel_map(enter, drained)
        parallel_map(sew, itertools.pairwise(drained))
    numbers, count = number_sets(parent)
    # Unused exits are sets too, and the outside of the mask is the first.
    return numbers, int(numbers[:exits].max()) if exits < total else count - 1


def face_basins(relief: np.ndarray, mask: np.ndarray | None) -> tuple[np.ndarray, int]:
    """Basins that hang together through pixel faces, and yet are few. Alters a float32 relief."""
    planes = relief.reshape(-1, *relief.shape[-2:])
    parts = [
        plane[rows] for plane in planes for rows in bands(len(plane), plane[0].size, _BAND_PIXELS)
    ]
    parallel_map(lambda part: open_diagonals(part, np.empty(part.shape[1], np.int32)), parts)
    return find_basins(relief, mask)
