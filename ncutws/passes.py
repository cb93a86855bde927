"""The passes between basins, as far as flooding needs them. Arguments are trusted."""

from typing import NamedTuple

import numpy as np

from ncutws._checks import frozen
from ncutws._grid import as_slices, neighbour_steps
from ncutws._kernels.adjacency import RECENT_BITS
from ncutws._kernels.passes import (
    deepen_lakes,
    drop_bypassed,
    lower_floors,
    record_passes,
    spread_seeds,
)
from ncutws._threads import bands, parallel_map
from ncutws.graph import contact_scratch, unpack_pairs
from ncutws.linkage import single_linkage, sort_edges


def exact_in_float64(relief: np.ndarray) -> np.ndarray:
    """`relief`, or its ranks where float64 would confuse its values."""
    wide = relief.dtype.kind in "iu" and relief.itemsize == 8
    if not wide or max(-int(relief.min()), int(relief.max())) <= 2**53:
        return relief
    return frozen(np.unique(relief, return_inverse=True)[1].reshape(relief.shape), np.int32)


def find_passes(
    basins: np.ndarray, count: int, connectivity: int, relief: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Edges between the basins 1..count and their passes, among them every minimum spanning forest.

    Unlike `find_borders` it drops most edges that a lower path bypasses, and may repeat an edge.
    """
    steps = neighbour_steps(basins.ndim, connectivity)
    later, shape = steps[len(steps) // 2 :], as_slices(basins).shape
    labels, heights = frozen(basins).reshape(-1), frozen(relief).reshape(-1)
    slots = 1 << min(RECENT_BITS, count.bit_length() + 2)
    room = min(1 << 17, basins.size) + len(later) * shape[2] + slots + 1

    def record(rows: slice) -> list[tuple[np.ndarray, np.ndarray]]:
        parts, row = [], rows.start
        pairs, lowest = np.empty(room, np.int64), np.empty(room)
        while row < rows.stop:
            table = np.zeros(slots, np.int64), np.zeros(slots)
            scratch = contact_scratch(shape[2]), *table, np.array([0, np.inf])
            used, row = record_passes(
                labels, heights, shape, (row, rows.stop), later, (pairs, lowest), scratch
            )
            edges, passes = unpack_pairs(pairs[:used]), lowest[:used]
            if len(runs) > 1:
                edges, passes = sort_edges(edges, passes)
                used = drop_bypassed(edges, passes, np.empty(count, np.int32))
            parts.append((edges[:used].copy(), passes[:used].copy()))
        return parts

    band_size = max(1 << 16, min(1 << 18, basins.size // 2 + 1))
    runs = bands(shape[0] * shape[1], shape[2], band_size)
    edges, passes = zip(*(part for run in parallel_map(record, runs) for part in run), strict=True)
    return np.concatenate(edges), np.concatenate(passes)


def spanning_passes(
    basins: np.ndarray, count: int, connectivity: int, relief: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The minimum spanning forest of the basins: its edges and passes, lowest first."""
    edges, passes = find_passes(basins, count, connectivity, relief)
    kept = single_linkage(edges, passes, count)
    return edges.take(kept, axis=0), passes.take(kept)


class Spread(NamedTuple):
    """Tables over the basins' labels, so that entry 0 is the outside of a mask."""

    owners: np.ndarray  # the marker that reaches each first, or 0
    lakes: np.ndarray  # 0, or its lake where the owner hangs on a tie: there, or on the way there
    water: np.ndarray  # the height at which it fills


def spread_labels(edges: np.ndarray, passes: np.ndarray, seeds: np.ndarray) -> Spread:
    """The marker watershed of a graph, from each node's marker or 0. An edge may repeat.

    Examples
    --------
    >>> spread_labels(np.array([[0, 1], [1, 2]]), np.array([0.7, 0.2]), np.array([4, 0, 5])).owners
    array([0, 4, 5, 5], dtype=int32)
    """
    nodes = len(seeds)
    owners, lakes, water = *np.zeros((2, nodes + 1), np.int32), np.zeros(nodes + 1)
    owners[1:] = seeds
    result = owners[1:], lakes[1:], water[1:]
    spread_seeds(
        *sort_edges(frozen(edges, np.int32), passes), np.arange(nodes, dtype=np.int32), result
    )
    return Spread(owners, lakes, water)


def basin_floors(basins: np.ndarray, count: int, relief: np.ndarray) -> np.ndarray:
    """The least height in each basin."""
    floors = np.full(count + 1, np.inf)
    lower_floors(frozen(basins).reshape(-1), frozen(relief).reshape(-1), floors)
    return floors[1:]


def lake_depths(merges: np.ndarray, passes: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """For each edge of `spanning_passes`, how deep the shallower of its two lakes is."""
    depths = passes.copy()
    deepen_lakes(merges, np.arange(len(floors), dtype=np.int32), floors.copy(), depths)
    return depths
