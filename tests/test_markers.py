import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive import core
from naive import markers as naive
from numpy.testing import assert_array_equal
from scenes import assert_labelling
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree

import ncutws
from ncutws._core.grid import Grid
from ncutws.graph._flooding import spanning_saddles, spread_labels
from ncutws.markers import watershed
from ncutws.testing.strategies import grids, masked_reliefs, seeds


@st.composite
def problems(draw, shapes=grids):
    """A relief, markers, a mask that holds at least one of them, and a connectivity."""
    relief, mask = draw(masked_reliefs(shapes))
    mask = np.ones(relief.shape, bool) if mask is None else mask
    rng = np.random.default_rng(draw(seeds))
    markers = rng.integers(-2, 4, relief.shape) * (rng.random(relief.shape) < 0.1)
    markers.flat[rng.choice(np.flatnonzero(mask))] = 9
    return relief, markers, mask, draw(st.integers(1, relief.ndim))


@given(problems(st.tuples(st.integers(1, 8), st.integers(1, 8)) | st.just((3, 4, 4))), seeds)
def test_without_ties_it_equals_the_naive_flood(problem, seed):
    relief, markers, mask, connectivity = problem
    relief = (relief + np.random.default_rng(seed).random(relief.shape)).astype(np.float32)
    labels = watershed(relief, markers, mask=mask, connectivity=connectivity)
    assert_array_equal(labels, naive.watershed(relief, markers, mask, connectivity))


@given(problems())
def test_with_ties_each_pixel_goes_to_a_label_that_reaches_it_first(problem):
    relief, markers, mask, connectivity = problem
    labels = watershed(relief, markers, mask=mask, connectivity=connectivity)
    markers = markers * mask
    assert labels.dtype == np.int32
    assert_array_equal(labels[markers != 0], markers[markers != 0])

    basins = core.rainfall(relief, mask, connectivity)
    for basin in np.unique(basins[markers != 0]):
        assert set(labels[basins == basin]) == set(markers[basins == basin]) - {0}
    claimed = labels * np.isin(basins, basins[markers != 0])
    lowest = naive.flood_levels(relief, claimed != 0, mask, connectivity)
    assert_array_equal(labels != 0, np.isfinite(lowest))
    for value in set(markers.flat) - {0}:
        own = labels == value
        within = naive.flood_levels(relief, claimed == value, own, connectivity)
        assert_array_equal(within[own], lowest[own])
        joined = ndimage.binary_propagation(
            markers == value, core.structure(relief.ndim, connectivity), own
        )
        assert_array_equal(joined, own)


@given(problems(), st.sampled_from([(1, 1, 1), (3, 1, 1), (1, 2, 0.5)]))
def test_a_plateau_goes_to_the_nearest_marker(problem, spacing):
    relief, markers, mask, connectivity = problem
    spacing = spacing[: relief.ndim]
    labels = watershed(0 * relief, markers, mask=mask, connectivity=connectivity, spacing=spacing)
    nearest = naive.distances(markers != 0, mask, spacing, connectivity)
    for value in set(labels.flat) - {0}:
        own = naive.distances(markers == value, mask, spacing, connectivity)
        np.testing.assert_allclose(own[labels == value], nearest[labels == value], rtol=0.01)


@given(problems())
def test_lines_separate_and_are_no_thicker_than_needed(problem):
    relief, markers, mask, connectivity = problem
    full = watershed(relief, markers, mask=mask, connectivity=connectivity)
    lined = watershed(relief, markers, mask=mask, connectivity=connectivity, lines=True)
    assert_array_equal(lined, full * (lined != 0))
    for pixel in zip(*np.nonzero(full), strict=True):
        around = core.neighbours(pixel, full.shape, connectivity)
        rivals = [other for other in around if lined[other] not in (0, full[pixel])]
        assert bool(rivals) == (lined[pixel] == 0)
        assert not (rivals and markers[pixel]) or any(markers[other] for other in rivals)


@given(masked_reliefs())
def test_without_markers_each_regional_minimum_gets_a_region(problem):
    relief, mask = problem
    inside = np.ones(relief.shape, bool) if mask is None else mask
    labels, minima = watershed(relief, mask=mask), 0
    for height in np.unique(relief[inside]):
        pools, count = ndimage.label(inside & (relief <= height), core.structure(relief.ndim))
        minima += sum(relief[pools == pool].min() == height for pool in range(1, count + 1))
    assert_labelling(labels, mask)
    assert labels.max() == minima


@pytest.mark.parametrize(
    "relief",
    [
        [0] * 10,
        [0, 1, 1, 1, 1, 1, 1, 1, 1, 0],
        [0, 5, 3, 3, 3, 3, 3, 3, 5, 0],
        [0, 1, 1, 2, 2, 2, 2, 1, 1, 0],
    ],
)
def test_plateaus_are_split_down_the_middle(relief):
    assert watershed([relief], [[1, *[0] * 8, 2]]).tolist() == [[1] * 5 + [2] * 5]


