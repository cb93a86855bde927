"""One eigenvector of a Laplacian: a sparse factorisation, then Lanczos steps with its inverse."""

import math
from typing import NamedTuple

import numpy as np

from ncutws._core.jit import float_kernel, inline, kernel


class Factor(NamedTuple):
    """L + shift M as (I - S) P (I - S)ᵀ, with the nodes in the order of their elimination."""

    firsts: np.ndarray  # where each column of S starts
    rows: np.ndarray
    shares: np.ndarray  # S
    pivots: np.ndarray  # P
    masses: np.ndarray  # M; they sum to 1


@kernel
def sort_columns(
    factor: Factor,
    ranks: np.ndarray,
    row_ends: np.ndarray,
    columns: np.ndarray,
    cursors: np.ndarray,
) -> None:
    """Turn the nodes in each column into rising ranks, by way of the columns of each row."""
    firsts, rows = factor.firsts, factor.rows
    for index in range(len(rows)):
        rows[index] = ranks[np.uintp(rows[index])]
        row_ends[np.uintp(rows[index] + 1)] += 1
    for rank in range(len(ranks)):
        row_ends[rank + 1] += row_ends[rank]
        cursors[rank] = firsts[rank]
    for column in range(len(ranks)):
        for row in rows[firsts[column] : firsts[column + 1]]:
            columns[np.uintp(row_ends[np.uintp(row)])] = column
            row_ends[np.uintp(row)] += 1
    for rank in range(1, len(ranks)):
        for column in columns[row_ends[rank - 1] : row_ends[rank]]:
            rows[np.uintp(cursors[np.uintp(column)])] = rank
            cursors[np.uintp(column)] += 1


@inline
def _is_twin(factor: Factor, column: int) -> bool:
    """Whether the next column has the rows of this one."""
    first, second, third = (
        factor.firsts[column],
        factor.firsts[column + 1],
        factor.firsts[column + 2],
    )
    return factor.rows[np.uintp(first)] == column + 1 and second - first == third - second + 1


@inline
def _take_turn(
    factor: Factor, column: int, cursors: np.ndarray, excess: np.ndarray, rank: int
) -> tuple[float, np.ndarray]:
    """The weight between an earlier column and `rank`, and that column's later shares."""
    index = cursors[np.uintp(column)]
    cursors[np.uintp(column)] = index + 1
    share = factor.shares[np.uintp(index)]
    excess[rank] += share * excess[np.uintp(column)]
    return share * factor.pivots[np.uintp(column)], factor.shares[np.uintp(index + 1) :]


