"""The weighted graph that is cut, and its contraction."""

import math
from dataclasses import dataclass

import numpy as np

from ncutws._checks import frozen
from ncutws._kernels import cuts
from ncutws._threads import bands, parallel_map
from ncutws.edges import contract_edges, edges_within, subgraphs, sum_around, sum_by
from ncutws.graph import RegionGraph

_LEAST_EXPONENT = -300.0  # a weight never underflows, so every node with a neighbour has mass
_FLAT_SHARE, _FLAT_PIXELS = 0.004, 200
_SAMPLES = 20_000


@dataclass
class Affinities:
    """A graph whose nodes are connected groups of basins."""

    edges: np.ndarray
    weights: np.ndarray
    touching: np.ndarray  # whether an edge joins nodes that share a border
    loops: np.ndarray  # weight inside each node, counted from both ends
    areas: np.ndarray
    basins: np.ndarray  # one basin of each node

    def __post_init__(self) -> None:
        self.degrees = sum_around(self.edges, self.weights, len(self))
        self.volumes = self.degrees + self.loops

    def __len__(self) -> int:
        return len(self.areas)

    def heaviest_contacts(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's most similar touching neighbour, or itself, and the weight to it."""
        partners, heaviest = np.arange(len(self), dtype=np.int32), np.zeros(len(self))
        cuts.heaviest_contacts(frozen(self.edges), self.weights, self.touching, partners, heaviest)
        return partners, heaviest

    def contract(self, groups: np.ndarray, count: int) -> "Affinities":
        """One node for each group. A cut between groups keeps its exact Ncut."""
        edges, places = contract_edges(self.edges, groups, count)
        sums = sum_by(places, self.weights, len(edges) + count)
        weights, inside = sums[: len(edges)], sums[len(edges) :]
        touching = sum_by(places, self.touching, len(edges) + count)[: len(edges)]
        loops = sum_by(groups, self.loops, count) + 2 * inside
        areas, basins = sum_by(groups, self.areas, count), np.empty(count, np.int32)
        basins[groups] = self.basins
        return Affinities(edges, weights, touching, loops, areas, basins)

    def split(self, groups: np.ndarray, count: int) -> list["Affinities"]:
        """The subgraph of each group."""
        return [
            Affinities(
                edges,
                *(column[kept] for column in (self.weights, self.touching)),
                *(column[nodes] for column in (self.loops, self.areas, self.basins)),
            )
            for nodes, kept, edges in subgraphs(self.edges, groups, count)
        ]


def weigh(
    graph: RegionGraph, sigma_i: float | None, sigma_x: float | None, order: int
) -> Affinities:
    """The paper's weights, exp(-|I_i - I_j|² / sigma_i²) exp(-|X_i - X_j|² / sigma_x²)."""
    colours = graph.means / math.sqrt(max(1, graph.means.shape[1]))
    if sigma_i is None:
        sigma_i = 0.15 * _spread(colours, graph.areas) + 0.5 * typical_step(graph) or 1.0
    loops = np.zeros(graph.n_nodes)
    if sigma_x is None:
        sigma_x = 0.45 * order * _median_distance(graph.centroids, graph.edges) or 1.0
        # A flat area is a single basin, and without a volume of its own could never be cut off.
        flat = graph.areas > max(_FLAT_SHARE * graph.areas.sum(), _FLAT_PIXELS)
        loops[flat] = graph.areas[flat]
    with np.errstate(over="ignore"):
        points = np.hstack([colours / sigma_i, graph.centroids / sigma_x])
    if not np.isfinite(points).all():
        raise ValueError("sigma_i and sigma_x are too small for the graph's means and centroids")
    edges = frozen(edges_within(graph.edges, graph.n_nodes, order))
    weights = np.empty(len(edges))

    def fill(run: slice) -> None:
        cuts.squared_distances(frozen(points), edges[run], weights[run])
        np.exp(np.maximum(-weights[run], _LEAST_EXPONENT), out=weights[run])

    parallel_map(fill, bands(len(edges)))
    touching = np.zeros(len(edges), bool)
    touching[: len(graph.edges)] = True
    basins = np.arange(graph.n_nodes, dtype=np.int32)
    return Affinities(edges, weights, touching, loops, graph.areas, basins)


def typical_step(graph: RegionGraph) -> float:
    """The median difference of intensity between neighbouring basins."""
    return _median_distance(graph.means, graph.edges) / math.sqrt(max(1, graph.means.shape[1]))


def _median_distance(points: np.ndarray, edges: np.ndarray) -> float:
    sample = edges[:: len(edges) // _SAMPLES + 1]
    squares = np.empty(len(sample))
    cuts.squared_distances(frozen(points, np.float64), frozen(sample, np.int32), squares)
    squares.sort()
    return (
        float(np.sqrt(squares[(len(sample) - 1) // 2 : len(sample) // 2 + 1]).mean())
        if len(sample)
        else 0.0
    )


def _spread(colours: np.ndarray, areas: np.ndarray) -> float:
    """Standard deviation of the basins' colours over the image."""
    deviations = colours - np.einsum("ij,i->j", colours, areas) / areas.sum()
    return math.sqrt(np.einsum("ij,ij,i->", deviations, deviations, areas) / areas.sum())
