"""Any number of eigenvectors of M^(-1/2) (D - W) M^(-1/2): dense, or by LOBPCG with multigrid.

After Knyazev, "Toward the optimal preconditioned eigensolver" (2001).
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse

from ncutws._core.threads import bands, parallel_map, serial_blas
from ncutws.spectral._kernels.blocks import WIDTH, SparseRows, add_products

_DENSE_NODES = 300
_DIRECT_NODES = 1500  # the multigrid's coarsest level, which is factorised
_RESIDUAL_FLOOR = 1e-11  # times the largest eigenvalue: below this, rounding rules
_SHIFT = 1e-13  # makes the singular Laplacian definite for the preconditioner
_ITERATIONS = 200
_WELL_APART = 1e-6  # the least eigenvalue of a scaled Gram matrix that is trusted
_GUARDS = 3  # vectors beyond the wanted ones, which widen the gap that convergence hangs on

Solution = tuple[np.ndarray, np.ndarray]


def solve_symmetric(
    graph: SparseRows,
    degrees: np.ndarray,
    root: np.ndarray,
    largest: float,
    known: np.ndarray,
    count: int,
    accuracy: tuple[float, float],
) -> Solution | None:
    """Pairs beside the `known` null vectors; None if they do not converge. `root` is of M."""
    weights = scipy.sparse.csr_array(graph[::-1], (len(root),) * 2)
    laplacian = scipy.sparse.csr_array(scipy.sparse.diags_array(degrees) - weights)
    matrix = laplacian.copy()
    matrix.data /= root.repeat(np.diff(matrix.indptr))
    matrix.data /= root.take(matrix.indices)
    with serial_blas():
        if len(root) <= max(_DENSE_NODES, 8 * (count + known.shape[1])):
            lifted = matrix.toarray() + 2 * largest * known @ known.T  # out of the way
            options = {"overwrite_a": True, "check_finite": False, "driver": "evx"}
            return scipy.linalg.eigh(lifted.T, subset_by_index=(0, count - 1), **options)
        from ncutws.spectral._multigrid import Multigrid, sparse_rows

        definite = laplacian + scipy.sparse.diags_array(_SHIFT * largest * root**2)
        # Should multigrid fail on these weights, a factorisation of the whole graph does not.
        for coarsest in (_DIRECT_NODES, len(root)):
            search = _Lobpcg(sparse_rows(matrix), root, Multigrid(definite, coarsest), known, count)
            if solution := search.run(*accuracy, largest):
                return solution
    return None


class _Lobpcg:
    """Knyazev's method, in bands of rows that stay in the cache.

    SciPy's has only an absolute limit, and reports through warnings, which threads cannot catch.
    """

    def __init__(
        self, matrix: SparseRows, root: np.ndarray, multigrid: Any, known: np.ndarray, count: int
    ) -> None:
        self.matrix, self.root, self.multigrid = (
            matrix,
            root.repeat(WIDTH).reshape(-1, WIDTH),
            multigrid,
        )
        self.known, self.count, self.width = known, count, WIDTH * -(-(count + _GUARDS) // WIDTH)
        # Side by side: the vectors, their last steps, and their preconditioned residuals.
        self.basis = np.zeros((len(root), 3 * self.width))
        self.bands = bands(len(root), 3 * self.width, 1 << 15)
        self.runs = [self.bands[run] for run in bands(len(self.bands), 1, 8)]
        noise = np.random.default_rng(0).random((self.width // WIDTH, len(root), WIDTH))
        self.residuals = noise - 0.5

    def run(self, relative: float, ceiling: float, largest: float) -> Solution | None:
        """Until each residual is small beside its value, up to a ceiling, or just small."""
        for _ in range(_ITERATIONS):
            parallel_map(self._precondition, range(len(self.residuals)))
            gram, stiffness = self._projected(largest)
            if not np.isfinite(stiffness).all():
                return None
            frame, least = _orthonormal_frame(gram)
            if least < _WELL_APART:  # a Gram matrix squares the rounding errors, so go again
                self._summed(functools.partial(self._mix, self._straightening(gram)))
                gram, stiffness = self._projected(largest)
                frame, _ = _orthonormal_frame(gram, _WELL_APART)
            if frame.shape[1] < self.width:
                return None
            values, mix = np.linalg.eigh(frame.T @ (stiffness + stiffness.T) @ frame / 2)
            values, vectors = values[: self.width], frame @ mix[:, : self.width]
            steps = vectors * (np.arange(len(vectors)) >= self.width)[:, np.newaxis]
            self._summed(functools.partial(self._mix, np.hstack([vectors, steps])))
            lengths = np.sqrt(self._summed(functools.partial(self._residuals, values)))
            if (
                lengths
                <= np.maximum(relative * values.clip(max=ceiling), _RESIDUAL_FLOOR * largest)
            )[: self.count].all():
                found = self.basis[:, : self.count]
                return values[: self.count], found - self.known.dot(self.known.T @ found)
        return None

    def _summed(self, function: Callable[[slice], Any]) -> Any:
        return sum(parallel_map(lambda run: sum(map(function, run)), self.runs))

    def _precondition(self, group: int) -> None:
        right, known = self.residuals[group], self.known
        right -= known.dot(known.T @ right)
        right *= self.root
        found = self.multigrid.cycle(right)
        found *= self.root
        found -= known.dot(known.T @ found)
        self.basis[:, 2 * self.width + WIDTH * group :][:, :WIDTH] = found

    def _images(self, rows: slice, columns: int) -> np.ndarray:
        images = np.zeros((rows.stop - rows.start, columns))
        add_products(self.matrix, (rows.start, rows.stop), self.basis, 1.0, images)
        return images

    def _projected(self, largest: float) -> tuple[np.ndarray, np.ndarray]:
        """The Gram matrix and the operator. A known vector, which rounding lets in, is dear."""
        size = self.basis.shape[1]
        gram, stiffness, strays = np.split(self._summed(self._products), [size, 2 * size])
        return gram, stiffness + largest * strays.T @ strays

    def _products(self, rows: slice) -> np.ndarray:
        part = self.basis[rows]
        images = self._images(rows, part.shape[1])
        return np.vstack([part.T @ part, part.T @ images, self.known[rows].T @ part])

    def _straightening(self, gram: np.ndarray) -> np.ndarray:
        """A mixture that keeps the vectors, and makes the other columns orthonormal to them."""
        width, mix = self.width, np.eye(len(gram))
        mix[:width, width:] = -gram[:width, width:]
        rest = gram[width:, width:] - gram[width:, :width] @ gram[:width, width:]
        scales = _inverse_roots(gram.diagonal()[width:])[:, np.newaxis]
        strengths, axes = np.linalg.eigh(scales * rest * scales.T)
        mix[:, width:] = mix[:, width:] @ (scales * axes / np.sqrt(np.maximum(strengths, 1e-15)))
        return mix

    def _mix(self, mix: np.ndarray, rows: slice) -> int:
        self.basis[rows, : mix.shape[1]] = self.basis[rows] @ mix
        return 0

    def _residuals(self, values: np.ndarray, rows: slice) -> np.ndarray:
        """Store them, and return their squared lengths."""
        found = self._images(rows, self.width) - values * self.basis[rows, : self.width]
        self.residuals[:, rows] = found.reshape(len(found), -1, WIDTH).swapaxes(0, 1)
        return np.einsum("ij,ij->j", found, found)


def _orthonormal_frame(gram: np.ndarray, least: float = 0) -> tuple[np.ndarray, float]:
    """Mixtures of the columns that are not 0, but for the directions weaker than `least`.

    Also returns the strength of the weakest direction.
    """
    used = np.flatnonzero(scales := _inverse_roots(gram.diagonal()))
    strengths, axes = np.linalg.eigh((scales * gram * scales[:, np.newaxis])[np.ix_(used, used)])
    kept = strengths > least
    return np.diag(scales)[:, used] @ axes[:, kept] / np.sqrt(strengths[kept]), strengths.min(
        initial=1
    )


def _inverse_roots(squares: np.ndarray) -> np.ndarray:
    return (squares > 1e-290) / np.sqrt(np.maximum(squares, 1e-290))
