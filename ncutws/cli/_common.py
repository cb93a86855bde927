"""The options that every command on files and folders has."""

import argparse
from pathlib import Path
from typing import Any

from ncutws.cli import _options as options


def add_arguments(parser: argparse.ArgumentParser, *extras: str) -> None:
    parser.usage = "%(prog)s INPUT... [-o DIR] [options]"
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
    add("--workers", type=options.count, metavar="N", help="cores to use (default: all)")
    add("-q", "--quiet", action="store_true", help="print errors only")

    add = parser.add_argument_group("more outputs").add_argument
    parser.set_defaults(**dict.fromkeys(options.EXTRAS, False))
    for name in extras:
        suffix, text = options.EXTRAS[name]
        add(f"--{name}", action="store_true", help=f"<stem>.{suffix}: {text}")
    add(
        "--simplify",
        type=options.positive,
        metavar="PIXELS",
        help="simplify the outlines to this tolerance; implies --geojson (the 'geo' extra)",
    )

    add = parser.add_argument_group("reading").add_argument
    add("--mask", type=Path, metavar="FILE", help="segment only where this image is not black")
    add(
        "--channel-axis",
        type=options.channel_axis,
        default="auto",
        metavar="AXIS",
        help="a number or 'none' (default: as the file says)",
    )
    add(
        "--spacing",
        type=options.spacing,
        metavar="Z,Y,X",
        help="voxel size (default: as the file says)",
    )
    add(
        "--series",
        type=options.index,
        metavar="N",
        help="which of a file's separate images, from 0",
    )
    add(
        "--max-pixels",
        type=options.count,
        metavar="N",
        help="limit in memory (default: 500 million)",
    )

    add = parser.add_argument_group("larger than memory (the 'dask' extra)").add_argument
    add("--dask", action="store_true", help="work by chunks, to <stem>.labels.zarr")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster; implies --dask")
    add(
        "--chunk",
        type=options.count,
        metavar="N",
        help="pixels along a chunk's side; implies --dask",
    )


def run(arguments: argparse.Namespace, finder: str | None, choices: dict[str, Any]) -> int:
    """`finder` names the function that finds objects, if any. `choices` decide the labels."""
    arguments.dask = bool(arguments.dask or arguments.scheduler or arguments.chunk)
    arguments.geojson = bool(arguments.geojson or arguments.simplify)
    arguments.finder, arguments.choices = finder, choices
    if arguments.output.exists() and not arguments.output.is_dir():
        raise ValueError(f"-o names a folder, but {arguments.output} is a file")

    from ncutws.cli._batch import Batch

    return Batch(arguments).run()
