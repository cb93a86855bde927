"""What the commands on one picture share."""

import argparse
import itertools
import os
from pathlib import Path
from typing import Any

from ncutws._core.files import atomic_write
from ncutws.cli import _options as options
from ncutws.methods import METHODS


def add_arguments(parser: argparse.ArgumentParser, ending: str) -> None:
    add = parser.add_argument
    add("photo", type=Path, metavar="PHOTO")
    add(
        "-o",
        "--output",
        type=Path,
        default=Path(),
        metavar="PATH",
        help=f"a file, or a folder for <stem>{ending} (default: the current one)",
    )
    add("--force", action="store_true", help="replace that file if it exists")
    add("-m", "--method", default="default", choices=METHODS, metavar="M", help="as in segment")
    add("--detail", type=options.positive, metavar="F", help="above 1 finds smaller structures")
    for name, (kind, meaning) in METHODS["deep"].parameters.items():
        add(f"--{name}", type=options.KINDS[kind], metavar="X", help=f"for deep: {meaning}")
    add("--workers", type=options.count, metavar="N", help="threads (default: one for each core)")
    parser.set_defaults(ending=ending)


def method_options(arguments: argparse.Namespace) -> dict[str, Any]:
    names = "method", "detail", "workers", *METHODS["deep"].parameters
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def target(arguments: argparse.Namespace, *inputs: Path | None) -> Path:
    """Where the result should go. A file that the user names is checked before any work."""
    path, suffix = arguments.output, Path(f"_{arguments.ending}").suffix
    if path.is_dir() or not path.suffix:
        return path / (arguments.photo.stem + arguments.ending)
    if path.suffix.lower() != suffix:
        raise ValueError(f"-o must name a {suffix} file or a folder, not {path}")
    if path.exists() and any(each and path.samefile(each) for each in (arguments.photo, *inputs)):
        raise ValueError(f"{path} is an input, and is never replaced")
    if os.path.lexists(path) and not arguments.force:
        raise ValueError(f"{path} exists: pass --force to replace it")
    return path


def write_new(first: Path, content: bytes, replaces: bool = False) -> Path:
    """Unless it `replaces`, the name gets a number where a file with other content has it."""
    for number in itertools.count(1):
        path = first.with_stem(first.stem + f"-{number}" * (number > 1))
        if replaces or not os.path.lexists(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as file:
                file.write(content)
            break
        if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
            break
    return path
