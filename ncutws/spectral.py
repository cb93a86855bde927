"""The eigensolver: the smallest solutions of (D - W) y = λ M y.

A single vector comes from a compiled factorisation, as long as that stays sparse. Otherwise tiny
graphs are solved as dense matrices, and large ones by LOBPCG with algebraic multigrid.
"""

import functools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

from ncutws._checks import frozen
from ncutws._kernels.eigen_direct import Factor, eliminate, lanczos, sort_columns
from ncutws._kernels.eigen_order import SCRATCH_ROWS, order_by_degree
from ncutws._threads import serial_blas
from ncutws.edges import neighbour_lists

DENSE_NODES = 300
_DIRECT_NODES = 1500  # the multigrid's coarsest level, which is factorised
_RESIDUAL_FLOOR = 1e-11  # times the largest eigenvalue: below this, rounding rules
_SHIFT = 1e-13  # makes the singular Laplacian definite for the preconditioner
_ITERATIONS = 200

_FACTOR_NODES = 60_000
_FACTOR_WORK = 1000  # per stored weight; past this, multigrid is faster
_FACTOR_SHIFT = 1e-20  # the compiled factorisation subtracts nothing, so it bears a tiny one
_LANCZOS_STEPS, _LANCZOS_RESTARTS = 40, 5

Weights: TypeAlias = np.ndarray | scipy.sparse.csr_array
Preconditioner = Callable[[np.ndarray], np.ndarray]


class ConvergenceError(RuntimeError):
    """The eigensolver did not reach the accuracy that a cut needs."""


def weight_matrix(edges: np.ndarray, weights: np.ndarray, nodes: int) -> scipy.sparse.csr_array:
    """The symmetric matrix of distinct edges."""
    starts, neighbours, through = neighbour_lists(edges, nodes)
    return scipy.sparse.csr_array((weights[through], neighbours, starts), (nodes, nodes))


