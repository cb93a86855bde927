"""Segment files and folders; write labels and an overlay for each image."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ncutws.methods import METHODS


def _ranged(kind: type, wanted: str, accepts: Callable[[Any], bool]) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            if math.isfinite(value := kind(text)) and accepts(value):
                return value
        except (ValueError, OverflowError):
            pass
        raise argparse.ArgumentTypeError(f"must be {wanted}, not {text!r}")

    return parse


_count = _ranged(int, "a whole number from 1", lambda value: value >= 1)
_index = _ranged(int, "a whole number from 0", lambda value: value >= 0)
_positive = _ranged(float, "a positive number", lambda value: value > 0)
_not_negative = _ranged(float, "a number from 0", lambda value: value >= 0)
_fraction = _ranged(float, "between 0 and 1", lambda value: 0 <= value <= 1)
_axis = _ranged(int, "an axis or 'none'", lambda value: -4 <= value < 4)

NCUT_OPTIONS = {
    "sigma_i": (_positive, "intensity scale of the weights"),
    "sigma_x": (_positive, "distance scale of the weights"),
    "order": (_count, "link basins up to this many borders apart"),
    "max_ncut": (_not_negative, "refuse cuts that cost more"),
    "max_depth": (_index, "levels of recursion"),
    "min_size": (_count, "pixels in the smallest region"),
    "sigma": (_not_negative, "smoothing of the gradient, in pixels"),
}
EXTRAS = {
    "contours": ("contours.png", "the method's contour map"),
    "hierarchy": ("hierarchy.npz", "every level, for ncutws.Hierarchy.load"),
    "table": ("regions.csv", "area, centroid, box and mean colour"),
    "geojson": ("regions.geojson", "outlines for QuPath and GIS tools"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.usage = "%(prog)s INPUT... [-o DIR] [options]"
    parser.epilog = "methods:\n" + "\n".join(f"  {name:10}{text}" for name, text in METHODS.items())
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="images, stacks or folders of them")
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("segmented"),
        metavar="DIR",
        help="gets <stem>.labels.tif and <stem>.overlay.jpg (default: %(default)s)",
    )
    add("--force", action="store_true", help="redo images that are already done")
    add("--workers", type=_count, metavar="N", help="threads (default: one for each core)")
    add("-q", "--quiet", action="store_true", help="print errors only")

    group = parser.add_argument_group("segmentation")
    add = group.add_argument
    add("-m", "--method", default="default", choices=METHODS, metavar="M", help="see below")
    cut = group.add_mutually_exclusive_group().add_argument
    cut("-n", "--regions", type=_count, metavar="N", help="exactly this many regions")
    cut("--level", type=_fraction, metavar="L", help="from 0 (fine) to 1 (one region)")
    add("--detail", type=_positive, metavar="F", help="above 1 finds smaller structures")
    add("--seed", type=_index, default=0, metavar="N", help="for the random methods (default: 0)")

    add = parser.add_argument_group("more outputs").add_argument
    for name, (suffix, text) in EXTRAS.items():
        add(f"--{name}", action="store_true", help=f"<stem>.{suffix}: {text}")

    add = parser.add_argument_group("reading").add_argument
    add("--mask", type=Path, metavar="FILE", help="segment only where this image is not black")
    add(
        "--channel-axis",
        type=_channel_axis,
        default="auto",
        metavar="AXIS",
        help="a number or 'none' (default: as the file says)",
    )
    add("--spacing", type=_spacing, metavar="Z,Y,X", help="voxel size (default: as the file says)")
    add("--series", type=_index, metavar="N", help="which of a TIFF's separate images, from 0")
    add("--max-pixels", type=_count, metavar="N", help="limit in memory (default: 500 million)")

    add = parser.add_argument_group("larger than memory (the 'dask' extra)").add_argument
    add("--dask", action="store_true", help="the unfitted method by chunks, to <stem>.labels.zarr")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster; implies --dask")
    add("--chunk", type=_count, metavar="N", help="pixels along a chunk's side; implies --dask")

    add = parser.add_argument_group("parameters of --method ncut").add_argument
    for name, (kind, text) in NCUT_OPTIONS.items():
        add(f"--{name.replace('_', '-')}", type=kind, metavar="X", help=text)


def _channel_axis(text: str) -> int | str | None:
    return {"none": None, "auto": "auto"}[text] if text in ("none", "auto") else _axis(text)


def _spacing(text: str) -> tuple[float, ...]:
    return tuple(map(_positive, text.split(",")))


def ncut_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in NCUT_OPTIONS if (value := getattr(arguments, name)) is not None}


def run(arguments: argparse.Namespace) -> int:
    arguments.dask = bool(arguments.dask or arguments.scheduler or arguments.chunk)
    if given := ncut_options(arguments):
        option = "--" + next(iter(given)).replace("_", "-")
        if arguments.method != "ncut":
            raise ValueError(f"{option} is a parameter of --method ncut")
        for name in "level", "detail", "hierarchy", "contours":
            if (value := getattr(arguments, name)) is not None and value is not False:
                raise ValueError(f"{option} fixes one segmentation, and excludes --{name}")
    if arguments.detail is not None and arguments.method not in ("default", "unfitted"):
        raise ValueError(f"--detail does not apply to --method {arguments.method}")
    if arguments.output.exists() and not arguments.output.is_dir():
        raise ValueError(f"-o names a folder, but {arguments.output} is a file")

    from ncutws.cli._batch import Batch

    return Batch(arguments).run()
