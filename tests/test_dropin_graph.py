"""The drop-in region graphs against the installed scikit-image."""

import copy
import importlib
import inspect
import pickle
from unittest import mock

import networkx as nx
import numpy as np
import pytest
import skimage.graph as original
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data, segmentation

from ncutws.skimage import graph
from ncutws.skimage.graph import _normalized, _painting, _scan
from ncutws.testing.strategies import grids, reliefs, seeds

shapes = grids | st.tuples(st.integers(2, 20)) | st.tuples(*[st.integers(1, 3)] * 4)
# Whose graph it is; ours may still be arrays, or have been turned into dictionaries.
forms = st.sampled_from(["arrays", "dictionaries", "theirs"])


@st.composite
def scenes(draw, shapes=shapes):
    """An image rich in ties, labels of two regions or more, and a connectivity."""
    labels = draw(reliefs(shapes, (np.uint8, np.int32, np.int64)))
    assume(labels.min() < labels.max())
    rng = np.random.default_rng(draw(seeds))
    image = rng.integers(0, 3, labels.shape + draw(st.sampled_from([(), (3,)])))
    image = image.astype(draw(st.sampled_from([np.uint8, np.float32, np.int32])))
    return image * draw(st.sampled_from([1, 20])), labels, draw(st.integers(1, labels.ndim))


def build(form, name, *arguments, **options):
    rag = getattr(original if form == "theirs" else graph, name)(*arguments, **options)
    if form == "dictionaries":
        list(rag.edges)
    return rag


def assert_same_graph(ours, theirs, rtol=0):
    """The same nodes, neighbours and attributes, all in the same order."""

    def assert_same_attributes(found, expected):
        assert list(found) == [name for name in expected if name != "heap item"]
        for name, value in found.items():
            assert_allclose(value, expected[name], rtol=rtol)

    assert (len(ours), ours.number_of_edges()) == (len(theirs), theirs.number_of_edges())
    assert list(ours) == list(theirs)
    for node in theirs:
        assert_same_attributes(ours.nodes[node], theirs.nodes[node])
        assert list(ours[node]) == list(theirs[node])
        for other, edge in theirs[node].items():
            assert_same_attributes(ours[node][other], edge)


def add_colours(rag, src, dst):
    node = rag.nodes[dst]
    node["total color"] += rag.nodes[src]["total color"]
    node["pixel count"] += rag.nodes[src]["pixel count"]
    node["mean color"] = node["total color"] / node["pixel count"]


def colour_distance(rag, src, dst, n):
    return {"weight": np.linalg.norm(rag.nodes[dst]["mean color"] - rag.nodes[n]["mean color"])}


def pool_boundaries(rag, src, dst, n):
    edges = [edge for end in (src, dst) if (edge := rag[end].get(n))]
    count = sum(edge["count"] for edge in edges)
    return {"count": count, "weight": sum(e["count"] * e["weight"] for e in edges) / count}


CUTS = {
    "threshold": lambda module, labels, rag: module.cut_threshold(labels, rag, 5),
    "normalized": lambda module, labels, rag: module.cut_normalized(labels, rag),
    "hierarchical": lambda module, labels, rag: module.merge_hierarchical(
        labels, rag, 5, False, True, add_colours, colour_distance
    ),
}


@pytest.mark.parametrize(
    "name",
    [
        "RAG",
        "rag_mean_color",
        "rag_boundary",
        "cut_threshold",
        "cut_normalized",
        "merge_hierarchical",
    ],
)
def test_the_signature_is_the_same(name):
    def described(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(p.name, p.kind, p.default) for p in parameters]

    assert getattr(graph, name) is not getattr(original, name)
    assert described(graph) == described(original)


