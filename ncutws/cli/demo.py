"""Segment a made-up still life, and write a picture of the result and a viewer."""

import argparse
import time
from pathlib import Path
from typing import Any

import ncutws
from ncutws.cli._console import announcing_compilation, say
from ncutws.cli._single import write_new

_NAME = "ncutws-demo"
# Each fruit: row, column, half height, half width, colour.
_FRUITS = (
    (215, 120, 72, 76, (0.85, 0.16, 0.12)),
    (180, 265, 105, 62, (0.55, 0.70, 0.18)),
    (255, 370, 52, 74, (0.96, 0.80, 0.15)),
    (285, 215, 40, 42, (0.38, 0.16, 0.48)),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path(),
        metavar="PATH",
        help=f"a .png or .jpg file, or a folder for {_NAME}.png (default: the current one)",
    )


def still_life() -> Any:
    """Shaded fruit on a wooden table, before a wall, with a camera's noise."""
    import numpy as np

    y, x = np.ogrid[:360, :480]
    wall = np.multiply.outer(1 - 0.0004 * x - 0.0003 * y, (0.66, 0.78, 0.88))
    grain = 1 + 0.05 * np.sin(0.9 * y + 3 * np.sin(x / 70 + y / 25))
    scene = np.where(
        (y > 190 + x / 30)[..., None], np.multiply.outer(grain, (0.6, 0.42, 0.27)), wall
    )
    for row, column, height, width, colour in _FRUITS:
        down, across = (y - row) / height, (x - column) / width
        light = 1.05 - 0.14 * ((down + 0.4) ** 2 + (across + 0.4) ** 2)
        inside = down**2 + across**2 < 1
        scene[inside] = np.multiply.outer(light[inside], colour)
    scene += np.random.default_rng(0).normal(0, 0.02, scene.shape)
    return (255 * scene.clip(0, 1)).astype(np.uint8)


def run(arguments: argparse.Namespace) -> int:
    import numpy as np

    from ncutws import draw
    from ncutws.io._writing import encode_image

    image = still_life()
    with announcing_compilation():
        ncutws.segment(image)  # loads the kernels, so that the next call shows the true time
        start = time.perf_counter()
        labels = ncutws.segment(image)
        elapsed = time.perf_counter() - start
        picture = np.hstack([image, draw.outlines(image, labels), draw.mean_colors(image, labels)])
        page = ncutws.io.to_html(ncutws.build_hierarchy(image), image, title=_NAME)
    path = arguments.output
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        path /= f"{_NAME}.png"
    path = write_new(path, encode_image(picture, path.suffix))
    say(f"{labels.max()} regions in {1000 * elapsed:.0f} ms. Wrote {path}")
    say(f"Open {write_new(path.with_suffix('.html'), page.encode())} to explore every level.")
    say("Now try your own: ncutws segment PHOTO_OR_FOLDER -o segmented")
    return 0
