import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from naive import core as naive
from scenes import assert_labelling
from scipy import ndimage

import ncutws
from ncutws.graph import components
from ncutws.ncut import eigenvector_image
from ncutws.ncut.affinity import weigh
from ncutws.ncut.bisection import best_split, connected_side, ncut_value
from ncutws.testing import assert_nests
from ncutws.testing.strategies import masked_reliefs, reliefs, seeds

PAPER_NOISE = {"sigma_i": 0.047, "sigma_x": 33, "order": 6, "max_depth": 1}
Y, X = np.mgrid[:256, :256]
SHAPES = {
    "disc": np.hypot(Y - 128, X - 128) < 70,
    "box": (abs(Y - 120) < 50) & (abs(X - 130) < 70),
    "star": np.hypot(Y - 128, X - 128) < 70 + 20 * np.sin(5 * np.arctan2(Y - 128, X - 128)),
}


def graph_of(relief, mask=None):
    image = np.random.default_rng(0).integers(0, 4, relief.shape) / 4
    return ncutws.region_graph(ncutws.rainfall(relief, mask=mask, connectivity=1), image)


def paper_weights(graph, sigma_i, sigma_x, order):
    intensity = ((graph.means[:, None] - graph.means) ** 2).mean(axis=-1)
    distance = ((graph.centroids[:, None] - graph.centroids) ** 2).sum(axis=-1)
    weights = np.exp(-intensity / sigma_i**2) * np.exp(-distance / sigma_x**2)
    return weights * graph.adjacency(order).toarray()


def paper_ncut(weights, side):
    return weights[side][:, ~side].sum() * (1 / weights[side].sum() + 1 / weights[~side].sum())


@given(reliefs(), seeds, st.sampled_from([0.06, 0.5]), st.integers(1, 3))
def test_the_split_point_is_the_best_of_all_thresholds(relief, seed, sigma_i, order):
    graph = graph_of(relief)
    if graph.n_nodes > 1:
        weights = paper_weights(graph, sigma_i, 4, order)
        vector = np.random.default_rng(seed).permutation(graph.n_nodes)
        best = min(paper_ncut(weights, vector < split) for split in range(1, graph.n_nodes))
        side = best_split(weigh(graph, sigma_i, 4, order), vector)
        assert paper_ncut(weights, side) == pytest.approx(best, rel=1e-9, abs=0)


@given(reliefs(), seeds)
def test_the_filter_keeps_the_largest_piece_of_each_side_in_turn(relief, seed):
    graph = graph_of(relief)
    side = np.random.default_rng(seed).permutation(graph.n_nodes) % 2 == 0
    found, painted = connected_side(weigh(graph, 0.3, 4, 2), side), side[graph.labels - 1]
    for _ in range(2 * (graph.n_nodes > 1)):
        pieces, _ = ndimage.label(painted, naive.structure(relief.ndim))
        sizes = np.bincount(pieces.ravel())[pieces] * painted
        painted = pieces != pieces.flat[np.lexsort((graph.labels.ravel(), -sizes.ravel()))[0]]
    assert graph.n_nodes == 1 or (found[graph.labels - 1] == painted).all()


@given(reliefs(), seeds)
def test_contraction_keeps_the_ncut(relief, seed):
    graph = graph_of(relief)
    chosen = np.random.default_rng(seed).random(len(graph.edges)) < 0.2
    groups, count = components(graph.edges[chosen], graph.n_nodes)
    if count > 1:
        side = np.arange(count) % 2 == 0
        found = ncut_value(weigh(graph, 0.3, 4, 2).contract(groups, count)[0], side)
        assert found == pytest.approx(paper_ncut(paper_weights(graph, 0.3, 4, 2), side[groups]))


@given(reliefs())
def test_the_heaviest_contact_touches(relief):
    graph = graph_of(relief)
    touching = paper_weights(graph, 0.3, 4, 1)
    partners, heaviest = weigh(graph, 0.3, 4, 3).heaviest_contacts()
    np.testing.assert_allclose(heaviest, touching.max(axis=1))
    np.testing.assert_allclose(heaviest, touching[np.arange(graph.n_nodes), partners])


