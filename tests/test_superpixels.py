import numpy as np
import pytest
import tifffile
from command import save
from hypothesis import given
from hypothesis import strategies as st
from scenes import DISCS, assert_labelling, discs
from scipy import ndimage

import ncutws
from bench.superpixels import achievable_accuracy, unevenness
from ncutws import superpixel
from ncutws.features._resampling import decimate
from ncutws.testing.strategies import label_images, masked_reliefs, reliefs, seeds

compiled = pytest.mark.compiled


@given(masked_reliefs(), st.sampled_from([1, 2, 3]), st.data())
def test_any_count_gives_so_many_connected_regions(case, channels, data):
    relief, mask = case
    inside = np.ones(relief.shape, bool) if mask is None else mask
    n = data.draw(st.integers(ndimage.label(inside)[1], inside.sum()))
    image = np.stack([relief * (1 + channel) % 7 for channel in range(channels)], axis=-1)
    labels = ncutws.superpixels(image, n, mask=mask, channel_axis=-1)
    assert labels.max() == n
    assert_labelling(labels, mask, 1)


@given(reliefs())
def test_decimation_is_a_triangle_filter(relief):
    strides, expected = (2, 1, 4)[-relief.ndim :], relief.astype(float)
    for axis, stride in enumerate(strides):
        taps = (stride - abs(np.arange(1 - stride, stride))) / stride**2
        expected = ndimage.correlate1d(expected, taps, axis).take(
            range(0, relief.shape[axis], stride), axis
        )
    np.testing.assert_allclose(decimate(relief[..., None], strides)[..., 0], expected, atol=1e-4)


@given(label_images(), seeds, st.data())
def test_a_new_pixel_joins_the_nearer_of_its_two_neighbours(labels, seed, data):
    rng, axis = np.random.default_rng(seed), data.draw(st.integers(0, labels.ndim - 1))
    length = 2 * labels.shape[axis] - data.draw(st.integers(0, 1))
    places = np.add.outer([0, 1], np.arange(length)) // 2
    before, after = (labels.take(each, axis, mode="clip") for each in places)
    pixels = rng.integers(0, 3, (*before.shape, 2), np.uint8)
    means = rng.integers(0, 3, (labels.max(), 2)).astype(np.float32)
    near, far = (((pixels - means[each - 1]) ** 2).sum(axis=-1) for each in (before, after))
    expected = np.where(near <= far, before, after)
    assert np.array_equal(superpixel._doubled(labels, axis, pixels, means), expected)


@compiled
@pytest.mark.parametrize("n", [60, 700])
@pytest.mark.parametrize(
    "kind", ["grey", "colour", "bands", "flat", "ramp", "volume", "large", "offset"]
)
def test_pieces_are_even_and_follow_edges(kind, n):
    image, truth = discs(), DISCS > 0
    if kind in ("colour", "bands"):
        image = np.dstack(
            [
                discs(seed=seed) * (1.0 + 99 * seed * (kind == "bands"))
                for seed in range(3 if kind == "colour" else 6)
            ]
        )
    elif kind in ("flat", "ramp"):
        image, truth = (
            np.hypot(*np.ogrid[:300, :200]) ** 2 * (kind == "ramp"),
            np.zeros((300, 200), bool),
        )
    elif kind == "volume":
        image, truth = (np.stack([each[:128, :128]] * 24) for each in (image, truth))
    elif kind in ("large", "offset"):
        image, truth = (
            each.repeat(3, 0).repeat(3, 1) for each in (image + 1e12 * (kind == "offset"), truth)
        )
    labels = ncutws.superpixels(image, n, channel_axis=-1 if image.ndim > truth.ndim else None)
    assert_labelling(labels, None, 1)
    assert labels.max() == n and unevenness(labels) < 0.55
    assert achievable_accuracy(labels, [truth]) > (0.99 if n > 100 else 0.96)


@compiled
def test_compactness_shortens_the_borders():
    image = ndimage.gaussian_filter(np.random.default_rng(0).random((200, 200)), (1, 9))
    lengths = [
        ncutws.region_graph(ncutws.superpixels(image, 50, compactness=c)).lengths.sum()
        for c in (1, 300)
    ]
    assert lengths[1] < 0.8 * lengths[0]


@compiled
def test_pieces_are_round_in_space_not_in_pixels():
    image = np.random.default_rng(0).random((120, 360))
    table = ncutws.region_table(ncutws.superpixels(image, 50, compactness=100, spacing=(3, 1)))
    heights, widths = (np.mean(table[f"stop_{a}"] - table[f"start_{a}"]) for a in "yx")
    assert 2 < widths / heights < 4


@pytest.mark.parametrize("n", [0, 3, 5])
def test_an_impossible_count_gets_the_range(n):
    with pytest.raises(ValueError, match="between 4 and 4"):
        ncutws.superpixels(np.eye(4), n, mask=np.eye(4))


@compiled
def test_superpixels_are_a_method_of_the_command(tmp_path, out, run):
    path = save(tmp_path / "a.png")
    assert run(path, "-m", "superpixels", "-n", 30, "--compactness", 40, "--hierarchy") == 0
    expected = ncutws.superpixels(ncutws.io.read_image(path), 30, compactness=40)
    assert np.array_equal(tifffile.imread(out / "a.labels.tif"), expected)
    assert ncutws.Hierarchy.load(out / "a.hierarchy.npz").cut(2).max() == 2
