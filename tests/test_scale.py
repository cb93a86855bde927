"""Thick slices, oblong pixels, small objects and many regions."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from scenes import DISCS, METHODS, assert_labelling, disc_labels, discs, finds, noisy, overlaps
from scipy import ndimage
from skimage import data

import ncutws
from ncutws._core import memory
from ncutws.hierarchy._contours import seal_corners
from ncutws.testing.strategies import reliefs

compiled = pytest.mark.compiled


def cylinders(thickness):
    truth, plane = np.zeros((12, 128, 128), int), disc_labels(128, 18, 2)
    for number in range(1, 5):
        truth[2 * number : 2 * number + thickness, plane == number] = number
    return truth


@compiled
@pytest.mark.parametrize("method", ["default", "ncut"])
@pytest.mark.parametrize("thickness", [1, 2])
@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0)])
def test_an_object_may_fill_one_thick_slice(method, thickness, order):
    truth, spacing = cylinders(thickness).transpose(order), np.take((4, 1, 1), order)
    labels = ncutws.segment(noisy(100 + 150 * (truth > 0)), method=method, spacing=spacing)
    assert finds(labels, truth, 0.95)


@compiled
@pytest.mark.parametrize("method", ["default", "ncut", "isw"])
@pytest.mark.parametrize("step", [1.5, 2, 4])
@pytest.mark.parametrize("noise", [3, 12])
def test_the_true_spacing_does_no_harm(method, step, noise):
    z, y, x = np.ogrid[: int(72 / step), :96, :96]
    truth = np.zeros((z.size, 96, 96), int)
    for number, centre in enumerate([(24, 25, 25), (48, 70, 30), (36, 45, 72)], 1):
        truth[np.hypot(np.hypot(step * z - centre[0], y - centre[1]), x - centre[2]) < 18] = number
    image = noisy(ndimage.gaussian_filter(30.0 * (truth > 0), (2 / step, 1, 1)), noise)
    without, given = (
        overlaps(ncutws.segment(image, method=method, spacing=spacing, rng=0), truth).mean()
        for spacing in (None, (step, 1, 1))
    )
    assert given > without - 0.03


def test_the_nuclei_of_every_fourth_slice(shared):
    stack = ncutws.io.read_image(shared / "volumes/nuclei_3d.tif")[::4]
    labels = ncutws.segment(stack, spacing=(1.16, 0.26, 0.26))
    table = ncutws.io.region_table(labels, stack)
    assert np.count_nonzero((table["area"] > 1500) & (table["mean_0"] > 12000)) >= 16


@compiled
@pytest.mark.parametrize("masked", [False, True])
def test_chunks_of_thick_slices_agree_with_memory(masked):
    image = noisy(100 + 150 * (cylinders(1) > 0))
    options = {
        "spacing": (4, 1, 1),
        "mask": np.indices(image.shape).sum(0) > 40 if masked else None,
    }
    chunked = ncutws.dask.segment(da.from_array(image, (6, 50, 70)), 30, **options)
    assert np.array_equal(chunked.compute(), ncutws.segment(image, 30, **options))


@compiled
@pytest.mark.parametrize("method", [name for name in METHODS if name != "superpixels"])
def test_oblong_pixels_are_used_or_refused(method):
    image = np.repeat(discs(), 3, axis=1)
    if method not in ("default", "unfitted", "ncut"):
        with pytest.raises(ValueError, match=r"square pixels.*spacing"):
            ncutws.segment(image, method=method, spacing=(3, 1))
        return
    given, without = (
        ncutws.segment(image, method=method, spacing=s, rng=0) for s in ((3, 1), None)
    )
    assert finds(given, np.repeat(DISCS, 3, axis=1)) and not np.array_equal(given, without)


@compiled
@pytest.mark.parametrize("across", [1, 10, 30])
def test_plain_small_objects_raise_the_working_resolution(across):
    truth = disc_labels(1800, 5, across)
    labels = ncutws.segment(noisy(1000 + 500 * (truth > 0), dtype=np.uint16))
    assert finds(labels, truth, 0.6)


@compiled
def test_many_regions_raise_the_working_resolution():
    image = np.kron(data.astronaut(), np.ones((3, 3, 1), np.uint8))
    count = 2 * ncutws.build_hierarchy(image).n_basins
    labels = ncutws.segment(image, count)
    assert labels.max() == count
    assert np.array_equal(ncutws.build_hierarchy(image, n_regions=count).cut(count), labels)


@compiled
def test_every_cut_of_the_ncut_hierarchy_is_what_segment_gives():
    image = data.chelsea()[::2, ::2]
    tree = ncutws.build_hierarchy(image, method="ncut")
    assert np.array_equal(tree.cut(), ncutws.segment(image, method="ncut"))
    assert np.array_equal(tree.cut(), ncutws.segment_ncut(image))
    for count in 2, 60, 500:
        assert np.array_equal(tree.cut(count), ncutws.segment(image, count, method="ncut"))
        assert tree.cut(count).max() == count
        assert_labelling(tree.cut(count), None, 1)


@compiled
@pytest.mark.parametrize("method", METHODS)
def test_regions_connect_through_faces(method):
    mask = np.kron(np.eye(2), np.ones((30, 30))) > 0
    tree = ncutws.build_hierarchy(data.camera()[100:160, 200:260], method=method, mask=mask, rng=0)
    assert np.array_equal(tree.cut(2), ndimage.label(mask)[0])
    assert_labelling(tree.basins, mask, connectivity=1)


@compiled
@pytest.mark.parametrize("method", ["default", "unfitted", "ncut", "sw", "bsw", "pb"])
def test_a_contour_map_holds_water(method):
    disc = disc_labels(128, 40, 1) > 0
    markers = np.zeros(disc.shape, int)
    markers[64, 64], markers[2, 2] = 1, 2
    relief = ncutws.contour_map(noisy(100 + 100 * disc), method=method, rng=0)
    assert overlaps(ncutws.watershed(relief, markers), disc.astype(int))[0] > 0.9


@given(reliefs())
def test_sealed_lines_let_no_diagonal_step_through(relief):
    sealed = seal_corners(relief)
    assert (sealed >= relief).all()
    for level in np.unique(relief):
        by_faces = ndimage.label(relief <= level)[0]
        by_corners = ndimage.label(sealed <= level, np.ones((3,) * relief.ndim))[0]
        pairs = np.unique([by_corners[sealed <= level], by_faces[sealed <= level]], axis=1)
        assert pairs.shape[1] == by_corners.max()


@compiled
def test_large_disc_markers_take_little_memory():
    relief = np.random.default_rng(0).random((256, 256), np.float32)
    ncutws.stochastic_watershed(relief, trials=1, radius=2)
    memory.release()
    tracemalloc.start()
    ncutws.stochastic_watershed(relief, trials=50, radius=150, workers=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600 * relief.size


def test_a_lattice_in_a_rod_is_a_row_of_points():
    from ncutws.stochastic._lattices import random_lattices

    (marks,) = random_lattices((10000, 2, 2), (100, 3, 1), 50 / 40000, [np.random.default_rng(0)])
    assert marks.sum() == 50 and np.ptp(np.diff(np.nonzero(marks)[0])) <= 1


@compiled
def test_boundless_work_is_refused():
    relief = np.random.default_rng(0).random((512, 512), np.float32)
    with pytest.raises(ValueError, match="order is 1000000"):
        ncutws.segment_ncut(relief, order=10**6)
    for options in {"n_markers": 10**7}, {"n_markers": 10**5, "radius": 300}:
        with pytest.raises(ValueError, match="too many to simulate"):
            ncutws.stochastic_watershed(relief, trials=50, **options)