@given(
    masked_reliefs(),
    st.sampled_from([0.01, 0.2, None]),
    st.sampled_from([1e-3, 0.3, 2]),
    st.sampled_from([None, 0, 2]),
    st.integers(1, 9),
    st.sampled_from([None, 4]),
)
def test_cuts_are_nested_connected_unions_of_basins(case, sigma_i, ncut, depth, size, nodes):
    graph = graph_of(*case)
    tree = ncutws.normalized_cut(
        graph, sigma_i=sigma_i, max_ncut=ncut, max_depth=depth, min_size=size, max_nodes=nodes
    )
    pieces, finer = tree.n_basins - len(tree.merges), graph.labels
    assert pieces == components(graph.edges, graph.n_nodes)[1]
    assert depth is None or tree.n_basins <= pieces * 2**depth
    if pieces == 1 and tree.n_basins > 1:
        assert np.bincount(tree.cut().ravel())[1:].min() >= size
    for count in range(tree.n_basins, pieces - 1, -1):
        labels = tree.cut(count)
        assert_labelling(labels, case[1])
        assert_nests(finer, labels)
        finer = labels


def test_the_eigenvector_image_is_the_dense_solution():
    graph = graph_of(np.random.default_rng(1).random((12, 20)))
    weights = paper_weights(graph, 0.5, 6, 2)
    degrees = np.diag(weights.sum(axis=1))
    vector = scipy.linalg.eigh(degrees - weights, degrees)[1][:, 1][graph.labels - 1]
    image = eigenvector_image(graph, sigma_i=0.5, sigma_x=6)
    assert abs(np.corrcoef(image.ravel(), vector.ravel())[0, 1]) == pytest.approx(1)


@pytest.mark.compiled
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("variance", "sigma", "least"), [(0.038, None, 0.99), (0.2, 2, 0.98)])
def test_the_papers_noise_experiment(shape, variance, sigma, least):
    truth = SHAPES[shape]
    image = (1 + truth) / 3 + np.random.default_rng(7).normal(0, variance**0.5, truth.shape)
    labels = ncutws.segment_ncut(image, sigma=sigma, **PAPER_NOISE)
    assert np.mean((labels == labels[128, 128]) == truth) >= least


def test_the_vase_is_parted_from_wall_and_floor(shared):
    image = ncutws.io.read_image(shared / "bsds500/data/images/val/227092.jpg")
    labels = ncutws.segment_ncut(image, sigma_i=0.022, sigma_x=3, order=2, max_ncut=0.001)
    vase = {labels[y, 150] for y in (120, 220, 320)}
    assert not vase & {labels[20, 20], labels[250, 300], labels[460, 40]}
    assert labels.max() < 30


def test_alternating_stripes_all_part():
    image = np.repeat(np.tile([0, 255, 0, 255, 0], (20, 1)), 12, axis=1).astype(np.uint8)
    assert ncutws.segment_ncut(image)[0, ::12].tolist() == [1, 2, 3, 4, 5]


@pytest.mark.compiled
def test_a_count_is_reached_and_workers_change_nothing():
    image = SHAPES["star"] + np.random.default_rng(0).normal(0, 0.2, (256, 256))
    labels = ncutws.segment_ncut(np.tile(image, (2, 3)), n_regions=40, workers=1)
    assert labels.max() == 40
    np.testing.assert_array_equal(
        ncutws.segment_ncut(np.tile(image, (2, 3)), n_regions=40, workers=3), labels
    )


@pytest.mark.parametrize(
    "option",
    [{"sigma_i": 0}, {"sigma_x": np.nan}, {"order": 0}, {"max_ncut": -1}, {"max_depth": -1},
     {"min_size": -1}, {"sigma": -1}, {"n_regions": 0}, {"workers": 0}],
)  # fmt: skip
def test_impossible_parameters_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        ncutws.segment_ncut(np.eye(4), **option)
