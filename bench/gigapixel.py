"""Segment a gigapixel image from Zarr to Zarr, and report time and peak memory.

    python -m bench.gigapixel PHOTO [--side 32768] [--folder DIR] [--steps rainfall segment]

The image is the photograph, mirrored again and again. Every step runs in a process of its own,
so that the peak is that step's. It is set beside the same job in memory on a 4096-pixel corner.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import dask.array as da
import numpy as np
import zarr

import ncutws
from bench.harness import seconds
from ncutws.cli import main as command

CORNER = 4096
CODEC = zarr.codecs.BloscCodec(cname="lz4", shuffle="shuffle")


def make(photo, side, folder):
    """A grey image, and its gradient."""
    grey = ncutws.io.read_image(photo).mean(axis=-1).astype(np.uint8)

    def mirrored(block_info):
        places = (
            np.pad(np.arange(length), (0, side), "symmetric")[slice(*span)]
            for length, span in zip(grey.shape, block_info[None]["array-location"], strict=True)
        )
        return grey[np.ix_(*places)]

    chunks = da.empty((side, side), chunks=2048).chunks
    image = da.map_blocks(mirrored, chunks=chunks, meta=grey[:0, :0])
    ncutws.dask.write_zarr(folder / "image.zarr", image)
    relief = ncutws.dask.gradient(ncutws.dask.read_image(folder / "image.zarr"))
    ncutws.dask.write_zarr(folder / "relief.zarr", relief)


def rainfall(folder):
    basins = ncutws.dask.rainfall(ncutws.dask.read_image(folder / "relief.zarr"))
    ncutws.dask.write_zarr(folder / "basins.zarr", basins, overwrite=True)


def segment(folder):
    if command(["segment", str(folder / "image.zarr"), "-o", str(folder), "--force", "-q"]):
        raise RuntimeError("the command failed")


def in_memory(step, folder):
    """Seconds for the corner: on arrays, and with the same reading and writing of Zarr."""
    source = zarr.open(folder / ("relief.zarr" if step == "rainfall" else "image.zarr"), mode="r")
    corner = source[:CORNER, :CORNER]

    def work(array):
        if step == "rainfall":
            return ncutws.rainfall(array)
        return ncutws.segment(array, method="unfitted")

    def stored():
        labels, path = work(source[:CORNER, :CORNER]), folder / "corner.zarr"
        zarr.create_array(path, data=labels, chunks=(1024, 1024), compressors=CODEC, overwrite=True)

    work(corner[:64, :64].copy())
    return seconds(lambda: work(corner)), seconds(stored), corner.size


def measured(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    steps = {"rainfall": rainfall, "segment": segment}
    parser.add_argument("photo", type=Path, help="a colour photograph")
    parser.add_argument("--side", type=int, default=32768)
    parser.add_argument("--folder", type=Path, help="keeps the stores (about 5 GB) for a next run")
    parser.add_argument("--steps", nargs="*", choices=steps, default=list(steps))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.folder or Path(temporary)
        if not (folder / "relief.zarr").exists():
            apart(make, arguments.photo, arguments.side, folder)
        pixels = zarr.open(folder / "image.zarr", mode="r").size
        for name in arguments.steps:
            bare, stored, corner = apart(in_memory, name, folder)
            elapsed, peak = apart(measured, steps[name], folder)
            print(
                f"{name}: {pixels / 1e6:,.0f} MP in {elapsed:.1f} s, {pixels / elapsed / 1e6:.1f} "
                f"MP/s, peak {peak / 1e9:.2f} GB. In memory: {corner / stored / 1e6:.1f} MP/s from "
                f"Zarr to Zarr, {corner / bare / 1e6:.1f} MP/s on arrays."
            )


if __name__ == "__main__":
    main()
