"""The drop-in watershed against the installed scikit-image."""

import inspect
import platform
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive import dropin as naive
from numpy.testing import assert_array_equal
from skimage import data, filters
from skimage.segmentation import watershed as original

from ncutws.skimage.segmentation import _flood, watershed
from ncutws.skimage.segmentation._kernels import ordered_flood, wave_flood
from ncutws.testing.strategies import grids, masks, reliefs, seeds

shapes = grids | st.tuples(st.integers(1, 30)) | st.tuples(*[st.integers(1, 3)] * 4)
image_types = (bool, np.uint8, np.int16, np.int64, np.float32, np.float64, ">f8")
marker_types = st.sampled_from([bool, np.uint8, np.int8, np.int32, np.int64, np.uint64, ">i2"])
# On Arm, scikit-image's wheels fuse a multiply-add, which only a power of two leaves exact.
COMPACTNESS = 2**-6 if platform.machine().lower() in ("arm64", "aarch64") else 0.02
MODES = [{}, {"watershed_line": True}, {"compactness": COMPACTNESS}, {"connectivity": 2}]
thorough = settings(max_examples=5 * settings.default.max_examples)


def both_queues(*arguments, **options):
    """The result of a small image, which must also be that of the path for large ones."""
    result = watershed(*arguments, **options)
    with mock.patch.object(_flood, "SMALL_PIXELS", 0):
        assert_array_equal(watershed(*arguments, **options), result, strict=True)
        with (  # every race is left for the trials to find
            mock.patch.object(_flood, "_last_likely_race", return_value=None),
            mock.patch.object(_flood.Flood, "_is_much_left", return_value=True),
        ):
            assert_array_equal(watershed(*arguments, **options), result, strict=True)
    return result


def scatter(shape, count, seed=0):
    markers = np.zeros(shape, np.int32)
    places = np.random.default_rng(seed).choice(markers.size, count, replace=False)
    markers.flat[places] = np.arange(1, count + 1)
    return markers


@st.composite
def marker_images(draw, shape):
    rng = np.random.default_rng(draw(seeds))
    labels = rng.integers(-1, draw(st.sampled_from([3, 100])), shape)
    marked = rng.random(shape) < draw(st.sampled_from([0.05, 0.2, 0.6]))
    return (labels * marked).astype(draw(marker_types))


@st.composite
def calls(draw):
    image = draw(reliefs(shapes, image_types))
    if image.dtype.kind == "f":
        image = image * draw(st.sampled_from([1, -1, 0.37, -1e30])) + draw(st.sampled_from([0, -1]))
    markers = draw(marker_images(image.shape) | st.sampled_from([None, None, 1, 4]))
    lines = draw(st.booleans())
    most = 1 if lines and image.size > 60 and image.ndim > 2 else image.ndim  # it would hang
    return (image, markers), {
        "connectivity": draw(st.integers(1, most)),
        "mask": draw(masks(image.shape)),
        "compactness": draw(st.sampled_from([0, 0, COMPACTNESS / 2, 1])),
        "watershed_line": lines,
    }


