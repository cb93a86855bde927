"""From one file to its outputs, chunk by chunk on Dask."""

import argparse
import contextlib
from pathlib import Path
from typing import Any

from ncutws import dask as chunked
from ncutws._extras import require
from ncutws.cli._outputs import (
    Writing,
    as_asked,
    as_mask,
    combined_mask,
    overlay_part,
    write_overlay,
)
from ncutws.cli.segment import EXTRAS
from ncutws.dask._blocks import compute

_OVERLAY_SIDE = 4098


def scheduling(arguments: argparse.Namespace) -> contextlib.AbstractContextManager[Any]:
    """Check that the options suit chunks, and join the cluster if one is named."""
    if arguments.method not in ("default", "unfitted"):
        raise ValueError(f"--method {arguments.method} needs the image in memory, without Dask")
    for name in EXTRAS:
        if getattr(arguments, name):
            raise ValueError(f"--{name} needs the image in memory, without Dask")
    if arguments.scheduler is None:
        return contextlib.nullcontext()
    return require("distributed", "dask").Client(arguments.scheduler, timeout=10)


def segment_file(
    path: Path, arguments: argparse.Namespace, writing: Writing, progress: bool
) -> int:
    """Write the outputs for one image, and return how many regions it has."""
    reading = {"chunk": arguments.chunk, "max_pixels": arguments.max_pixels}
    picture = as_asked(chunked.read_picture(path, series=arguments.series, **reading), arguments)
    mask = arguments.mask and as_mask(chunked.read_picture(arguments.mask, **reading))
    tree = chunked.build_hierarchy(
        picture.pixels,
        mask=combined_mask(picture, mask),
        channel_axis=picture.channel_axis,
        spacing=picture.spacing,
        detail=arguments.detail,
        progress=progress,
    )
    with writing("chunked labels") as target:
        labels = tree.cut(arguments.regions, arguments.level)
        chunked.write_zarr(target, labels, overwrite=True, progress=progress)
    labels = chunked.read_image(target)
    part = overlay_part(labels.shape, _OVERLAY_SIDE)
    pixels, shown, count = compute(
        picture.pixels[part], labels[part], labels.max(), title="overlay", progress=progress
    )
    write_overlay(pixels, picture.channel_axis, shown, writing)
    return int(count)
