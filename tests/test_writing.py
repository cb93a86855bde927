import csv
import json
import os

import numpy as np
import pytest
import tifffile
from hypothesis import given
from naive.outlines import winding
from PIL import Image
from scipy import ndimage

from ncutws import io
from ncutws._core import files
from ncutws.testing.strategies import grids, planes, reliefs


@pytest.mark.parametrize("top", [1, 65535, 65536, 2**31, 2**40, -1])
@pytest.mark.parametrize("shape", [(1, 1), (5, 1), (5, 3), (3, 5, 6), (4, 5, 3)])
def test_labels_come_back_unchanged(tmp_path, top, shape):
    labels = np.arange(np.prod(shape)).reshape(shape)
    labels.flat[0] = top
    io.write_labels(tmp_path / "a.tif", labels)
    assert np.array_equal(io.read_image(tmp_path / "a.tif"), labels)
    assert np.array_equal(tifffile.imread(tmp_path / "a.tif"), labels)
    assert io.read_picture(tmp_path / "a.tif").channel_axis is None


def test_labels_are_a_calibrated_imagej_stack(tmp_path):
    io.write_labels(tmp_path / "a.tif", np.ones((3, 5, 6), int), spacing=(2, 0.5, 0.25), unit="µm")
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert tiff.series[0].axes == "ZYX" and tiff.imagej_metadata["unit"] == "\\u00B5m"
    assert io.read_picture(tmp_path / "a.tif").spacing == (2, 0.5, 0.25)
    with Image.open(tmp_path / "a.tif") as independent:
        assert independent.n_frames == 3 and np.asarray(independent).all()


def test_lossy_writes_are_refused(tmp_path):
    with pytest.raises(TypeError, match="integers"):
        io.write_labels(tmp_path / "a.tif", [[0.5]])
    with pytest.raises(ValueError, match="TIFF"):
        io.write_labels(tmp_path / "a.jpg", [[1]])
    with pytest.raises(TypeError, match="uint8"):
        io.write_image(tmp_path / "a.jpg", [[0.5]])
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("nameless", [True, False])
def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch, nameless):
    if not nameless:
        monkeypatch.setattr(files, "_open_nameless", lambda folder: None)
    with files.atomic_write(tmp_path / "a") as file:
        file.write(b"old")
    with (
        pytest.raises(OSError, match=r"No space.*/a'"),
        files.atomic_write(tmp_path / "a") as file,
    ):
        file.write(b"new")
        raise OSError(28, "No space left on device")
    assert os.listdir(tmp_path) == ["a"] and (tmp_path / "a").read_bytes() == b"old"


@given(reliefs(grids, (np.int32,)))
def test_the_table_agrees_with_scipy(labels):
    labels = labels * 3
    image = np.arange(labels.size, dtype=np.uint16).reshape(labels.shape)
    table = io.region_table(labels, image)
    assert table["label"].tolist() == sorted(set(labels.flat) - {0})
    axes = "zyx"[-labels.ndim :]
    for row, label in enumerate(table["label"]):
        inside = labels == label
        assert table["area"][row] == inside.sum()
        assert table["mean_0"][row] == pytest.approx(image[inside].mean())
        centroid = [table[f"centroid_{axis}"][row] for axis in axes]
        assert centroid == pytest.approx(ndimage.center_of_mass(inside))
        box = tuple(slice(table[f"start_{a}"][row], table[f"stop_{a}"][row]) for a in axes)
        assert box == ndimage.find_objects(inside.astype(int))[0]


@pytest.mark.parametrize(
    ("name", "marked"),
    [(name, 1) for name in ("=1+1.png", "-a.png", "@a.png", "\t+a.png", "007", "1.5")]
    + [(name, 0) for name in ("007.png", 'é, "b";\n100%d.png')],
)
def test_file_names_stay_text(tmp_path, name, marked):
    io.write_table(tmp_path / "a.csv", io.region_table([[1, 2, 2]]), file=name)
    with open(tmp_path / "a.csv", encoding="utf-8-sig", newline="") as file:
        rows = [(row["file"], row["area"]) for row in csv.DictReader(file)]
    assert rows == [("'" * marked + name, "1"), ("'" * marked + name, "2")]


@given(reliefs(planes, (np.int64,)))
def test_polygons_are_valid_and_cover_their_regions_exactly(labels):
    painted = np.zeros_like(labels)
    for feature in io.to_geojson(labels)["features"]:
        geometry = feature["geometry"]
        single = geometry["type"] == "Polygon"
        for rings in [geometry["coordinates"]] if single else geometry["coordinates"]:
            turns = [winding(ring, labels.shape) for ring in rings]
            assert turns[0].max() == 1 and all(hole.min() == -1 for hole in turns[1:])
            assert all(r[0] == r[-1] and len(set(map(tuple, r))) == len(r) - 1 for r in rings)
            assert ndimage.label(sum(turns))[1] == 1
            painted += sum(turns) * feature["properties"]["label"]
    assert np.array_equal(painted, labels)


def test_geojson_of_a_volume_names_its_planes(tmp_path):
    labels = np.array([[[0, 0]], [[2**40, 5]]])
    io.write_geojson(tmp_path / "a.geojson", labels)
    written = json.loads((tmp_path / "a.geojson").read_text())
    assert written == io.to_geojson(labels)
    found = [(f["properties"]["label"], f["geometry"]["plane"]["z"]) for f in written["features"]]
    assert found == [(5, 1), (2**40, 1)]


def test_what_a_format_cannot_hold_is_named(tmp_path):
    for step in 1e-10, 1e12:
        with pytest.raises(ValueError, match="spacing within a slice"):
            io.write_labels(tmp_path / "a.tif", [[1]], spacing=(step, step))
    with pytest.raises(ValueError, match="pixels a side"):
        io.write_image(tmp_path / "a.png", np.zeros((1, 1_000_001), np.uint8))
    with pytest.raises(ValueError, match="columns of numbers"):
        io.write_table(tmp_path / "a.csv", {"area": 1})
    assert not list(tmp_path.iterdir())