@given(scenes(), st.sampled_from([1, -1, 10**12]), st.sampled_from([None, [(200, 1)]]))
def test_bare_graphs_are_the_same(scene, stretch, more):
    _, labels, connectivity = scene
    arguments = labels.astype(int) * stretch, connectivity, more
    ours, theirs = graph.RAG(*arguments, name="x"), original.RAG(*arguments, name="x")
    assert (ours.next_id(), ours.graph) == (theirs.next_id(), theirs.graph)
    assert_same_graph(ours, theirs)


@given(scenes(), st.sampled_from(["distance", "similarity"]))
def test_colour_graphs_are_the_same(scene, mode):
    ours, theirs = (module.rag_mean_color(*scene, mode, 90) for module in (graph, original))
    assert_same_graph(ours, theirs, rtol=0 if mode == "distance" else 1e-13)


@given(scenes(), seeds, st.sampled_from([np.float32, np.float64]))
def test_boundary_graphs_are_the_same(scene, seed, dtype):
    _, labels, connectivity = scene
    edge_map = np.random.default_rng(seed).integers(0, 3, labels.shape).astype(dtype)
    ours, theirs = (m.rag_boundary(labels, edge_map, connectivity) for m in (graph, original))
    assert_same_graph(ours, theirs)
    assert {type(weight) for *_, weight in ours.edges(data="weight")} == {dtype}


def test_bands_and_full_records_change_nothing():
    rng = np.random.default_rng(0)
    labels, image = rng.integers(0, 40, (30, 40)), rng.random((30, 40))
    with (
        mock.patch.object(_scan, "_BAND_PIXELS", 300),
        mock.patch.multiple(_painting, _SMALL_PIXELS=0, _BAND_PIXELS=300),
    ):
        ours, theirs = (module.rag_boundary(labels, image) for module in (graph, original))
        assert_same_graph(ours, theirs, rtol=1e-13)
        ours, theirs = (module.rag_mean_color(image, labels) for module in (graph, original))
        expected = original.cut_threshold(labels, theirs, 0.01)
        assert_array_equal(graph.cut_threshold(labels, ours, 0.01), expected)
        assert_same_graph(ours, theirs)


@given(scenes(), forms, seeds, st.booleans())
def test_cut_threshold_is_the_same(scene, form, seed, in_place):
    ours, theirs = build(form, "rag_mean_color", *scene), original.rag_mean_color(*scene)
    thresh = np.random.default_rng(seed).choice([w for *_, w in theirs.edges(data="weight")])
    expected = original.cut_threshold(scene[1], theirs, thresh, in_place)
    assert_array_equal(graph.cut_threshold(scene[1], ours, thresh, in_place), expected, strict=True)
    assert_same_graph(ours, theirs)


@given(scenes(), forms, st.sampled_from([0.5, 10, np.inf]), st.booleans(), st.booleans())
def test_merging_colours_is_the_same(scene, form, thresh, rag_copy, in_place):
    ours, theirs = build(form, "rag_mean_color", *scene), original.rag_mean_color(*scene)
    options = thresh, rag_copy, in_place, add_colours, colour_distance
    expected = original.merge_hierarchical(scene[1], theirs, *options)
    assert_array_equal(graph.merge_hierarchical(scene[1], ours, *options), expected, strict=True)
    assert_same_graph(ours, theirs)


@given(scenes(), forms, st.sampled_from([0.7, 1, 1.5]))
def test_merging_boundaries_is_the_same(scene, form, thresh):
    labels = scene[1]
    edge_map = np.random.default_rng(0).integers(0, 3, labels.shape) * 1.0
    ours, theirs = (build(kind, "rag_boundary", labels, edge_map) for kind in (form, "theirs"))
    options = lambda *_: None, pool_boundaries
    renamed = graph.merge_hierarchical(labels, ours, 9, True, False, *options)
    # scikit-image reuses a name here, and loses each edge's count.
    assert renamed.max() + 1 == nx.number_connected_components(theirs)
    expected = original.merge_hierarchical(labels, theirs, thresh, False, True, *options)
    assert_array_equal(
        graph.merge_hierarchical(labels, ours, thresh, False, True, *options), expected
    )
    assert_same_graph(ours, theirs)


