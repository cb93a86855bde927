"""Flooding pixel by pixel, where the graph of basins cannot decide.

These functions redraw `basins` in place, and trust their arguments.
"""

import numpy as np

from ncutws._core import memory
from ncutws._core.device import twinned
from ncutws._core.grid import Grid
from ncutws._core.grouping import ascending, find_indices, minimum_by
from ncutws._core.threads import bands, parallel_map, using_workers
from ncutws.basins._kernels import pools as kernels
from ncutws.basins._kernels.lines import draw_lines, flag_rims
from ncutws.basins._kernels.pools import PoolPixels

_PARALLEL_PIXELS = 1 << 13
_MOST_JOBS = 16


@twinned
def split_basins(
    grid: Grid, relief: np.ndarray, basins: np.ndarray, indices: np.ndarray, pieces: np.ndarray
) -> None:
    """Share out the basins that hold the flat `indices` among the new basins `pieces` at those."""
    marked, heights = basins.reshape(-1)[indices], relief.reshape(-1)[indices].astype(np.float64)
    pools = np.zeros(basins.max() + 1, np.int32)
    pools[marked] = marked
    water = minimum_by(marked, heights, len(pools))  # each fills up to its lowest marker
    flood = _Flood(grid, relief, basins, pools, water)
    flood.state.basins[indices] = pieces
    lowest = heights == water[marked]
    starts = flood.state.ways[indices[lowest]] = marked[lowest].astype(np.int64) << 32
    flood.spread(starts | indices[lowest])


@twinned
def dissolve_basins(
    grid: Grid, relief: np.ndarray, basins: np.ndarray, pools: np.ndarray, water: np.ndarray
) -> None:
    """Give each pixel of the basins in a pool to the basin whose water reaches it first.

    For each basin, `pools` has the number of its pool or 0, and `water` the height that fills it.
    """
    flood = _Flood(grid, relief, basins, pools, water)

    def find_inlets(members: tuple[np.ndarray, int]) -> np.ndarray:
        pixels, wet = members
        found = np.empty(wet, np.int64)
        return found[
            : kernels.find_inlets(grid.neighbours, flood.state, pixels[:wet], water, found)
        ].copy()

    with using_workers(None if flood.jobs else 1):
        flood.spread(np.concatenate(parallel_map(find_inlets, flood.members)))


class _Flood:
    """The pixels of the basins in `pools`, of which the dry ones already point downhill."""

    def __init__(
        self,
        grid: Grid,
        relief: np.ndarray,
        basins: np.ndarray,
        pools: np.ndarray,
        water: np.ndarray,
    ) -> None:
        self.grid = grid.neighbours
        self.state = PoolPixels(
            relief.reshape(-1), basins.reshape(-1), memory.zeros(basins.size, np.int64)
        )

        def list_members(run: slice) -> tuple[np.ndarray, int]:
            pixels = memory.empty((2, run.stop - run.start), np.int32)
            wet, count = kernels.list_members(
                self.state, (run.start, run.stop), pools, water, pixels
            )
            kernels.point_downhill(self.grid, self.state, pixels[0, wet:count])
            return pixels[0, :count].copy(), wet

        self.members = parallel_map(list_members, bands(basins.size))
        self.wet = sum(wet for _, wet in self.members)
        self.jobs = min(self.wet // _PARALLEL_PIXELS, _MOST_JOBS)

    def spread(self, inlets: np.ndarray) -> None:
        """Fill the pools from their ``pool << 32 | pixel``, and follow every pointer."""
        grid, state, shortest = self.grid, self.state, int(self.grid.lengths.min())

        def fill(some: np.ndarray) -> None:
            kernels.fill_pools(grid, state, some, shortest, np.empty(self.wet + 1, np.int32))

        inlets.sort()
        with using_workers(None if self.jobs else 1):
            parallel_map(fill, _whole_pools(inlets, self.jobs))
            parallel_map(lambda run: kernels.follow_pointers(state.basins, run[0]), self.members)


def _whole_pools(inlets: np.ndarray, parts: int) -> list[np.ndarray]:
    """Sorted inlets in about so many parts, none of which splits a pool."""
    if parts < 2 or not len(inlets):
        return [inlets]
    firsts = inlets[:: -(-len(inlets) // parts)] >> 32 << 32
    return np.split(inlets, np.searchsorted(inlets, firsts[1:]))


@twinned
def separate_labels(
    grid: Grid, relief: np.ndarray, labels: np.ndarray, markers: np.ndarray
) -> None:
    """Of two labels that touch, the marker keeps its pixel, or else the lower side."""
    flat, (depth, height, width) = labels.reshape(-1), grid.solid
    flags = np.zeros(flat.size, np.uint8)
    parallel_map(
        lambda rows: flag_rims(grid.neighbours, flat, (rows.start, rows.stop), flags),
        bands(depth * height, width),
    )
    for _, first, second in grid.seam_pairs():
        apart = (flat[first] != flat[second]) & (flat[first] != 0) & (flat[second] != 0)
        flags[first[apart]] = flags[second[apart]] = 1
    flags[markers] *= 2
    rims = find_indices(lambda run: flags[run] != 0, flat)
    rims = rims[ascending(relief.reshape(-1)[rims])]
    rims = np.concatenate([rims[flags[rims] == 2], rims[flags[rims] == 1]])
    draw_lines(grid.neighbours, flat, np.column_stack([rims, rims]))
