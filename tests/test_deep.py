"""The deep method. Without its extra only the first test runs, and without the model few more."""

import subprocess
import sys

import numpy as np
import pytest
import tifffile
from command import save
from scenes import assert_labelling, discs, finds
from skimage import data

import ncutws
from bench.quality import read_split
from ncutws.methods import deep

pytestmark = pytest.mark.compiled


def test_without_the_extra_one_line_says_what_to_install(tmp_path):
    script = "import sys, ncutws.cli; sys.modules['torch'] = None; sys.exit(ncutws.cli.main())"
    arguments = "segment", save(tmp_path / "a.png"), "-m", "deep", "-q", "-o", tmp_path
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "ncutws[deep]" in done.stderr


def test_what_ships_is_small():
    assert sum(path.stat().st_size for path in deep.TABLE.parent.glob("*.npz")) < 2_000_000


@pytest.fixture(scope="module")
def network():
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    from ncutws.methods.deep import network

    return network


@pytest.fixture(scope="module")
def folder(network):
    """The model's files, downloaded if need be."""
    return network._download("the tests of the deep extra need it")


def test_plain_objects_are_found(folder):
    assert finds(ncutws.segment(discs(), method="deep"))
    assert finds(ncutws.segment(discs(np.float32) * 1e-3 + 7, method="deep", model=folder))


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (15, 2, 3), (70, 90)])
def test_a_constant_image_is_one_region(folder, shape):
    assert (ncutws.segment(np.full(shape, 0.5), method="deep") == 1).all()


def test_masks_counts_and_detail(folder):
    image = data.coffee().repeat(2, 0).repeat(2, 1)
    mask = np.hypot(*np.ogrid[-400:400, -600:600]) < 450
    labels = ncutws.segment(image, 7, method="deep", model=folder, mask=mask, detail=1.8)
    assert_labelling(labels, mask, 1)
    assert labels.max() == 7


def test_threads_change_nothing_and_are_left_as_they_were(folder):
    import torch

    before = torch.get_num_threads()
    one, two = (ncutws.segment(data.chelsea(), 30, method="deep", workers=n) for n in (1, 2))
    assert np.array_equal(one, two) and torch.get_num_threads() == before


def test_the_command_takes_a_folder(folder, tmp_path, out, run, capfd):
    path = save(tmp_path / "a.png")
    assert run(path, "-m", "deep", "--model", folder, "--device", "cpu", "-n", 2, "-q") == 0
    expected = ncutws.segment(ncutws.io.read_image(path), 2, method="deep")
    assert np.array_equal(tifffile.imread(out / "a.labels.tif"), expected)
    assert capfd.readouterr() == ("", "")


def test_a_missing_model_or_device_is_named(network, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match=r"does not hold the model: put config\.json"):
        ncutws.segment(discs(), method="deep", model=tmp_path)
    for name in network.FILES:
        (tmp_path / name).write_text("{}")
    with pytest.raises(ValueError, match="damaged"):
        ncutws.segment(discs(), method="deep", model=tmp_path)
    with pytest.raises(ValueError, match="device 'cuda:99' cannot be used"):
        ncutws.segment(discs(), method="deep", device="cuda:99")

    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(OSError, match=r"cannot download.*in a folder"):
        network.load_backbone(None, "cpu")


def test_it_covers_objects_better_than_the_default(folder, shared):
    images, truths = (each[::5] for each in read_split(shared / "bsds500"))
    ours, plain = (
        ncutws.metrics.region_scores(
            [ncutws.segment(a, method=m) for a in images], truths
        ).covering.ods
        for m in ("deep", "default")
    )
    assert ours > plain + 0.05
