"""What the speed benchmark runs on."""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage
from skimage import data

from bench.harness import Input

KINDS = ("photograph", "noise", "drawing", "text", "blurred", "volume")
DTYPES = ("uint8", "uint16", "float32", "float64")


def photographs(paths):
    """Each file, and each JPEG or PNG of each folder, at its own size."""
    for path in map(Path, paths):
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            if file.suffix.lower() in (".jpg", ".jpeg", ".png"):
                yield Input(file.stem, np.array(Image.open(file).convert("RGB")))


def generated(kind, megapixels, dtype):
    pixels, rng = megapixels * 1e6, np.random.default_rng(0)
    side = round(math.sqrt(pixels))
    if kind == "volume":
        depth = round((pixels / 4) ** (1 / 3))
        blobs = ndimage.gaussian_filter(rng.random((depth, 2 * depth, 2 * depth), np.float32), 4)
        image = 60 + 120 * (blobs > 0.5) + rng.integers(0, 50, blobs.shape)
    elif kind == "noise":
        image = rng.integers(0, 256, (side, side, 3), np.uint8)
    else:
        image = np.array(_PICTURES[kind](side, rng))
    scale = {"uint8": 1, "uint16": 257}.get(dtype, 1 / 255)
    return Input(f"{kind} {dtype}", (image * float(scale)).astype(dtype))


def _photograph(side, rng):
    """Mirrored copies, since enlarging one would leave no fine detail."""
    tile = data.astronaut()[:side, :side]
    return Image.fromarray(np.pad(tile, [(0, side - len(tile))] * 2 + [(0, 0)], "symmetric"))


def _drawing(side, rng):
    picture = Image.new("RGB", (side, side), "white")
    for _ in range(40):
        corner = rng.uniform(0, 0.8 * side, 2)
        box = [*corner, *(corner + rng.uniform(0.05, 0.3, 2) * side)]
        ImageDraw.Draw(picture).ellipse(box, tuple(rng.integers(0, 256, 3).tolist()))
    return picture


def _text(side, rng):
    picture = Image.new("RGB", (side, side), "white")
    for top in range(0, side, 24):
        line = "".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz     "), side // 8))
        ImageDraw.Draw(picture).text((0, top), line, "black", font_size=20)
    return picture


def _blurred(side, rng):
    return _photograph(side, rng).filter(ImageFilter.GaussianBlur(8))


_PICTURES = {"photograph": _photograph, "drawing": _drawing, "text": _text, "blurred": _blurred}
