import pickle
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive import core as naive
from scenes import assert_labelling
from scipy import ndimage
from scipy.cluster import hierarchy as scipy_hierarchy
from scipy.sparse import coo_array, csgraph

import ncutws
from ncutws import Hierarchy
from ncutws._core.grouping import ascending
from ncutws.graph import _large_linkage, components
from ncutws.graph._linkage import average_linkage, single_linkage
from ncutws.testing import assert_nests
from ncutws.testing.strategies import masked_reliefs, planes, reliefs, seeds

SAVED = Path(__file__).parent / "data" / "hierarchy-v1.npz"


def flooded(relief, mask=None):
    basins = ncutws.rainfall(relief, mask=mask, connectivity=1)
    graph = ncutws.region_graph(basins, relief=relief, connectivity=1)
    kept = single_linkage(graph.edges, graph.passes, graph.n_nodes)
    return Hierarchy(basins, graph.edges[kept], (1 + graph.passes[kept]) / 101)


@pytest.mark.filterwarnings("ignore:overflow")  # uncompiled, the rounding to float32 warns
@given(seeds, st.sampled_from([1, 1e-12, 1e300]), st.sampled_from([1, -0.0]))
def test_ascending_is_a_stable_argsort(seed, step, middle):
    rng = np.random.default_rng(seed)
    weights = middle + step * rng.integers(-5, 5, 200 + seed % 200).astype(float)
    weights *= rng.choice([-1, 1], len(weights))
    np.testing.assert_array_equal(ascending(weights), np.argsort(weights, kind="stable"))


@given(reliefs())
def test_single_linkage_weighs_what_scipy_finds(relief):
    graph = ncutws.region_graph(ncutws.rainfall(relief), relief=relief)
    weights = graph.passes + 1
    kept = single_linkage(graph.edges, weights, graph.n_nodes)
    matrix = coo_array((weights, tuple(graph.edges.T)), (graph.n_nodes,) * 2)
    assert weights[kept].sum() == csgraph.minimum_spanning_tree(matrix).sum()


@given(masked_reliefs())
def test_average_linkage_always_takes_the_weakest_border(case):
    relief, mask = case
    basins = ncutws.rainfall(relief, mask=mask, connectivity=1)
    graph = ncutws.region_graph(basins, relief=relief, connectivity=1)
    kept, levels = average_linkage(graph.edges, graph.strengths, graph.lengths, graph.n_nodes)
    groups = np.arange(graph.n_nodes)
    for (a, b), level in zip(graph.edges[kept], levels, strict=True):
        means = naive.group_means(graph.edges, graph.strengths, graph.lengths, groups)
        assert level == pytest.approx(means[frozenset((groups[a], groups[b]))], rel=1e-5, abs=1e-5)
        assert level == pytest.approx(min(means.values()), rel=1e-5, abs=1e-5)
        groups[groups == groups[a]] = groups[b]
    assert not naive.group_means(graph.edges, graph.strengths, graph.lengths, groups)


@given(masked_reliefs())
def test_cuts_have_the_count_asked_for_and_nest(case):
    tree = flooded(*case)
    finer = tree.basins
    for count in range(tree.n_basins, tree.n_basins - len(tree.merges) - 1, -1):
        labels = tree.cut(count)
        assert labels.max() == count
        assert_labelling(labels, case[1])
        assert_nests(finer, labels)
        finer = labels


@given(reliefs(planes), st.floats(0, 1))
def test_thresholding_the_ucm_is_cutting(relief, level):
    tree = flooded(relief)
    regions = ndimage.label(tree.ucm() <= level, np.ones((3, 3)))[0][1::2, 1::2]
    assert_nests(regions, tree.cut(level=level))
    assert_nests(tree.cut(level=level), regions)


@given(masked_reliefs())
def test_scipy_cuts_the_linkage_matrix_alike(case):
    tree = flooded(*case)
    if tree.n_basins > 1:
        matrix = tree.to_linkage()
        assert scipy_hierarchy.is_valid_linkage(matrix)
        assert matrix[-1, 3] == tree.n_basins
        theirs = np.append(0, scipy_hierarchy.fcluster(matrix, 0.025, "distance"))[tree.basins]
        assert_nests(theirs, tree.cut(level=0.025))
        assert_nests(tree.cut(level=0.025), theirs)


def test_a_file_of_version_1_opens_and_saves_again(tmp_path):
    Hierarchy.load(SAVED).save(tmp_path / "tree")
    assert [path.name for path in tmp_path.iterdir()] == ["tree"]
    for tree in (
        Hierarchy.load(tmp_path / "tree"),
        pickle.loads(pickle.dumps(Hierarchy.load(SAVED))),
    ):
        assert tree.basins.tolist() == [[1, 1, 2], [0, 3, 2]]
        assert tree.levels.tolist() == [0.25, 0.75]
        assert tree.cut().tolist() == [[1, 1, 2], [0, 2, 2]]
        assert tree.default_level == 0.4


