"""Cut one object out of a photograph, as a PNG with alpha."""

import argparse
from pathlib import Path
from typing import Any

import ncutws
from ncutws.cli import _options as options
from ncutws.cli import _single
from ncutws.cli._console import announcing_compilation, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _single.add_arguments(parser, ".cutout.png")
    add = parser.add_argument_group("prompts, in pixels from the top left corner").add_argument
    add("--box", nargs="+", metavar="N", help="TOP,LEFT,BOTTOM,RIGHT, a little wider than it")
    click: dict[str, Any] = {"action": "append", "default": [], "metavar": "ROW,COLUMN"}
    add("--point", type=options.place, **click, help="a click on the object; may be repeated")
    add("--not", type=options.place, **click, dest="others", help="a click on the background")
    add("--scribbles", type=Path, metavar="FILE", help="an image with 1 on it and 2 beside it")


def run(arguments: argparse.Namespace) -> int:
    if not (arguments.box or arguments.point or arguments.scribbles):
        raise ValueError("say where the object is, with --box, --point or --scribbles")
    box = arguments.box and _numbers(",".join(arguments.box))
    path = _single.target(arguments, arguments.scribbles)

    from ncutws.io._reading import open_image, read_indices
    from ncutws.io._writing import encode_image, with_profile

    picture = ncutws.io.read_picture(arguments.photo)
    scribbles = arguments.scribbles and read_indices(arguments.scribbles).pixels
    points = [(*at, 1) for at in arguments.point] + [(*at, 2) for at in arguments.others]
    with announcing_compilation():
        mask = ncutws.cut_out(picture, scribbles, box, points, **_single.method_options(arguments))
        result = ncutws.draw.cutout(picture, mask, workers=arguments.workers)
    with open_image(arguments.photo, None) as opened:
        encoded = with_profile(encode_image(result, ".png"), opened.profile)
    path = _single.write_new(path, encoded, arguments.force)
    say(f"{mask.mean():.1%} of the picture. Wrote {path}")
    return 0


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",") if part]
    except ValueError:
        raise ValueError(f"--box must be TOP,LEFT,BOTTOM,RIGHT, not {text!r}") from None
