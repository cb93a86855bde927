"""Run the originals' tests, docstring examples and gallery against the drop-in, and count.

    python -m bench.upstream [SOURCE]

Only their imports are changed, in memory or in a temporary folder. The wheel of scikit-image 0.26
holds docstring examples but no tests: for those and the gallery, SOURCE is its unpacked source
archive or a clone.
"""

import argparse
import contextlib
import doctest
import importlib
import inspect
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.ndimage

# The accelerated names of each package, and its test files that exercise them.
PACKAGES = {
    "skimage.color": ("label2rgb", "colorlabel"),
    "skimage.feature": ("peak_local_max", "peak"),
    "skimage.filters": ("gaussian threshold_otsu", "gaussian thresholding"),
    "skimage.graph": (
        "RAG rag_mean_color rag_boundary cut_threshold cut_normalized merge_hierarchical",
        "rag",
    ),
    "skimage.measure": ("label regionprops_table", "ccomp label regionprops"),
    "skimage.morphology": (
        "h_maxima h_minima label local_maxima local_minima reconstruction",
        "extrema reconstruction",
    ),
    "skimage.segmentation": (
        "clear_border find_boundaries mark_boundaries slic watershed",
        "boundaries clear_border slic watershed",
    ),
    "scipy.ndimage": (
        "binary_fill_holes distance_transform_edt gaussian_filter label",
        "filters measurements morphology",
    ),
}
# Many tests import from private modules, so the originals are replaced wherever they stand.
CONFTEST = """
import importlib, sys
from bench.upstream import PACKAGES
swaps = {}
for package, (names, _) in PACKAGES.items():
    ours, theirs = (importlib.import_module(root + package) for root in ("ncutws.", ""))
    swaps |= {id(getattr(theirs, name)): getattr(ours, name) for name in names.split()}

class Swapped:
    def __init__(self, module):
        self.module = module
    def __getattr__(self, name):
        return swaps.get(id(value := getattr(self.module, name)), value)

def pytest_collection_modifyitems(items):
    for module in {item.module for item in items}:
        for name, value in list(vars(module).items()):
            if isinstance(value, type(sys)) and value.__name__.startswith(("skimage", "scipy.nd")):
                setattr(module, name, Swapped(value))
            elif id(value) in swaps:
                setattr(module, name, swaps[id(value)])
"""
DOWNLOAD = re.compile(
    r"data\.(eagle|human_mitosis|cells3d|kidney|protein_transport|nickel_solidification|palisades_of_vogt)\("
)
MENTION = re.compile(
    r"\b(watershed|rag_mean_color|rag_boundary|RAG|slic|peak_local_max|h_maxima|reconstruction)\("
)


def change_imports(source):
    source = re.sub(r"\bfrom scipy import ndimage", "from ncutws.scipy import ndimage", source)
    source = re.sub(r"\bfrom skimage\b", "from ncutws.skimage", source)
    return re.sub(r"\bimport skimage as\b", "import ncutws.skimage as", source)


def run_docstrings():
    """The numbers of examples that passed, and that there are."""
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for package, name in (
        (p, name) for p, (names, _) in PACKAGES.items() for name in names.split()
    ):
        if package == "scipy.ndimage":  # its examples download images, and print as NumPy 1 did
            continue
        ours, original = (
            getattr(importlib.import_module(r + package), name) for r in ("ncutws.", "")
        )
        names = {**vars(inspect.getmodule(original)), "np": np, name: ours}
        text = change_imports(original.__doc__)
        runner.run(doctest.DocTestParser().get_doctest(text, names, name, None, 0))
    return runner.tries - runner.failures, runner.tries


def run_tests(source):
    """The last line of pytest's report, and whether all passed."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "conftest.py").write_text(CONFTEST)
        for package, (_, files) in PACKAGES.items():
            tests = source / "tests" / package.replace(".", "/")
            for name in files.split() if package.startswith("skimage") else ():
                shutil.copy(tests / f"test_{name}.py", folder)
        shutil.copytree(Path(scipy.ndimage.__file__).parent / "tests", Path(folder, "ndimage"))
        Path(folder, "ndimage/conftest.py").write_text("from scipy.conftest import *")
        files = [f"ndimage/test_{name}.py" for name in PACKAGES["scipy.ndimage"][1].split()]
        files += [path.name for path in Path(folder).glob("test_*.py")]
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *files]
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
        report = subprocess.run(
            command, capture_output=True, text=True, cwd=folder, env=environment
        )
    if report.returncode:
        print(report.stdout)
    return report.stdout.splitlines()[-1], report.returncode == 0


def run_gallery(source):
    """The numbers of examples that ran, and that there are, among those that need no download."""
    import matplotlib.pyplot as plt

    scripts = {path: path.read_text("utf-8") for path in source.glob("doc/examples/*/*.py")}
    passed = total = 0
    for path, text in sorted(scripts.items()):
        if not MENTION.search(text) or DOWNLOAD.search(text):
            continue
        total += 1
        try:
            with contextlib.redirect_stdout(None):
                exec(compile(change_imports(text), path, "exec"), {"__name__": "__main__"})
            passed += 1
        except Exception as error:
            print(f"{path.name}: {error!r}")
        plt.close("all")
    return passed, total


def main():
    import matplotlib

    matplotlib.use("Agg")
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", nargs="?", type=Path)
    source = parser.parse_args().source
    counts = {"docstring examples": run_docstrings()}
    if source:
        counts["gallery examples"] = run_gallery(source)
    summary, success = run_tests(source) if source else ("not run; give SOURCE", True)
    for kind, (passed, total) in counts.items():
        print(f"{kind}: {passed} of {total} passed")
        success &= passed == total > 0
    print(f"tests: {summary}")
    return 0 if success else 1


if __name__ == "__main__":
    sys.exit(main())