def test_an_off_centre_marker_splits_discs_like_a_centred_one():
    rows, columns = np.mgrid[:60, :100]
    discs = (np.hypot(rows - 30, columns - 28) < 22) | (np.hypot(rows - 30, columns - 65) < 24)
    relief = -ndimage.distance_transform_edt(discs)
    centred, shifted = np.zeros((2, *discs.shape), int)
    centred[30, [28, 65]] = shifted[30, [18, 65]] = 1, 2
    labels = watershed(relief, shifted, mask=discs)
    assert_array_equal(labels, watershed(relief, centred, mask=discs))
    assert (labels[:, :44] != 2).all() and (labels[:, 48:] != 1).all()


def test_lines_part_markers_that_touch():
    labels = watershed(np.zeros((1, 4)), [[1, 1, 2, 2]], lines=True)
    assert labels.tolist() == [[1, 1, 0, 2]]


def test_many_markers_keep_their_values_on_bytes():
    markers = np.zeros((30, 40))
    markers[::2, ::2] = 7 * np.arange(1, 301).reshape(15, 20)
    assert set(watershed(np.zeros((30, 40), np.uint8), markers).flat) == set(markers.flat) - {0}


@pytest.mark.parametrize(
    ("base", "step"),
    [(np.int64(2**62), 1), (np.uint64(2**63), 1), (1.0, 2.0**-50), (-1e300, 1e286)],
)
@pytest.mark.parametrize(("passes", "middle"), [((2, 3), 1), ((3, 2), 2)])
def test_wide_types_keep_their_order(base, step, passes, middle):
    relief = base + np.array([[0, passes[0], 1, passes[1], 0]], type(base)) * step
    assert watershed(relief, [[1, 0, 0, 0, 2]])[0, 2] == middle


@pytest.mark.compiled
@pytest.mark.parametrize("dtype", [">f4", np.float16, bool])
def test_memory_layout_and_type_do_not_matter(dtype):
    rng = np.random.default_rng(0)
    relief, markers = rng.integers(2, size=(9, 22)), rng.integers(-40, 4, (9, 11)).clip(0)
    mask = rng.random((9, 11)) < 0.9
    odd = watershed(relief.astype(dtype)[:, ::2], markers.T.copy().T, mask=mask.T.copy().T)
    assert_array_equal(odd, watershed(relief[:, ::2].astype(np.float32), markers, mask=mask))


def test_nan_is_fine_outside_the_mask():
    labels = watershed([[0, 1, np.nan, 1, 0]], [[1, 0, 3, 0, 0]], mask=[[1, 1, 0, 1, 1]])
    assert labels.tolist() == [[1, 1, 0, 0, 0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"markers": [[0, 0, 0]]}, "no markers"),
        ({"mask": [[0, 1, 0]]}, "no markers inside the mask"),
        ({"markers": [[1.5, 0, 2]]}, "markers must hold whole numbers"),
        ({"markers": [[np.nan, 0, 2]]}, "markers must hold whole numbers"),
        ({"markers": [[2**40, 0, 2]]}, "markers must fit"),
        ({"markers": [[1, 2]]}, "markers has shape"),
        ({"relief": [[0, np.nan, 0]]}, "NaN.*mask="),
        ({"spacing": (1, 0)}, "spacing"),
        ({"connectivity": 3}, "connectivity"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        watershed(**{"relief": [[0, 1, 0]], "markers": [[1, 0, 2]], **options})


@given(seeds)
def test_only_tied_nodes_depend_on_the_order_of_the_edges(seed):
    rng = np.random.default_rng(seed)
    edges, passes = rng.integers(20, size=(30, 2)), rng.integers(6, size=30).astype(float)
    marked, order = rng.integers(-9, 4, 20).clip(0), rng.permutation(30)
    labels, lakes, water = spread_labels(edges, passes, marked)
    others, other_lakes, other_water = spread_labels(edges[order], passes[order], marked)
    assert_array_equal(lakes, other_lakes)
    assert_array_equal(water, other_water)
    assert_array_equal(labels[lakes == 0], others[lakes == 0])


@pytest.mark.compiled
@pytest.mark.parametrize("shape", [(700, 600), (40, 90, 90)])
@pytest.mark.parametrize("levels", [6, 10**6])
def test_many_bands_agree_with_one_graph_and_one_thread(shape, levels):
    rng = np.random.default_rng(0)
    relief = rng.integers(1, levels, shape).astype(np.float32)
    markers = rng.integers(-3000, 9, shape).clip(0)
    assert_array_equal(watershed(relief, markers, workers=1), watershed(relief, markers, workers=3))
    graph = ncutws.region_graph(ncutws.rainfall(relief), relief=relief)
    matrix = coo_array((graph.passes, graph.edges.T.copy()), (graph.n_nodes,) * 2)
    _, passes = spanning_saddles(graph.labels, graph.n_nodes, relief, Grid.of(shape, None))
    assert_array_equal(passes, np.sort(minimum_spanning_tree(matrix).data))
