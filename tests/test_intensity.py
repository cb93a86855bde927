"""Outliers, sparse objects and bands in unlike units."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from naive.intensity import judge
from scenes import DISCS, METHODS, disc_labels, discs, finds, noisy, overlaps
from skimage import data

import ncutws
from ncutws.features._kernels.outliers import judge_outliers
from ncutws.testing.strategies import masked_reliefs

compiled = pytest.mark.compiled
SCATTERED = np.unravel_index(np.random.default_rng(0).choice(256**2, 65, False), (256, 256))
FAULTS = {"pixel": (1, 1), "scattered": SCATTERED, "row": (3, slice(65))}
FAULTS["block"] = slice(60, 68), slice(60, 68)


def covering(labels, truth):
    return ncutws.metrics.region_scores([labels], [[truth]]).covering.ods


@given(masked_reliefs())
def test_outliers_are_judged_as_in_the_reference(case):
    planes = case[0].reshape(-1, *case[0].shape[-2:])
    mask = None if case[1] is None else case[1].reshape(planes.shape)
    indices = np.flatnonzero((planes != 1) & (True if mask is None else mask))
    kinds, stand_ins = np.empty(len(indices), np.uint8), np.empty(len(indices))
    levels = np.array([0.5]), np.array([1.5]), np.array([6.0])
    inside = np.empty((0, 0, 0), bool) if mask is None else mask
    judge_outliers((0, len(indices)), planes[..., None], inside, indices, levels, kinds, stand_ins)
    expected = [judge(planes, mask, np.unravel_index(i, planes.shape), 0.5, 1.5) for i in indices]
    assert kinds.tolist() == [kind for kind, _ in expected]
    np.testing.assert_allclose(stand_ins, [value for _, value in expected])


@compiled
@pytest.mark.parametrize("method", [name for name in METHODS if name != "superpixels"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_thousandth_of_the_pixels_changes_nothing_elsewhere(method, fault):
    image = discs(np.float32)
    assert finds(ncutws.segment(image, method=method, rng=0))
    for value in 65535, -3.4e38:
        image[FAULTS[fault]] = value
        labels = ncutws.segment(image, method=method, rng=0)
        assert overlaps(labels, DISCS + 1).min() > 0.75
        assert labels.max() <= (20 if fault == "block" else 17)


@compiled
@pytest.mark.parametrize("method", METHODS)
def test_a_missing_value_hardly_changes_a_photograph(method):
    photo = data.chelsea()[50:250, 100:400] / np.float32(255)
    expected = ncutws.segment(photo, method=method, rng=0)
    photo[100, 50] = -9999
    assert covering(ncutws.segment(photo, method=method, rng=0), expected) > 0.9


@compiled
@pytest.mark.parametrize("method", ["default", "unfitted", "pb"])
@pytest.mark.parametrize("noise", [0, 5])
def test_sparse_objects_on_a_blank_ground_are_found(method, noise):
    truth = np.pad(disc_labels(60, 5, 2), (100, 440))
    image = noisy(100 + 900 * (truth > 0), noise, np.uint16)
    image[400, 400] = 65535
    assert np.mean(truth > 0) < 0.001
    assert overlaps(ncutws.segment(image, method=method), truth).min() > 0.6


@compiled
@pytest.mark.parametrize("method", ["default", "unfitted", "ncut", "pb", "sw"])
@pytest.mark.parametrize("bands", [2, 3, 5])
def test_bands_count_alike_in_any_units(method, bands):
    image = np.dstack([discs(np.float32, seed) / 255 for seed in range(bands)])
    image[..., -1] = noisy(np.full(DISCS.shape, 30000), 3000, seed=9)
    assert finds(ncutws.segment(image, method=method, channel_axis=-1, rng=0))


@compiled
def test_specks_in_a_relief_or_an_edge_map_do_not_set_its_scale():
    clean = ncutws.gradient(discs())
    specked = clean.copy()
    specked[1, 1], specked[5, 60] = 65535, -9999
    for relief in clean, specked:
        assert finds(ncutws.contrast_hierarchy(relief, default_level=0.08).cut())
        assert finds(ncutws.build_hierarchy(discs(), relief).cut())
    difference = ncutws.stochastic_watershed(specked) - ncutws.stochastic_watershed(clean)
    assert np.mean(abs(difference) > 0.01) < 0.001


@compiled
@pytest.mark.parametrize("kind", ["discs", "sparse", "bands"])
@pytest.mark.parametrize("masked", [False, True])
def test_chunks_see_the_same_range(kind, masked):
    image = discs(np.uint16)
    if kind == "sparse":
        image = noisy(100 + 900 * np.pad(disc_labels(32, 3, 2) > 0, (50, 174)), dtype=np.uint16)
    image[SCATTERED] = image[63:66, 63:66] = 65535
    if kind == "bands":
        image = np.dstack([image, discs(np.uint16, 1) * 100])
    mask = np.hypot(*np.ogrid[-128:128, -128:128]) < 120 if masked else None
    chunked = ncutws.dask.segment(da.from_array(image, 64), mask=mask)
    assert np.array_equal(chunked.compute(), ncutws.segment(image, method="unfitted", mask=mask))


def test_a_hot_pixel_does_not_darken_an_overlay():
    image = discs(np.float32) / 255
    expected = ncutws.draw.outlines(image, DISCS)
    image[0, 0] = 200
    assert np.array_equal(ncutws.draw.outlines(image, DISCS)[1:], expected[1:])
