import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive import contours as naive
from scipy import ndimage
from scipy.cluster import vq

import ncutws
from ncutws import contours, metrics
from ncutws._core.image import as_image
from ncutws.basins._cracks import list_faces
from ncutws.contours import _channels
from ncutws.contours._kernels.arcs import CHORD_REACH, paint_jumps, weigh_faces
from ncutws.contours._local import RADII, Cues, store
from ncutws.contours._pb import Strongest
from ncutws.testing.strategies import planes, reliefs, seeds

THINNED = [contours.pb, contours.multiscale_pb, contours.spectral_pb, contours.gpb]
DETECTORS = [contours.morphological_gradient, *THINNED]
compiled = pytest.mark.compiled

DISC = np.hypot(*(np.mgrid[:90, :150] - [[[44]], [[80]]])) < 27
NOISE = np.random.default_rng(0).normal(0, 0.03, (*DISC.shape, 3))
SCENE = (255 * (np.where(DISC[..., None], [0.8, 0.5, 0.2], [0.2, 0.3, 0.5]) + NOISE)).astype(
    np.uint8
)
OFF_OUTLINE = ndimage.distance_transform_edt(DISC) + ndimage.distance_transform_edt(~DISC)


@given(planes, st.sampled_from([(), (3,)]), seeds)
def test_morphological_gradient(shape, colour, seed):
    image = np.random.default_rng(seed).choice([0, 0.1, 0.5, 1], (*shape, *colour))
    image.flat[0], image.flat[-1] = 0, 1
    expected = naive.morphological_gradient(image)
    np.testing.assert_allclose(contours.morphological_gradient(image), expected, atol=1e-3)


@compiled
def test_the_morphological_gradient_has_no_seams_and_survives_an_offset():
    image = np.random.default_rng(0).choice([0, 0.1, 0.5, 1], (400, 350, 3))
    expected = naive.morphological_gradient(image)
    for shifted in image, 0.7 * image + 1e9 / 7:
        np.testing.assert_allclose(contours.morphological_gradient(shifted), expected, atol=1e-3)


def check_oriented_gradient(shape, seed, channel, scale):
    rng = np.random.default_rng(seed)
    cues = Cues.__new__(Cues)
    cues.shape, cues.bin_widths = shape, [30.0, 1.0]
    cues.planes = rng.choice([0, 3, 90, 255], (2, *shape)).astype(np.uint8)
    weights, found = np.zeros((2, 2, 4)), np.empty((2, 8, *shape), np.float32)
    weights[:, channel, scale] = 1, 0.5
    cues.sum(weights, functools.partial(store, found))
    expected = naive.oriented_gradient(cues.planes[channel], [30, None][channel], RADII[scale])
    np.testing.assert_allclose(found, [expected, expected / 2], atol=1e-5)


@compiled
@settings(max_examples=20)
@given(planes, seeds, st.integers(0, 1), st.integers(0, 3))
def test_half_disc_gradients(shape, seed, channel, scale):
    check_oriented_gradient(shape, seed, channel, scale)


@pytest.mark.parametrize(
    ("shape", "scale"),
    [
        ((2, 3), 2),
        pytest.param((73, 131), 1, marks=compiled),
        pytest.param((143, 255), 2, marks=compiled),
    ],
)
def test_tiles_leave_no_seam(shape, scale):
    check_oriented_gradient(shape, 0, 1, scale)


@compiled
@pytest.mark.parametrize("shape", [(1, 7), (20, 30), (90, 510)])
def test_textons_are_the_nearest_centres(shape):
    grey = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    samples = _channels._sample_responses(grey, None, np.random.default_rng(0))
    bank = _channels.filter_bank()
    centres = _channels._cluster(samples, 8)
    responses = np.stack([ndimage.correlate(grey.astype(float), taps) for taps in bank], axis=-1)
    places = np.random.default_rng(0).integers(grey.size, size=len(samples))
    np.testing.assert_allclose(samples, responses.reshape(grey.size, -1)[places], atol=1e-3)
    distances = np.linalg.norm(responses[:, :, None] - centres, axis=-1)
    chosen = np.take_along_axis(distances, _channels.textons(grey, None, 8)[..., None], -1)
    np.testing.assert_allclose(chosen[..., 0], distances.min(axis=-1), atol=0.02)


@compiled
def test_centres_are_those_of_k_means():
    points = np.random.default_rng(0).normal(0, 20, (512, 17)).astype(np.float32)
    expected = vq.kmeans2(points, points[:6], iter=10, minit="matrix")[0]
    np.testing.assert_allclose(_channels._cluster(points, 6), expected, atol=1e-3)


@given(st.tuples(st.integers(3, 9), st.integers(3, 9)), seeds)
def test_crests(shape, seed):
    oriented = np.random.default_rng(seed).random((8, *shape), np.float32)
    found = Strongest(shape)
    found.add((0, 0, *shape), oriented)
    expected = naive.crests(oriented.max(axis=0), oriented.argmax(axis=0))
    assert np.array_equal(found.strength, oriented.max(axis=0))
    assert np.array_equal(found.crests()[1:-1, 1:-1], expected[1:-1, 1:-1])


@given(reliefs(planes, (np.int32,)), seeds)
def test_jumps_of_eigenvectors(labels, seed):
    vectors = np.random.default_rng(seed).random((101, 3), np.float32)
    found = np.zeros(labels.shape, np.float32)
    paint_jumps(labels + 1, vectors, found)
    np.testing.assert_allclose(found[:-1, :-1], naive.corner_jumps(labels + 1, vectors), atol=1e-5)


