"""The steps round a watershed, beside their originals."""

import importlib
import pickle
import platform
import warnings
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data, morphology

from ncutws._core import dropin, threads
from ncutws.skimage.segmentation import _flood
from ncutws.testing.strategies import (
    grids,
    label_images,
    markers,
    masked_reliefs,
    planes,
    reliefs,
    seeds,
)

KINDS = np.uint8, np.int16, np.int64, np.float32, np.float64
IS_X86 = platform.machine() in ("x86_64", "AMD64")  # elsewhere the originals fuse operations
one_of = st.sampled_from


def both(path):
    module, _, name = path.rpartition(".")
    return [getattr(importlib.import_module(root + module), name) for root in ("ncutws.", "")]


def outcome(function, *arguments, **options):
    try:
        with warnings.catch_warnings(action="ignore"):
            return function(*arguments, **options)
    except Exception as error:
        return type(error)


def assert_equal(ours, theirs, tolerance):
    assert type(ours) is type(theirs) or isinstance(theirs, int | np.integer)
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        ours, theirs = tuple(ours.values()), tuple(theirs.values())
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_equal(*pair, tolerance)
    elif isinstance(theirs, np.ndarray) and theirs.dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, tolerance, tolerance, strict=True)
    elif isinstance(theirs, np.ndarray):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    else:
        assert ours == theirs


def agree(path, *arguments, tolerance=0, **options):
    """Bands are a row or two here, so that their seams are tested."""
    ours, theirs = both(path)
    before = [np.copy(each) for each in arguments]
    with mock.patch.object(threads, "BAND_PIXELS", 16 if np.size(arguments[0]) < 999 else 1 << 17):
        found = outcome(ours, *arguments, **options)
    np.testing.assert_equal(list(arguments), before)
    assert_equal(found, outcome(theirs, *arguments, **options), tolerance)


@st.composite
def images(draw, shapes=grids, kinds=KINDS):
    image = draw(reliefs(shapes, kinds))
    image = image - 2 if image.dtype.kind != "u" and draw(st.booleans()) else image
    image = image / 7 if image.dtype.kind == "f" else image
    return np.asfortranarray(image) if draw(st.booleans()) else image


def structures(ndim):
    usual = [ndimage.generate_binary_structure(ndim, n + 1) for n in range(ndim)]
    return one_of([None, *usual, np.indices((3,) * ndim)[0] == 1])


@given(images(), st.data())
def test_distances(image, data):
    sampling = data.draw(st.none() | st.tuples(*[one_of([1, 0.3, 2.5])] * image.ndim))
    tolerance = 0 if sampling is None else 1e-15
    agree("scipy.ndimage.distance_transform_edt", image, sampling, tolerance=tolerance)


@pytest.mark.compiled
def test_long_distances():
    agree("scipy.ndimage.distance_transform_edt", np.arange(420 * 500).reshape(420, -1) % 170_011)


@given(images(), st.data())
def test_pieces_and_holes(image, data):
    structure = data.draw(structures(image.ndim))
    agree("scipy.ndimage.label", image, structure)
    agree("scipy.ndimage.binary_fill_holes", image, structure)


@given(reliefs(dtypes=(bool, np.uint8, np.int64)), one_of([None, 1, -1]), one_of([None, 1, 2, 3]))
def test_labels_of_equal_values(image, background, connectivity):
    agree("skimage.measure.label", image, background, True, connectivity)
    agree("skimage.segmentation.clear_border", np.pad(image, 1, "wrap"), (connectivity or 1) - 1)


@given(images(), one_of(["reflect", "mirror", "nearest", "wrap", "constant"]), st.data())
def test_gaussians(image, mode, data):
    widths = one_of([0, 0.1, 1, 2.3])
    sigma, exact = data.draw(widths | st.tuples(*[widths] * image.ndim)), 0 if IS_X86 else 1e-6
    if IS_X86 or image.dtype.kind == "f":
        agree("scipy.ndimage.gaussian_filter", image, sigma, mode=mode, tolerance=exact)
    options = {
        "preserve_range": data.draw(st.booleans()),
        "channel_axis": data.draw(one_of([None, 0, -1])),
    }
    agree("skimage.filters.gaussian", image, sigma, mode=mode, tolerance=exact, **options)


@pytest.mark.compiled
def test_a_gaussian_wider_than_a_strip():
    agree(
        "skimage.filters.gaussian",
        data.coffee(),
        3,
        channel_axis=-1,
        tolerance=0 if IS_X86 else 1e-12,
    )


@given(images(), one_of([2, 7, 256]))
def test_otsu(image, bins):
    agree("skimage.filters.threshold_otsu", image, bins)


