from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive import core as naive
from scenes import assert_labelling

import ncutws
from ncutws._core.grid import Grid
from ncutws.basins import _rainfall as basins
from ncutws.testing.strategies import masked_reliefs, reliefs


@given(masked_reliefs(dtypes=(np.float32, np.uint8)), st.integers(1, 3), st.integers(1, 60))
def test_equals_the_reference_wherever_the_seams_fall(case, connectivity, band_pixels):
    relief, mask = case
    connectivity = min(connectivity, relief.ndim)
    with mock.patch.multiple(basins, _BAND_PIXELS=band_pixels, _LEAST_BAND_SLICES=0):
        labels = ncutws.rainfall(relief, mask=mask, connectivity=connectivity)
        assert (
            basins.find_basins(relief, mask, Grid.of(relief.shape, connectivity))[1] == labels.max()
        )
    np.testing.assert_array_equal(labels, naive.rainfall(relief, mask, connectivity))
    assert_labelling(labels, mask, connectivity)


@given(reliefs())
def test_only_the_order_of_the_heights_matters(relief):
    expected = ncutws.rainfall(relief)
    for changed in (1 + 1e-13 * relief.astype(float), 2**60 + relief.astype(np.int64), relief**3):
        np.testing.assert_array_equal(ncutws.rainfall(changed), expected)


@pytest.mark.compiled
@pytest.mark.parametrize("shape", [(700, 900), (80, 50, 60)])
def test_workers_change_nothing(shape):
    relief = np.random.default_rng(0).integers(0, 3, shape, np.uint8)
    expected = ncutws.rainfall(relief, workers=1)
    for workers in (2, 7):
        np.testing.assert_array_equal(ncutws.rainfall(relief, workers=workers), expected)


@pytest.mark.parametrize("connectivity", [1, 2])
@pytest.mark.parametrize("shape", [(7, 7), (1, 9), (9, 1), (5, 1, 5), (5, 5, 5)])
def test_the_densest_pits_fit(shape, connectivity):
    grid = np.indices(shape)
    for relief in (grid.sum(axis=0) % 2, (grid % 2).max(axis=0)):
        labels = ncutws.rainfall(relief.astype(np.uint8), connectivity=connectivity)
        np.testing.assert_array_equal(labels, naive.rainfall(relief, None, connectivity))


def test_a_mask_makes_its_own_pit_and_may_hide_nan():
    labels = ncutws.rainfall([[np.nan, 1, 2, 3]], mask=[[0, 1, 1, 1]])
    assert labels.tolist() == [[0, 1, 1, 1]]
