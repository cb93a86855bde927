"""Splitting masks, finding nuclei, and their commands."""

import csv
import itertools
import json

import dask.array as da
import numpy as np
import pytest
import tifffile
from command import names, times
from hypothesis import given, settings
from hypothesis import strategies as st
from naive import objects as naive
from PIL import Image
from scenes import assert_labelling
from scipy import ndimage
from skimage import data

import ncutws
from bench.nuclei_data import average_precision, read_set
from bench.particles import nuclei, touching_balls
from ncutws.cli import main
from ncutws.objects import network
from ncutws.objects import nuclei as finding
from ncutws.objects._kernels import clear_haze
from ncutws.testing import assert_nests, assert_same_partition
from ncutws.testing.strategies import planes, reliefs, seeds

compiled = pytest.mark.compiled
TABLE, PLOT = "ncutws-run.objects.csv", "ncutws-run.sizes.png"


@given(reliefs(), st.data())
def test_objects_cover_the_mask_and_lie_within_its_pieces(relief, data):
    mask, connectivity = relief > 0, data.draw(st.integers(1, relief.ndim))
    labels = ncutws.split_objects(mask, connectivity=connectivity)
    assert np.array_equal(labels > 0, mask)
    if mask.any():
        assert_labelling(labels, mask, connectivity)
        assert_nests(labels, naive.pieces(mask))


@compiled
@pytest.mark.parametrize(
    ("shape", "spacing"), [((500, 500), None), ((100,) * 3, None), ((50, 120, 120), (2.5, 1, 1))]
)
def test_touching_balls_part(shape, spacing):
    truth = touching_balls(shape, (7, 21), spacing)
    assert naive.pieces(truth > 0).max() < 0.7 * truth.max()
    assert average_precision(ncutws.split_objects(truth > 0, spacing=spacing), truth) >= 0.98


@compiled
@given(seeds, st.booleans())
def test_rods_and_ellipses_stay_whole(seed, is_rod):
    rng = np.random.default_rng(seed)
    angle, width = rng.uniform(0, np.pi), rng.uniform(2, 14)
    y, x = np.indices((150, 150)) - 75 + rng.random((2, 1, 1))
    along, across = y * np.cos(angle) + x * np.sin(angle), x * np.cos(angle) - y * np.sin(angle)
    along = along - along.clip(-55, 55) if is_rod else along / 4
    assert ncutws.split_objects(np.hypot(along, across) < width).max() == 1


@compiled
def test_a_diameter_keeps_small_lobes_on():
    y, x = np.ogrid[:60, :80]
    mask = (np.hypot(y - 30, x - 30) < 20) | (np.hypot(y - 30, x - 55) < 6)
    assert ncutws.split_objects(mask).max() == 2
    assert ncutws.split_objects(mask, 40).max() == 1
    assert ncutws.split_objects(mask, 4, spacing=(0.1, 0.1)).max() == 1


@compiled
def test_a_particle_that_wraps_is_one():
    truth = touching_balls((200, 200), (7, 21))
    moved = np.roll(truth, (90, 70), (0, 1))
    assert average_precision(ncutws.split_objects(moved > 0, periodic=True), moved) == 1
    assert ncutws.split_objects(moved > 0, periodic=[True, False]).max() > truth.max()


@pytest.mark.parametrize("value", [0, 1])
def test_empty_and_full_masks(value):
    assert (ncutws.split_objects(np.full((5, 6), value)) == value).all()


@settings(max_examples=2)
@given(seeds)
@pytest.mark.parametrize(("kind", "channels"), [("fluorescent", 1), ("stained", 3)])
@compiled
def test_the_network_agrees_with_plain_convolutions(kind, channels, seed):
    rng = np.random.default_rng(seed)
    planes = rng.integers(-1, 4, (*2 * rng.integers(1, 24, 2), channels)).astype(np.float32)
    found = network.predict(kind, planes)
    np.testing.assert_allclose(found, naive.network(kind, planes), rtol=1e-3, atol=1e-3)


def test_the_networks_are_small():
    assert network.WEIGHTS.stat().st_size < 1_000_000


@compiled
@pytest.mark.parametrize(
    ("shape", "radius", "spacing"),
    [
        ((200, 200), 3.5, None),
        ((300, 300), 10, None),
        ((1500, 1500), 70, None),
        ((150, 300), 10, (2, 1)),
        ((40, 150, 150), 12, (3, 1, 1)),
    ],
)
def test_nuclei_are_found_at_any_scale(shape, radius, spacing):
    image, truth = nuclei(shape, radius, spacing)
    assert average_precision(ncutws.segment_nuclei(image, spacing=spacing), truth) > 0.9


