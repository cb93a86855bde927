"""Nothing in an output folder is lost, and nothing in it contradicts the labels."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from command import COMMAND, names, save, scene, times
from scenes import discs

import ncutws
from ncutws import io
from ncutws.cli import main
from ncutws.cli._ownership import owning

pytestmark = pytest.mark.compiled
EXTRAS = "--table", "--hierarchy", "--geojson", "--contours"


def test_two_runs_at_once_both_end_whole(tmp_path, out):
    for index in range(12):
        save(tmp_path / f"one/{index}.png", 0), save(tmp_path / f"two/{index}.png", 9)
    processes = [
        subprocess.Popen([*COMMAND, "segment", tmp_path / name, "-o", out, "-q", "-n", "2"])
        for name in ("one", "two")
    ]
    assert [process.wait() for process in processes] == [0, 0]
    _, counts = np.unique(
        [*map(io.read_image, out.glob("*.labels.tif"))], axis=0, return_counts=True
    )
    assert counts.tolist() == [12, 12] and len(os.listdir(out)) == 49


@pytest.mark.parametrize(("held", "target"), [("", ""), ("", "sub"), ("sub", "")])
def test_a_run_waits_for_the_owner_of_its_folders(tmp_path, out, capsys, held, target):
    save(tmp_path / "in/sub/a.png")
    (out / "sub").mkdir(parents=True)
    command = ["segment", str(tmp_path / "in"), "-o", str(out / target)]
    with owning(out / held, [], quiet=True):
        (thread := threading.Thread(target=main, args=[command])).start()
        while "waiting" not in capsys.readouterr().err and thread.is_alive():
            time.sleep(0.01)
        assert not list(out.rglob("*.tif"))
    thread.join()
    assert len(list(out.rglob("*.tif"))) == 1


def test_outputs_that_new_labels_outdate_are_removed_unless_edited(tmp_path, out, run):
    run(save(tmp_path / "a.png"), *EXTRAS)
    run(tmp_path / "a.png", "--force")
    assert len(names(out)) == 6
    (out / "a.regions.csv").write_text("my notes")
    run(tmp_path / "a.png", "-n", 5)
    assert names(out) == ["a.kept1.regions.csv", "a.labels.tif", "a.overlay.jpg"]
    run(tmp_path / "a.png", "--dask")
    assert names(out) == ["a.kept1.regions.csv", "a.labels.zarr", "a.overlay.jpg"]


def test_a_failed_image_leaves_its_old_outputs_alone(tmp_path, out, run, monkeypatch):
    run(save(tmp_path / "a.png"), *EXTRAS)
    before = times(out)
    monkeypatch.setattr(io, "write_geojson", lambda *_, **__: 1 / 0)
    assert run(tmp_path / "a.png", "-n", 5, *EXTRAS) == 1
    assert times(out) == before and len(os.listdir(out)) == 7


def test_a_file_put_where_a_write_failed_is_kept(tmp_path, out, run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(io, "write_labels", lambda *_, **__: 1 / 0)
        assert run(save(tmp_path / "a.png")) == 1
    (out / "a.labels.tif").write_text("mine")
    assert run(tmp_path / "a.png") == 0 and (out / "a.kept1.labels.tif").read_text() == "mine"


def flip_a_byte(store):
    chunk = next(path for path in store.rglob("0") if path.is_file())
    data = chunk.read_bytes()
    chunk.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))


def test_an_edit_that_keeps_a_chunks_size_is_kept(tmp_path, out, run):
    run(save(tmp_path / "a.png"), "--dask")
    flip_a_byte(out / "a.labels.zarr")
    assert run(tmp_path / "a.png", "--dask") == 0 and "a.kept1.labels.zarr" in names(out)


def test_sparse_namesakes_of_one_size_and_time_are_both_segmented(tmp_path, out, run):
    for index, folder in enumerate(("one", "two")):
        mask = np.zeros((600, 600), np.uint8)
        mask[500:560, 100 + 200 * index :][:, :60] = 255
        (tmp_path / folder).mkdir()
        tifffile.imwrite(tmp_path / folder / "a.tif", mask)
        os.utime(tmp_path / folder / "a.tif", (1e9, 1e9))
        assert run(tmp_path / folder) == 0
    assert len({path.read_bytes() for path in out.glob("*.labels.tif")}) == 2


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
@pytest.mark.parametrize("more", [[], ["--dask"]])
def test_a_replaced_file_keeps_its_permissions(tmp_path, out, run, more):
    run(path := save(tmp_path / "a.png"), *more)
    paths = [path, *out.glob("a.*")]
    for each in paths:
        each.chmod(0o700)
    io.write_image(path, scene(3))
    assert run(path, *more) == 0 and {each.stat().st_mode & 0o777 for each in paths} == {0o700}


@pytest.mark.parametrize("line", ["[1,2,3,4,5]", "7", '["../a.labels.tif","","","",""]'])
def test_a_damaged_journal_is_named(tmp_path, out, run, capsys, line):
    out.mkdir()
    (out / ".ncutws-journal").write_text(line)
    assert run(save(tmp_path / "a.png")) == 1
    assert ".ncutws-journal is damaged at line 1" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="needs signals")
def test_ctrl_c_during_a_zarr_write_leaves_nothing(tmp_path, out):
    zarr.create_array(tmp_path / "a.zarr", data=np.tile(discs(), (2, 2)), chunks=(32, 32))
    command = [*COMMAND, "segment", tmp_path / "a.zarr", "-o", out, "-q", "--chunk", "32"]
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    while not any(out.glob(".*.partial/0/c/*")) and process.poll() is None:
        time.sleep(0.002)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and not os.listdir(out)


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_linked_folders_are_followed_once(tmp_path, out, run):
    save(tmp_path / "in/own/a.png"), save(tmp_path / "elsewhere/b.png")
    (tmp_path / "in/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in/alias").symlink_to(tmp_path / "in/own")
    (tmp_path / "elsewhere/circle").symlink_to(tmp_path / "elsewhere")
    assert run(tmp_path / "in") == 0
    assert {str(p.relative_to(out)) for p in out.rglob("*.tif")} == {
        "own/a.labels.tif",
        "linked/b.labels.tif",
    }


def test_wildcards_are_expanded(tmp_path, out, run):
    save(tmp_path / "a.png"), save(tmp_path / "b.png"), save(tmp_path / "c.jpg")
    assert run(tmp_path / "*.png") == 0 and len(names(out)) == 4
    assert run(tmp_path / "*.gif") == 1


@pytest.mark.parametrize("edited", [False, True])
def test_a_folder_of_version_0_2_0_is_continued(tmp_path, out, run, edited):
    """Its inputs have moved since, and one write in it failed."""
    shutil.copytree(Path(__file__).with_name("data") / "folder-0.2.0", tmp_path, dirs_exist_ok=True)
    for path in tmp_path.rglob("*"):
        os.utime(path, (1e9, 1e9))
    (out / "c.labels.tif").write_text("mine")
    assert ncutws.dask.read_image(out / "b.labels.zarr").shape == (48, 64)
    assert ncutws.Hierarchy.load(out / "a.hierarchy.npz").shape == (48, 64)
    if edited:
        flip_a_byte(out / "b.labels.zarr")
    assert run(tmp_path / "in") == 0
    kept = ["b.kept1.labels.zarr"] * edited + ["c.kept1.labels.tif"]
    usual = [f"{stem}.{suffix}" for stem in "abc" for suffix in ("labels.tif", "overlay.jpg")]
    assert names(out) == sorted(kept + usual)
