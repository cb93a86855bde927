import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive import core, markers
from naive.stochastic import deep_minima
from scenes import assert_labelling

from ncutws.contrast import contrast_hierarchy
from ncutws.testing import assert_nests
from ncutws.testing.strategies import masked_reliefs, seeds

small = st.tuples(st.integers(1, 8), st.integers(1, 8)) | st.just((3, 4, 4))


@given(
    masked_reliefs(small), seeds, st.sampled_from([0.001, 0.05, 0.2, 0.5]), st.sampled_from([1, 2])
)
def test_a_cut_is_the_watershed_of_the_h_reconstruction(problem, seed, h, connectivity):
    relief, mask = problem
    mask = np.ones(relief.shape, bool) if mask is None else mask
    density = np.random.default_rng(seed).random(relief.shape, np.float32)
    labels = contrast_hierarchy(density, mask=mask, connectivity=connectivity).cut(level=h)
    minima = deep_minima(density.astype(float), mask, h, connectivity)
    expected = markers.flood(density, minima, mask, connectivity)
    assert_nests(labels, expected) and core.nests(expected, labels)


@given(masked_reliefs())
def test_with_plateaus_cuts_nest_and_keep_one_region_for_each_deep_minimum(problem):
    density, mask = problem[0] / 128, problem[1]
    inside = np.ones(density.shape, bool) if mask is None else mask
    tree = contrast_hierarchy(density, mask=mask)
    finer = tree.basins
    for h in (0, 1 / 128, 2 / 128, 0.25, 1):
        labels = tree.cut(level=h)
        assert_labelling(labels, mask, 1) and core.nests(finer, labels)
        assert labels.max() == deep_minima(density, inside, h, 1).max()
        finer = labels


def test_a_thin_diagonal_line_holds_water():
    labels = contrast_hierarchy(np.eye(9, dtype=np.float32)).cut()
    assert labels[0, -1] != labels[-1, 0]


@pytest.mark.parametrize(
    ("density", "level"),
    [
        (np.array([[0, 51, 0]], np.uint8), 0.2),
        (np.array([[0.0, 300, 150]]), 0.5),
        (np.array([[-1.5e308, 1.5e308, 0]]), 0.5),
        (2**62 + np.array([[0, 4, 3]]), 0.25),
    ],
)
def test_levels_lie_between_0_and_1(density, level):
    assert contrast_hierarchy(density).levels.tolist() == [level]


def test_nan_is_refused():
    with pytest.raises(ValueError, match="density contains NaN"):
        contrast_hierarchy([[0, np.nan]])
