"""The eigensolver: the smallest solutions of (D - W) y = λ M y.

A single vector comes from a compiled factorisation, as long as that stays sparse. Otherwise tiny
graphs are solved as dense matrices, and large ones by LOBPCG with algebraic multigrid.
"""

import functools

import numpy as np

from ncutws._core.checks import frozen
from ncutws.graph import neighbour_lists, sum_around
from ncutws.spectral._factorised import solve_factorised

_FACTOR_NODES = 60_000


class ConvergenceError(RuntimeError):
    """The eigensolver did not reach the accuracy that a cut needs."""


def smallest_eigenvectors(
    edges: np.ndarray,
    weights: np.ndarray,
    masses: np.ndarray,
    count: int = 1,
    tolerance: float = 1e-3,
) -> tuple[np.ndarray, np.ndarray]:
    """Solve (D - W) y = λ M y for the `count` smallest λ, leaving out the constant solution.

    Parameters
    ----------
    edges, weights : (E, 2) and (E,) arrays
        W: distinct edges between two nodes, with weights that are not negative. D has its row sums.
    masses : (n,) array
        The positive diagonal of M. Self-loops belong here.
    count : int
        At most n - 1.
    tolerance : float
        Each residual must be below this share of its eigenvalue, or at the rounding floor.

    Returns
    -------
    values : (count,) array, rising
    vectors : (n, count) array, orthonormal under M

    Raises
    ------
    ConvergenceError
    """
    nodes, weights, masses = len(masses), np.asarray(weights, float), np.asarray(masses, float)
    if not 0 < count < nodes or not masses.min() > 0:
        raise ValueError("the graph needs more nodes than eigenvectors, each of positive mass")
    starts, neighbours, through = neighbour_lists(edges, nodes)
    rows, degrees = (starts, neighbours, weights.take(through)), sum_around(edges, weights, nodes)
    largest = 2 * float((degrees / masses).max()) or 1.0
    root = np.sqrt(masses)
    guess = _noise(nodes, count)  # of the symmetric form, so that light nodes get their share
    if count == 1 and nodes <= _FACTOR_NODES:
        solution = solve_factorised(rows, masses, largest, guess[:, 0] / root, tolerance)
        if solution is not None:
            return solution
    from ncutws.spectral._symmetric import solve_symmetric  # SciPy is slow to import

    solution = solve_symmetric(rows, degrees, root, largest, guess, tolerance)
    if solution is None:
        raise ConvergenceError(f"the eigensolver did not converge on a graph of {nodes} nodes")
    return np.maximum(solution[0], 0), solution[1] / root[:, None]


def _noise(nodes: int, count: int) -> np.ndarray:
    """The same random numbers at every call."""
    if nodes * count <= len(stock := _stock_of_noise()):  # seeding costs as much as a small solve
        return stock[: nodes * count].reshape(nodes, count)
    return np.random.default_rng(0).standard_normal((nodes, count))


@functools.cache
def _stock_of_noise() -> np.ndarray:
    return frozen(np.random.default_rng(0).standard_normal(1 << 11))
