"""The ``ncutws`` command. Nothing heavy is imported before the arguments are parsed."""

import argparse
import atexit
import gc
from collections.abc import Sequence

import ncutws
from ncutws.cli import compile, cutout, demo, evaluate, nuclei, segment, split, view
from ncutws.cli._console import EXPECTED_ERRORS, complain, describe, interruptible, quiet_libraries


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ncutws", description=ncutws.__doc__)
    parser.add_argument("--version", action="version", version=f"ncutws {ncutws.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for module in segment, nuclei, split, cutout, view, demo, evaluate, compile:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status: 1 after a failure, 2 after a misuse."""
    parser = _parser()
    arguments = parser.parse_args(argv)
    if "run" not in arguments:
        parser.print_help()
        return 2
    arguments.is_own_process = argv is None
    if arguments.is_own_process:  # collecting would add a third to its start and end
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    try:
        with quiet_libraries():
            return interruptible(lambda: arguments.run(arguments))
    except EXPECTED_ERRORS as error:
        complain(describe(error))
        return 1
