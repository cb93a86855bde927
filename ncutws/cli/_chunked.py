"""From one file to its outputs, chunk by chunk on Dask."""

import argparse
import contextlib
import dataclasses
from pathlib import Path
from typing import Any

from ncutws import dask as chunked
from ncutws._extras import require
from ncutws.cli._outputs import Stage, as_asked, as_mask, overlay_part, shown_part, write_overlay
from ncutws.cli.segment import EXTRAS
from ncutws.dask._blocks import compute
from ncutws.dask._reading import read_label_picture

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


def segment_file(path: Path, arguments: argparse.Namespace, stage: Stage, progress: bool) -> int:
    """Write the outputs for one image, and return how many regions it has."""
    reading = {"chunk": arguments.chunk, "max_pixels": arguments.max_pixels}
    picture = as_asked(chunked.read_picture(path, series=arguments.series, **reading), arguments)
    mask = (
        None if arguments.mask is None else as_mask(read_label_picture(arguments.mask, **reading))
    )
    options = {"mask": mask, "detail": arguments.detail, "progress": progress}
    labels = chunked.segment(picture, arguments.regions, arguments.level, **options)
    chunked.write_zarr(target := stage("labels.zarr"), labels, like=picture, progress=progress)
    labels = chunked.read_image(target).reshape(picture.shape)
    part = overlay_part(labels.shape, _OVERLAY_SIDE)
    shown, frame_axes = shown_part(picture, part), range(-len(picture.frame_shape), 0)
    lazy = shown.pixels, shown.valid, labels[part], labels.max(axis=tuple(frame_axes)).sum()
    pixels, valid, regions, count = compute(*lazy, title="overlay", progress=progress)
    write_overlay(dataclasses.replace(shown, pixels=pixels, valid=valid), regions, stage)
    return int(count)
