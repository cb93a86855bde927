import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pyamg
import pytest
import scipy.linalg
import scipy.sparse.linalg
from hypothesis import given, settings
from hypothesis import strategies as st

import ncutws
from ncutws import spectral
from ncutws.spectral import _factorised, _symmetric
from ncutws.spectral._kernels import blocks
from ncutws.spectral._multigrid import sparse_rows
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


def sparse_grid(side, weakest):
    rng, nodes = np.random.default_rng(0), np.arange(side * side).reshape(side, side)
    ends = np.concatenate([[g[:-1].ravel(), g[1:].ravel()] for g in (nodes, nodes.T)], axis=1)
    parts = nodes // side * 3 // side * 2 + (nodes % side > side // 3)
    weights = 10 ** rng.uniform(-4, 0, ends.shape[1]) * np.where(
        np.equal(*parts.flat[ends]), 1, weakest
    )
    half = scipy.sparse.csr_array((weights, ends), (nodes.size,) * 2)
    return half + half.T


@pytest.mark.compiled
@pytest.mark.parametrize(("side", "n"), [(70, 8), (70, 2), (250, 1)])
@pytest.mark.parametrize("weakest", [1, 1e-6, 1e-100, 0])
def test_large_graphs_go_through_multigrid(side, n, weakest):
    weights = sparse_grid(side, weakest)
    degrees = scipy.sparse.diags_array(weights.sum(axis=1))
    with mock.patch.object(pyamg, "ruge_stuben_solver", wraps=pyamg.ruge_stuben_solver) as spy:
        values, vectors = ncutws.spectral_embedding(weights, n)
    assert spy.call_count == (weakest > 0 or n > 5)  # six pieces have five vectors of their own
    expected = scipy.sparse.linalg.eigsh(degrees - weights, n + 6, degrees, -1e-9)[0]
    np.testing.assert_allclose(values, np.sort(expected)[1 : n + 1], rtol=1e-5, atol=1e-11)
    np.testing.assert_allclose(vectors.T @ degrees @ vectors, np.eye(n), atol=1e-8)
    np.testing.assert_allclose(degrees.diagonal() @ vectors, 0, atol=1e-6)
    residuals = (weights @ vectors - degrees @ vectors * (1 - values)) / degrees.diagonal()[
        :, None
    ] ** 0.5
    assert np.linalg.norm(residuals, axis=0).max() < 2e-7


@given(
    seeds, st.integers(3, 30), st.sampled_from([0.03, 0.2, 1]), st.sampled_from([1, 1e-200, 1e200])
)
def test_an_embedding_of_any_small_graph(seed, nodes, density, unit):
    rng = np.random.default_rng(seed)
    weights = np.triu((rng.random((nodes, nodes)) < density) * rng.integers(1, 3, (nodes, nodes)))
    weights[0, 1] = 1
    weights += weights.T
    linked = weights.any(axis=1)
    own, n = weights[np.ix_(linked, linked)], int(rng.integers(1, linked.sum()))
    values, vectors = ncutws.spectral_embedding(scipy.sparse.coo_matrix(weights * unit), n)
    degrees, vectors = np.diag(own.sum(axis=1)), vectors * unit**0.5
    np.testing.assert_allclose(
        values, scipy.linalg.eigvalsh(degrees - own, degrees)[1 : n + 1], atol=1e-7
    )
    np.testing.assert_allclose(
        own @ vectors[linked], degrees @ vectors[linked] * (1 - values), atol=1e-5
    )
    assert not vectors[~linked].any()


@given(seeds, st.integers(1, 9), st.sampled_from([4, 12, 16]))
def test_products_and_sweeps_agree_with_dense_ones(seed, nodes, width):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-1, 2, (nodes, nodes)) + 9.0 * np.eye(nodes)
    rows, (block, right) = (
        sparse_rows(scipy.sparse.csr_array(matrix)),
        rng.random((2, nodes, width)),
    )
    result = right.copy()
    blocks.add_products(rows, (0, nodes), block, -2.0, result)
    np.testing.assert_allclose(result, right - 2 * matrix @ block, atol=1e-12)
    for way, triangle in (1, np.tril), (-1, np.triu):
        swept = block[:, :4].copy()
        blocks.relax(rows, 1 / matrix.diagonal(), way, right[:, :4].copy(), swept)
        expected = block + np.linalg.solve(triangle(matrix), right - matrix @ block)
        np.testing.assert_allclose(swept, expected[:, :4], atol=1e-12)


@pytest.mark.parametrize(
    ("weights", "n", "message"),
    [
        ([[0, 1], [2, 0]], 1, "not symmetric"),
        ([[0, -1], [-1, 0]], 1, "negative"),
        ([[0, np.nan], [np.nan, 0]], 1, "NaN"),
        ([[0, 1, 1], [1, 0, 1]], 1, "square"),
        ([[0, 1], [1, 0]], 2, "below the 2 nodes"),
        ([[0, 0], [0, 0]], 1, "below the 0 nodes"),
    ],
)
def test_bad_affinities_are_named(weights, n, message):
    with pytest.raises(ValueError, match=message):
        ncutws.spectral_embedding(scipy.sparse.csr_array(weights), n)


@given(seeds, st.integers(2, 40), st.sampled_from([0.05, 0.2, 1]), st.sampled_from([1, 4, 30, 200]))
def test_the_factorisation_solves_any_small_graph(seed, nodes, density, orders):
    rng = np.random.default_rng(seed)
    shape = nodes, nodes
    weights = np.triu((rng.random(shape) < density) * 10.0 ** -rng.integers(0, orders, shape), 1)
    weights += weights.T
    degrees = weights.sum(axis=1)
    root = np.sqrt(degrees + (seed % 2 or degrees.min() == 0))
    with mock.patch.object(_symmetric, "solve_symmetric", side_effect=AssertionError):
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
