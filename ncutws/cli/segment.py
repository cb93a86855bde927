"""Segment files and folders; write labels and an overlay for each image."""

import argparse
from pathlib import Path

from ncutws.cli import _options as options
from ncutws.methods import METHODS, Request


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.usage = "%(prog)s INPUT... [-o DIR] [options]"
    parser.epilog = "methods:\n" + "\n".join(
        f"  {name:10}{m.summary}" for name, m in METHODS.items()
    )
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
    add("--workers", type=options.count, metavar="N", help="threads (default: one for each core)")
    add("-q", "--quiet", action="store_true", help="print errors only")

    group = parser.add_argument_group("segmentation")
    add = group.add_argument
    add("-m", "--method", default="default", choices=METHODS, metavar="M", help="see below")
    cut = group.add_mutually_exclusive_group().add_argument
    cut("-n", "--regions", type=options.count, metavar="N", help="exactly this many regions")
    cut("--level", type=options.fraction, metavar="L", help="from 0 (fine) to 1 (one region)")
    add("--detail", type=options.positive, metavar="F", help="above 1 finds smaller structures")
    add(
        "--seed",
        type=options.index,
        default=0,
        metavar="N",
        help="for the random methods (default: 0)",
    )

    add = parser.add_argument_group("more outputs").add_argument
    for name, (suffix, text) in options.EXTRAS.items():
        add(f"--{name}", action="store_true", help=f"<stem>.{suffix}: {text}")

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
    add("--dask", action="store_true", help="the unfitted method by chunks, to <stem>.labels.zarr")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster; implies --dask")
    add(
        "--chunk",
        type=options.count,
        metavar="N",
        help="pixels along a chunk's side; implies --dask",
    )

    for name, method in METHODS.items():
        add = (
            parser.add_argument_group(f"parameters of --method {name}").add_argument
            if method.parameters
            else add
        )
        for key, (kind, meaning) in method.parameters.items():
            add(f"--{key.replace('_', '-')}", type=options.NUMBERS[kind], metavar="X", help=meaning)


def run(arguments: argparse.Namespace) -> int:
    arguments.dask = bool(arguments.dask or arguments.scheduler or arguments.chunk)
    parameters = {}
    for name, method in METHODS.items():
        for key in method.parameters:
            if getattr(arguments, key) is not None:
                if name != arguments.method:
                    raise ValueError(f"--{key.replace('_', '-')} is a parameter of --method {name}")
                parameters[key] = getattr(arguments, key)
    asked = arguments.method, arguments.regions, arguments.detail, arguments.seed
    arguments.request = Request(*asked, parameters=parameters)
    if arguments.output.exists() and not arguments.output.is_dir():
        raise ValueError(f"-o names a folder, but {arguments.output} is a file")

    from ncutws.cli._batch import Batch

    return Batch(arguments).run()
