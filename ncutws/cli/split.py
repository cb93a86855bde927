"""Part and measure the objects of masks; write labels, overlays, one table and a plot."""

import argparse

from ncutws.cli import _common
from ncutws.cli import _options as options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("splitting").add_argument
    add("--diameter", type=options.positive, metavar="D", help="the usual one, in the file's units")
    add("--periodic", action="store_const", const="zyx", help="the box wraps round")
    add(
        "--periodic-axes", type=options.axes, dest="periodic", metavar="YX", help="only along these"
    )
    _common.add_arguments(parser, "geojson")


def run(arguments: argparse.Namespace) -> int:
    choices = {"diameter": arguments.diameter, "periodic": arguments.periodic}
    return _common.run(arguments, "split_objects", choices)