def test_a_subclass_merges_in_its_own_way():
    class Counting(graph.RAG):
        merges = 0

        def merge_nodes(self, *arguments):
            self.merges += 1
            return super().merge_nodes(*arguments)

    labels = np.array([[0, 1, 2, 3]])
    rag = Counting(data=graph.rag_mean_color([[0, 1, 2, 50]], labels))
    assert CUTS["hierarchical"](graph, labels, rag).tolist() == [[0, 0, 0, 1]]
    assert rag.merges == 2


@given(scenes(st.tuples(st.integers(2, 6), st.integers(2, 6))), forms, seeds, st.booleans())
def test_cut_normalized_is_the_same_but_for_the_sign_of_a_vector(scene, form, seed, in_place):
    labels, rng = scene[1], np.random.default_rng(seed)
    image = rng.uniform(0, 30, labels.max() + 1)[labels]
    thresh, cuts, loop = (
        rng.choice([0.001, 0.05, 0.3]),
        rng.choice([1, 4, 10]),
        rng.choice([1, 0.5]),
    )
    theirs = original.rag_mean_color(image, labels, mode="similarity")
    choose, signs_agree = importlib.import_module("skimage.graph._graph_cut").get_min_ncut, []

    def with_the_better_sign(vector, *rest):
        choices = choose(vector, *rest), choose(-vector, *rest)
        signs_agree.append(choices[0][1] == choices[1][1])
        return min(choices, key=lambda choice: choice[1])

    # The module that defines it differs between versions.
    with mock.patch.dict(choose.__globals__, get_min_ncut=with_the_better_sign):
        expected = original.cut_normalized(labels, theirs, thresh, cuts, in_place, loop, rng=0)
    ours = build(form, "rag_mean_color", image, labels, mode="similarity")
    result = graph.cut_normalized(labels, ours, thresh, cuts, in_place, loop)
    assert_array_equal(result, expected, strict=True)
    assert_same_graph(ours, theirs, rtol=1e-13)
    if all(signs_agree):
        assert_array_equal(
            original.cut_normalized(labels, theirs, thresh, cuts, True, loop, rng=1), result
        )


@pytest.mark.compiled
def test_cut_normalized_is_the_same_on_a_photograph():
    image = data.chelsea()[::2, ::2]
    labels = segmentation.slic(image, 150, compactness=30)
    rag = graph.rag_mean_color(image, labels, mode="similarity")
    result = graph.cut_normalized(labels, rag, thresh=0.01, in_place=False)
    assert len(np.unique(result)) > 5
    assert_array_equal(result, original.cut_normalized(labels, rag, thresh=0.01, rng=0))


@pytest.mark.compiled
def test_cut_normalized_needs_no_arpack():
    image = data.coffee()[::4, ::4]
    labels = segmentation.slic(image, n_segments=220, compactness=30)
    rag = graph.rag_mean_color(image, labels, mode="similarity", sigma=100)
    result = graph.cut_normalized(labels, rag)
    assert 5 < len(np.unique(result)) < labels.max()
    assert all(len(np.unique(result[labels == label])) == 1 for label in rag)


def test_loose_pieces_of_a_large_graph_come_off_without_a_solve():
    labels = np.random.default_rng(0).permutation(1200).reshape(2, 600)
    stripes = np.arange(600) // 3 + np.zeros((2, 1), int)
    rag = graph.rag_mean_color(70 * (stripes % 2), labels, mode="similarity")
    solver = mock.Mock(wraps=_normalized.smallest_eigenvectors)
    with mock.patch.object(_normalized, "smallest_eigenvectors", solver):
        regions = graph.cut_normalized(labels, rag)
    assert {len(call.args[2]) for call in solver.call_args_list} == {6}
    assert_array_equal(regions, labels.T.reshape(200, 6).min(axis=1)[stripes])


