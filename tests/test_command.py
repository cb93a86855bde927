import csv
import gc
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import tifffile
from command import COMMAND, names, save, scene, times
from PIL import Image
from scenes import METHODS

import ncutws
from ncutws import io
from ncutws.cli import _outputs, _processes, main

pytestmark = pytest.mark.compiled


@pytest.mark.parametrize("arguments", [["--version"], ["--help"], ["segment", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ncutws", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "ncutws" in result.stdout and "numpy" not in result.stderr


def test_demo_writes_a_picture_and_spares_other_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ncutws-demo.png").write_text("mine")
    assert main(["demo"]) == main(["demo"]) == 0
    assert names(tmp_path) == ["ncutws-demo-2.html", "ncutws-demo-2.png", "ncutws-demo.png"]
    assert io.read_image("ncutws-demo-2.png").shape == (360, 1440, 3)


def test_every_output(tmp_path, out, run):
    extras = "--contours", "--hierarchy", "--table", "--geojson"
    assert run(save(tmp_path / "Café 1.PNG"), "--regions", 2, *extras) == 0
    labels = io.read_image(out / "Café 1.labels.tif")
    assert np.array_equal(labels, ncutws.segment(scene(), 2))
    assert np.array_equal(labels, ncutws.Hierarchy.load(out / "Café 1.hierarchy.npz").cut(2))
    assert io.read_image(out / "Café 1.overlay.jpg").shape == (48, 64, 3)
    assert (
        np.abs(io.read_image(out / "Café 1.contours.png") - 255 * ncutws.contour_map(scene())).max()
        < 1
    )
    assert len(json.loads((out / "Café 1.regions.geojson").read_text())["features"]) == 2
    rows = list(csv.DictReader((out / "Café 1.regions.csv").read_text("utf-8-sig").splitlines()))
    assert sum(int(row["area"]) for row in rows) == labels.size and rows[0]["file"] == "Café 1.PNG"


@pytest.mark.parametrize("method", METHODS)
def test_every_method(tmp_path, out, run, method):
    assert run(save(tmp_path / "a.png"), "--method", method, "--regions", 2) == 0
    expected = ncutws.segment(scene(), 2, method=method, rng=0)
    assert np.array_equal(io.read_image(out / "a.labels.tif"), expected)


def test_ncut_parameters(tmp_path, out, run, capsys):
    assert run(save(tmp_path / "a.png"), "--method", "ncut", "--max-depth", 1, "--sigma", 2) == 0
    expected = ncutws.segment_ncut(scene(), max_depth=1, sigma=2)
    assert np.array_equal(io.read_image(out / "a.labels.tif"), expected)
    assert run(tmp_path / "a.png", "--max-depth", 1) == 1
    assert "--method ncut" in capsys.readouterr().err


@pytest.mark.parametrize(
    "bad", ["--regions 0", "--level nan", "--level 2", "-n 2 --level 0.5", "--spacing 1,0", "-m x"]
)
def test_impossible_options_are_refused(tmp_path, out, run, bad):
    with pytest.raises(SystemExit, match="2"):
        run(save(tmp_path / "a.png"), *bad.split())
    assert not out.exists()


def test_the_sample_formats(shared, out, run):
    assert run(shared / "formats") == 0
    assert len(names(out)) == 80
    assert io.read_image(out / "shapes_tiled_multi.labels.tif").shape == (3, 72, 128)


def test_a_calibrated_stack_with_channels(tmp_path, out, run):
    stack = np.stack([scene(seed)[..., :2] for seed in range(3)]).astype(np.uint16) * 16
    metadata = {"axes": "ZCYX", "spacing": 3, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(stack, -1, 1), imagej=True, metadata=metadata)
    assert run(tmp_path / "a.tif", "-n", 2, "--table", "--geojson", "--contours") == 0
    written = io.read_picture(out / "a.labels.tif")
    assert written.spacing == (3, 1, 1)
    assert np.array_equal(
        written.pixels, ncutws.segment(stack, 2, channel_axis=-1, spacing=(3, 1, 1))
    )


def test_the_channel_axis_can_be_named(tmp_path, out, run):
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(scene(), -1, 0), photometric="minisblack")
    assert run(tmp_path / "a.tif", "--channel-axis", 0) == 0
    assert np.array_equal(io.read_image(out / "a.labels.tif"), ncutws.segment(scene()))


@pytest.mark.parametrize(("axis", "shape"), [(0, (48, 64)), (-1, (48, 64)), ("none", (3, 48, 64))])
def test_axes_are_counted_as_the_file_stores_them(tmp_path, out, run, axis, shape):
    planes = np.moveaxis(scene(), -1, 0)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    assert run(tmp_path / "a.tif", "--channel-axis", axis) == 0
    assert io.read_image(out / "a.labels.tif").shape == shape


def test_transparent_missing_and_masked_pixels_get_zero(tmp_path, out, run):
    y, x = np.indices((48, 64))
    Image.fromarray(np.dstack([scene()[..., 0], np.uint8(x > 5)])).save(tmp_path / "a.png")
    tifffile.imwrite(tmp_path / "b.tif", np.where(x > 5, scene()[..., 0], np.nan))
    Image.fromarray(y > 3).save(tmp_path / "mask.png")
    assert run(tmp_path, "--mask", tmp_path / "mask.png") == 0
    assert len(names(out)) == 4
    for stem in "ab":
        assert np.array_equal(io.read_image(out / f"{stem}.labels.tif") > 0, (x > 5) & (y > 3))


def test_a_bad_file_gets_one_line_and_the_others_are_done(tmp_path, out, run, capsys):
    folder = tmp_path / "in"
    data = save(folder / "good.png").read_bytes()
    (folder / "cut\n.png").write_bytes(data[:500])
    (folder / "empty.jpg").touch()
    (folder / "notes.txt").write_text("not an image")
    (folder / "._good.png").write_text("a resource fork")
    tifffile.imwrite(folder / "large.tif", np.zeros((100, 100), np.uint8))
    tifffile.imwrite(
        folder / "movie.tif", np.zeros((2, 2, 8, 8), np.uint8), photometric="minisblack"
    )
    assert run(folder, tmp_path / "missing.png", "-q", "--max-pixels", 5000) == 1
    lines = sorted(capsys.readouterr().err.splitlines())
    causes = [
        "cut\\n.png: trunc",
        "empty.jpg: not an",
        "--dask",
        "movie.tif: has 4",
        "missing.png: No",
    ]
    assert all(cause in line for cause, line in zip(causes, lines, strict=True))
    assert names(out) == ["good.labels.tif", "good.overlay.jpg"]


def test_shared_stems_get_different_outputs(tmp_path, out, run):
    paths = ["x/a.png", "x/a.jpg", "y/a.png", "y/A.tif", "x/a.jpg.png", "x/" + "é" * 125 + ".png"]
    inputs = [save(tmp_path / path, seed) for seed, path in enumerate(paths)]
    assert run(*inputs, inputs[0], "-n", 2) == 0
    written = {io.read_image(path).tobytes() for path in out.glob("*.labels.tif")}
    assert len(written) == len({name.casefold() for name in names(out)}) / 2 == len(paths)
    before = times(out)
    assert run(*inputs[::-1], "-n", 2) == run(inputs[2], "-n", 2) == 0
    assert times(out) == before


def test_a_later_run_spares_the_outputs_of_a_namesake(tmp_path, out, run):
    run(save(tmp_path / "monday/a.png"))
    before = times(out)
    run(save(tmp_path / "tuesday/a.png", 1))
    assert before.items() < times(out).items() and (out / "tuesday-a.labels.tif").exists()


def test_a_second_run_redoes_only_what_is_out_of_date(tmp_path, out, run):
    folder = tmp_path / "in"
    for seed, stem in enumerate("abc"):
        save(folder / f"{stem}.png", seed)

    def redone(*arguments):
        before = times(out) if out.exists() else {}
        assert run(folder, *arguments) == 0
        return "".join(sorted({name[0] for name, _ in times(out).items() - before.items()}))

    assert [redone(), redone(), redone("--workers", 1), redone("--force")] == ["abc", "", "", "abc"]
    assert [redone("-n", 3, "--table"), redone("-n", 2), redone("-n", 2, "--table")] == ["abc"] * 3
    save(folder / "a.png", 7)
    (out / "c.overlay.jpg").unlink()
    with open(out / ".ncutws-journal", "a") as journal:
        journal.write('\n["torn')
    assert redone("-n", 2) == "ac"
    folder = folder.rename(tmp_path / "moved")
    assert redone("-n", 2) == ""


def test_edited_labels_are_kept(tmp_path, out, run):
    run(save(tmp_path / "a.png"))
    io.write_labels(out / "a.labels.tif", [[42]])
    assert run(tmp_path / "a.png") == 0
    assert io.read_image(out / "a.kept1.labels.tif").tolist() == [[42]]
    assert io.read_image(out / "a.labels.tif").shape == (48, 64)


def test_labels_edited_after_a_failed_run_are_kept(tmp_path, out, run, monkeypatch):
    run(save(tmp_path / "a.png"))
    with monkeypatch.context() as patch:
        patch.setattr(io, "write_labels", lambda *_, **__: 1 / 0)
        assert run(tmp_path / "a.png", "-n", 2) == 1
    io.write_labels(out / "a.labels.tif", [[42]])
    assert run(tmp_path / "a.png", "-n", 2) == 0
    assert io.read_image(out / "a.kept1.labels.tif").tolist() == [[42]]


def test_outputs_are_not_inputs_and_replace_none(out, run):
    save(out / "a.png")
    save(out / "sub/b.png")
    mine = save(out / "a.overlay.jpg").read_bytes()
    assert run(out) == 0
    before = times(out)
    assert run(out, "--force") == 0
    assert names(out) == list(before) and (out / "a.overlay.jpg").read_bytes() == mine
    assert names(out / "sub") == ["b.labels.tif", "b.overlay.jpg", "b.png"]
    assert run(*(out / "sub").glob("b*")) == 0 and len(names(out / "sub")) == 3


def test_a_full_disk_leaves_no_half_written_file(tmp_path, out, run, monkeypatch, capsys):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert run(save(tmp_path / "a.png"), "-q") == 1
    assert capsys.readouterr().err.count("a.labels.tif: No space") == 1 and names(out) == []
    assert run(tmp_path / "a.png") == 0 and len(names(out)) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs signals and nameless files")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_whole_files_and_continues(tmp_path, out, run, number):
    for index in range(60):
        save(tmp_path / f"in/{index}.png")
    run(tmp_path / "in/0.png")
    process = subprocess.Popen(
        [*COMMAND, "segment", tmp_path / "in", "-o", out, "-q"], stderr=subprocess.PIPE
    )
    while len(names(out)) < 6 and process.poll() is None:
        time.sleep(0.002)
    process.send_signal(number)
    assert b"Traceback" not in process.communicate()[1] and process.returncode in (130, -9)
    assert all(io.read_image(out / name).shape[:2] == (48, 64) for name in names(out))
    assert len(names(out)) < 120
    assert run(tmp_path / "in") == 0 and len(list(out.glob("[0-9]*"))) == 120


@pytest.mark.compiled
def test_many_images_go_to_processes_with_the_same_outputs(tmp_path, out, run, monkeypatch, capsys):
    for index in range(9):
        save(tmp_path / f"in/{index % 2}/{index}.png", index)
    broken = save(tmp_path / "in/1/9.png")
    broken.write_bytes(broken.read_bytes()[:200])
    options = "--table", "--hierarchy", "--workers", "4", "-q"
    assert run(tmp_path / "in", *options) == 1
    complaint, done_here = capsys.readouterr().err, []

    def watched(path, *rest, segment_file=_outputs.segment_file):
        done_here.append(path.name)
        return segment_file(path, *rest)

    monkeypatch.setattr(_outputs, "segment_file", watched)
    monkeypatch.setattr(_processes, "IMAGES_EACH", 1)
    monkeypatch.setattr(gc, "set_threshold", lambda _: None)
    shared_out = tmp_path / "shared out"
    monkeypatch.setattr(
        sys, "argv", ["", "segment", f"{tmp_path}/in", "-o", str(shared_out), *options]
    )
    assert main() == 1 and capsys.readouterr().err == complaint
    assert done_here == ["0.png", "9.png"] and not multiprocessing.active_children()
    found, expected = (
        {p.relative_to(each) for p in each.rglob("*.*")} for each in (shared_out, out)
    )
    assert found == expected and len(found) > 36
    for name in (name for name in found if name.suffix in (".tif", ".jpg", ".csv")):
        assert (shared_out / name).read_bytes() == (out / name).read_bytes()
