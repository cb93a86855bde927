"""Sparse matrices on blocks of vectors. Four columns share each pass over the indices."""

from typing import Any

import numpy as np

from ncutws._core._kernels.lanes import add_product, load_four, repeat_four, store
from ncutws._core.jit import inline, kernel

WIDTH = 4

SparseRows = tuple[np.ndarray, np.ndarray, np.ndarray]  # compressed: starts, columns and weights


@inline
def _row_times(matrix: SparseRows, row: int, block: np.ndarray, first: int) -> Any:
    (starts, columns, weights), sums = matrix, repeat_four(0.0)
    for entry in range(starts[row], starts[row + 1]):
        values = load_four(block[np.uintp(columns[np.uintp(entry)])], first)
        sums = add_product(repeat_four(weights[np.uintp(entry)]), values, sums)
    return sums


@kernel
def add_products(
    matrix: SparseRows, rows: tuple[int, int], block: np.ndarray, factor: float, result: np.ndarray
) -> None:
    """``result += factor * matrix[rows] @ block``, for a multiple of `WIDTH` columns."""
    (starts, columns, weights), scale = matrix, repeat_four(factor)
    for row in range(rows[0], rows[1]):
        target, first = result[row - rows[0]], 0
        while first + 3 * WIDTH <= len(target):  # three sums at once hide each other's latency
            a = b = c = repeat_four(0.0)
            for entry in range(starts[row], starts[row + 1]):
                weight, values = (
                    repeat_four(weights[np.uintp(entry)]),
                    block[np.uintp(columns[np.uintp(entry)])],
                )
                a = add_product(weight, load_four(values, first), a)
                b = add_product(weight, load_four(values, first + WIDTH), b)
                c = add_product(weight, load_four(values, first + 2 * WIDTH), c)
            for sums in (a, b, c):
                store(target, first, add_product(scale, sums, load_four(target, first)))
                first += WIDTH
        for rest in range(first, len(target), WIDTH):
            sums = _row_times(matrix, row, block, rest)
            store(target, rest, add_product(scale, sums, load_four(target, rest)))


@kernel
def relax(
    matrix: SparseRows, inverse: np.ndarray, way: int, right: np.ndarray, block: np.ndarray
) -> None:
    """A sweep of Gauss and Seidel, forwards or with a `way` of -1 backwards."""
    for step in range(len(block)):
        row = step if way > 0 else len(block) - 1 - step
        lack = add_product(
            repeat_four(-1.0), _row_times(matrix, row, block, 0), load_four(right[np.uintp(row)], 0)
        )
        own = block[np.uintp(row)]
        store(own, 0, add_product(repeat_four(inverse[np.uintp(row)]), lack, load_four(own, 0)))