@kernel
def eliminate(
    graph: tuple[np.ndarray, np.ndarray, np.ndarray],
    order: tuple[np.ndarray, np.ndarray],
    by_row: tuple[np.ndarray, np.ndarray, np.ndarray],
    factor: Factor,
    excess: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill the shares and pivots, given the shift of each diagonal entry in `excess`.

    Each pivot is a sum of weights (Grassmann, Taksar and Heyman, 1985). Nothing is subtracted, so
    the weakest link keeps all its digits.
    """
    starts, neighbours, weights = graph
    nodes, ranks = order
    row_ends, columns, cursors = by_row
    firsts, rows = factor.firsts, factor.rows
    for rank in range(len(nodes)):
        cursors[rank] = firsts[rank]
        for index in range(starts[nodes[rank]], starts[nodes[rank] + 1]):
            sums[np.uintp(ranks[np.uintp(neighbours[np.uintp(index)])])] += weights[np.uintp(index)]
        turn, end = np.int64(row_ends[max(rank - 1, 0)]), row_ends[rank]
        while turn < end:
            column = np.int64(columns[np.uintp(turn)])
            later = rows[np.uintp(cursors[column] + 1) : np.uintp(firsts[column + 1])]
            a, first = _take_turn(factor, column, cursors, excess, rank)
            turn += 1
            if column + 2 < rank and _is_twin(factor, column) and _is_twin(factor, column + 1):
                b, second = _take_turn(factor, column + 1, cursors, excess, rank)
                c, third = _take_turn(factor, column + 2, cursors, excess, rank)
                turn += 2
                for i in range(len(later)):
                    sums[np.uintp(later[i])] += a * first[i] + b * second[i] + c * third[i]
            else:
                for i in range(len(later)):
                    sums[np.uintp(later[i])] += a * first[i]
        own, shares = rows[firsts[rank] : firsts[rank + 1]], factor.shares[firsts[rank] :]
        pivot = max(excess[rank], 1e-300)
        for row in own:
            pivot += sums[np.uintp(row)]
        for i in range(len(own)):
            shares[i], sums[np.uintp(own[i])] = sums[np.uintp(own[i])] / pivot, 0
        factor.pivots[rank] = pivot


@kernel
def solve(factor: Factor, vector: np.ndarray, result: np.ndarray) -> None:
    """Multiply by M, then by the inverse."""
    firsts, rows, shares, pivots, masses = factor
    for node in range(len(vector)):
        result[node] = masses[node] * vector[node]
    for node in range(len(vector)):
        value = result[node]
        for index in range(firsts[node], firsts[node + 1]):
            result[np.uintp(rows[np.uintp(index)])] += shares[np.uintp(index)] * value
    for node in range(len(vector) - 1, -1, -1):
        value = result[node] / pivots[node]
        for index in range(firsts[node], firsts[node + 1]):
            value += shares[np.uintp(index)] * result[np.uintp(rows[np.uintp(index)])]
        result[node] = value


@float_kernel
def _inner(masses: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for node in range(len(masses)):
        total += masses[node] * first[node] * second[node]
    return total


@inline
def _add(vector: np.ndarray, factor: float, other: np.ndarray) -> None:
    for node in range(len(vector)):
        vector[node] += factor * other[node]


@inline
def _orthonormalise(masses: np.ndarray, basis: np.ndarray, row: int) -> tuple[float, float]:
    """Against the rows before it. Returns its share in the one just before, and its length."""
    vector, share = basis[row], 0.0
    # The large shares go first: those in the constant and in the last two rows.
    for turn in range(-3, row):
        other = 0 if turn == -3 else max(row + turn, 0) if turn < 0 else turn
        part = _inner(masses, basis[other], vector)
        _add(vector, -part, basis[other])
        share += part * (other == row - 1)
    length = math.sqrt(_inner(masses, vector, vector))
    for node in range(len(vector)):
        vector[node] *= 1 / max(length, 1e-300)
    return share, length


@inline
def _top_eigenpair(diagonal: np.ndarray, beside: np.ndarray, mix: np.ndarray, size: int) -> float:
    """Of a positive tridiagonal matrix, by bisection; `mix` receives the unit vector."""
    low, high = 0.0, 0.0
    for row in range(size):
        high = max(high, diagonal[row] + 2 * beside[row])
    high *= 2
    for turn in range(61):
        value = 0.5 * (low + high) if turn < 60 else high
        pivot, above = 1.0, True
        for row in range(size - 1, -1, -1):
            pivot = value - diagonal[row] - (beside[row] ** 2 / pivot if row < size - 1 else 0.0)
            mix[row] = pivot
            if pivot <= 0:
                above = False
                break
        low, high = (low, value) if above else (value, high)
    mix[0], norm = 1.0, 1.0
    for row in range(1, size):
        mix[row] = mix[row - 1] * beside[row - 1] / mix[row]
        norm += mix[row] ** 2
    for row in range(size):
        mix[row] /= math.sqrt(norm)
    return high


@kernel
def lanczos(
    factor: Factor, basis: np.ndarray, scratch: np.ndarray, vector: np.ndarray, tolerance: float
) -> tuple[float, bool]:
    """Improve `vector` toward the top eigenvector of the inverse, the constant aside.

    Returns its eigenvalue, and whether the residual is within `tolerance` of that.
    """
    diagonal, beside, mix = scratch[0], scratch[1], scratch[2]
    for node in range(len(vector)):
        basis[0, node], basis[1, node], vector[node] = 1.0, vector[node], 0.0
    size, value, residual = 0, 0.0, 0.0
    for row in range(1, len(basis)):
        if row > 1:
            solve(factor, basis[row - 1], basis[row])
        share, length = _orthonormalise(factor.masses, basis, row)
        if row > 1:
            diagonal[size], beside[size] = share, length * (row < len(vector))
            size += 1
            value = _top_eigenpair(diagonal, beside, mix, size)
            residual = beside[size - 1] * mix[size - 1] / value
            if residual <= tolerance:
                break
    # The last term is one more inverse step, after which the Laplacian's residual is as small.
    mix[size] = residual
    for row in range(size + 1):
        _add(vector, mix[row] / math.sqrt(1 + residual**2), basis[row + 1])
    return value, residual <= tolerance
