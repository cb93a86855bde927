"""Time the calls that a GPU takes, beside a device copy and all cores: python -m bench.gpu"""

import argparse

import cupy
import numpy as np

import ncutws
from bench.cores import large_calls
from bench.harness import seconds
from bench.inputs import generated
from ncutws._core.device import to_host


def rate(call, pixels):
    """In billions of pixels a second."""

    def finished():
        call()
        cupy.cuda.get_current_stream().synchronize()

    finished()  # compiles
    return pixels / seconds(finished, 1) / 1e9


def fetched(result):
    return result.to_host() if isinstance(result, ncutws.RegionGraph) else to_host(result)


def compare(name, function, given, pixels):
    pool, sent = cupy.get_default_memory_pool(), [cupy.asarray(array) for array in given]
    pool.free_all_blocks()
    before, found = pool.total_bytes(), fetched(function(*sent))
    peak = (pool.total_bytes() - before) / pixels  # the pool keeps what it once needed
    expected = function(*given)
    differing = np.mean(getattr(found, "edges", found) != getattr(expected, "edges", expected))
    rates = (
        rate(lambda: function(*sent), pixels),
        rate(lambda: fetched(function(*map(cupy.asarray, given))), pixels),
        rate(lambda: function(*given), pixels),
        rate(sent[0].copy, pixels),
    )
    print(f"| {name} |", *(f"{each:.3g} |" for each in (*rates, peak, differing)), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megapixels", type=float, default=250)
    arguments = parser.parse_args()
    print(
        "| GP/s | on the GPU | with transfers | all cores | device copy | bytes a pixel | differ |"
    )
    for kind in "photograph", "volume":
        data = generated(kind, arguments.megapixels, "uint8")
        for name, (function, *given) in large_calls(data.image).items():
            if name not in ("unfitted", "stochastic_watershed"):
                compare(f"{name}, {kind}", function, given, data.pixels)


if __name__ == "__main__":
    main()
