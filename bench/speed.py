"""Time ncutws beside its peers: python -m bench.speed [PHOTO_OR_FOLDER ...]"""

import argparse
import importlib
import itertools
import json
import os
import pkgutil
import re
import sys
import tempfile
import time
from pathlib import Path

from bench import inputs, suites
from bench.harness import peak_bytes, seconds
from bench.report import compare, summarise, table_row

SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__)]


def measure(case, data, with_peers, budget):
    start = time.perf_counter()
    case.ours()
    first = time.perf_counter() - start
    warm = seconds(case.ours, budget)
    peers = case.peers if with_peers else {}
    return {
        "case": case.name,
        "input": f"{data.name}, {data.pixels / 1e6:.3g} MP",
        "pixels": data.pixels,
        "seconds": warm,
        "first_call": max(0, first - warm),
        "bytes": peak_bytes(case.ours),
        "copy": seconds(data.image.copy, 0.02),
        "peers": {name: seconds(call, budget) for name, call in peers.items()},
    }


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("photographs", nargs="*", help="without any, inputs are generated")
    add("--kinds", nargs="+", choices=inputs.KINDS, default=["photograph"])
    add("--megapixels", nargs="+", type=float, default=[0.15, 12, 24])
    add("--dtypes", nargs="+", choices=inputs.DTYPES, default=["uint8"])
    add("--suites", nargs="+", choices=SUITES, default=["core"])
    add("--only", default="", help="a regular expression that case names must match")
    add("--no-peers", action="store_true")
    add("--budget", type=float, default=0.6, help="seconds of repeats for each timing")
    add("--cold", action="store_true", help="start without compiled kernels")
    add("--save", type=Path, help="write the run as JSON")
    add("--compare", nargs=2, type=Path, metavar=("BEFORE", "AFTER"), help="two saved runs")
    add("--summary", nargs="+", type=Path, metavar="RUN", help="each call's range over saved runs")
    return parser.parse_args()


def run(arguments):
    grid = itertools.product(arguments.kinds, arguments.megapixels, arguments.dtypes)
    sources = itertools.starmap(inputs.generated, grid)
    if arguments.photographs:
        sources = inputs.photographs(arguments.photographs)
    print("| call | input | time | MP/s | peak bytes a pixel | first call adds | faster than |")
    print("|---" * 7 + "|")
    rows = []
    for data in sources:
        for suite in arguments.suites:
            for case in importlib.import_module(f"bench.suites.{suite}").cases(data):
                if re.search(arguments.only, case.name):
                    rows.append(measure(case, data, not arguments.no_peers, arguments.budget))
                    print(table_row(rows[-1]), flush=True)
                    if arguments.save:
                        arguments.save.write_text(json.dumps(rows, indent=1))


def main():
    arguments = parse_arguments()
    if arguments.compare:
        sys.exit(compare(*arguments.compare))
    if arguments.summary:
        sys.exit(summarise(arguments.summary))
    with tempfile.TemporaryDirectory() as empty:
        if arguments.cold:
            os.environ["NUMBA_CACHE_DIR"] = empty
        run(arguments)


if __name__ == "__main__":
    main()
