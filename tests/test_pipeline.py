"""What every entry point promises, whatever the method."""

import numpy as np
import pytest
from scenes import METHODS, assert_labelling
from skimage import data
from skimage.metrics import variation_of_information

import ncutws
from bench.nuclei_data import average_precision
from ncutws.testing import assert_same_partition

PHOTO = np.ascontiguousarray(data.astronaut()[:144:3, 150:330:3])
GREY = np.ascontiguousarray(PHOTO[..., 1])
Y, X = np.ogrid[: GREY.shape[0], : GREY.shape[1]]
RADIUS = np.hypot(Y - 24, X - 30)
ON_IMAGES = [ncutws.segment, ncutws.segment_ncut, ncutws.gradient]


@pytest.mark.compiled
@pytest.mark.parametrize("method", METHODS)
def test_every_method_segments_inside_a_mask(method):
    mask = RADIUS < 22
    image = np.where(mask[..., None], PHOTO / 255, np.nan)
    labels = ncutws.segment(image, 4, method=method, mask=mask, rng=1)
    assert labels.max() == 4
    assert_labelling(labels, mask)
    assert_labelling(ncutws.segment(GREY, method=method))
    strengths = ncutws.contour_map(PHOTO, method=method, rng=1)
    assert strengths.shape == GREY.shape and strengths.dtype == np.float32
    assert 0 <= strengths.min() < strengths.max() <= 1


@pytest.mark.compiled
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2, 3), (20, 30)])
def test_a_constant_image_is_one_region(method, shape):
    count = 1 if method == "superpixels" else None
    assert (ncutws.segment(np.full(shape, 0.5), count, method=method) == 1).all()


@pytest.mark.compiled
@pytest.mark.parametrize("method", ["default", "unfitted", "ncut", "sw"])
def test_volumes_and_many_channels(method):
    ball = np.linalg.norm(np.indices((20, 30, 30)).T * (2, 1, 1) - (20, 15, 15), axis=-1).T < 11
    noise = np.random.default_rng(0).normal(0, 0.05, (*ball.shape, 5))
    labels = ncutws.segment(ball + noise[..., 0], 2, method=method, spacing=(2, 1, 1))
    assert np.mean((labels == labels[10, 15, 15]) == ball) > 0.97
    labels = ncutws.segment(ball[10, ..., None] + noise[10], 2, method=method, channel_axis=-1)
    assert np.mean((labels == labels[15, 15]) == ball[10]) > 0.95


@pytest.mark.compiled
@pytest.mark.parametrize("function", [*ON_IMAGES, ncutws.rainfall])
def test_awkward_arrays_give_the_result_of_a_clean_copy(function):
    clean = GREY.astype(np.float32)
    read_only = clean.copy()
    read_only.flags.writeable = False
    strided = np.repeat(clean, 2, axis=1)[:, ::2]
    expected = function(clean)
    for awkward in (read_only, strided, clean.T.copy().T, clean.astype(">f4"), clean.astype("f2")):
        np.testing.assert_array_equal(function(awkward), expected)
    np.testing.assert_array_equal(function(GREY > 99), function((GREY > 99).astype(np.float32)))
    np.testing.assert_array_equal(clean, GREY)


@pytest.mark.compiled
@pytest.mark.parametrize("function", [ncutws.segment, ncutws.segment_ncut])
def test_the_encoding_hardly_matters(function):
    expected = [function(PHOTO)]
    opaque = np.dstack([PHOTO, np.full(GREY.shape, 255, np.uint8)])
    wide = PHOTO.astype(np.int16)
    for other in (PHOTO / 255, PHOTO * 1.0, (wide * 16).astype(np.uint16), wide * 8 - 1024, opaque):
        assert ncutws.metrics.region_scores([function(other)], [expected]).covering.ods > 0.95


@pytest.mark.compiled
def test_workers_change_nothing():
    image = np.kron(data.coffee(), np.ones((2, 2, 1), np.uint8))
    serial, threaded = (ncutws.build_hierarchy(image, workers=workers) for workers in (1, 3))
    np.testing.assert_array_equal(serial.basins, threaded.basins)
    np.testing.assert_array_equal(serial.merges, threaded.merges)
    np.testing.assert_array_equal(serial.levels, threaded.levels)


