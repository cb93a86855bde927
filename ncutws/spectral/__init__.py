"""The eigensolver: the smallest solutions of (D - W) y = λ M y.

A single vector comes from a compiled factorisation, as long as that stays sparse. Otherwise tiny
graphs are solved as dense matrices, and large ones by LOBPCG with algebraic multigrid.
"""

import functools
from typing import Any

import numpy as np

from ncutws._core.checks import as_numbers, check_integer, frozen
from ncutws._core.threads import using_workers
from ncutws.graph import components, neighbour_lists, sum_around
from ncutws.spectral._factorised import solve_factorised

_FACTOR_NODES = 60_000
_LEAST_WEIGHT = 1e-290  # of the greatest; the inverse of a smaller one would overflow


class ConvergenceError(RuntimeError):
    """The eigensolver did not reach the accuracy that a cut needs."""


def smallest_eigenvectors(
    edges: np.ndarray,
    weights: np.ndarray,
    masses: np.ndarray,
    count: int = 1,
    tolerance: float = 1e-3,
    ceiling: float = np.inf,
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
    tolerance, ceiling : float
        Each residual must be below this share of its eigenvalue, which counts as at most `ceiling`,
        or be at the rounding floor.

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
    if count == 1 and nodes <= _FACTOR_NODES:
        guess = _noise(nodes) / root  # of the symmetric form, so that light nodes get their share
        strict = tolerance * min(ceiling, 1)
        if (solution := solve_factorised(rows, masses, largest, guess, strict)) is not None:
            return solution
    from ncutws.spectral._symmetric import solve_symmetric  # SciPy is slow to import

    known = _null_vectors(edges.compress(weights > 0, axis=0), root, count + 1)
    solution = np.empty(0), known[:, :0]
    if rest := count + 1 - known.shape[1]:
        solution = solve_symmetric(rows, degrees, root, largest, known, rest, (tolerance, ceiling))
    if solution is None:
        raise ConvergenceError(f"the eigensolver did not converge on a graph of {nodes} nodes")
    values = np.append(np.zeros(count - rest), np.maximum(solution[0], 0))
    return values, np.hstack([known[:, 1:], solution[1]]) / root[:, None]


def spectral_embedding(
    affinities: Any, n: int, *, workers: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Solve (D - W) y = λ D y for the `n` smallest λ, leaving out the constant solution.

    Each residual is checked to be below 2e-7 and a thousandth of its λ, or else below 2e-11.

    Parameters
    ----------
    affinities : (N, N) SciPy sparse matrix, or array
        W: symmetric, and not negative. D has its row sums, with the diagonal. A graph in several
        pieces has a λ of 0 for each but one, and a node without any weight gets entries of 0.
    n : int
    workers : int, optional
        Threads to use.

    Returns
    -------
    values : (n,) array, rising
    vectors : (N, n) array, orthonormal under D

    Raises
    ------
    ConvergenceError

    Examples
    --------
    >>> values, vectors = spectral_embedding([[0, 1, 0], [1, 0, 1], [0, 1, 0]], 1)
    >>> values.round(6), abs(vectors[:, 0]).round(3)
    (array([1.]), array([0.707, 0.   , 0.707]))
    """
    edges, weights, masses, unit = _as_graph(affinities)
    numbers, is_linked = np.cumsum(masses > 0, dtype=np.int32) - 1, masses > 0
    if check_integer(n, "n") > numbers[-1]:
        raise ValueError(
            f"n is {n}, but must be below the {numbers[-1] + 1} nodes that have a weight"
        )
    with using_workers(workers):
        values, found = smallest_eigenvectors(
            numbers[edges], weights, masses[is_linked], n, 1e-3, 2e-4
        )
    vectors = np.zeros((len(masses), n))
    vectors[is_linked] = found * (
        np.sign(found[np.abs(found).argmax(axis=0), range(n)]) / unit**0.5
    )
    return values, vectors


def _as_graph(affinities: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """The edges, their weights and the row sums, both over the greatest entry; and that entry."""
    import scipy.sparse

    given = (
        affinities if scipy.sparse.issparse(affinities) else as_numbers(affinities, "affinities")
    )
    if given.ndim != 2 or given.shape[0] != given.shape[1] or not given.shape[0]:
        raise ValueError(f"affinities must be a square matrix, but has shape {given.shape}")
    as_numbers(np.zeros(1, given.dtype), "affinities")
    matrix = scipy.sparse.csr_array(given, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.data /= (unit := check_weights(matrix.data, "affinities") or 1)
    if (excess := abs(matrix - matrix.T).max()) > 1e-6:
        raise ValueError(
            f"affinities is not symmetric: W and its transpose differ by {excess * unit:g}"
        )
    matrix = (matrix + matrix.T) / 2
    matrix.data[matrix.data < _LEAST_WEIGHT] = 0
    matrix.eliminate_zeros()
    upper = scipy.sparse.triu(matrix, 1, "coo")
    return np.stack(upper.coords, axis=1), upper.data, matrix.sum(axis=1), unit


def check_weights(weights: np.ndarray, name: str) -> float:
    """The greatest of some weights, which must be finite and not negative."""
    if not np.isfinite(weights).all():
        raise ValueError(f"{name} contains {'NaN' if np.isnan(weights).any() else 'infinity'}")
    if weights.min(initial=0) < 0:
        raise ValueError(f"{name} must not be negative, but holds {weights.min():g}")
    return float(weights.max(initial=0))


def _null_vectors(edges: np.ndarray, root: np.ndarray, most: int) -> np.ndarray:
    """Orthonormal ones of the symmetric form: the constant, then one for each heavy piece."""
    pieces, count = components(edges, len(root))
    masses = np.bincount(pieces, root**2)
    chosen = np.argsort(-masses, kind="stable")[: min(count, most) - 1]
    # Each vector sets one piece against all that come after it.
    ranks = np.full(count, len(chosen))
    ranks[chosen] = np.arange(len(chosen))
    own = np.bincount(ranks, masses)
    later, steps = (
        np.cumsum(own[::-1])[::-1][1:],
        np.subtract.outer(np.arange(len(own)), np.arange(len(chosen))),
    )
    table = np.column_stack([np.ones(len(own)), (steps == 0) - (steps > 0) * own[:-1] / later])
    return (table / np.sqrt(own @ table**2))[ranks[pieces]] * root[:, np.newaxis]


def _noise(nodes: int) -> np.ndarray:
    """The same random numbers at every call."""
    if nodes <= len(stock := _stock_of_noise()):  # seeding costs as much as a small solve
        return stock[:nodes]
    return np.random.default_rng(0).standard_normal(nodes)


@functools.cache
def _stock_of_noise() -> np.ndarray:
    return frozen(np.random.default_rng(0).standard_normal(1 << 11))
