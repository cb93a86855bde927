"""The weighted graph that is cut, and its contraction."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import memory
from ncutws._core.checks import as_numbers, frozen
from ncutws._core.threads import bands, parallel_map
from ncutws.graph import RegionGraph, SummedGraph, edges_within, sum_around
from ncutws.ncut import _kernels as cuts
from ncutws.spectral import check_weights

_LEAST_EXPONENT = -300.0  # a weight never underflows, so every node with a neighbour has mass
_FLAT_SHARE, _FLAT_PIXELS = 0.004, 200
_SAMPLES = 20_000


@dataclass
class Affinities(SummedGraph):
    """A graph whose nodes are connected groups of basins. Contraction keeps every cut's Ncut."""

    NODE_SUMS, EDGE_SUMS = ("loops", "areas"), ("weights", "touching")

    weights: np.ndarray
    touching: np.ndarray  # whether an edge joins nodes that share a border
    loops: np.ndarray  # weight inside each node, counted from both ends
    areas: np.ndarray

    def __post_init__(self) -> None:
        self.degrees = sum_around(self.edges, self.weights, len(self))
        self.volumes = self.degrees + self.loops

    def heaviest_contacts(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's most similar touching neighbour, or itself, and the weight to it."""
        partners, heaviest = np.arange(len(self), dtype=np.int32), np.zeros(len(self))
        cuts.heaviest_contacts(frozen(self.edges), self.weights, self.touching, partners, heaviest)
        return partners, heaviest

    def _absorb(self, columns: dict[str, np.ndarray], name: str, inside: np.ndarray) -> None:
        if name == "weights":
            columns["loops"] += 2 * inside


def given_weights(graph: RegionGraph, weights: ArrayLike) -> Affinities:
    """The user's own, scaled to at most 1. One of 0 is as small as the paper's can get."""
    values = np.asarray(weights, float) if not np.size(weights) else as_numbers(weights, "weights")
    if values.shape != (len(graph.edges),):
        raise ValueError(
            f"weights has shape {values.shape}, but needs one value "
            f"for each of the graph's {len(graph.edges)} edges"
        )
    values = np.maximum(
        values / np.float64(check_weights(values, "weights") or 1), math.exp(_LEAST_EXPONENT)
    )
    basins, touching = np.arange(graph.n_nodes, dtype=np.int32), np.ones(len(values), bool)
    return Affinities(basins, graph.edges, values, touching, np.zeros(graph.n_nodes), graph.areas)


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
    weights = memory.empty(len(edges))

    def fill(run: slice) -> None:
        cuts.squared_distances(frozen(points), edges[run], weights[run])
        exponents = np.negative(weights[run], out=weights[run])
        np.exp(np.maximum(exponents, _LEAST_EXPONENT, out=exponents), out=exponents)

    parallel_map(fill, bands(len(edges), 1, 1 << 16))
    touching = np.zeros(len(edges), bool)
    touching[: len(graph.edges)] = True
    basins = np.arange(graph.n_nodes, dtype=np.int32)
    return Affinities(basins, edges, weights, touching, loops, graph.areas)


def typical_step(graph: RegionGraph) -> float:
    """The median difference of intensity between neighbouring basins."""
    return _median_distance(graph.means, graph.edges) / math.sqrt(max(1, graph.means.shape[1]))


def _median_distance(points: np.ndarray, edges: np.ndarray) -> float:
    sample = edges[:: len(edges) // _SAMPLES + 1]
    squares = np.empty(len(sample))
    cuts.squared_distances(frozen(points, np.float64), frozen(sample, np.int32), squares)
    if not len(sample):
        return 0.0
    squares.partition(middle := len(sample) // 2)
    below = squares[middle] if len(sample) % 2 else squares[:middle].max()
    return float(np.sqrt([below, squares[middle]]).mean())


def _spread(colours: np.ndarray, areas: np.ndarray) -> float:
    """Standard deviation of the basins' colours over the image."""
    deviations = colours - np.einsum("ij,i->j", colours, areas) / areas.sum()
    return math.sqrt(np.einsum("ij,ij,i->", deviations, deviations, areas) / areas.sum())