@given(images(), one_of([1, 2, 2.0, 1 / 7, 2 / 7, np.float64(0.3), 0, 300]), st.data())
def test_extrema_of_a_height(image, h, data):
    for name in "h_maxima", "h_minima":
        agree(f"skimage.morphology.{name}", image, h, data.draw(structures(image.ndim)))


@given(images(), one_of([None, 1, 2]), st.booleans(), st.booleans())
def test_local_extrema(image, connectivity, indices, borders):
    for name in "local_maxima", "local_minima":
        agree(f"skimage.morphology.{name}", image, None, connectivity, indices, borders)


@given(images(), st.data())
def test_reconstruction(image, data):
    other, footprint = data.draw(images(st.just(image.shape))), data.draw(structures(image.ndim))
    for method, choose in (
        ("dilation", np.minimum),
        ("erosion", np.maximum),
        ("erosion", np.minimum),
    ):
        agree("skimage.morphology.reconstruction", choose(image, other), image, method, footprint)


@given(images(), st.data())
def test_peaks(image, data):
    round_one = (morphology.disk if image.ndim == 2 else morphology.ball)(2)
    choices = {
        "min_distance": one_of([1, 2, 3]),
        "threshold_abs": one_of([0, 1 / 7, 1, -1]),
        "threshold_rel": one_of([0.5, 1]),
        "exclude_border": one_of([False, False, 1, (0,) * (image.ndim - 1) + (2,)]),
        "num_peaks": one_of([1, 3]),
        "num_peaks_per_label": one_of([1, 2]),
        "footprint": one_of([np.ones((4,) * image.ndim), round_one, 1 - round_one]),
        "labels": reliefs(st.just(image.shape), (bool, np.int32)),
        "p_norm": one_of([1, 2]),
    }
    for _ in range(4):
        options = {"exclude_border": False} if data.draw(st.booleans()) else {}
        options |= data.draw(st.fixed_dictionaries({}, optional=choices))
        agree("skimage.feature.peak_local_max", image, **options)


@given(label_images(), seeds, one_of([(), (2,)]), one_of([None, 0.5, "uneven"]))
def test_tables(labels, seed, channels, spacing):
    names = "label area area_bbox bbox centroid centroid_local extent num_pixels euler_number"
    names += " inertia_tensor inertia_tensor_eigvals axis_major_length minor_axis_length"
    names += " equivalent_diameter intensity_mean max_intensity intensity_min intensity_std"
    names += " eccentricity orientation" * (labels.ndim == 2) + " perimeter" * (
        labels.ndim == 2 and spacing != "uneven"
    )
    image = np.random.default_rng(seed).integers(0, 9, (*labels.shape, *channels), np.uint8)
    spacing = (2, 0.3, 1)[: labels.ndim] if spacing == "uneven" else spacing
    arguments = (labels - 1) * 3, image, names.split()
    agree("skimage.measure.regionprops_table", *arguments, spacing=spacing, tolerance=1e-6)


@given(reliefs(dtypes=(bool, np.uint8, np.int64)), one_of(["thick", "inner", "outer"]), st.data())
def test_boundaries(labels, mode, data):
    labels = labels * data.draw(one_of([1, 255, -1])) if labels.dtype == np.int64 else labels
    connectivity, background = data.draw(one_of([1, 2, 3])), data.draw(one_of([0, 1, -1]))
    agree("skimage.segmentation.find_boundaries", labels, connectivity, mode, background)
    image = data.draw(images(one_of([labels.shape, (*labels.shape, 3)]), (np.uint8, np.float32)))
    outline = data.draw(one_of([None, (0, 0.5, 1)]))
    agree(
        "skimage.segmentation.mark_boundaries", image, labels, (1, 0, 0), outline, mode, background
    )


@given(reliefs(dtypes=(np.uint8, np.int64)), one_of(["avg", "overlay"]), st.data())
def test_painting(labels, kind, data):
    shapes = one_of([labels.shape, (*labels.shape, 3)])
    image = data.draw(st.none() | reliefs(shapes, (np.uint8, np.float32, np.float64)))
    choices = {
        "colors": one_of([["red", (0, 0.5, 1)], [(1, 0, 0)]]),
        "alpha": one_of([0.6, 1]),
        "bg_label": one_of([-1, 1]),
        "bg_color": one_of([None, "white", (1, 0, 1)]),
        "image_alpha": st.just(0.5),
    }
    options = data.draw(st.fixed_dictionaries({}, optional=choices))
    agree("skimage.color.label2rgb", labels * 2, image, kind=kind, tolerance=1e-6, **options)


