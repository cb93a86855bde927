"""pyamg's levels, with a cycle that takes several vectors at once and releases the GIL."""

from typing import NamedTuple

import numpy as np
import pyamg
import scipy.sparse
import scipy.sparse.linalg

from ncutws._core.checks import frozen
from ncutws.spectral._kernels.blocks import WIDTH, SparseRows, add_products, relax


class _Level(NamedTuple):
    matrix: SparseRows
    inverse: np.ndarray  # of its diagonal
    down: SparseRows
    up: SparseRows


def sparse_rows(matrix: scipy.sparse.csr_array) -> SparseRows:
    return frozen(matrix.indptr, np.int32), frozen(matrix.indices, np.int32), frozen(matrix.data)


class Multigrid:
    """Ruge-Stüben: smoothed aggregation misses the weak links of a nearly disconnected graph."""

    def __init__(self, matrix: scipy.sparse.csr_array, coarsest: int) -> None:
        self.levels = []
        if matrix.shape[0] > coarsest:
            starts, columns, weights = map(np.array, sparse_rows(matrix))
            matrix = scipy.sparse.csr_array((weights, columns, starts), matrix.shape)
            splitting = "RS", {"second_pass": True}  # without it, uneven weights stall the solver
            options = {"max_coarse": coarsest, "presmoother": None, "postsmoother": None}
            *finer, last = pyamg.ruge_stuben_solver(matrix, CF=splitting, **options).levels
            self.levels = [
                _Level(
                    sparse_rows(each.A),
                    1 / each.A.diagonal(),
                    *(sparse_rows(m.tocsr()) for m in (each.R, each.P)),
                )
                for each in finer
            ]
            matrix = last.A
        self.solve = scipy.sparse.linalg.splu(
            matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        ).solve

    def cycle(self, right: np.ndarray, depth: int = 0) -> np.ndarray:
        """Nearly the solution for an (n, `WIDTH`) right-hand side."""
        if depth == len(self.levels):
            return np.ascontiguousarray(self.solve(right))
        (matrix, inverse, down, up), block = self.levels[depth], np.zeros_like(right)
        relax(matrix, inverse, 1, right, block)
        residual, coarse = right.copy(), np.zeros((len(down[0]) - 1, WIDTH))
        add_products(matrix, (0, len(block)), block, -1.0, residual)
        add_products(down, (0, len(coarse)), residual, 1.0, coarse)
        add_products(up, (0, len(block)), self.cycle(coarse, depth + 1), 1.0, block)
        relax(matrix, inverse, -1, right, block)
        return block
