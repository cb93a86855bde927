"""Write a page on which to explore a photograph's regions, and open it."""

import argparse
import sys

import ncutws
from ncutws.cli import _single
from ncutws.cli._console import announcing_compilation, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _single.add_arguments(parser, ".viewer.html")
    parser.add_argument("--no-browser", action="store_true", help="only write the file")


def run(arguments: argparse.Namespace) -> int:
    path = _single.target(arguments)

    from ncutws.io._reading import open_image
    from ncutws.io._viewer import check_viewable

    with open_image(arguments.photo, None) as opened:
        check_viewable(opened.shape)
    picture = ncutws.io.read_picture(arguments.photo)
    with announcing_compilation():
        tree = ncutws.build_hierarchy(picture, rng=0, **_single.method_options(arguments))
        page = ncutws.io.to_html(tree, picture, title=arguments.photo.name)
    path = _single.write_new(path, page.encode(), arguments.force)
    say(f"Wrote {path}")
    if sys.stdout.isatty() and not arguments.no_browser:
        import webbrowser

        webbrowser.open(path.resolve().as_uri())
    return 0