@pytest.mark.skipif(not IS_X86, reason="the original rounds differently here")
@given(planes | grids, one_of([None, 1, 2, 3]), st.data())
def test_slic(shape, channels, data):
    image = data.draw(
        images(st.just(shape + (channels,) * bool(channels)), (np.uint8, np.float32, np.float64))
    )
    choices = {
        "compactness": one_of([0.1, 30]),
        "max_num_iter": one_of([1, 3]),
        "sigma": st.just(0.8),
        "spacing": st.just((2, 0.7, 1)[: len(shape)]),
        "convert2lab": st.booleans(),
        "enforce_connectivity": st.just(False),
        "min_size_factor": st.just(0.9),
        "max_size_factor": st.just(1),
        "start_label": st.just(0),
    }
    options = data.draw(st.fixed_dictionaries({}, optional=choices))
    count = data.draw(one_of([1, 4, 9, 30]))
    agree("skimage.segmentation.slic", image, count, channel_axis=channels and -1, **options)


PHOTO, COINS = data.chelsea(), data.coins()
MASK = COINS > 110
LABELS, DEPTH = ndimage.label(MASK)[0], ndimage.distance_transform_edt(MASK)
USUAL_CALLS = [
    ("scipy.ndimage.distance_transform_edt", [MASK], {"sampling": 0.5}),
    ("scipy.ndimage.label", [MASK], {"structure": np.ones((3, 3))}),
    ("scipy.ndimage.gaussian_filter", [DEPTH, 1.5], {"order": 0}),
    ("scipy.ndimage.binary_fill_holes", [MASK], {}),
    ("skimage.filters.gaussian", [PHOTO], {"channel_axis": -1}),
    ("skimage.filters.threshold_otsu", [DEPTH], {}),
    ("skimage.feature.peak_local_max", [DEPTH], {"min_distance": 7, "labels": MASK}),
    ("skimage.feature.peak_local_max", [DEPTH], {"footprint": np.ones((3, 3)), "labels": LABELS}),
    ("skimage.feature.peak_local_max", [COINS, 20], {}),
    ("skimage.morphology.extrema.h_maxima", [DEPTH, 1], {}),
    ("skimage.morphology.h_minima", [COINS, 20], {}),
    ("skimage.morphology.local_maxima", [DEPTH], {}),
    ("skimage.morphology.local_minima", [COINS], {}),
    ("skimage.morphology.reconstruction", [COINS // 2, COINS], {}),
    ("skimage.morphology.label", [COINS // 64], {}),
    ("skimage.measure.regionprops_table", [LABELS, COINS, ["area", "orientation", "solidity"]], {}),
    ("skimage.segmentation.slic", [PHOTO, 300], {"sigma": 1}),
    ("skimage.segmentation.slic", [np.float32(PHOTO)], {}),
    ("skimage.segmentation.find_boundaries", [LABELS], {}),
    ("skimage.segmentation.mark_boundaries", [COINS, LABELS], {}),
    ("skimage.segmentation.mark_boundaries", [COINS, np.int64(LABELS)], {}),
    ("skimage.segmentation.clear_border", [LABELS], {}),
    ("skimage.color.label2rgb", [LABELS, COINS], {}),
    ("skimage.color.label2rgb", [PHOTO[..., 0] // 9, PHOTO], {"kind": "avg"}),
]


@pytest.mark.compiled
@pytest.mark.parametrize(("path", "arguments", "options"), USUAL_CALLS)
def test_usual_calls_are_accelerated(path, arguments, options):
    with mock.patch.object(dropin.NotCovered, "__init__", side_effect=AssertionError):
        both(path)[0](*arguments, **options)
    if IS_X86 or "slic" not in path:
        agree(path, *arguments, tolerance=1e-9, **options)
    assert pickle.loads(pickle.dumps(both(path)[0])) is both(path)[0]


@pytest.mark.parametrize("path", sorted({path for path, _, _ in USUAL_CALLS}))
@pytest.mark.parametrize(
    "bad",
    [
        None,
        "a",
        [[1, 0]],
        np.zeros((0, 3)),
        np.full((3, 3), np.nan),
        np.ones(4, int),
        np.eye(3) * 1j,
    ],
)
def test_odd_input_goes_to_the_original(path, bad):
    if path.endswith(("h_maxima", "h_minima", "reconstruction")) and "nan" in str(bad):
        with pytest.raises(ValueError, match="NaN"):  # the original may crash
            both(path)[0](bad, bad if path.endswith("reconstruction") else 1)
    elif path.endswith(("h_maxima", "h_minima", "gaussian_filter")):
        agree(path, bad, 1)
    else:
        agree(path, *[bad] * (2 if path.endswith(("reconstruction", "mark_boundaries")) else 1))


@given(masked_reliefs(), one_of([1, 2]), st.data())
def test_pieces_of_a_mask_flood_side_by_side(case, connectivity, data):
    relief, mask = case
    arguments = relief, data.draw(markers(relief.shape, mask)), connectivity, None, mask
    with mock.patch.multiple(_flood, _GROUP_PIXELS=4, SMALL_PIXELS=0):
        agree("skimage.segmentation.watershed", *arguments)
