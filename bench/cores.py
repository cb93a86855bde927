"""What more cores gain: python -m bench.cores PHOTO [--small FOLDER] [--project 16]

With --project, one thread runs every task in turn and the tasks' times are dealt out to so many
lanes. That shows the serial steps on any machine. It leaves out the memory's bandwidth and the GIL,
and so is an upper bound.
"""

import argparse
import heapq
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np

import ncutws
from bench.harness import seconds
from ncutws._core import threads

_WAKING = 1e-5  # seconds from the start of one helper to that of the next


def large_calls(image):
    """By name, each call's function and its arguments."""
    rng, relief = np.random.default_rng(0), ncutws.gradient(image)
    markers = np.zeros(relief.shape, np.int32)
    markers.flat[rng.integers(0, markers.size, 500)] = np.arange(1, 501)
    centres = rng.random(relief.shape, np.float32) > (6e-4 if relief.ndim == 2 else 6e-5)
    return {
        "gradient": (ncutws.gradient, image),
        "rainfall": (ncutws.rainfall, relief),
        "region_graph": (_graph, ncutws.rainfall(relief), image, relief),
        "watershed": (ncutws.watershed, relief, markers),
        "segment": (ncutws.segment, image),
        "unfitted": (lambda image: ncutws.segment(image, method="unfitted"), image),
        "stochastic_watershed": (ncutws.stochastic_watershed, relief),
        "split_objects": (ncutws.split_objects, ncutws.distance_transform(centres) < 14),
    }


def _graph(basins, image, relief):
    return ncutws.region_graph(basins, image, relief=relief)


def projected(call, lanes):
    """The seconds that a call would take, and those of them outside any parallel step."""
    shared, spans, original = [], [], threads.parallel_map

    def dealt(function, items):
        items, results, start = list(items), [], time.thread_time()
        ends = [_WAKING * lane for lane in range(min(threads.worker_count(), len(items)))]
        if len(ends) < 2:
            return list(map(function, items))
        with threads.using_workers(1):
            for item in items:
                before = time.thread_time()
                results.append(function(item))
                heapq.heapreplace(ends, ends[0] + time.thread_time() - before)
        shared.append(time.thread_time() - start)
        spans.append(max(ends))
        return results

    users = [m for m in list(sys.modules.values()) if vars(m).get("parallel_map") is original]
    patches = [mock.patch.object(module, "parallel_map", dealt) for module in users]
    for patch in patches:
        patch.start()
    with threads.using_workers(lanes):
        start = time.thread_time()
        call()
        serial = time.thread_time() - start - sum(shared)
    mock.patch.stopall()
    return serial + sum(spans), serial


def time_large(path, counts, lanes):
    photograph = ncutws.io.read_image(path)
    image = np.array(photograph[: 16_000_000 // photograph.shape[1]])
    print(f"{image.shape[0] * image.shape[1] / 1e6:.1f} MP; milliseconds on {counts} workers")
    for name, (function, *given) in large_calls(image).items():

        def call(count=None, function=function, given=given):
            with threads.using_workers(count):
                function(*given)

        call(lanes)  # compiles what only many workers use
        # Interleaved, since a shared machine's speed drifts.
        runs = [
            [seconds(lambda count=count: call(count), 0) for count in counts]
            + list(projected(call, lanes) if lanes else ())
            for _ in range(5)
        ]
        times = np.median(runs, axis=0) * 1e3
        line = f"{name:21}" + "".join(f"{each:7.0f}" for each in times[: len(counts)])
        line += f"   gain {times[0] / times[len(counts) - 1]:.1f}"
        if lanes:
            line += f"; on {lanes} at most {times[0] / times[-2]:.1f}, with {times[-1]:.1f} serial"
        print(line, flush=True)


def time_small(folder, counts):
    paths = sorted(folder.glob("*.jpg"))
    images = [ncutws.io.read_image(path) for path in paths[:200]]
    ncutws.segment(images[0])
    for count in counts:
        with ThreadPoolExecutor(count) as pool, tempfile.TemporaryDirectory() as out:
            start = time.perf_counter()
            list(pool.map(lambda image: ncutws.segment(image, workers=1), images))
            middle = time.perf_counter()
            command = "segment", folder, "-o", out, "-q", "--workers", str(count)
            subprocess.run([sys.executable, "-m", "ncutws", *command], check=True)
            rates = len(images) / (middle - start), len(paths) / (time.perf_counter() - middle)
        print(f"{count} workers: {rates[0]:.0f} images/s from threads, {rates[1]:.0f} by command")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="cropped to 16 MP")
    parser.add_argument("--small", type=Path, metavar="FOLDER", help="of many small JPEGs")
    parser.add_argument("--project", type=int, metavar="CORES")
    arguments = parser.parse_args()
    counts = sorted({1, min(4, threads.worker_count()), threads.worker_count()})
    time_large(arguments.photo, counts, arguments.project)
    if arguments.small:
        time_small(arguments.small, counts)


if __name__ == "__main__":
    main()