def test_the_signature_is_the_same():
    def described(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    assert described(watershed) == described(original)


@thorough
@given(calls())
def test_every_pixel_is_the_same(call):
    arguments, options = call
    expected = original(*arguments, **options)
    assert_array_equal(both_queues(*arguments, **options), expected, strict=True)


@thorough
@given(st.data(), reliefs(), seeds, st.sampled_from(MODES[:3]))
def test_any_footprint_gives_the_same(choices, image, seed, mode):
    rng = np.random.default_rng(seed)
    footprint = rng.random(rng.choice([1, 3, 3, 5][: 6 - image.ndim], image.ndim)) < 0.4
    footprint.flat[0] = True
    markers = choices.draw(marker_images(image.shape))
    offset = [size // 2 + int(rng.integers(2)) for size in footprint.shape]  # padded enough
    for centre in (None, offset):
        expected = original(image, markers, footprint, centre, **mode)
        assert_array_equal(both_queues(image, markers, footprint, centre, **mode), expected)


@pytest.mark.compiled
def test_a_footprint_of_a_thousand_cells():
    image, footprint = np.random.default_rng(0).integers(0, 3, (60, 70)), np.ones((33, 33))
    markers = scatter(image.shape, 5)
    assert_array_equal(both_queues(image, markers, footprint), original(image, markers, footprint))


@given(seeds, st.booleans())
def test_an_offset_never_reaches_round_the_edge(seed, lines):
    rng = np.random.default_rng(seed)
    image, markers = rng.random((5, 6)), scatter((5, 6), 4, seed)
    footprint, centre = np.ones((3, 4)), rng.integers(0, 2, 2)
    expected = naive.flood(image, markers, naive.steps_of(footprint, centre), lines)
    result = both_queues(image, markers, footprint, centre, watershed_line=lines)
    assert_array_equal(result, expected)


@pytest.mark.compiled
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kind", ["float", "uint8", "flat", "infinite"])
def test_photographs_give_the_same(kind, mode):
    relief = filters.sobel(data.camera()[:256, :320])
    relief = {
        "float": relief,
        "uint8": (255 * relief).astype(np.uint8),
        "flat": 0 * relief,
        "infinite": np.select([relief > 0.1, relief == 0], [np.inf, -np.inf], relief),
    }[kind]
    for markers in (scatter(relief.shape, 40), None):
        assert_array_equal(watershed(relief, markers, **mode), original(relief, markers, **mode))


@pytest.mark.compiled
def test_the_heap_is_replayed_only_as_far_as_markers_race():
    relief = np.random.default_rng(0).integers(1, 1000, (500, 500))
    markers = scatter(relief.shape, 100)
    replay = mock.patch.object(ordered_flood, "flood_by_heap", wraps=ordered_flood.flood_by_heap)
    with replay as heap:
        assert_array_equal(watershed(relief, markers), original(relief, markers))
        assert not heap.called
        relief[:3, :9], markers[1, [0, 8]] = 0, [101, 102]
        assert_array_equal(watershed(relief, markers), original(relief, markers))
        assert {call.args[3] for call in heap.call_args_list} == {0}


@pytest.mark.parametrize("mode", [*MODES, {"compactness": 1}])
def test_a_lone_race_is_noticed(mode):
    rng = np.random.default_rng(0)
    for _ in range(120):
        image, markers = rng.integers(0, 3, (4, 6)), np.zeros((4, 6), int)
        markers.flat[rng.integers(0, 24, 5)] = [1, 1, 1, 1, 2]
        assert_array_equal(both_queues(image, markers, **mode), original(image, markers, **mode))


def test_markers_of_one_label_race_under_compactness():
    image = np.array([[2, 0, 0, 2], [0, 2, 1, 0], [1, 2, 1, 2], [0, 1, 1, 2]])
    markers = np.array([[0, 0, 0, 0], [0, 0, 0, 2], [0, 0, 1, 0], [0, 1, 0, 0]])
    expected = original(image, markers, compactness=0.5)
    assert_array_equal(both_queues(image, markers, compactness=0.5), expected)


def test_a_claim_too_far_back_to_find_counts_as_fresh():
    front = np.repeat([6 << 32, 7 << 32], [5, 3000]) + np.arange(3005)
    is_fresh = getattr(wave_flood._is_fresh, "py_func", wave_flood._is_fresh)
    assert is_fresh(front, 7, 5) and is_fresh(front[:99], 7, 5) and not is_fresh(front[:99], 7, 4)


def test_minima_of_large_integers_are_not_rounded():
    image = np.array([1, 0, 1, 0, 1]) + 2**60
    assert_array_equal(watershed(image), original(image))
    assert watershed(image).max() == 2


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("form", ["fortran", "read-only", "big-endian", "strided", "float16"])
def test_the_form_of_an_array_does_not_matter(form, mode):
    def reform(array):
        if form == "read-only":
            return np.broadcast_to(array, array.shape)
        if form == "strided":
            return array.repeat(2, axis=1)[::-1].copy()[::-1, ::2]
        if form == "fortran":
            return np.asfortranarray(array)
        return array.astype(np.float16 if form == "float16" else array.dtype.newbyteorder(">"))

    rng = np.random.default_rng(0)
    image, mask = rng.integers(0, 4, (7, 9)) * 1.0, rng.random((7, 9)) < 0.9
    for markers in (scatter(image.shape, 5), None):
        hints = None if markers is None else reform(markers)
        result = watershed(reform(image), hints, mask=reform(mask), **mode)
        assert_array_equal(result, original(image, markers, mask=mask, **mode))


def test_fortran_ordered_markers_are_flooded():
    markers, mask = np.asfortranarray([[1, 0, 0], [0, 0, 2]]), np.ones((2, 3), bool, order="F")
    assert watershed(np.zeros((2, 3)), markers, mask=mask).tolist() == [[1, 1, 2], [1, 2, 2]]


@pytest.mark.parametrize("side", [5, pytest.param(14, marks=pytest.mark.compiled)])
def test_lines_on_a_plateau_expand_each_pixel_once(side):
    image, markers = np.zeros((side,) * 3), np.zeros((side,) * 3, int)
    markers[0, 0, 3], markers[3, 0, 0] = 1, 2
    expected = naive.flood(image, markers, naive.steps_of(np.ones((3, 3, 3)), 1), lines=True)
    assert_array_equal(both_queues(image, markers, 3, watershed_line=True), expected)
    if side == 5:
        assert_array_equal(original(image, markers, 3, watershed_line=True), expected)


@pytest.mark.compiled
def test_lines_finish_while_tied_markers_wait_above_the_plateau():
    image, markers = np.zeros((24,) * 3), np.zeros((24,) * 3, int)
    markers[0, 0, 3], markers[3, 0, 0], markers[-1, -1, -2:] = 1, 2, [3, 4]
    image[-1, -1, -2:] = 1
    labels = watershed(image, markers, 3, watershed_line=True)
    assert (labels[0, 0, -1], labels[-1, 0, 0], labels[9, 0, 9]) == (1, 2, 0)


def test_float_markers_must_be_whole():
    result = watershed(np.array([0.0, 1, 2]), np.array([1.0, 0, 2]))
    assert_array_equal(result, np.array([1.0, 1, 2]), strict=True)
    for bad in (1.5, np.nan, np.inf, 1j):
        with pytest.raises(TypeError, match="markers"):
            watershed(np.zeros(3), np.array([bad, 0, 2]))


def test_nan_is_refused_inside_the_mask_only():
    relief, markers = np.array([0, 1, np.nan, 1, 0]), np.array([1, 0, 0, 0, 2])
    for hints in (None, markers):
        with pytest.raises(ValueError, match=r"NaN.*mask"):
            watershed(relief, hints)
        assert watershed(relief, hints, mask=relief == relief).tolist() == [1, 1, 0, 2, 2]


@pytest.mark.parametrize(
    ("image", "markers", "options", "expected"),
    [
        ([0, 1, 2, 3], None, {"mask": [0, 1, 1, 1]}, [0] * 4),
        ([7] * 4, None, {}, [0] * 4),
        ([[0] * 10], [[1, *[0] * 8, 2]], {}, [[1] * 5 + [2] * 5]),
        ([[0] * 4], [[1, 1, 2, 2]], {"watershed_line": True}, [[1, 1, 2, 2]]),
        ([[0] * 3] * 2, [1, 0, 1], {}, [[1] * 3] * 2),
        ([[3]], [[2]], {}, [[2]]),
        ([], np.zeros(0, int), {}, []),
    ],
)
def test_its_quirks_are_kept(image, markers, options, expected):
    for function in (watershed, original):
        assert function(np.array(image), markers, **options).tolist() == expected


def test_a_marker_off_centre_loses_ground_as_in_scikit_image():
    y, x = np.indices((60, 100))
    depth = np.maximum(22 - np.hypot(y - 30, x - 30), 24 - np.hypot(y - 30, x - 67))
    markers = np.zeros(depth.shape, int)
    markers[30, 20], markers[30, 67] = 1, 2
    expected = original(-depth, markers, mask=depth > 0)
    assert_array_equal(watershed(-depth, markers, mask=depth > 0), expected)


def test_more_markers_than_the_image_dtype_holds():
    image = np.random.default_rng(0).integers(0, 256, (30, 30), np.uint8)
    assert len(np.unique(watershed(image, scatter(image.shape, 300)))) == 300


@pytest.mark.parametrize(
    "options",
    [
        {"markers": np.ones((2, 4), int)},
        {"markers": np.ones((2, 2, 3), int)},
        {"markers": "many"},
        {"markers": 0},
        {"mask": np.ones(3)},
        {"connectivity": np.ones(3)},
        {"connectivity": np.ones((2, 2))},
        {"connectivity": np.ones((3, 3)), "markers": None},
        {"offset": (1,)},
        {"offset": (-1, 1)},
        {"offset": (1.0, 1.0)},
        {"compactness": None},
        {"watershed_line": "yes"},
    ],
)
def test_bad_input_raises_the_same_type_and_names_the_argument(options):
    call = {"image": np.eye(2, 3), "markers": np.eye(2, 3, dtype=int), **options}
    with pytest.raises((TypeError, ValueError, ArithmeticError)) as theirs:
        original(**call)
    with pytest.raises(theirs.type, match=next(iter(options))):
        watershed(**call)


def test_an_oversized_image_is_refused_at_once():
    with pytest.raises(ValueError, match="too large"):
        watershed(np.broadcast_to(0.0, (50_000, 50_000)), 9)
