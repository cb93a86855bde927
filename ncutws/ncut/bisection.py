"""One cut: the eigenvector, the split point and the largest-connected-part filter."""

import numpy as np

from ncutws._core.checks import frozen
from ncutws.ncut._kernels import all_but_largest_piece, best_threshold, ncut_of
from ncutws.ncut.affinity import Affinities
from ncutws.spectral import smallest_eigenvectors


def second_eigenvector(part: Affinities) -> np.ndarray:
    return smallest_eigenvectors(part.edges, part.weights, part.volumes)[1][:, 0]


def bisect(part: Affinities) -> np.ndarray:
    """One side of the best cut along the second eigenvector."""
    return np.arange(2) > 0 if len(part) == 2 else best_split(part, second_eigenvector(part))


def connected_side(part: Affinities, side: np.ndarray) -> np.ndarray:
    """The paper's filter, which leaves both sides of a connected graph connected."""
    side, scratch = side.copy(), np.empty((2, len(part)), np.int64)
    for _ in range(2):
        all_but_largest_piece(frozen(part.edges), part.touching, frozen(part.areas), side, scratch)
    return side


def ncut_value(part: Affinities, side: np.ndarray) -> float:
    return ncut_of(frozen(part.edges), part.weights, part.volumes, side)


def best_split(part: Affinities, vector: np.ndarray) -> np.ndarray:
    """The nodes below the threshold of least Ncut. Every threshold is tried."""
    order = vector.argsort(kind="stable")
    ranks, tree = np.empty_like(order), np.zeros(2 * len(part))
    ranks[order] = np.arange(len(part))
    return ranks <= best_threshold(
        frozen(part.edges), part.weights, part.volumes[order], ranks, tree
    )
