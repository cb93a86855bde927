"""Flooding pixel by pixel, where the graph of basins cannot decide.

These functions redraw `basins` in place, and trust their arguments.
"""

import functools

import numpy as np

from ncutws._checks import frozen
from ncutws._grid import neighbour_steps
from ncutws._kernels import lakes as kernels
from ncutws._kernels.lakes import Terrain
from ncutws._kernels.neighbours import Grid
from ncutws._threads import bands, parallel_map, using_workers
from ncutws.edges import minimum_by

_PARALLEL_PIXELS = 1 << 13
_MOST_JOBS = 16


@functools.lru_cache(32)
def make_grid(shape: tuple[int, ...], connectivity: int, spacing: tuple[float, ...]) -> Grid:
    depth, height, width = shape if len(shape) == 3 else (shape[0], 1, shape[1])
    steps = neighbour_steps(len(shape), connectivity)
    steps = steps[np.abs(steps[:, 1]) < height]
    scales = np.array(spacing if len(shape) == 3 else (spacing[0], 0, spacing[1])) / max(spacing)
    lengths = np.linalg.norm(steps * scales, axis=1)
    lengths = np.maximum(1, np.rint(lengths * kernels.LONGEST_STEP / lengths.max()))
    sides = np.indices((4, 4, 4)).reshape(3, -1).T[:, np.newaxis]
    leaves = ((steps < 0) & (sides % 2 == 1) | (steps > 0) & (sides >= 2)).any(axis=-1)
    jumps = (steps @ (height * width, width, 1)) * ~leaves
    return Grid((depth, height, width), *(frozen(t, np.int64) for t in (steps, lengths, jumps)))


def split_basins(
    grid: Grid, relief: np.ndarray, basins: np.ndarray, places: np.ndarray, pieces: np.ndarray
) -> None:
    """Share out the basins that hold the flat `places` among the new basins `pieces` at those."""
    marked, heights = basins.reshape(-1)[places], relief.reshape(-1)[places].astype(np.float64)
    lakes = np.zeros(basins.max() + 1, np.int32)
    lakes[marked] = marked
    water = minimum_by(marked, heights, len(lakes))  # each fills up to its lowest marker
    flood = _Flood(grid, relief, basins, lakes, water)
    flood.terrain.basins[places] = pieces
    lowest = heights == water[marked]
    starts = flood.terrain.ways[places[lowest]] = marked[lowest].astype(np.int64) << 32
    flood.spread(starts | places[lowest])


def dissolve_basins(
    grid: Grid, relief: np.ndarray, basins: np.ndarray, lakes: np.ndarray, water: np.ndarray
) -> None:
    """Give each pixel of the basins in a lake to the basin whose water reaches it first.

    For each basin, `lakes` has the number of its lake or 0, and `water` the height that fills it.
    """
    flood = _Flood(grid, relief, basins, lakes, water)

    def find_inlets(members: tuple[np.ndarray, int]) -> np.ndarray:
        pixels, wet = members
        found = np.empty(wet, np.int64)
        return found[: kernels.find_inlets(grid, flood.terrain, pixels[:wet], water, found)].copy()

    with using_workers(None if flood.jobs else 1):
        flood.spread(np.concatenate(parallel_map(find_inlets, flood.members)))


class _Flood:
    """The pixels of the basins in `lakes`, of which the dry ones already point downhill."""

    def __init__(
        self,
        grid: Grid,
        relief: np.ndarray,
        basins: np.ndarray,
        lakes: np.ndarray,
        water: np.ndarray,
    ) -> None:
        self.grid = grid
        self.terrain = Terrain(
            relief.reshape(-1), basins.reshape(-1), np.zeros(basins.size, np.int64)
        )

        def list_members(run: slice) -> tuple[np.ndarray, int]:
            pixels = np.empty((2, run.stop - run.start), np.int32)
            wet, count = kernels.list_members(
                self.terrain, (run.start, run.stop), lakes, water, pixels
            )
            kernels.point_downhill(grid, self.terrain, pixels[0, wet:count])
            return pixels[0, :count].copy(), wet

        self.members = parallel_map(list_members, bands(basins.size))
        self.wet = sum(wet for _, wet in self.members)
        self.jobs = min(self.wet // _PARALLEL_PIXELS, _MOST_JOBS)

    def spread(self, inlets: np.ndarray) -> None:
        """Fill the lakes from their ``lake << 32 | pixel``, and follow every pointer."""
        grid, terrain, shortest = self.grid, self.terrain, int(self.grid.lengths.min())

        def fill(some: np.ndarray) -> None:
            kernels.fill_lakes(grid, terrain, some, shortest, np.empty(self.wet + 1, np.int32))

        inlets.sort()
        with using_workers(None if self.jobs else 1):
            parallel_map(fill, _whole_lakes(inlets, self.jobs))
            parallel_map(lambda run: kernels.follow_pointers(terrain.basins, run[0]), self.members)


def _whole_lakes(inlets: np.ndarray, parts: int) -> list[np.ndarray]:
    """Sorted inlets in about so many parts, none of which splits a lake."""
    if parts < 2 or not len(inlets):
        return [inlets]
    firsts = inlets[:: -(-len(inlets) // parts)] >> 32 << 32
    return np.split(inlets, np.searchsorted(inlets, firsts[1:]))
