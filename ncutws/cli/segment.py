"""Segment files and folders; write labels and an overlay for each image."""

import argparse

from ncutws.cli import _common
from ncutws.cli import _options as options
from ncutws.methods import METHODS, Method, Parameter, Request


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "methods:\n" + "\n".join(
        f"  {name:13}{m.summary}" for name, m in METHODS.items()
    )
    group = parser.add_argument_group("segmentation")
    add = group.add_argument
    add("-m", "--method", default="default", choices=METHODS, metavar="M", help="see below")
    cut = group.add_mutually_exclusive_group().add_argument
    cut("-n", "--regions", type=options.count, metavar="N", help="exactly this many regions")
    cut("--level", type=options.fraction, metavar="L", help="from 0 (fine) to 1 (one region)")
    add("--detail", type=options.positive, metavar="F", help="above 1 finds smaller structures")
    add("--min-size", type=options.count, metavar="N", help="pixels in the smallest region")
    add(
        "--seed",
        type=options.index,
        default=0,
        metavar="N",
        help="for the random methods (default: 0)",
    )

    _common.add_arguments(parser, *options.EXTRAS)

    for name, method in METHODS.items():
        if own := _own_parameters(method):
            add = parser.add_argument_group(f"parameters of --method {name}").add_argument
        for key, (kind, meaning) in own.items():
            add(f"--{key.replace('_', '-')}", type=options.KINDS[kind], metavar="X", help=meaning)


def _own_parameters(method: Method) -> dict[str, Parameter]:
    return {key: each for key, each in method.parameters.items() if key != "min_size"}


def run(arguments: argparse.Namespace) -> int:
    parameters = {}
    for name, method in METHODS.items():
        for key in _own_parameters(method):
            if getattr(arguments, key) is not None:
                if name != arguments.method:
                    raise ValueError(f"--{key.replace('_', '-')} is a parameter of --method {name}")
                parameters[key] = getattr(arguments, key)
    asked = arguments.method, arguments.regions, arguments.detail, arguments.seed
    arguments.request = Request(*asked, parameters=parameters).with_min_size(arguments.min_size)
    return _common.run(arguments, None, {"request": arguments.request, "level": arguments.level})