@pytest.mark.parametrize("function", [*ON_IMAGES, ncutws.rainfall])
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ([[0, np.nan]], "NaN.*mask"),
        ([[0, -np.inf]], "infinity"),
        (np.zeros((0, 4)), "empty"),
        (np.zeros(4), "dimensions"),
        (np.zeros((2,) * 5), "dimensions"),
        (np.zeros((2, 2), complex), "complex"),
        (np.zeros((2, 2), object), "object"),
        ([[1, 2], [3]], "rectangular"),
        (np.ma.masked_equal(np.eye(3), 1), "masked"),
        (np.broadcast_to(np.uint8(0), (50_000, 50_000)), "too large"),
    ],
)
def test_bad_arrays_are_named(function, bad, cause):
    with pytest.raises((TypeError, ValueError), match=f"(image|relief) .*{cause}"):
        function(bad)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_regions": 10**6}, "only .* basins"),
        ({"n_regions": 2, "level": 0.5}, "not both"),
        ({"method": "slic"}, "method must be one of"),
        ({"mask": np.ones((2, 2))}, "mask has shape"),
        ({"mask": np.zeros((12, 12))}, "mask is empty"),
        ({"channel_axis": 2}, "channel_axis"),
        ({"detail": 0}, "detail"),
        ({"detail": 2, "method": "pb"}, "detail"),
        ({"spacing": (1, 1, 1)}, "spacing"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ncutws.segment(GREY[:12, :12], **options)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32])
def test_a_broken_thin_contour_is_closed(dtype):
    ring = (abs(RADIUS - 15) < 0.5) & ~((abs(Y - 24) < 3) & (X > 30))
    image = np.random.default_rng(0).random(ring.shape)
    labels = ncutws.build_hierarchy(image, (ring * 255).astype(dtype)).cut()
    assert labels.max() == 2
    assert np.mean((labels == labels[24, 30]) == (RADIUS < 15)) > 0.97


@pytest.mark.parametrize("function", ON_IMAGES)
def test_a_span_that_would_overflow_is_refused(function):
    with pytest.raises(ValueError, match="spans more than float32"):
        function(np.array([[-3e38, 3e38]], np.float32))


def test_bad_contours_are_named():
    with pytest.raises(ValueError, match="contours has shape"):
        ncutws.build_hierarchy(GREY, np.zeros((3, 3)))
    with pytest.raises(ValueError, match="contours contains NaN"):
        ncutws.build_hierarchy(GREY, np.full(GREY.shape, np.nan))


@pytest.mark.compiled
@pytest.mark.parametrize("method", ["default", "unfitted", "sw"])
def test_segment_keeps_to_a_least_size(method):
    image = np.random.default_rng(0).random((8, 8)).repeat(12, 0).repeat(12, 1)
    labels = ncutws.segment(image, level=0, method=method, min_size=300)
    assert labels.max() > 1 and np.bincount(labels.ravel())[1:].min() >= 300


@pytest.mark.compiled
@pytest.mark.parametrize("noise", [0, 0.15])
def test_cells_come_from_bright_membranes_on_a_bright_ground(noise):
    y, x = np.ogrid[:90, :90]
    cells = y // 30 * 3 + x // 30 + 1
    walls = np.exp(-(np.minimum(abs((y + 15.5) % 30 - 15), abs((x + 15.5) % 30 - 15)) ** 2) / 4)
    image = 0.4 + 0.5 * walls + np.random.default_rng(0).normal(0, noise, walls.shape)
    assert average_precision(ncutws.build_hierarchy(image, image).cut(), cells) == 1
    fragments = (y // 10 * 9 + x // 10 + 1) * 1000
    labels = ncutws.build_hierarchy(image, image, fragments=fragments).cut()
    assert_same_partition(labels, cells)


def test_fragments_merge_by_the_gradient_without_contours():
    fragments = np.kron([[7, 3, 0], [-2, 9, 0]], np.ones((8, 8), int))
    tree = ncutws.build_hierarchy(np.isin(fragments, [7, -2]) * 1.0, fragments=fragments)
    assert_same_partition(tree.basins, fragments)
    assert_same_partition(tree.cut(2), np.kron([[1, 2, 0]], np.ones((16, 8), int)))
    with pytest.raises(ValueError, match="fragments has shape"):
        ncutws.build_hierarchy(np.eye(5), fragments=fragments)


@pytest.mark.parametrize(("name", "is_dark"), [("train.tif", True), ("sample_ovule.tif", False)])
def test_the_default_cut_of_real_membranes(shared, name, is_dark):
    image, truth = (
        ncutws.io.read_image(shared / "membranes" / k / name) for k in ("images", "labels")
    )
    labels = ncutws.build_hierarchy(image, 255 - image if is_dark else image).cut()
    assert variation_of_information(truth[truth > 0], labels[truth > 0]).sum() < 0.7
