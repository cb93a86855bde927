import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st

from ncutws import spectral
from ncutws.spectral import _factorised, _symmetric
from ncutws.testing.strategies import seeds


def matrix_of(edges, weights):
    matrix = np.zeros((edges.max() + 1,) * 2)
    matrix[tuple(edges.T)] = weights
    return matrix + matrix.T


def solve(weights, count=1, masses=None, tolerance=1e-3):
    edges = np.argwhere(np.triu(weights))
    masses = weights.sum(axis=1) if masses is None else masses
    return spectral.smallest_eigenvectors(edges, weights[tuple(edges.T)], masses, count, tolerance)


def grid_weights(side, seed, weakest):
    """A grid of random weights, which blocks joined by `weakest` all but disconnect."""
    rng = np.random.default_rng(seed)
    nodes = np.arange(side * side).reshape(side, side)
    edges = np.concatenate([np.stack([g[:-1].ravel(), g[1:].ravel()], 1) for g in (nodes, nodes.T)])
    block = (nodes // side > side // 3) + 2 * (nodes % side > side // 2)
    apart = block.flat[edges[:, 0]] != block.flat[edges[:, 1]]
    weights = 10 ** rng.uniform(-3, 0, len(edges)) * np.where(apart, weakest, 1)
    return matrix_of(edges, weights)


@settings(max_examples=20)
@given(st.sampled_from([4, 18]), seeds, st.sampled_from([1, 1e-6, 1e-100]), st.integers(1, 5))
def test_eigenvalues_agree_with_a_dense_solver(side, seed, weakest, count):
    weights = grid_weights(side, seed, weakest)
    degrees = np.diag(weights.sum(axis=1))
    expected = scipy.linalg.eigvalsh(degrees - weights, degrees)[1 : count + 1]
    with mock.patch.object(_symmetric, "_DIRECT_NODES", 20):
        values, vectors = solve(weights, count)
    np.testing.assert_allclose(values, expected, rtol=1e-3, atol=1e-12)
    np.testing.assert_allclose(vectors.T @ degrees @ vectors, np.eye(count), atol=1e-6)
    np.testing.assert_allclose(degrees.sum(axis=0) @ vectors, 0, atol=1e-6)


@pytest.mark.compiled
@pytest.mark.parametrize("weakest", [1, 1e-6, 1e-100])
def test_multigrid_takes_over_where_the_factor_is_too_dense(weakest):
    weights = grid_weights(21, 0, weakest)
    expected, _ = solve(weights)
    with (
        mock.patch.object(_factorised, "_FACTOR_WORK", 0),
        mock.patch.object(_symmetric, "_DIRECT_NODES", 20),
        mock.patch.object(_symmetric, "_lobpcg", wraps=_symmetric._lobpcg) as lobpcg,
    ):
        values, _ = solve(weights)
    assert lobpcg.call_count == 1
    np.testing.assert_allclose(values, expected, rtol=1e-3, atol=1e-12)


@given(seeds, st.integers(2, 40), st.sampled_from([0.05, 0.2, 1]), st.sampled_from([1, 4, 30, 200]))
def test_the_factorisation_solves_any_small_graph(seed, nodes, density, orders):
    rng = np.random.default_rng(seed)
    shape = nodes, nodes
    weights = np.triu((rng.random(shape) < density) * 10.0 ** -rng.integers(0, orders, shape), 1)
    weights += weights.T
    degrees = weights.sum(axis=1)
    root = np.sqrt(degrees + (seed % 2 or degrees.min() == 0))
    with mock.patch.object(_symmetric, "_solve_dense", side_effect=AssertionError):
        (value,), vectors = solve(weights, masses=root**2, tolerance=1e-8)
    matrix, vector = (np.diag(degrees) - weights) / root / root[:, None], vectors[:, 0] * root
    assert value == pytest.approx(np.linalg.eigvalsh(matrix)[1], rel=1e-6, abs=1e-12)
    assert np.linalg.norm(matrix @ vector - value * vector) <= 1e-7 * value + 1e-11
    assert (vector @ vector, vector @ root / np.linalg.norm(root)) == pytest.approx(
        (1, 0), abs=1e-9
    )


def test_links_below_the_rounding_error_are_told_apart():
    edges = np.stack([np.arange(5), np.arange(1, 6)], axis=1)
    weights = matrix_of(edges, np.array([1, 1e-17, 1, 1e-19, 1]))
    (value,), vectors = solve(weights, tolerance=1e-6)
    assert value == pytest.approx(1e-19 * (1 / 4 + 1 / 2), rel=0.01, abs=0)
    assert np.abs(np.diff(vectors[:, 0])).argmax() == 3


def test_a_very_light_node_follows_its_neighbour():
    edges = np.stack([np.arange(60), np.arange(1, 61)], axis=1)
    weights = matrix_of(edges, np.r_[np.ones(59), 1e-120])
    vector = solve(weights)[1][:, 0]
    assert vector[-1] == pytest.approx(vector[-2], rel=0.01)


@pytest.mark.compiled
def test_threads_neither_warn_nor_touch_the_warning_filters():
    graphs = [grid_weights(21, seed, 1e-6) for seed in range(8)]
    solve(graphs[0], 3)  # imports may add filters
    with warnings.catch_warnings(action="error"), ThreadPoolExecutor(8) as pool:
        filters = list(warnings.filters)
        list(pool.map(lambda weights: solve(weights, 3), graphs))
        assert warnings.filters == filters


def test_failure_to_converge_is_an_error():
    with (
        mock.patch.object(_symmetric, "_ITERATIONS", 1),
        mock.patch.multiple(_factorised, _LANCZOS_STEPS=2, _LANCZOS_RESTARTS=1),
        pytest.raises(spectral.ConvergenceError),
    ):
        solve(grid_weights(21, 0, 1))