@compiled
def test_the_encoding_does_not_matter():
    image, truth = nuclei((200, 200))
    blue = np.dstack([0 * image, image // 90, image // 7]).astype(np.uint8)
    stained = (235 - (image[..., None] - 300.0).clip(0) / [6, 6, 12]).astype(np.uint8)
    specked = np.where(np.random.default_rng(0).random(image.shape) < 5e-4, 65535, image)
    for variant in image * 1e-9, image + 1e12, blue, stained, specked:
        assert average_precision(ncutws.segment_nuclei(variant), truth) > 0.9
    assert average_precision(ncutws.segment_nuclei(stained[..., 0]), truth) > 0.7


@compiled
def test_tiles_and_threads_change_nothing(monkeypatch):
    image, _ = nuclei((400, 330))
    whole = ncutws.segment_nuclei(image, workers=1)
    monkeypatch.setattr(finding, "_TILE", 90)
    assert np.array_equal(ncutws.segment_nuclei(image, workers=3), whole)


@compiled
def test_what_lies_outside_a_mask_does_not_count():
    image, truth = nuclei((200, 200))
    mask = np.broadcast_to(np.arange(200) < 120, image.shape)
    labels = ncutws.segment_nuclei(np.where(mask, image, np.nan), mask=mask)
    assert not labels[~mask].any() and average_precision(labels, truth * mask) > 0.85


@compiled
@pytest.mark.parametrize("shape", [(1, 1), (7, 300), (256, 256), (256, 256, 3), (12, 100, 100)])
@pytest.mark.parametrize(("ground", "noise"), [(0, 0), (255, 0), (1, 2), (100, 10), (230, 5)])
def test_a_blank_field_has_no_nuclei(shape, ground, noise):
    image = np.random.default_rng(0).normal(ground, noise, shape).clip(0, 255).astype(np.uint8)
    assert not ncutws.segment_nuclei(image).any()


@compiled
def test_a_channel_must_be_chosen():
    image, truth = nuclei((128, 128))
    for count in 2, 3:
        dyes = np.dstack([image.T * 20] * (count - 1) + [image])
        with pytest.raises(ValueError, match="channel="):
            ncutws.segment_nuclei(dyes)
        assert average_precision(ncutws.segment_nuclei(dyes, channel=count - 1), truth) > 0.9


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ncutws.split_objects(np.arange(9).reshape(3, 3)), "threshold it first"),
        (lambda: ncutws.split_objects(np.eye(9), 0.1), "between 1 and 18"),
        (lambda: ncutws.split_objects(np.eye(9), -1), "diameter"),
        (lambda: ncutws.segment_nuclei(np.eye(9), 1000), "units of the spacing"),
        (lambda: ncutws.segment_nuclei(np.eye(9), channel=1), "only the channels 0 to 0"),
    ],
)
def test_bad_input_says_what_to_do(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(("kind", "least"), [("fluorescence", 0.84), ("stained", 0.6)])
def test_real_nuclei(shared, kind, least):
    pairs = read_set(shared / "nuclei" / kind / "val")
    assert np.mean([average_precision(ncutws.segment_nuclei(a), b) for a, b in pairs]) > least


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def save(path, image, **options):
    path.parent.mkdir(exist_ok=True)
    calibration = {"resolution": (2, 2), "metadata": {"unit": "um", **options}}
    tifffile.imwrite(path, image, imagej=True, **calibration)


@compiled
def test_the_nuclei_command_writes_one_table_in_the_files_units(tmp_path, out):
    image, _ = nuclei((128, 128))
    save(tmp_path / "in/a.tif", image)
    save(tmp_path / "in/=b/a.tif", np.stack([image, image.T]), axes="TYX")
    Image.new("L", (40, 40)).save(tmp_path / "in/blank.png")
    assert main(["nuclei", str(tmp_path / "in"), "-o", str(out), "--geojson"]) == 0
    assert {TABLE, PLOT, "a.labels.tif", "blank.overlay.jpg"} < set(names(out))
    rows, labels = rows_of(out / TABLE), tifffile.imread(out / "a.labels.tif")
    own = [row for row in rows if row["file"] == "a.tif"]
    assert [float(row["area"]) for row in own] == list(np.bincount(labels.ravel())[1:] / 4)
    assert {(row["file"], row["frame"]) for row in rows} == {
        ("a.tif", ""),
        ("'=b/a.tif", "0"),
        ("'=b/a.tif", "1"),
    }
    assert {row["unit"] for row in rows} <= {"um", "µm"}
    first = json.loads((out / "a.regions.geojson").read_text())["features"][0]["properties"]
    assert first["measurements"]["mean_0"] == pytest.approx(image[labels == 1].mean())


@compiled
def test_a_blank_run_has_a_header(tmp_path, out):
    Image.new("L", (40, 40)).save(tmp_path / "blank.png")
    assert main(["nuclei", str(tmp_path / "blank.png"), "-o", str(out)]) == 0
    (header,) = (out / TABLE).read_text().splitlines()
    assert header.startswith("file,unit,label,area,") and (out / PLOT).exists()


@compiled
@pytest.mark.parametrize("more", [[], ["--chunk", "40"]])
def test_a_second_run_keeps_every_row(tmp_path, out, more):
    def split(*arguments):
        return main(["split", *map(str, arguments), "-o", str(out), *more])

    truths = [touching_balls((90, 90), (5, 15), seed=seed) for seed in range(3)]
    for name, truth in zip("ab", truths, strict=False):
        save(tmp_path / f"in/{name}.tif", np.uint8(255) * (truth > 0))
    assert split(tmp_path / "in") == 0
    before, rows = times(out), rows_of(out / TABLE)
    assert len(rows) == truths[0].max() + truths[1].max()
    assert split(tmp_path / "in") == 0 and times(out) == before

    save(tmp_path / "in/c.tif", np.uint8(255) * (truths[2] > 0))
    save(tmp_path / "in/grey.tif", truths[2].astype(np.uint8))
    assert split(tmp_path / "in") == 1
    assert times(out)["a.overlay.jpg"] == before["a.overlay.jpg"]
    all_rows = rows_of(out / TABLE)
    assert all_rows[: len(rows)] == rows and len(all_rows) == len(rows) + truths[2].max()

    assert split(tmp_path / "in/a.tif", "--diameter", 10) == 0
    assert rows_of(out / "ncutws-run.kept1.objects.csv") == all_rows
    assert {row["file"] for row in rows_of(out / TABLE)} == {"a.tif"}


@compiled
def test_the_split_command_wraps_round(tmp_path, out):
    mask = np.roll(touching_balls((90, 90), (5, 15)) > 0, 40, 1)
    Image.fromarray(mask).save(tmp_path / "a.png")
    assert main(["split", str(tmp_path / "a.png"), "--periodic-axes", "x", "-o", str(out)]) == 0
    labels = ncutws.split_objects(mask, periodic=[False, True])
    assert_same_partition(tifffile.imread(out / "a.labels.tif"), labels)
    wanted = ncutws.region_table(labels, periodic=[False, True])["centroid_x"]
    assert [float(row["centroid_x"]) for row in rows_of(out / TABLE)] == pytest.approx(wanted)


@pytest.mark.compiled
def test_glands_are_not_taken_for_nuclei():
    labels = ncutws.segment_nuclei(data.immunohistochemistry()[-300:, :450])
    assert labels.max() > 50 and np.bincount(labels.ravel())[1:].max() < 1500


def hazy_stack():
    """Balls of radius 10 in one layer, with the light that a microscope spreads along z."""
    z, y, x = np.ogrid[:56, :96, :96]
    truth = np.sqrt((z - 28) ** 2 + (y % 32 - 16) ** 2 + (x % 32 - 16) ** 2) < 10
    dye = ndimage.gaussian_filter(truth * 1.0, 1) + 0.7 * ndimage.gaussian_filter(
        truth * 1.0, (14, 2, 2)
    )
    return np.random.default_rng(0).poisson(200 + 1000 * dye).astype(np.uint16), truth


@pytest.mark.compiled
def test_light_from_out_of_focus_is_no_part_of_a_nucleus():
    image, truth = hazy_stack()
    labels = ncutws.segment_nuclei(image)
    assert labels.max() == 9 and (labels[truth] > 0).mean() > 0.95
    assert (labels > 0).sum() < 1.3 * truth.sum()


@given(reliefs(planes), st.integers(0, 4))
def test_clearing_haze_equals_the_reference(relief, reach):
    lights = relief / np.float32(4)
    for z, row in enumerate(lights):
        maps = np.ones((2, len(row)), np.float32)
        clear_haze(lights, z, reach, (0.3, 0.025), maps)
        for column, is_struck in zip(lights.T, maps[0] < 0, strict=True):
            sides = column[z::-1][: reach + 1], column[z:][: reach + 1]
            own, floor = column[z], min(0.3, *map(min, sides))
            lit = (
                itertools.takewhile(lambda v, o=own + floor: v >= o / 2 - 0.03, s) for s in sides
            )
            peak = max(itertools.chain(*lit))
            is_weak = own < floor + 0.35 * (peak - floor) and own < 0.6 * peak
            assert is_struck == (is_weak or own < min(0.325, floor + 0.1))


@pytest.mark.compiled
def test_chunks_see_the_same_haze():
    image, _ = hazy_stack()
    chunked = ncutws.dask.segment_nuclei(da.from_array(image, (15, 48, 96)))
    assert_same_partition(chunked.compute(), ncutws.segment_nuclei(image))