def test_every_truncation_is_refused(tmp_path):
    data = SAVED.read_bytes()
    for length in range(0, len(data), 37):
        (tmp_path / "cut").write_bytes(data[:length])
        with pytest.raises(ValueError, match="truncated"):
            Hierarchy.load(tmp_path / "cut")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ncutws_hierarchy": 2}, "newer"),
        ({"ncutws_hierarchy": None}, "not a saved ncutws hierarchy"),
        ({"merges": [[0, 1], [1, 0]]}, "already one"),
        ({"merges": [[0, 1], [1, 9]]}, "nodes from 0 to 2"),
        ({"levels": [0.5, np.nan]}, "levels"),
        ({"levels": np.array([{}, {}])}, "damaged"),
    ],
)
def test_other_files_are_refused(tmp_path, change, message):
    with np.load(SAVED) as saved:
        members = {**saved, **change}
    np.savez(tmp_path / "x.npz", **{k: v for k, v in members.items() if v is not None})
    with pytest.raises(ValueError, match=message):
        Hierarchy.load(tmp_path / "x.npz")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_regions": 4}, "only 3 basins"),
        ({"n_regions": 0}, "n_regions"),
        ({"level": 1.5}, "level"),
        ({"n_regions": 2, "level": 0.1}, "not both"),
    ],
)
def test_impossible_cuts_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        Hierarchy.load(SAVED).cut(**options)


@given(masked_reliefs(), st.sampled_from([1, 4, 1000]))
def test_merging_in_rounds_still_spans_the_graph_along_its_edges(case, left):
    graph = ncutws.region_graph(ncutws.rainfall(case[0], mask=case[1]), relief=case[0])
    with mock.patch.multiple(_large_linkage, _LARGE_GRAPH=0, _SPECK=3, _NODES_LEFT=left):
        merges, means = _large_linkage.link_basins(
            graph.edges, graph.strengths, graph.lengths, graph.areas
        )
    assert set(map(tuple, merges)) <= set(map(tuple, graph.edges))
    assert len(merges) == len(single_linkage(graph.edges, graph.passes, graph.n_nodes))
    assert components(merges, graph.n_nodes)[1] == graph.n_nodes - len(means)
    for speck in np.flatnonzero(graph.areas <= 3):
        around = graph.strengths[(graph.edges == speck).any(axis=1)]
        if len(around):
            assert means[(merges == speck).any(axis=1)].min() <= around.min() * (1 + 1e-6)


def test_editing_the_labels_afterwards_changes_no_cut():
    labels = np.array([[1, 2, 3, 4]], np.int32)
    graph = ncutws.region_graph(labels, [[0.1, 0.1, 0.9, 0.9]])
    tree = ncutws.Hierarchy(labels, [[0, 1], [2, 3]], [0, 0])
    labels[:] = 1
    assert tree.cut().tolist() == [[1, 1, 2, 2]]
    assert ncutws.normalized_cut(graph, sigma_i=0.1, max_depth=1).cut().tolist() == [[1, 1, 2, 2]]


def test_a_flipped_bit_anywhere_is_harmless_or_named(tmp_path):
    basins = 1 + np.random.default_rng(0).integers(2, size=(60, 60))
    ncutws.Hierarchy(basins, [[0, 1]], [0.5]).save(path := tmp_path / "a.npz")
    data = path.read_bytes()
    for index in range(len(data)):
        path.write_bytes(data[:index] + bytes([data[index] ^ 1 << index % 8]) + data[index + 1 :])
        try:
            assert np.array_equal(ncutws.Hierarchy.load(path).basins, basins)
        except ValueError as error:
            assert "a.npz" in str(error)


def test_the_tree_is_a_parent_array():
    tree = ncutws.Hierarchy([[1, 2, 3, 0, 4]], [[1, 2], [0, 2]], [0.2, 0.7]).tree
    assert tree.parents.tolist() == [5, 4, 4, 3, 5, 5] and tree.n_leaves == 4


@given(masked_reliefs(), st.integers(1, 8), st.floats(0, 1), st.sampled_from([1, None]))
def test_small_regions_join_a_neighbour(case, min_size, level, connectivity):
    relief, mask = case
    tree = ncutws.contrast_hierarchy(relief, mask=mask, connectivity=connectivity)
    plain, labels = tree.cut(level=level), tree.cut(level=level, min_size=min_size)
    assert_nests(plain, labels)
    assert_labelling(labels, mask, connectivity or relief.ndim)
    whole = tree.cut(level=1)
    for label in range(1, labels.max() + 1):
        region = labels == label
        assert region.sum() >= min(min_size, np.isin(whole, whole[region]).sum())
    if np.bincount(plain.ravel())[1:].min() >= min_size:
        assert np.array_equal(labels, plain)
    most = tree.cut(level=0, min_size=min_size).max()
    for count in range(whole.max(), most + 1):
        assert tree.cut(count, min_size=min_size).max() == count


def test_a_small_region_crosses_its_weakest_border():
    tree = Hierarchy([[1, 1, 2, 3, 3, 4, 4]], [[2, 3], [1, 3], [0, 1]], [0.2, 0.5, 0.9])
    assert tree.cut(level=0, min_size=2).tolist() == [[1, 1, 2, 2, 2, 3, 3]]
    with pytest.raises(ValueError, match="only 3 regions can reach min_size"):
        tree.cut(4, min_size=2)
    with pytest.raises(ValueError, match="min_size"):
        tree.cut(min_size=-1)
