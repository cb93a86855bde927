import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import ncutws
from ncutws._core.image import as_image
from ncutws.features._gaussian import smooth
from ncutws.testing.strategies import grids, masked_reliefs, seeds


def reference(image, sigma, spacing):
    squares = 0
    for axis, step in enumerate(spacing):
        sigmas = [sigma / other for other in spacing] + [0]
        order = [int(other == axis) for other in range(image.ndim)]
        ramp = ndimage.gaussian_filter1d(np.arange(99.0), sigma / step, order=1)[49]
        squares += (ndimage.gaussian_filter(image, sigmas, order) / (ramp * step)) ** 2
    return np.sqrt(squares.mean(axis=-1))


@given(grids, st.integers(1, 4), st.sampled_from([0.7, 1, 2.5]), seeds, st.booleans())
def test_equals_scipy(shape, channels, sigma, seed, stretched):
    image = np.random.default_rng(seed).integers(0, 256, (*shape, channels), np.uint8)
    spacing = (2 if stretched else 1, 1, 1)[: len(shape)]
    relief = ncutws.gradient(image, sigma, channel_axis=-1, spacing=np.multiply(spacing, 0.3))
    assert relief.dtype == np.float32
    np.testing.assert_allclose(relief, reference(image / 255, sigma, spacing), atol=1e-6)


@given(masked_reliefs())
def test_nothing_outside_the_mask_matters(case):
    image, mask = case
    inside = True if mask is None else mask
    hidden = ncutws.gradient(np.where(inside, image, np.nan), mask=mask, channel_axis=None)
    np.testing.assert_allclose(
        hidden, ncutws.gradient(image, mask=mask, channel_axis=None), atol=1e-4
    )
    flat = np.where(inside, np.float32(0.7), image)
    assert not ncutws.gradient(flat, mask=mask, channel_axis=None).any()


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_extreme_values_neither_vanish_nor_overflow(scale):
    image = np.random.default_rng(0).random((9, 9), np.float32)
    scaled = ncutws.gradient(image * np.float32(scale))
    np.testing.assert_allclose(scaled / scale, ncutws.gradient(image), rtol=1e-4)


@given(grids, st.sampled_from([0.7, 2.6, 4, 9.5]), st.sampled_from([1, 2]), seeds)
def test_smoothing_equals_scipy_and_keeps_flat_areas_flat(shape, sigma, stretch, seed):
    image = np.random.default_rng(seed).integers(0, 256, (*shape, 2), np.uint8)
    spacing = np.array((1, stretch, 1)[: len(shape)])
    expected = ndimage.gaussian_filter(image.astype(float), [*sigma / spacing, 0])
    np.testing.assert_allclose(
        smooth(as_image(image, -1, None, spacing), sigma).pixels, expected, atol=0.05
    )
    flat = smooth(as_image(np.full(shape, 0.7, np.float32), None, None, spacing), sigma)
    assert np.ptp(flat.pixels) == 0
