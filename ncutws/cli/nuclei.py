"""Find and measure nuclei; write labels, overlays, one table and a plot of the sizes."""

import argparse

from ncutws.cli import _common
from ncutws.cli import _options as options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("nuclei").add_argument
    add("--channel", type=options.index, metavar="N", help="the one with the nuclei, from 0")
    add("--diameter", type=options.positive, metavar="D", help="the usual one, in the file's units")
    add(
        "--stained",
        action=argparse.BooleanOptionalAction,
        help="dark on a bright ground (default: as the image looks)",
    )
    _common.add_arguments(parser, "geojson")


def run(arguments: argparse.Namespace) -> int:
    choices = {name: getattr(arguments, name) for name in ("diameter", "channel", "stained")}
    return _common.run(arguments, "segment_nuclei", choices)
