"""Scripts written for scikit-image run with only the import changed."""

import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
import skimage

import ncutws.skimage
from bench.upstream import PACKAGES

ROOT = Path(__file__).resolve().parents[1]
ACCELERATED = {name: set(names.split()) for name, (names, _) in PACKAGES.items()}


def run_python(*arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("name", ACCELERATED)
def test_only_the_accelerated_names_are_ours(name):
    ours, theirs = (importlib.import_module(root + name) for root in ("ncutws.", ""))
    names = {*theirs.__all__, *(n for n in dir(theirs) if not n.startswith("__"))}
    differing = {n for n in names if getattr(ours, n) is not getattr(theirs, n)}
    # scikit-image 0.27 does not list this submodule.
    submodules = names & {"extrema"} if name == "skimage.morphology" else set()
    assert differing == ACCELERATED[name] | submodules
    assert (ours.__all__, dir(ours)) == (theirs.__all__, dir(theirs))


def test_other_packages_are_scikit_images_own():
    names = {module.name for module in pkgutil.iter_modules(skimage.__path__) if module.ispkg}
    for name in names - {package.partition(".")[2] for package in ACCELERATED}:
        module = importlib.import_module(f"ncutws.skimage.{name}")
        assert module is sys.modules[f"skimage.{name}"]
        assert module.__spec__.name == f"skimage.{name}"


def test_every_style_of_import_works_in_a_new_process():
    script = """
from ncutws.skimage.filters.rank import median
from ncutws.skimage.graph.mcp import MCP
from ncutws.skimage.segmentation.boundaries import find_boundaries
from ncutws.skimage.morphology import max_tree
from ncutws.skimage.morphology.max_tree import area_opening
import ncutws.skimage.measure
import ncutws.skimage.color.colorconv as colorconv
from ncutws.skimage import img_as_float, __version__
from ncutws.skimage import *
from ncutws.skimage.graph import *
import skimage, skimage.filters.rank
assert median is skimage.filters.rank.median and MCP is skimage.graph.MCP
assert find_boundaries is skimage.segmentation.find_boundaries
assert colorconv is skimage.color.colorconv
assert ncutws.skimage.measure is measure and measure.regionprops is skimage.measure.regionprops
assert (img_as_float, __version__) == (skimage.img_as_float, skimage.__version__)
assert skimage.morphology.max_tree is max_tree and callable(max_tree)
print(segmentation.watershed.__module__, RAG.__module__, skimage.graph.RAG.__module__)
"""
    packages = [name.partition(".")[0] for name in run_python("-c", script).split()]
    assert packages[:2] == ["ncutws", "ncutws"] and "skimage" in packages[2]


def test_what_is_not_accelerated_loads_no_numba():
    script = """
import sys, numpy as np
from ncutws.scipy import ndimage, stats
from ncutws.scipy.ndimage import label, median_filter
from ncutws.skimage import color, feature, filters, graph, measure, morphology, segmentation
from ncutws.skimage.segmentation import felzenszwalb, slic
image = np.eye(9)
filters.sobel(image), felzenszwalb(image), graph.route_through_array(image, (0, 0), (3, 3))
ndimage.gaussian_filter(image, 1, order=1), label(np.ones(3))
filters.gaussian(image, mode="constant")
ndimage.distance_transform_edt(image, return_indices=True), measure.label(image)
slic(image, 4, slic_zero=True, channel_axis=None), morphology.h_maxima(image[0], 0.5)
print("numba" in sys.modules, stats.__name__)
"""
    assert run_python("-c", script).split() == ["False", "scipy.stats"]


def test_missing_names_stay_missing():
    with pytest.raises(ModuleNotFoundError, match="nothing"):
        importlib.import_module("ncutws.skimage.filters.nothing")
    assert not hasattr(ncutws.skimage, "nothing") and not hasattr(ncutws.skimage.graph, "nothing")


def test_without_scikit_image_the_error_names_the_extra():
    script = """
import sys
sys.modules["skimage"] = None
try:
    from ncutws.skimage import graph
except ImportError as error:
    print(error)
"""
    assert "ncutws[skimage]" in run_python("-c", script)


@pytest.mark.compiled
@pytest.mark.filterwarnings("ignore:.*non-interactive")
@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/dropin/*.py")), ids=lambda p: p.stem)
def test_examples_give_what_scikit_image_gives(path):
    matplotlib.use("Agg")
    ours, theirs, script = {"__name__": "__main__"}, {"__name__": "__main__"}, path.read_text()
    exec(script, ours)
    exec(script.replace("ncutws.", ""), theirs)
    plt.close("all")
    assert len(np.unique(ours["result"])) > 5
    np.testing.assert_array_equal(ours["result"], theirs["result"], strict=True)


@pytest.mark.compiled
def test_scikit_images_installed_examples_and_tests_pass():
    assert "docstring examples" in run_python("-m", "bench.upstream")


@pytest.mark.compiled
def test_after_the_compile_command_usual_calls_compile_nothing():
    run_python("-m", "ncutws", "compile", "--types", "uint8")
    script = """
import runpy, ncutws
from numba.core import event
from skimage import data
with event.install_recorder("numba:compile") as recorder:
    for name in "nuclei", "particles", "regions":
        runpy.run_path(f"examples/dropin/{name}.py", run_name="__main__")
    ncutws.segment(data.coffee()), ncutws.segment_nuclei(data.immunohistochemistry())
print({each.data["dispatcher"].__name__ for _, each in recorder.buffer})
"""
    assert run_python("-c", script).splitlines()[-1] == "set()"
