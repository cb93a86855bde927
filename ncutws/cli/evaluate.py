"""Score results, or a method, against BSDS500-style ground truth."""

import argparse
import functools
from pathlib import Path
from typing import Any

import ncutws
from ncutws._core.extras import require
from ncutws.methods import METHODS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results",
        nargs="*",
        type=Path,
        metavar="RESULTS",
        help="folders with one file for each image: .hierarchy.npz, .mat (ucm2 or segs), "
        ".labels.tif or a .png contour map; where there are several kinds, the first is scored",
    )
    parser.add_argument(
        "truth", type=Path, metavar="TRUTH", help="BSDS500's folder, or a folder of ground truth"
    )
    parser.add_argument(
        "--method",
        action="append",
        default=[],
        choices=METHODS,
        metavar="M",
        help="run this method of 'ncutws segment' on BSDS500's images and score it; may be "
        "repeated (without RESULTS or --method, the default method is scored)",
    )
    for name, (_, meaning) in METHODS["deep"].parameters.items():
        parser.add_argument(f"--{name}", metavar="X", help=f"for --method deep: {meaning}")
    parser.add_argument(
        "--split", default="val", choices=["train", "val", "test"], help="(default: %(default)s)"
    )
    parser.add_argument(
        "--thresholds", type=int, default=99, metavar="N", help="how many (default: %(default)s)"
    )
    parser.add_argument(
        "--tolerance",
        type=float,
        default=0.0075,
        metavar="T",
        help="matching distance, as a fraction of the diagonal (default: %(default)s)",
    )
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write every score to FILE")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="draw precision and recall (.png, .svg, .pdf)"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an existing CSV or plot")
    parser.add_argument("--workers", type=int, metavar="N", help="threads (default: all)")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress bar")


def _check_outputs(arguments: argparse.Namespace) -> None:
    """Fail before the work, not after it."""
    for path in filter(None, (arguments.csv, arguments.plot)):
        if not path.parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
        if path.is_dir():
            raise ValueError(f"cannot write {path}: it is a folder")
        if path.exists() and not arguments.overwrite:
            raise ValueError(f"{path} exists; pass --overwrite to replace it")
    if arguments.plot:
        if arguments.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise ValueError(f"--plot must end in .png, .svg or .pdf, not {arguments.plot.name}")
        if arguments.csv and arguments.csv.resolve() == arguments.plot.resolve():
            raise ValueError("--csv and --plot name the same file")
        require("matplotlib", "plot")


def _hierarchy(path: Path, options: dict[str, Any]) -> Any:
    return ncutws.build_hierarchy(ncutws.io.read_image(path), **options)


def run(arguments: argparse.Namespace) -> int:
    from ncutws import metrics
    from ncutws.metrics._folders import split_folder, truth_folder

    _check_outputs(arguments)
    deep = {key: value for key in METHODS["deep"].parameters if (value := getattr(arguments, key))}
    if deep and "deep" not in arguments.method:
        raise ValueError(f"--{min(deep)} is a parameter of --method deep")
    truths = truth_folder(arguments.truth, arguments.split)
    jobs: dict[str, Any] = {}
    for folder in arguments.results:
        jobs[str(folder)] = split_folder(folder, arguments.split)
    for method in arguments.method or ([] if jobs else [None]):
        images, _ = metrics.bsds500(arguments.truth, arguments.split)
        options = {} if method is None else {"method": method}
        options |= deep if method == "deep" else {}
        name = method or "default"
        jobs[f"{name} (method)" if name in jobs else name] = {
            stem: functools.partial(_hierarchy, path, options) for stem, path in images.items()
        }
    scores = {
        name: metrics.evaluate(
            results,
            truths,
            thresholds=arguments.thresholds,
            tolerance=arguments.tolerance,
            workers=arguments.workers,
            progress=not arguments.quiet,
        )
        for name, results in jobs.items()
    }
    print(metrics.format_table(scores))
    if arguments.csv:
        metrics.write_csv(scores, arguments.csv)
    if arguments.plot:
        metrics.plot_precision_recall(scores, arguments.plot)
    return 0
