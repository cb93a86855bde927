"""The user's own features and weights."""

import numpy as np
import pytest
import tifffile
from command import save
from scenes import assert_labelling, noisy, overlaps

import ncutws
from ncutws.testing import assert_same_partition

compiled = pytest.mark.compiled
Y, X = np.ogrid[:224, :308]
TRUTH = 1 + (np.hypot(Y - 100, X - 90) < 61) + 2 * (abs(Y - 120) + abs(X - 230) < 70)
# Stripes that are stronger than the objects' outlines.
IMAGE = noisy(60 + 25 * TRUTH + 70 * ((X + 2 * Y) // 50 % 2), 3, np.uint8)


def embedding(patch, channels, noise):
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(4, channels)).astype(np.float32)[TRUTH]
    cells = dense.reshape(224 // patch, patch, -1, patch, channels).mean(axis=(1, 3))
    return cells + rng.normal(0, noise, cells.shape)


@compiled
@pytest.mark.parametrize(
    ("patch", "channels", "noise"),
    [(14, 384, 0), (14, 384, 0.5), (28, 16, 0), (4, 3, 0.1), (1, 40, 1)],
)
def test_features_choose_the_regions_and_the_image_their_borders(patch, channels, noise):
    features = embedding(patch, channels, noise)
    labels = ncutws.build_hierarchy(IMAGE, features=features).cut()
    assert_labelling(labels, None, 1)
    assert labels.max() == 3 and overlaps(labels, TRUTH).min() > (0.88 if noise else 0.97)
    if channels > 16:
        first = ncutws.build_hierarchy(IMAGE, features=1e6 + 8 * np.moveaxis(features, -1, 0)).cut()
        assert overlaps(first, labels).min() > 0.97


@compiled
def test_a_depth_map_has_borders_where_the_image_is_blank():
    mask = (Y > 9) | (X > 9)
    depth = np.where(mask, TRUTH, np.nan)
    labels = ncutws.build_hierarchy(np.zeros(TRUTH.shape), features=depth, mask=mask).cut()
    assert labels.max() == 3 and overlaps(labels, TRUTH).min() > 0.98
    assert ncutws.build_hierarchy(IMAGE, features=np.ones((4, 5, 9))).cut().max() == 1


@compiled
def test_features_of_a_volume_merge_the_given_fragments():
    fragments = np.arange(1, 65).reshape(4, 4, 4).repeat(4, 0).repeat(4, 1).repeat(4, 2)
    tree = ncutws.build_hierarchy(fragments * 0, fragments=fragments, features=[[[0]], [[5]]])
    assert_same_partition(tree.cut(2), 1 + (fragments > 32))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": np.ones(5)}, "2 axes"),
        ({"features": [[np.nan]]}, "NaN"),
        ({"features": [[1]], "contours": np.eye(8)}, "not both"),
        ({"features": [[1]], "method": "pb"}, "replace a method"),
    ],
)
def test_bad_features_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ncutws.build_hierarchy(np.eye(8), **options)


def alike(graph):
    return np.equal(*TRUTH[*graph.centroids.astype(int).T][graph.edges].T)


@compiled
@pytest.mark.parametrize(("across", "unit"), [(0, 1), (1e-3, 1), (1e-3, 1e-200), (1e-3, 1e300)])
def test_a_normalized_cut_follows_the_given_weights(across, unit):
    graph = ncutws.region_graph(Y // 4 * 100 + X // 4 + 1, connectivity=1)
    weights = np.where(alike(graph), 1, across) * unit
    for options in {"n_regions": 3}, {"max_ncut": 1e-3, "max_nodes": None}:
        labels = ncutws.normalized_cut(graph, weights=weights, **options).cut()
        assert labels.max() == 3 and overlaps(labels, TRUTH).min() > 0.9
    colours = ncutws.eigenvector_image(graph, weights=weights, n_vectors=2)
    assert colours.shape == (*TRUTH.shape, 3) and (colours.min(), colours.max()) == (0, 1)
    assert len(np.unique(colours[[0, 100, 120], [0, 90, 230]].round(1), axis=0)) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1]}, "each of the graph's 2 edges"),
        ({"weights": [1, -1]}, "negative"),
        ({"weights": [1, np.nan]}, "NaN"),
        ({"weights": [1, 1], "order": 2}, "leave out"),
    ],
)
def test_bad_weights_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ncutws.normalized_cut(ncutws.region_graph([[1, 2, 3]]), **options)


@compiled
def test_the_command_solves_on_every_basin(tmp_path, out, run):
    path = save(tmp_path / "a.png")
    assert run(path, "-m", "ncut", "--max-nodes", "all", "--max-depth", 1) == 0
    expected = ncutws.segment_ncut(ncutws.io.read_image(path), max_nodes=None, max_depth=1)
    assert expected.max() == 2 and np.array_equal(tifffile.imread(out / "a.labels.tif"), expected)
