"""Distances, tables and periodic boxes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive import objects as naive
from scipy import ndimage
from skimage.measure import regionprops_table

import ncutws
from ncutws._core.grid import Grid
from ncutws.basins._measures import DIRECTIONS, measure_shapes
from ncutws.features._distance import corner_means
from ncutws.features._resampling import resample
from ncutws.testing import assert_same_partition
from ncutws.testing.strategies import label_images, markers, masked_reliefs, reliefs, seeds

compiled = pytest.mark.compiled


def spacings(ndim):
    return st.tuples(*[st.sampled_from([1.0, 1.0, 0.3, 2.5])] * ndim)


def wraps(ndim):
    return st.tuples(*[st.booleans()] * ndim)


@given(reliefs(), st.data())
def test_distances_are_exact(relief, data):
    mask, spacing, periodic = relief > 0, *(data.draw(s(relief.ndim)) for s in (spacings, wraps))
    found = ncutws.distance_transform(mask, spacing=spacing, periodic=periodic)
    np.testing.assert_allclose(found, naive.distances(mask, spacing, periodic), rtol=1e-6)


@compiled
@pytest.mark.parametrize("shape", [(450, 700), (3, 500, 40), (3, 40, 500)])
@pytest.mark.parametrize("periodic", [False, True])
def test_so_are_long_ones(shape, periodic):
    mask, spacing = np.ones(shape, bool), (0.7, 1, 1.2)[-len(shape) :]
    mask.flat[[5, 41 * 13]] = False
    found = ncutws.distance_transform(mask, spacing=spacing, periodic=periodic)
    np.testing.assert_allclose(found, naive.distances(mask, spacing, periodic), rtol=1e-6)


@given(reliefs(), st.data())
def test_corner_means(relief, data):
    periodic = data.draw(wraps(relief.ndim))
    found = corner_means(relief, Grid.of(relief.shape, 1, None, periodic))
    assert np.array_equal(found, naive.corner_means(relief, periodic))


@given(seeds, st.tuples(*[st.sampled_from([0.3, 1, 1, 2, 2.7])] * 2), st.sampled_from([1, 2, 3]))
def test_resampling(seed, steps, channels):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 4, (*rng.integers(1, 12, 2), channels), np.uint8)
    wanted = [range(start, start + rng.integers(1, 12)) for start in rng.integers(0, 4, 2)]
    found = resample(pixels, (0, 0), wanted, steps)
    np.testing.assert_allclose(found, naive.resampled(pixels, wanted, steps), atol=1e-5)


@given(masked_reliefs(), st.data())
def test_rain_wraps_round(case, data):
    (relief, mask), periodic = case, data.draw(wraps(case[0].ndim))
    connectivity = data.draw(st.integers(1, relief.ndim))
    found = ncutws.rainfall(relief, mask=mask, periodic=periodic, connectivity=connectivity)
    inside = np.ones(relief.shape, bool) if mask is None else mask
    assert_same_partition(found, naive.periodic_basins(relief, inside, periodic, connectivity))
    assert np.array_equal(np.unique(found[inside]), np.arange(found.max()) + 1)


@given(reliefs(), seeds, st.data())
def test_a_periodic_watershed_moves_with_its_relief(relief, seed, data):
    rng, periodic = np.random.default_rng(seed), data.draw(wraps(relief.ndim))
    relief, marks = relief + rng.random(relief.shape), data.draw(markers(relief.shape))
    moved = {"shift": rng.integers(0, 9, relief.ndim) * periodic, "axis": range(relief.ndim)}
    first = ncutws.watershed(relief, marks, periodic=periodic)
    second = ncutws.watershed(np.roll(relief, **moved), np.roll(marks, **moved), periodic=periodic)
    assert np.mean(np.roll(first, **moved) != second) <= 0.2  # one pixel may be two saddles


def test_a_label_floods_through_a_periodic_face():
    relief, marks = [[0, 5, 1, 3, 1]], [[1, 0, 2, 0, 0]]
    assert ncutws.watershed(relief, marks, periodic=True)[0, -1] == 1
    assert ncutws.watershed(relief, marks)[0, -1] == 2


@given(label_images(), st.data())
def test_contact_areas_of_labels_with_gaps(labels, data):
    labels, connectivity = (
        (labels - 1) * 1000 + 3 * (labels == 1).all(),
        data.draw(st.integers(1, 2)),
    )
    spacing, periodic = (data.draw(s(labels.ndim)) for s in (spacings, wraps))
    graph = ncutws.region_graph(
        labels, spacing=spacing, periodic=periodic, connectivity=connectivity
    )
    found = dict(zip(map(tuple, graph.values[graph.edges]), graph.contact_areas, strict=True))
    assert found == pytest.approx(naive.contact_areas(labels, spacing, periodic, connectivity))
    assert np.array_equal(np.append(0, graph.values)[graph.labels], labels)


@given(label_images(), st.data())
def test_lines_that_leave_a_region(labels, data):
    grid = Grid.of(labels.shape, None, None, periodic := data.draw(wraps(labels.ndim)))
    found = measure_shapes(labels, labels.max(), grid).exits[0]
    for count, step in zip(found, DIRECTIONS, strict=True):
        if labels.ndim == 3 or not step[1]:
            assert count == naive.exits(labels, 1, step[grid.solid_axes], periodic)


@given(label_images(), seeds, st.sampled_from([1, 7, 10**12]), st.data())
def test_the_table_agrees_with_scikit_image(labels, seed, factor, data):
    labels, spacing = labels - (labels.max() > 1), data.draw(spacings(labels.ndim))
    image = np.random.default_rng(seed).integers(0, 9, (*labels.shape, 2)) + 1e9
    table = ncutws.region_table(labels * np.int64(factor), image, spacing=spacing)
    values = [f"intensity_{name}" for name in ("mean", "std", "min", "max")]
    wanted = ["label", "area", "centroid", "bbox", "equivalent_diameter_area", "inertia_tensor"]
    theirs = regionprops_table(labels, image, wanted + values, spacing=spacing)
    pairs = {"area": theirs["area"], "label": theirs["label"] * factor}
    pairs |= {f"{name[10:]}_1": theirs[f"{name}-1"] for name in values}
    pairs["equivalent_diameter"] = theirs["equivalent_diameter_area"]
    for axis, name in enumerate("zyx"[-labels.ndim :]):
        pairs[f"centroid_{name}"] = theirs[f"centroid-{axis}"]
        pairs[f"start_{name}"] = theirs[f"bbox-{axis}"] * spacing[axis]
        pairs[f"stop_{name}"] = theirs[f"bbox-{axis + labels.ndim}"] * spacing[axis]
    for name, column in pairs.items():
        np.testing.assert_allclose(table[name], column, rtol=1e-12, atol=1e-6, err_msg=name)
    for row, label in enumerate(theirs["label"]):
        pixels = np.argwhere(labels == label)
        spread = np.linalg.eigvalsh(np.cov((pixels * spacing).T, bias=True)).clip(0)
        lengths = [table[f"axis_{name}_length"][row] for name in ("minor", "major")]
        assert lengths == pytest.approx(2 * np.sqrt((labels.ndim + 2) * spread[[0, -1]]), abs=1e-5)
        assert table["touches_border"][row] == ((pixels == 0) | (pixels + 1 == labels.shape)).any()


@compiled
@pytest.mark.parametrize("spacing", [(0.5, 0.5), (0.3, 0.9), (1, 1, 1), (2, 0.7, 0.7)])
def test_a_ball_and_a_box_have_their_exact_measures(spacing):
    ndim, name = len(spacing), "perimeter" if len(spacing) == 2 else "surface"
    places = np.moveaxis(np.indices([int(60 / step) for step in spacing]), 0, -1) * spacing - 29.8
    ball = ncutws.region_table(np.linalg.norm(places, axis=-1) < 24, spacing=spacing)
    assert ball[name] == pytest.approx(np.pi * 48 ** (ndim - 1), rel=0.01)
    for column in "equivalent_diameter", "axis_major_length", "axis_minor_length":
        assert ball[column] == pytest.approx(48, rel=0.01)
    box = ncutws.region_table((abs(places) < 21).all(axis=-1), spacing=spacing)
    assert box[name] == pytest.approx(2 * ndim * 42 ** (ndim - 1), rel=0.15)


def test_orientation_is_scikit_images():
    y, x = np.ogrid[-20:20, -20:20]
    labels = np.int32((y + 2 * x) ** 2 + 9 * (2 * y - x) ** 2 < 900)
    wanted = regionprops_table(labels, properties=["orientation"])["orientation"]
    assert ncutws.region_table(labels)["orientation"] == pytest.approx(wanted)


@given(seeds, st.sampled_from([2, 3]))
def test_a_region_that_wraps_keeps_its_shape(seed, ndim):
    rng, axes = np.random.default_rng(seed), range(ndim)
    labels = np.pad(ndimage.label(rng.random((5,) * ndim) < 0.5)[0], 1)
    shift = rng.integers(0, 7, ndim)
    plain = ncutws.region_table(labels)
    wrapped = ncutws.region_table(np.roll(labels, shift, axes), periodic=True)
    for name, by in zip("zyx"[-ndim:], shift, strict=True):
        plain[f"centroid_{name}"] = (plain[f"centroid_{name}"] + by) % 7
        for table in plain, wrapped:
            table[f"stop_{name}"] -= table.pop(f"start_{name}")
    for name in plain.keys() - {"orientation"}:
        np.testing.assert_allclose(wrapped[name], plain[name], atol=1e-6, err_msg=name)


def test_a_table_without_regions_has_its_columns(tmp_path):
    table = ncutws.region_table(np.zeros((4, 4), int), np.ones((4, 4)))
    assert list(table) == list(ncutws.region_table(np.ones((4, 4), int), np.ones((4, 4))))
    ncutws.io.write_table(tmp_path / "a.csv", table)
    assert (tmp_path / "a.csv").read_text().split() == [",".join(table)]


def test_a_calibrated_file_gives_its_units(tmp_path):
    ncutws.io.write_labels(tmp_path / "a.tif", np.ones((4, 6), int), spacing=(0.5, 0.25), unit="um")
    image, labels = ncutws.io.read_image(tmp_path / "a.tif"), np.ones((4, 6), int)
    assert ncutws.region_table(image)["area"] == ncutws.region_table(labels, image)["area"] == 3
    assert ncutws.region_table(labels, image, spacing=(1, 1))["area"] == 24


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ncutws.distance_transform([[0, 1, 2]]), "threshold"),
        (lambda: ncutws.distance_transform([[0, np.nan]]), "NaN"),
        (lambda: ncutws.distance_transform([[0, 1]], periodic=[True] * 3), "periodic"),
        (lambda: ncutws.region_table([[1, 1]], [[0, np.nan]]), "NaN"),
        (lambda: ncutws.region_table([[1, 1]], np.ones((3, 3))), "shape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
