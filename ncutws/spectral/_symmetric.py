"""Any number of eigenvectors of M^(-1/2) (D - W) M^(-1/2): dense, or by LOBPCG with multigrid.

After Knyazev, "Toward the optimal preconditioned eigensolver" (2001).
"""

from collections.abc import Callable

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

from ncutws._core.threads import serial_blas
from ncutws.spectral._factorised import SparseRows

_DENSE_NODES = 300
_DIRECT_NODES = 1500  # the multigrid's coarsest level, which is factorised
_RESIDUAL_FLOOR = 1e-11  # times the largest eigenvalue: below this, rounding rules
_SHIFT = 1e-13  # makes the singular Laplacian definite for the preconditioner
_ITERATIONS = 200

Preconditioner = Callable[[np.ndarray], np.ndarray]


def solve_symmetric(
    graph: SparseRows,
    degrees: np.ndarray,
    root: np.ndarray,
    largest: float,
    guess: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray] | None:
    """As many pairs as `guess` has columns, or None if they do not converge. `root` is of M."""
    nodes, count = guess.shape
    weights = scipy.sparse.csr_array(graph[::-1], (nodes, nodes))
    laplacian = scipy.sparse.csr_array(scipy.sparse.diags_array(degrees) - weights)
    with serial_blas():
        constant = root / np.linalg.norm(root)
        if nodes <= max(_DENSE_NODES, 6 * count):
            return _solve_dense(laplacian, root, constant, largest, count)
        return _solve_sparse(laplacian, root, constant, largest, guess, tolerance)


def _solve_dense(
    laplacian: scipy.sparse.csr_array,
    root: np.ndarray,
    constant: np.ndarray,
    largest: float,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    matrix = laplacian.toarray()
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
) -> tuple[np.ndarray, np.ndarray] | None:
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
    return None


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
