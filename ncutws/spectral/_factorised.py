"""One eigenvector, from a compiled sparse factorisation.

The order is the approximate minimum degree of Amestoy, Davis and Duff (1996).
"""

import numpy as np

from ncutws.spectral._kernels.blocks import SparseRows
from ncutws.spectral._kernels.factor import Factor, eliminate, lanczos, sort_columns
from ncutws.spectral._kernels.ordering import SCRATCH_ROWS, order_by_degree

_FACTOR_WORK = 1000  # per stored weight; past this, multigrid is faster
_FACTOR_SHIFT = 1e-20  # the factorisation subtracts nothing, so it bears a tiny one
_LANCZOS_STEPS, _LANCZOS_RESTARTS = 40, 5


def solve_factorised(
    graph: SparseRows, masses: np.ndarray, largest: float, guess: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """Lanczos steps with the inverse. None if that is too costly, or does not converge."""
    total = float(masses.sum())
    factorised = _factorise(graph, largest * total, masses / total)
    if factorised is None:
        return None
    factor, order, ranks = factorised
    basis = np.empty((min(len(order), _LANCZOS_STEPS) + 1, len(order)))
    scratch, vector = np.empty((3, len(basis))), guess[order]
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
    graph: SparseRows, unit: float, masses: np.ndarray
) -> tuple[Factor, np.ndarray, np.ndarray] | None:
    """The factor for the weights divided by `unit`, its order of nodes, and each node's rank."""
    starts, links, weights = graph
    nodes, stored = len(masses), len(weights)
    ranks, order, cursors = np.empty((3, nodes), np.int32)
    firsts, row_ends = np.zeros((2, nodes + 1), np.int32)
    rows = np.empty(min(nodes * (nodes + 1) // 2, 4 * stored + 40 * nodes), np.int32)
    scratch = np.empty((SCRATCH_ROWS, nodes + 1), np.int32)
    most_work = _FACTOR_WORK * max(stored, 10_000)
    if not order_by_degree(starts, links.copy(), ranks, (firsts, rows), scratch, most_work):
        return None
    order[ranks] = np.arange(nodes)
    rows, columns = rows[: firsts[-1]], np.empty(firsts[-1], np.int32)
    masses = masses[order]
    factor = Factor(firsts, rows, np.empty(len(rows)), np.empty(nodes), masses)
    sort_columns(factor, ranks, row_ends, columns, cursors)
    scaled, by_row = (starts, links, weights / unit), (row_ends, columns, cursors)
    eliminate(scaled, (order, ranks), by_row, factor, _FACTOR_SHIFT * masses, np.zeros(nodes))
    return factor, order, ranks
