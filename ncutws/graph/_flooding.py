"""Flooding the graph of basins, through its minimum spanning forest. Arguments are trusted.

After Cousty, Bertrand, Najman and Couprie, "Watershed cuts" (2009), and Grimaud's dynamics (1992).
"""

from typing import NamedTuple

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.device import beside, has_many_threads, launch, namespace, pick
from ncutws._core.grid import Grid
from ncutws._core.grouping import gather, sort_edges
from ncutws.basins import find_saddles
from ncutws.graph._hanging import shrink_graph
from ncutws.graph._kernels.flooding import measure_dynamics, spread_seeds
from ncutws.graph._kernels.hanging import flood_from_roots
from ncutws.graph._linkage import lowest_common_ancestors, single_linkage


def spanning_saddles(
    basins: np.ndarray, count: int, relief: np.ndarray, grid: Grid | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The minimum spanning forest of the basins: its edges and saddles, lowest first."""
    edges, saddles = find_saddles(basins, count, relief, grid)
    kept = single_linkage(edges, saddles, count)
    return gather(edges, kept), gather(saddles, kept)


class Spread(NamedTuple):
    """Tables over the basins' labels, so that entry 0 is the outside of a mask."""

    owners: np.ndarray  # the marker that reaches each first, or 0
    pools: np.ndarray  # 0, or its pool where the owner hangs on a tie: there, or on the way there
    water: np.ndarray  # the height at which it fills


def spread_labels(edges: np.ndarray, saddles: np.ndarray, seeds: np.ndarray) -> Spread:
    """The marker watershed of a graph, from each node's marker or 0. An edge may repeat.

    Examples
    --------
    >>> spread_labels(np.array([[0, 1], [1, 2]]), np.array([0.7, 0.2]), np.array([4, 0, 5])).owners
    array([0, 4, 5, 5], dtype=int32)
    """
    if not has_many_threads(edges):
        return _spread_in_turn(edges, saddles, seeds)
    # A node with one lowest way out fills from there, and so shares that neighbour's fate.
    hung, rest = shrink_graph(edges, saddles, len(seeds), is_seed := seeds != 0)
    found = _spread_in_turn(rest.edges, pick(saddles, rest.indices), pick(seeds, rest.nodes))
    found = found._replace(pools=np.append(np.int32(0), rest.nodes + 1)[found.pools])
    spread, nodes = _seeded(seeds), beside(seeds, rest.nodes)
    result = spread.owners[1:], spread.pools[1:], spread.water[1:]
    for table, part in zip(result, found, strict=True):
        table[nodes] = beside(seeds, part[1:])
    launch(flood_from_roots, len(seeds), is_seed, hung, result, cost=2)
    return spread


def _seeded(seeds: np.ndarray) -> Spread:
    xp, size = namespace(seeds), len(seeds) + 1
    spread = Spread(xp.zeros(size, np.int32), xp.zeros(size, np.int32), xp.zeros(size))
    spread.owners[1:] = seeds
    return spread


def _spread_in_turn(edges: np.ndarray, saddles: np.ndarray, seeds: np.ndarray) -> Spread:
    spread, parent = _seeded(seeds), np.arange(len(seeds), dtype=np.int32)
    result = spread.owners[1:], spread.pools[1:], spread.water[1:]
    spread_seeds(*sort_edges(frozen(edges, np.int32), saddles), parent, result)
    return spread


def dynamics(merges: np.ndarray, saddles: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """For each edge of `spanning_saddles`, how deep the shallower of its two lakes is."""
    depths = saddles.copy()
    measure_dynamics(merges, np.arange(len(floors), dtype=np.int32), floors.copy(), depths)
    return depths


def water_levels(
    basins: np.ndarray, relief: np.ndarray, grid: Grid, springs: np.ndarray
) -> np.ndarray:
    """The least height at which water reaches each basin, from a spring at some height in each.

    Wherever the relief is lower, that is its reconstruction by erosion (Vincent, 1993).
    """
    count = len(springs)
    edges, saddles = find_saddles(basins, count, relief, grid)
    # A saddle above both springs brings neither side anything lower.
    useful = np.flatnonzero(saddles < np.maximum(*springs.take(edges).T))
    edges, saddles = edges.take(useful, axis=0), saddles.take(useful)
    from_sea = np.column_stack([np.arange(count), np.full(count, count)]).astype(np.int32)
    edges, heights = np.concatenate([edges, from_sea]), np.append(saddles, springs)
    kept = single_linkage(edges, heights, count + 1)
    return heights[kept][lowest_common_ancestors(edges.take(kept, axis=0), count + 1, from_sea)]
