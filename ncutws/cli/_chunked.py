"""From one file to its outputs, chunk by chunk on Dask."""

import argparse
import contextlib
import dataclasses
from pathlib import Path
from typing import Any

from ncutws import dask as chunked
from ncutws._core.extras import require
from ncutws._core.image import map_frames
from ncutws._core.picture import Picture
from ncutws.cli._options import EXTRAS
from ncutws.cli._outputs import (
    Stage,
    as_asked,
    as_mask,
    hierarchy_suffix,
    overlay_part,
    shown_part,
    write_overlay,
)
from ncutws.dask._blocks import compute
from ncutws.dask._inputs import as_picture
from ncutws.dask._reading import read_label_picture
from ncutws.methods import METHODS

_OVERLAY_SIDE = 4098


def scheduling(arguments: argparse.Namespace) -> contextlib.AbstractContextManager[Any]:
    """Check that the options suit chunks, and join the cluster if one is named."""
    if not METHODS[METHODS[arguments.method].otherwise or arguments.method].runs_in_chunks:
        raise ValueError(f"--method {arguments.method} needs the image in memory, without Dask")
    for name in EXTRAS:
        if getattr(arguments, name) and name != "hierarchy":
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
    frames = as_picture(picture, "auto", mask, None).frames()

    def segment(frame: Picture) -> Any:
        tree = chunked.build_hierarchy(frame, detail=arguments.detail, progress=progress)
        if arguments.hierarchy:
            tree.save(stage(hierarchy_suffix(picture, frames.index(frame))), progress=progress)
        return tree.cut(arguments.regions, arguments.level)

    labels = segment(frames[0]) if picture.time is None else map_frames(segment, frames)
    chunked.write_zarr(target := stage("labels.zarr"), labels, like=picture, progress=progress)
    labels = chunked.read_image(target).reshape(picture.shape)
    part = overlay_part(labels.shape, _OVERLAY_SIDE)
    shown, frame_axes = shown_part(picture, part), range(-len(picture.frame_shape), 0)
    lazy = shown.pixels, shown.valid, labels[part], labels.max(axis=tuple(frame_axes)).sum()
    pixels, valid, regions, count = compute(*lazy, title="overlay", progress=progress)
    write_overlay(dataclasses.replace(shown, pixels=pixels, valid=valid), regions, stage)
    return int(count)