def test_cuts_follow_one_another_in_place():
    labels, image = np.array([[1, 2, 3, 4]]), np.array([[0, 1, 40, 41]])
    for thresh in (0.5, 2):
        rags = [m.rag_mean_color(image, labels, mode="similarity") for m in (graph, original)]
        for module, rag in zip((graph, original), rags, strict=True):
            module.cut_normalized(labels, rag, rng=0)
            module.cut_threshold(labels, rag, thresh)
        assert_same_graph(*rags, rtol=1e-13)


def test_a_bare_graph_is_cut_or_says_what_is_missing():
    labels = np.array([[1, 2, 3, 4]])
    assert graph.cut_normalized(labels, graph.RAG(labels), 0.5).tolist() == [[1, 1, 3, 3]]
    with pytest.raises(KeyError, match="weight"):
        graph.cut_threshold(labels, graph.RAG(labels), 1)


@pytest.mark.parametrize("cut", CUTS.values())
@pytest.mark.parametrize("shape", [(1, 1), (3, 4)])
def test_one_region_is_one_node(cut, shape):
    labels = np.full(shape, 7)
    for rag in graph.rag_mean_color(labels, labels), graph.rag_boundary(labels, labels):
        assert (list(rag.nodes(data="labels")), list(rag.edges)) == ([(7, [7])], [])
        assert len(np.unique(cut(graph, labels, rag))) == 1


@pytest.mark.parametrize("cut", CUTS.values())
@pytest.mark.parametrize(
    "labels",
    [np.uint8([[1, 255]]), np.int8([[-128, 127]]), np.array([[-1, 1]]), np.array([[3, 2**40]])],
)
def test_labels_may_fill_their_dtype(cut, labels):
    expected = [[labels.min()] * 2] if cut is CUTS["normalized"] else [[0, 1]]
    assert cut(graph, labels, graph.rag_mean_color([[0, 99]], labels)).tolist() == expected


@pytest.mark.parametrize("cut", CUTS.values())
def test_labels_that_are_not_in_the_graph(cut):
    labels = np.array([[1, 4, 6]])
    results = [
        cut(module, np.array([[1, 2, 4, 6, 9]]), module.rag_mean_color(labels * 2, labels))
        for module in (graph, original)
    ]
    assert_array_equal(*results)


@pytest.mark.parametrize("channels", [2, 4, 7])
def test_any_number_of_channels(channels):
    image = np.arange(2)[None, :, None] * np.ones(channels)
    rag = graph.rag_mean_color(image, np.array([[1, 2]]))
    assert rag.nodes[2]["mean color"].tolist() == [1] * channels
    assert rag[1][2]["weight"] == np.sqrt(channels)


def test_its_quirks_are_kept():
    square, row = np.array([[1, 2], [3, 4]]), np.arange(5)[None]
    for module in (graph, original):
        assert not module.rag_boundary(square, square * 1.0).has_edge(2, 3)
        stripes = module.rag_mean_color(255 * (row % 2), row, mode="similarity")
        assert not module.cut_normalized(row, stripes).any()
        assert len(module.RAG(0 * square)) == 0


@pytest.mark.parametrize(
    "reform",
    [
        np.asfortranarray,
        lambda array: np.broadcast_to(array, array.shape),
        lambda array: array.astype(array.dtype.newbyteorder(">")),
        lambda array: array.repeat(2, axis=1)[:, ::2],
        lambda array: array.astype(np.float16) if array.dtype == float else array,
        lambda array: array.astype(bool) if array.dtype == float else array,
    ],
)
def test_the_form_of_an_array_does_not_matter(reform):
    rng = np.random.default_rng(0)
    labels, image = rng.integers(0, 6, (5, 7)), rng.integers(0, 2, (5, 7)) * 1.0
    ours = graph.rag_boundary(reform(labels), reform(image))
    assert_same_graph(ours, original.rag_boundary(labels, image))
    for cut in CUTS.values():
        ours, clean = (graph.rag_mean_color(f(image), f(labels)) for f in (reform, np.array))
        assert_array_equal(cut(graph, reform(labels), ours), cut(graph, labels, clean))
        assert_same_graph(ours, clean)