def smallest_eigenvectors(
    weights: Weights,
    count: int = 1,
    *,
    masses: np.ndarray | None = None,
    start: np.ndarray | None = None,
    tolerance: float = 1e-3,
) -> tuple[np.ndarray, np.ndarray]:
    """Solve (D - W) y = λ M y for the `count` smallest λ, leaving out the constant solution.

    Parameters
    ----------
    weights : (n, n) dense or CSR array
        W: symmetric and not negative, with a zero diagonal. D holds its row sums.
    count : int
        At most n - 1.
    masses : (n,) array, optional
        The positive diagonal of M; by default D. Self-loops belong here.
    start : (n, count) array, optional
        A guess at the vectors.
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
    nodes = weights.shape[0]
    degrees = np.asarray(weights @ np.ones(nodes), np.float64)
    masses = degrees if masses is None else masses
    if not 0 < count < nodes or not masses.min() > 0:
        raise ValueError("the graph needs more nodes than eigenvectors, each of positive mass")
    largest = 2 * float((degrees / masses).max()) or 1.0
    root = np.sqrt(masses, dtype=np.float64)
    guess = _noise(nodes, count)  # of the symmetric form, so that light nodes get their share
    if start is not None:
        start = start * root[:, None]
        guess = start + 1e-6 * np.abs(start).max() * guess
    if count == 1 and nodes <= _FACTOR_NODES:
        solution = _solve_factorised(weights, masses, largest, guess[:, 0] / root, tolerance)
        if solution is not None:
            return solution
    with serial_blas():
        constant = root / np.linalg.norm(root)
        if nodes <= max(DENSE_NODES, 6 * count):
            values, vectors = _solve_dense(weights, degrees, root, constant, largest, count)
        else:
            laplacian = scipy.sparse.csr_array(scipy.sparse.diags_array(degrees) - weights)
            values, vectors = _solve_sparse(laplacian, root, constant, largest, guess, tolerance)
    return np.maximum(values, 0), vectors / root[:, None]


def _noise(nodes: int, count: int) -> np.ndarray:
    """The same random numbers at every call."""
    if nodes * count <= len(stock := _stock_of_noise()):  # seeding costs as much as a small solve
        return stock[: nodes * count].reshape(nodes, count)
    return np.random.default_rng(0).standard_normal((nodes, count))


@functools.cache
def _stock_of_noise() -> np.ndarray:
    return frozen(np.random.default_rng(0).standard_normal(1 << 11))


def _solve_factorised(
    weights: Weights, masses: np.ndarray, largest: float, guess: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """Lanczos steps with the inverse. None if that is too costly, or does not converge."""
    if isinstance(weights, np.ndarray):
        weights = scipy.sparse.csr_array(weights)
    total = float(masses.sum())
    factorised = _factorise(weights, largest * total, masses / total)
    if factorised is None:
        return None
    factor, order, ranks = factorised
    basis = np.empty((min(len(order), _LANCZOS_STEPS) + 1, len(order)))
    scratch, vector = np.empty((3, len(basis))), guess[order].astype(np.float64, copy=False)
    for _ in range(_LANCZOS_RESTARTS):
        inverse, converged = lanczos(factor, basis, scratch, vector, float(tolerance))
        if converged:
            break
    else:
        return None
    # On very light nodes, noise that the norm cannot see would dwarf the true values. Without it,
    # one more step gives them the mean of their neighbours.
    vector[np.abs(vector) * np.sqrt(factor.masses * len(vector)) < 0.1 * tolerance] = 0
    lanczos(factor, basis[:3], scratch, vector, 1.0)
    value = max(1 / inverse - _FACTOR_SHIFT, 0) * largest
    return np.array([value]), vector[ranks, None] / total**0.5


def _factorise(
    weights: scipy.sparse.csr_array, unit: float, masses: np.ndarray
) -> tuple[Factor, np.ndarray, np.ndarray] | None:
    """The factor for the weights divided by `unit`, its order of nodes, and each node's rank."""
    nodes, stored = len(masses), len(weights.data)
    starts, links = weights.indptr.astype(np.int32), weights.indices.astype(np.int32)
    ranks, order, cursors = np.empty((3, nodes), np.int32)
    firsts, row_ends = np.zeros((2, nodes + 1), np.int32)
    rows = np.empty(min(nodes * (nodes + 1) // 2, 4 * stored + 40 * nodes), np.int32)
    scratch = np.empty((SCRATCH_ROWS, nodes + 1), np.int32)
    most_work = _FACTOR_WORK * max(stored, 10_000)
    if not order_by_degree(starts, links.copy(), ranks, (firsts, rows), scratch, most_work):
        return None
    order[ranks] = np.arange(nodes)
    rows, columns = rows[: firsts[-1]], np.empty(firsts[-1], np.int32)
    masses = masses[order].astype(np.float64, copy=False)
    factor = Factor(firsts, rows, np.empty(len(rows)), np.empty(nodes), masses)
    sort_columns(factor, ranks, row_ends, columns, cursors)
    graph = starts, links, np.divide(weights.data, unit, dtype=np.float64)
    by_row = row_ends, columns, cursors
    eliminate(graph, (order, ranks), by_row, factor, _FACTOR_SHIFT * masses, np.zeros(nodes))
    return factor, order, ranks


def _solve_dense(
    weights: Weights,
    degrees: np.ndarray,
    root: np.ndarray,
    constant: np.ndarray,
    largest: float,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    matrix = -(weights if isinstance(weights, np.ndarray) else weights.toarray()).astype(float)
    np.fill_diagonal(matrix, degrees)
    matrix /= root
    matrix /= root[:, None]
    matrix += np.outer(2 * largest * constant, constant)  # lifts the constant out of the way
    return scipy.linalg.eigh(
        matrix.T, subset_by_index=(0, count - 1), overwrite_a=True, check_finite=False, driver="evx"
    )


def _solve_sparse(
    laplacian: scipy.sparse.csr_array,
    root: np.ndarray,
    constant: np.ndarray,
    largest: float,
    vectors: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """LOBPCG on the symmetric form."""
    inverse = scipy.sparse.diags_array(1 / root)
    matrix = inverse @ laplacian @ inverse
    definite = laplacian + scipy.sparse.diags_array(_SHIFT * largest * root**2)
    column, known = root[:, None], constant[:, None]

    # Should multigrid fail on these weights, a factorisation of the whole graph does not.
    for coarsest in (_DIRECT_NODES, len(root)):
        cycle = _multigrid(definite, coarsest)

        def precondition(block: np.ndarray, cycle: Preconditioner = cycle) -> np.ndarray:
            return column * cycle(column * (block - known @ (known.T @ block)))

        limits = tolerance, _RESIDUAL_FLOOR * largest
        if solution := _lobpcg(matrix, precondition, known, vectors, limits):
            return solution
    raise ConvergenceError(f"the eigensolver did not converge on a graph of {len(root)} nodes")


def _lobpcg(
    matrix: scipy.sparse.csr_array,
    precondition: Preconditioner,
    known: np.ndarray,
    guess: np.ndarray,
    limits: tuple[float, float],
) -> tuple[np.ndarray, np.ndarray] | None:
    """Knyazev's method, orthogonal to `known`, until each residual is within one of the limits.

    SciPy's has only an absolute limit, and reports through warnings, which threads cannot catch.
    """
    (relative, absolute), count = limits, guess.shape[1]
    basis = np.linalg.qr(np.hstack([known, precondition(guess)]))[0][:, 1:]
    products = matrix @ basis
    for _ in range(_ITERATIONS):
        values, mix = np.linalg.eigh(basis.T @ products)
        values, mix = values[:count], mix[:, :count]
        vectors, images = basis @ mix, products @ mix
        residuals = images - values * vectors
        active = ~(_lengths(residuals) <= np.maximum(relative * values, absolute))
        if not active.any():
            return values, vectors
        last_steps = basis[:, count:] @ mix[count:, active]
        fresh = np.hstack([precondition(residuals[:, active]), last_steps])
        if not np.isfinite(fresh).all():
            break
        fresh = _new_directions(fresh, np.hstack([known, vectors]))
        basis, products = np.hstack([vectors, fresh]), np.hstack([images, matrix @ fresh])
    return None


def _new_directions(block: np.ndarray, known: np.ndarray) -> np.ndarray:
    """An orthonormal basis of what `block` adds to the orthonormal `known`."""
    for _ in range(2):  # the second pass removes the rounding errors of the first
        block -= known @ (known.T @ block)
        gram = block.T @ block
        scales = 1 / np.sqrt(np.maximum(gram.diagonal(), 1e-300))[:, None]
        strengths, axes = np.linalg.eigh(scales * gram * scales.T)
        kept = strengths > 1e-12
        block = block @ (scales * axes[:, kept] / np.sqrt(strengths[kept]))
    return block


def _lengths(block: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->j", block, block))


def _multigrid(matrix: scipy.sparse.csr_array, coarsest: int) -> Preconditioner:
    """Ruge-Stüben: smoothed aggregation misses the weak links of a nearly disconnected graph."""
    if matrix.shape[0] <= coarsest:
        return scipy.sparse.linalg.splu(
            matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        ).solve
    import pyamg

    solver = pyamg.ruge_stuben_solver(matrix, max_coarse=coarsest, coarse_solver="splu")
    return solver.aspreconditioner().matmat
