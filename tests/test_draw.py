import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive.outlines import border_pixels

from ncutws import Hierarchy, draw, rainfall, region_graph
from ncutws.graph._linkage import single_linkage
from ncutws.testing.strategies import grids, planes, reliefs

RAMP = np.linspace(0, 1, 48).reshape(6, 8)
ONE = np.ones(RAMP.shape, int)


def random_tree(relief):
    graph = region_graph(rainfall(relief, connectivity=1), connectivity=1)
    weights = np.random.default_rng(0).random(len(graph.edges))
    kept = single_linkage(graph.edges, weights, graph.n_nodes)
    return Hierarchy(graph.labels, graph.edges[kept], weights[kept])


@given(reliefs(planes, (np.int32,)), st.integers(1, 3))
def test_outlines_follow_the_borders(labels, thickness):
    image = np.full(labels.shape, 200, np.uint8)
    picture = draw.outlines(image, labels, color=(1, 2, 3), thickness=thickness)
    line, rim = border_pixels(labels, thickness), border_pixels(labels, thickness + 2)
    assert np.array_equal(picture[..., 2], np.where(line, 3, np.where(rim, 100, 200)))
    assert (image == 200).all()


@pytest.mark.compiled
def test_lines_thicken_with_the_image():
    labels = np.tile(np.arange(4000) // 2000, (1000, 1))
    assert (draw.outlines(np.zeros(labels.shape, np.uint8), labels)[0, :, 0] == 255).sum() == 5


@pytest.mark.parametrize(
    "image",
    [
        RAMP,
        RAMP * 255,
        RAMP * 1e-20,
        RAMP * 1e300,
        RAMP.astype(np.float16),
        (RAMP * 4095).astype(">u2"),
        (RAMP * 3000 - 1024).astype(np.int16),
        (RAMP * 47).round().astype(np.uint8),
        (RAMP * 1e6).astype(np.int64) + 10**12,
        np.dstack([RAMP] * 3),
        np.dstack([RAMP, RAMP < 0.5]),
    ],
)
def test_any_range_fills_the_grey_scale(image):
    assert np.abs(draw.outlines(image, ONE) - 255 * RAMP[..., None]).max() < 2


def test_odd_images_are_drawn():
    assert draw.outlines(np.where(RAMP > 0.5, RAMP, np.nan), ONE)[0].max() == 0
    assert draw.outlines(RAMP > 0.5, ONE)[-1].min() == 255
    assert draw.outlines(np.full((1, 1), -3.0), [[1]]).shape == (1, 1, 3)
    assert draw.outlines(np.stack([RAMP] * 5), ONE, channel_axis=0).max() == 255
    with pytest.raises(ValueError, match="image has shape"):
        draw.outlines(RAMP.T, ONE)


@given(reliefs(grids, (np.int64,)))
def test_mean_colors(labels):
    image = np.random.default_rng(0).integers(64, 256, (*labels.shape, 3), np.uint8)
    picture = draw.mean_colors(image, labels * -(2**40))
    for label in np.unique(labels):
        mean = image[labels == label].mean(axis=0) * (label != 0)
        assert np.abs(picture[labels == label] - mean).max() <= 0.5


@given(reliefs(planes))
def test_ucm_shows_the_levels(relief):
    tree = random_tree(relief)
    levels = np.pad(tree.ucm()[1:-1, 1:-1], (0, 1)) / (tree.levels.max(initial=0) or 1)
    expected = 255 * (1 - np.maximum(levels[::2, 1::2], levels[1::2, ::2]))
    assert np.abs(draw.ucm(tree) - expected).max() <= 0.51


def test_ucm_thickness():
    tree = Hierarchy([[1, 1, 1, 2, 2, 2]], [[0, 1]], [0.5])
    assert [(draw.ucm(tree, thickness=t) == 0).sum() for t in (1, 2, 3, 4)] == [1, 2, 3, 4]


@pytest.mark.parametrize(("shape", "shown"), [((9, 8), (9, 8)), ((6, 9, 8), (20, 18))])
def test_notebooks_get_a_png(shape, shown):
    tree = random_tree(np.random.default_rng(0).random(shape, np.float32))
    picture = imagecodecs.png_decode(tree._repr_png_())
    assert picture.shape == shown and picture.min() < picture.max()
