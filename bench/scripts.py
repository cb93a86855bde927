"""Time the whole scripts of examples/dropin with both imports: python -m bench.scripts [PHOTO]"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

from bench.harness import peak_bytes, seconds
from bench.particles import nuclei, touching_balls

FOLDER = Path(__file__).parents[1] / "examples/dropin"
# Linux's own count, since a child inherits `ru_maxrss`.
FRESH = """
import re, sys, numpy
names = {"__name__": "script"}
exec(sys.stdin.read(), names)
names["analyse"](numpy.load(sys.argv[1]))
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def inputs(photo):
    photo = Image.open(photo).convert("RGB") if photo else Image.fromarray(data.coffee())
    yield "particles", touching_balls((192,) * 3, (6, 14)) > 0
    yield "nuclei", nuclei((2000, 2000), 12)[0]
    yield "regions", np.asarray(photo.resize((1500, 1000)))
    yield "particles", touching_balls((48,) * 3, (4, 8)) > 0
    yield "nuclei", data.coins()
    yield "regions", data.coffee()


def measure(source, image):
    """The result, the warm time, and a fresh process's time and peak MB, and its arrays' MB."""
    names = {"__name__": "script"}
    exec(source, names)
    result = names["analyse"](image)
    warm = seconds(lambda: names["analyse"](image), 2)
    arrays = peak_bytes(lambda: names["analyse"](image)) / 2**20
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "input.npy"), image)
        start = time.perf_counter()
        peak = subprocess.check_output([sys.executable, "-c", FRESH, path], input=source.encode())
    return result, warm, time.perf_counter() - start, int(peak) / 1024, arrays


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", nargs="?")
    for name, image in inputs(parser.parse_args().photo):
        source = (FOLDER / f"{name}.py").read_text()
        ours, theirs = (measure(text, image) for text in (source, source.replace("ncutws.", "")))
        np.testing.assert_array_equal(ours[0][0], theirs[0][0])
        for key, column in theirs[0][1].items():
            np.testing.assert_allclose(ours[0][1][key], column, atol=1e-6)
        print(
            f"{name} {image.shape}: warm {ours[1]:.3g} s, {theirs[1] / ours[1]:.1f}x; fresh "
            f"{ours[2]:.2f} s against {theirs[2]:.2f}; {ours[3]:.0f} MB against {theirs[3]:.0f}, "
            f"of which arrays {ours[4]:.0f} against {theirs[4]:.0f}"
        )


if __name__ == "__main__":
    main()
