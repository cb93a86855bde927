"""One cut: the eigenvector, the split point and the largest-connected-part filter."""

import numpy as np

from ncutws._checks import frozen
from ncutws._kernels.cuts import sweep_cuts
from ncutws.ncut.affinity import Affinities
from ncutws.spectral import smallest_eigenvectors, weight_matrix


def second_eigenvector(part: Affinities) -> np.ndarray:
    weights = weight_matrix(part.edges, part.weights, len(part))
    return smallest_eigenvectors(weights, masses=part.volumes)[1][:, 0]


def bisect(part: Affinities) -> np.ndarray:
    """One side of the best cut along the second eigenvector."""
    return np.arange(2) > 0 if len(part) == 2 else best_split(part, second_eigenvector(part))


def connected_side(part: Affinities, side: np.ndarray) -> np.ndarray:
    """The paper's filter, which leaves both sides of a connected graph connected."""
    return ~_largest_piece(part, ~_largest_piece(part, side))


def ncut_value(part: Affinities, side: np.ndarray) -> float:
    crossing = side[part.edges[:, 0]] != side[part.edges[:, 1]]
    cut, volumes = part.weights[crossing].sum(), part.volumes
    return float(cut / volumes[side].sum() + cut / volumes[~side].sum())


def best_split(part: Affinities, vector: np.ndarray) -> np.ndarray:
    """The nodes below the threshold of least Ncut. Every threshold is tried."""
    order = np.argsort(vector, kind="stable")
    ranks, tree = np.empty_like(order), np.zeros(2 * len(part))
    ranks[order] = np.arange(len(part))
    sweep_cuts(frozen(part.edges), part.weights, ranks, tree)
    volumes, cuts = part.volumes[order], tree[len(part) : -1]
    below, above = np.cumsum(volumes)[:-1], np.cumsum(volumes[::-1])[-2::-1]
    return ranks <= np.argmin(cuts / below + cuts / above)


def _largest_piece(part: Affinities, side: np.ndarray) -> np.ndarray:
    pieces, _ = part.pieces(side)
    return pieces == np.bincount(pieces, part.areas * side).argmax()
