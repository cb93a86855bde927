import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive import core as naive

import ncutws
from ncutws.testing.strategies import masked_reliefs, reliefs, seeds


def scattered_labels(shape, seed, count):
    values = np.random.default_rng(seed).integers(0, count, shape)
    return np.unique(values, return_inverse=True)[1].reshape(shape) + 1


@given(masked_reliefs(), st.integers(1, 3), seeds, st.sampled_from([0, 3, 40]))
def test_borders_equal_the_reference(case, connectivity, seed, scattered):
    relief, mask = case
    connectivity = min(connectivity, relief.ndim)
    labels = ncutws.rainfall(relief, mask=mask)
    if scattered:
        labels = scattered_labels(relief.shape, seed, scattered)
    expected = naive.borders(labels, relief, connectivity)
    plain = ncutws.region_graph(labels, connectivity=connectivity)
    graph = ncutws.region_graph(labels, relief=relief, connectivity=connectivity)
    for found in (plain, graph):
        assert list(map(tuple, found.edges.tolist())) == sorted(expected)
        assert found.lengths.tolist() == [expected[edge][0] for edge in sorted(expected)]
    assert graph.passes.tolist() == [expected[edge][1] for edge in sorted(expected)]
    np.testing.assert_allclose(graph.strengths, [expected[edge][2] for edge in sorted(expected)])


@given(masked_reliefs(), st.integers(1, 5), seeds)
def test_statistics_equal_the_reference(case, channels, seed):
    relief, mask = case
    labels = ncutws.rainfall(relief, mask=mask)
    image = np.random.default_rng(seed).integers(0, 256, (*labels.shape, channels), np.uint8)
    spacing = (2, 0.5, 3)[: labels.ndim]
    graph = ncutws.region_graph(labels, image, spacing=spacing)
    assert graph.areas.sum() == (labels > 0).sum()
    for node in range(labels.max()):
        region = labels == node + 1
        assert graph.areas[node] == region.sum()
        np.testing.assert_allclose(graph.centroids[node], np.argwhere(region).mean(0) * spacing)
        np.testing.assert_allclose(graph.means[node], image[region].mean(0) / 255)


@given(reliefs(), st.integers(1, 4))
def test_adjacency_of_order_k_is_the_matrix_power(relief, order):
    graph = ncutws.region_graph(ncutws.rainfall(relief))
    step = np.eye(graph.n_nodes)
    step[tuple(graph.edges.T)] = step[tuple(graph.edges.T[::-1])] = 1
    expected = np.linalg.matrix_power(step, order) > 0
    np.fill_diagonal(expected, False)
    np.testing.assert_array_equal(graph.adjacency(order).toarray(), expected)


@pytest.mark.compiled
def test_many_bands_and_full_buffers():
    image = np.random.default_rng(0).random((700, 600), np.float32)
    labels = ncutws.rainfall(image)
    graph = ncutws.region_graph(labels, image, relief=image, connectivity=1, workers=3)
    pairs = np.concatenate(
        [np.stack([grid[1:].ravel(), grid[:-1].ravel()], axis=1) for grid in (labels, labels.T)]
    )
    pairs = np.sort(pairs[pairs[:, 0] != pairs[:, 1]]) - 1
    edges, lengths = np.unique(pairs, axis=0, return_counts=True)
    np.testing.assert_array_equal(graph.edges, edges)
    np.testing.assert_array_equal(graph.lengths, lengths)
    serial = ncutws.region_graph(labels, image, relief=image, connectivity=1, workers=1)
    for name in ("means", "centroids", "strengths"):
        np.testing.assert_array_equal(getattr(graph, name), getattr(serial, name))
    step = graph.adjacency().astype(int)
    expected = (step @ step + step).tolil()
    expected.setdiag(0)
    assert ((expected.tocsr() > 0) != graph.adjacency(2)).nnz == 0


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([[0, 0]], "no region"),
        ([[1.5, 1]], "whole numbers"),
    ],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises(ValueError, match=f"basins.*{message}"):
        ncutws.region_graph(labels)


@pytest.mark.compiled
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_the_edges_of_many_nodes_are_merged_by_ranges(is_shuffled):
    rng, cells = np.random.default_rng(0), np.arange(220 * 200).reshape(220, 200)
    cells = rng.permutation(cells.size)[cells] if is_shuffled else cells
    heights = rng.integers(0, 3, cells.size).astype(float)
    nodes = cells.repeat(3, 0).repeat(3, 1)
    graph = ncutws.region_graph(nodes + 1, relief=heights[nodes], connectivity=1)
    pairs = [np.stack([each[:-1].ravel(), each[1:].ravel()], 1) for each in (cells, cells.T)]
    np.testing.assert_array_equal(graph.edges, np.unique(np.sort(np.vstack(pairs)), axis=0))
    assert (graph.lengths == 3).all()
    np.testing.assert_array_equal(graph.passes, heights[graph.edges].max(axis=1))
    np.testing.assert_array_equal(graph.strengths, heights[graph.edges].mean(axis=1))
