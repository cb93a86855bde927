"""Inputs for the command, and looks at its outputs."""

import sys

import numpy as np
from PIL import Image

COMMAND = [sys.executable, "-m", "ncutws"]


def scene(seed=0):
    rng = np.random.default_rng(seed)
    image = rng.normal(70, 4, (48, 64, 3))
    image[10:38, 12 + seed : 44 + seed] += (130, 60, 0)
    return image.astype(np.uint8)


def save(path, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(scene(seed)).save(path, "PNG")
    return path


def names(folder):
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))


def times(folder):
    return {name: (folder / name).stat().st_mtime_ns for name in names(folder)}
