import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ncutws
from ncutws import testing


@st.composite
def trees(draw):
    """Few heights, so that many levels tie; and a mask that may fall apart."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    shape = draw(st.sampled_from([(1, 1), (1, 9), (7, 8), (3, 4, 5)]))
    relief, mask = rng.integers(0, 4, shape), rng.random(shape) < draw(st.sampled_from([0.5, 1]))
    mask.flat[0] = True
    return ncutws.build_hierarchy(relief, relief, mask=mask, channel_axis=None)


@given(trees())
def test_nodes_are_the_unions_that_the_merges_make(tree):
    masks = [tree.basins == label + 1 for label in range(tree.n_basins)]
    tops, nodes = np.arange(tree.n_basins), tree.nodes
    for merge in tree.merges:
        children = sorted(tops[merge])
        assert nodes.children[len(masks)].tolist() == children
        assert (nodes.parents[children] == len(masks)).all()
        tops[np.isin(tops, children)] = len(masks)
        masks.append(masks[children[0]] | masks[children[1]])
    assert len(nodes) == len(masks) and (nodes.parents[tops] == tops).all()
    assert nodes.levels.tolist() == [0] * tree.n_basins + tree.levels.tolist()
    for node, mask in enumerate(masks):
        pixels = np.argwhere(mask)
        np.testing.assert_array_equal(nodes.mask(node), mask)
        assert nodes.areas[node] == len(pixels)
        assert nodes.boxes[node].tolist() == [*pixels.min(axis=0), *pixels.max(axis=0) + 1]
    for pixel in np.ndindex(tree.shape):
        assert nodes.chain(pixel).tolist() == [n for n, mask in enumerate(masks) if mask[pixel]]


@given(trees(), st.sampled_from([None, 0, 0.2, 1]))
def test_a_cut_names_its_regions_by_their_ids(tree, level):
    ids = tree.nodes.cut(level=level)
    testing.assert_same_partition(ids + 1, tree.cut(level=level))
    for node in np.unique(ids[ids >= 0]):
        np.testing.assert_array_equal(ids == node, tree.nodes.mask(node))


def test_bad_ids_and_pixels_are_refused():
    nodes = ncutws.Hierarchy([[1, 2]], [[0, 1]], [0.5]).nodes
    for call, cause in [
        (lambda: nodes.mask(3), "node must be between 0 and 2"),
        (lambda: nodes.chain((0, 2)), "between 0 and 1"),
        (lambda: nodes.chain((0,)), "each of 2 axes"),
        (lambda: nodes.summed([1, 2, 3]), "values has shape"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