LABELS, IMAGE = np.array([[1, 2, 2], [3, 3, 4]]), np.array([[0.0, 1, 2], [30, 31, 33]])


def edited(rag):
    rag.add_edge(4, 9, weight=1)
    rag.nodes[9]["labels"] = []
    rag[1][2]["weight"] = 99
    rag.remove_edge(3, 4)
    return rag


def merged(rag):
    rag.merge_nodes(1, 2, in_place=False)
    return rag


@pytest.mark.parametrize(
    "use",
    [
        edited,
        merged,
        copy.copy,
        copy.deepcopy,
        nx.Graph,
        nx.minimum_spanning_tree,
        lambda rag: rag.copy(),
        lambda rag: rag.subgraph([1, 2, 3]),
        lambda rag: pickle.loads(pickle.dumps(rag)),
        lambda rag: pickle.loads(pickle.dumps(edited(rag))),
    ],
)
def test_it_is_a_networkx_graph(use):
    ours, theirs = (use(module.rag_mean_color(IMAGE, LABELS)) for module in (graph, original))
    expected = original.cut_threshold(LABELS, nx.Graph(theirs), 5)
    assert_array_equal(graph.cut_threshold(LABELS, ours, 5, in_place=False), expected)
    assert_same_graph(ours, theirs)


@pytest.mark.parametrize("cut", CUTS.values())
def test_scikit_image_cuts_our_graphs(cut):
    ours, theirs = (module.rag_mean_color(IMAGE, LABELS) for module in (graph, original))
    assert isinstance(ours, original.RAG)
    assert_array_equal(cut(original, LABELS, ours), cut(original, LABELS, theirs))


@pytest.mark.parametrize(
    "call",
    [
        lambda m: m.rag_mean_color(IMAGE, LABELS, mode="other"),
        lambda m: m.rag_mean_color(IMAGE[:1], LABELS),
        lambda m: m.rag_mean_color(IMAGE[0], LABELS),
        lambda m: m.rag_mean_color(np.ones((2, 3, 2, 3)), LABELS),
        lambda m: m.rag_mean_color(IMAGE, LABELS / 2),
        lambda m: m.rag_boundary(LABELS, IMAGE[:1]),
        lambda m: m.rag_boundary(LABELS, np.ones((2, 3, 3))),
        lambda m: m.rag_boundary(-LABELS, IMAGE),
        lambda m: m.rag_boundary(LABELS * 1.0, IMAGE),
        lambda m: m.cut_threshold(LABELS * 1.0, m.rag_boundary(LABELS, IMAGE), 1),
        lambda m: m.cut_threshold(LABELS[:1], m.rag_boundary(LABELS, IMAGE), 1),
        lambda m: m.cut_threshold(LABELS, nx.freeze(m.rag_boundary(LABELS, IMAGE)), 1),
        lambda m: m.cut_threshold(LABELS, nx.DiGraph(), 1),
        lambda m: m.cut_normalized(LABELS, m.RAG()),
        lambda m: m.cut_normalized(LABELS, m.rag_boundary(LABELS, IMAGE), num_cuts=-1),
        lambda m: m.cut_normalized(LABELS, m.rag_boundary(LABELS, IMAGE), rng="seed"),
    ],
)
def test_bad_input_raises_the_same_type(call):
    with pytest.raises((TypeError, ValueError, LookupError, nx.NetworkXException)) as theirs:
        call(original)
    with pytest.raises(theirs.type):
        call(graph)


@pytest.mark.parametrize(("scale", "cause"), [(np.nan, "NaN"), (-1, "negative")])
def test_cut_normalized_refuses_weights_without_a_meaning(scale, cause):
    with pytest.raises(RuntimeError, match=cause):
        graph.cut_normalized(LABELS, graph.rag_boundary(LABELS, scale * IMAGE))
