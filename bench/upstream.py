"""Run scikit-image's own tests, docstring examples and gallery against the drop-in, and count.

    python -m bench.upstream [SOURCE]

Only their imports are changed, in memory or in a temporary folder. The wheel of scikit-image 0.26
holds docstring examples but no tests: for those and the gallery, SOURCE is its unpacked source
archive or a clone.
"""

import argparse
import contextlib
import doctest
import inspect
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import skimage

from ncutws.skimage import graph, segmentation

GRAPH = "RAG rag_mean_color rag_boundary cut_threshold cut_normalized merge_hierarchical show_rag"
NAMES = [(segmentation, "watershed"), *((graph, name) for name in GRAPH.split())]
TESTS = ["segmentation/test_watershed.py", "graph/test_rag.py"]
DOWNLOAD = re.compile(r"data\.(eagle|human_mitosis)\(")
MENTION = re.compile(r"\b(watershed|rag_mean_color|rag_boundary|RAG)\(")


def change_imports(source):
    source = re.sub(r"\bfrom skimage\b", "from ncutws.skimage", source)
    return re.sub(r"\bimport skimage as\b", "import ncutws.skimage as", source)


def run_docstrings():
    """The numbers of examples that passed, and that there are."""
    runner = doctest.DocTestRunner()
    for module, name in NAMES:
        original = getattr(sys.modules[module.__name__.removeprefix("ncutws.")], name)
        names = {**vars(inspect.getmodule(original)), name: getattr(module, name)}
        text = change_imports(original.__doc__)
        runner.run(doctest.DocTestParser().get_doctest(text, names, name, None, 0))
    return runner.tries - runner.failures, runner.tries


def run_tests(source):
    """The last line of pytest's report and whether all passed; None if there are no tests."""
    installed = [Path(skimage.__file__).parent / name.replace("/", "/tests/") for name in TESTS]
    paths = [source / "tests" / "skimage" / name for name in TESTS] if source else installed
    if not source and not all(path.is_file() for path in paths):
        return None
    with tempfile.TemporaryDirectory() as folder:
        for path in paths:
            Path(folder, path.name).write_text(change_imports(path.read_text("utf-8")), "utf-8")
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", folder]
        report = subprocess.run(command, capture_output=True, text=True)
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
    summary, success = run_tests(source) or ("none installed; give SOURCE", True)
    for kind, (passed, total) in counts.items():
        print(f"{kind}: {passed} of {total} passed")
        success &= passed == total > 0
    print(f"tests: {summary}")
    return 0 if success else 1


if __name__ == "__main__":
    sys.exit(main())
