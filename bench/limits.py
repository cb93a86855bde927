"""Time and peak memory of the command, up to 120 MP and on the worst images.

python -m bench.limits PHOTO [--megapixels 30 120] [--method default]
"""

import argparse
import math
import tempfile
from pathlib import Path

import numpy as np

import ncutws
from bench.gigapixel import apart, measured
from ncutws.cli import main as command

KINDS = "photo", "constant", "checkerboard", "spiral"


def make(kind, side, photo, path):
    y, x = (along.astype(np.float32) for along in np.ogrid[:side, :side])
    if kind == "photo":
        image = ncutws.io.read_image(photo)[:side, :side]
        missing = [(0, side - length) for length in image.shape[:2]]
        image = np.pad(image, missing + [(0, 0)] * (image.ndim - 2), "symmetric")
    elif kind == "spiral":  # one dark and one bright arm, six pixels wide
        turns = np.hypot(y - side / 2, x - side / 2) / 12
        image = (turns + np.arctan2(y - side / 2, x - side / 2) / (2 * np.pi)) % 1 < 0.5
    else:
        image = (y + x) % 2 == (1 if kind == "checkerboard" else 2)
    ncutws.io.write_image(path, image * np.uint8(255) if image.dtype == bool else image)


def segment(path, method):
    if command(["segment", str(path), "-o", str(path.parent), "-m", method, "--force", "-q"]):
        raise RuntimeError("the command failed")


def warm(path, small, method):
    segment(small, method)
    return measured(segment, path, method)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photo", type=Path)
    parser.add_argument("--megapixels", type=float, nargs="+", default=[30, 120])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--method", default="default")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for kind in arguments.kinds:
            suffix = "jpg" if kind == "photo" else "png"
            path, small = Path(folder, f"large.{suffix}"), Path(folder, f"small.{suffix}")
            make(kind, 1200, arguments.photo, small)
            for megapixels in arguments.megapixels:
                side = round(math.sqrt(megapixels * 1e6))
                apart(make, kind, side, arguments.photo, path)
                elapsed, peak = apart(warm, path, small, arguments.method)
                print(
                    f"{kind:13}{megapixels:5.0f} MP {elapsed:6.1f} s {megapixels / elapsed:6.1f} "
                    f"MP/s {peak / 1e9:5.2f} GB {peak / side**2:5.1f} bytes a pixel",
                    flush=True,
                )


if __name__ == "__main__":
    main()