@settings(max_examples=25)
@given(reliefs(st.tuples(st.integers(1, 9), st.integers(1, 9)), (np.int32,)), seeds)
def test_cracks_take_the_strength_along_their_chord(labels, seed):
    oriented = np.random.default_rng(seed).random((8, *labels.shape), np.float32)
    faces, edges, indices = list_faces(labels, int(labels.max()))
    weigh_faces(labels, oriented, faces, values := np.empty(len(faces), np.float32))
    found = sorted(zip(*(edges[indices] + 1).T, values, strict=True))
    assert found == naive.chord_cracks(labels, oriented, CHORD_REACH)


@compiled
@pytest.mark.parametrize("detector", DETECTORS)
@pytest.mark.parametrize("image", [SCENE, SCENE[..., 0], DISC], ids=["colour", "grey", "flat"])
def test_the_strongest_pixels_follow_the_outline(detector, image):
    relief = detector(image)
    assert (relief.shape, relief.dtype) == (DISC.shape, np.float32)
    assert 0 <= relief.min() < relief.max() <= 1
    assert (OFF_OUTLINE[relief > 0.7 * relief.max()] <= 2).all()
    assert np.array_equal(detector(image, workers=1), relief)


@compiled
@pytest.mark.parametrize("image", [SCENE, SCENE[..., 0], DISC], ids=["colour", "grey", "flat"])
def test_two_regions_are_the_disc_and_the_rest(image):
    labels = contours.gpb_owt_ucm(image).cut(n_regions=2)
    wrong = (labels == labels[44, 80]) != DISC
    assert wrong.sum() < 60
    assert (OFF_OUTLINE[wrong] < 2).all()


@compiled
def test_texture_alone_makes_a_boundary():
    rows, columns = np.mgrid[:60, :120]
    stripes = np.where(columns < 60, rows, columns) // 2 % 2.0
    profile = contours.pb(stripes, thin=False)[15:45].mean(axis=0)
    assert abs(profile.argmax() - 60) <= 3


@compiled
@pytest.mark.parametrize("detector", [contours.pb, contours.multiscale_pb, contours.gpb])
def test_thin_lowers_only_the_slopes(detector):
    thick, default, lines = (detector(SCENE, **o) for o in ({"thin": False}, {}, {"thin": True}))
    assert 0 < np.count_nonzero(lines) < lines.size / 3
    np.testing.assert_allclose(default, np.where(lines > 0, thick, thick / 2))


@compiled
@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image * np.uint16(257),
        lambda image: image * np.uint16(16),
        lambda image: image.astype(np.float32),
        lambda image: image.astype(np.int16) * 8 - 1000,
        lambda image: image * 1e-300,
        lambda image: (image - 128.0) * 1e306,
        lambda image: np.asfortranarray(image / 255),
    ],
)
def test_the_range_of_the_data_does_not_matter(convert):
    image = SCENE.copy()
    image[0], image[1] = 0, 255
    assert np.abs(contours.pb(convert(image), thin=0) - contours.pb(image, thin=0)).max() < 0.03


@compiled
def test_channels_may_come_first_and_in_any_number():
    assert np.array_equal(
        contours.gpb(np.moveaxis(SCENE, 2, 0), channel_axis=0), contours.gpb(SCENE)
    )
    five = np.dstack([0 * SCENE, SCENE[..., :2]])
    assert OFF_OUTLINE.flat[contours.gpb(five, channel_axis=-1).argmax()] <= 2


@compiled
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (1, 1, 3), (2, 2, 3), (40, 300, 3)])
def test_constant_and_tiny_images(shape):
    noise = np.random.default_rng(0).random(shape)
    for detector in DETECTORS:
        assert not detector(np.full(shape, 0.3)).any()
        assert 0 <= detector(noise).min() <= detector(noise).max() <= 1
    assert contours.gpb_owt_ucm(np.full(shape, 0.3)).n_basins == 1
    assert (contours.gpb_owt_ucm(noise).cut(level=1) == 1).all()


@compiled
def test_what_lies_outside_the_mask_has_no_effect():
    mask = np.ones(DISC.shape, bool)
    mask[:45, :30] = mask[45:, 30:40] = False  # two parts that touch at one corner
    holed = np.where(mask[..., None], SCENE / 255, np.nan)
    for detector in DETECTORS:
        relief = detector(holed, mask=mask)
        assert np.array_equal(relief, detector(SCENE / 255, mask=mask))
        assert not relief[~mask].any()
    assert np.array_equal(contours.gpb_owt_ucm(holed, mask=mask).cut(2), ndimage.label(mask)[0])


@pytest.mark.parametrize("detector", [*DETECTORS, contours.gpb_owt_ucm])
def test_bad_images_are_named(detector):
    with pytest.raises(ValueError, match="2 spatial dimensions"):
        detector(np.zeros((5, 6, 7)))
    with pytest.raises(ValueError, match="NaN"):
        detector(np.full((5, 6), np.nan))


@pytest.mark.parametrize("detector", THINNED)
def test_bad_thin_is_named(detector):
    with pytest.raises(ValueError, match="thin must be between 0 and 1"):
        detector(as_image(SCENE), thin=2)


def test_scores_on_the_benchmarks_samples(shared):
    samples = shared / "bsds500" / "samples"
    paths, truths = metrics.bsds500(samples)
    images = [ncutws.io.read_image(path) for path in paths.values()]

    def ods(results):
        return metrics.boundary_scores(results, truths, thresholds=np.arange(2, 16) / 40).ods

    published = ods(samples / "ucm2")
    assert ods(map(contours.gpb_owt_ucm, images)) > published - 0.02
    assert ods(map(contours.gpb, images)) > ods(map(contours.pb, images)) > published - 0.08
