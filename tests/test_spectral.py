from unittest import mock

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import seeds

from ncutws import spectral


def grid_weights(side, seed, weakest):
    """A grid of random weights, which blocks joined by `weakest` all but disconnect."""
    rng = np.random.default_rng(seed)
    nodes = np.arange(side * side).reshape(side, side)
    edges = np.concatenate([np.stack([g[:-1].ravel(), g[1:].ravel()], 1) for g in (nodes, nodes.T)])
    block = (nodes // side > side // 3) + 2 * (nodes % side > side // 2)
    apart = block.flat[edges[:, 0]] != block.flat[edges[:, 1]]
    weights = 10 ** rng.uniform(-3, 0, len(edges)) * np.where(apart, weakest, 1)
    return spectral.weight_matrix(edges, weights, side * side)


@settings(max_examples=20)
@given(st.sampled_from([4, 21]), seeds, st.sampled_from([1, 1e-6, 1e-100]), st.integers(1, 5))
def test_eigenvalues_agree_with_a_dense_solver(side, seed, weakest, count):
    weights = grid_weights(side, seed, weakest)
    degrees = np.diag(weights.sum(axis=1))
    expected = scipy.linalg.eigvalsh(degrees - weights.toarray(), degrees)[1 : count + 1]
    with mock.patch.object(spectral, "_DIRECT_NODES", 20):
        values, vectors = spectral.smallest_eigenvectors(weights, count)
    np.testing.assert_allclose(values, expected, rtol=1e-3, atol=1e-12)
    np.testing.assert_allclose(vectors.T @ degrees @ vectors, np.eye(count), atol=1e-6)
    np.testing.assert_allclose(degrees.sum(axis=0) @ vectors, 0, atol=1e-6)


def test_failure_to_converge_is_an_error():
    with (
        mock.patch.multiple(spectral, _ROUNDS=1, _ITERATIONS=1),
        pytest.raises(spectral.ConvergenceError),
    ):
        spectral.smallest_eigenvectors(grid_weights(21, 0, 1))
