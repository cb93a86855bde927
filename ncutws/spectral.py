"""The eigensolver: the smallest solutions of (D - W) y = λ M y."""

import warnings
from collections.abc import Callable

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

from ncutws._threads import serial_blas
from ncutws.edges import neighbour_lists

DENSE_NODES = 300
_DIRECT_NODES = 1500  # the multigrid's coarsest level, which is factorised
_RESIDUAL_FLOOR = 1e-11  # times the largest eigenvalue: below this, rounding rules
_SHIFT = 1e-13  # makes the singular Laplacian definite for the preconditioner
_ROUNDS, _ITERATIONS = 8, 25

Weights = np.ndarray | scipy.sparse.csr_array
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
    degrees = np.asarray(weights.sum(axis=1), np.float64)
    masses = degrees if masses is None else masses
    if not 0 < count < nodes or not (masses > 0).all():
        raise ValueError("the graph needs more nodes than eigenvectors, each of positive mass")
    root = np.sqrt(masses, dtype=np.float64)
    constant = root / np.linalg.norm(root)
    largest = 2 * float((degrees / masses).max()) or 1.0
    with serial_blas():
        if nodes <= max(DENSE_NODES, 6 * count):
            values, vectors = _solve_dense(weights, degrees, root, constant, largest, count)
        else:
            laplacian = scipy.sparse.csr_array(scipy.sparse.diags_array(degrees) - weights)
            guess = np.random.default_rng(0).standard_normal((nodes, count))
            if start is not None:
                guess = start + 1e-6 * np.abs(start).max() * guess
            values, vectors = _solve_sparse(
                laplacian, root, constant, largest, guess * root[:, None], tolerance
            )
    return np.maximum(values, 0), vectors / root[:, None]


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
    """LOBPCG on the symmetric form. Its own test is absolute, so residuals are checked here."""
    inverse = scipy.sparse.diags_array(1 / root)
    matrix = inverse @ laplacian @ inverse
    definite = laplacian + scipy.sparse.diags_array(_SHIFT * largest * root**2)
    floor, column = _RESIDUAL_FLOOR * largest, root[:, None]

    def project(block: np.ndarray) -> np.ndarray:
        return block - np.outer(constant, constant @ block)

    # Should multigrid fail on these weights, a factorisation of the whole graph does not.
    for coarsest in (_DIRECT_NODES, len(root)):
        cycle = _multigrid(definite, coarsest)

        def precondition(block: np.ndarray, cycle: Preconditioner = cycle) -> np.ndarray:
            return project(column * cycle(column * project(block)))

        vectors = np.linalg.qr(precondition(vectors))[0]
        for _ in range(_ROUNDS):
            product = matrix @ vectors
            values = np.einsum("ij,ij->j", vectors, product)
            allowed = np.maximum(tolerance * values, floor)
            if (np.linalg.norm(product - values * vectors, axis=0) <= allowed).all():
                order = np.argsort(values)
                return values[order], vectors[:, order]
            with warnings.catch_warnings(action="ignore"):
                _, vectors = scipy.sparse.linalg.lobpcg(
                    matrix,
                    vectors,
                    M=precondition,
                    Y=constant[:, None],
                    tol=0.5 * allowed.min(),
                    maxiter=_ITERATIONS,
                    largest=False,
                )
    raise ConvergenceError(f"the eigensolver did not converge on a graph of {len(root)} nodes")


def _multigrid(matrix: scipy.sparse.csr_array, coarsest: int) -> Preconditioner:
    """Ruge-Stüben: smoothed aggregation misses the weak links of a nearly disconnected graph."""
    if matrix.shape[0] <= coarsest:
        return scipy.sparse.linalg.splu(
            matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        ).solve
    import pyamg

    solver = pyamg.ruge_stuben_solver(matrix, max_coarse=coarsest, coarse_solver="splu")
    return solver.aspreconditioner().matmat
