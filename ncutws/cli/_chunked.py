"""From one file to its outputs, chunk by chunk on Dask."""

import argparse
import contextlib
import dataclasses
from functools import partial
from pathlib import Path
from typing import Any

from ncutws import dask as chunked
from ncutws._core.extras import require
from ncutws._core.image import map_frames
from ncutws._core.picture import Picture
from ncutws.cli._outputs import (
    Measured,
    Stage,
    as_asked,
    as_mask,
    finder_options,
    hierarchy_suffix,
    measured,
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
    method = None if arguments.finder else METHODS[arguments.method]
    if method and not METHODS[method.otherwise or arguments.method].runs_in_chunks:
        raise ValueError(f"--method {arguments.method} needs the image in memory, without Dask")
    for name in "contours", "geojson", "html", "periodic":
        if getattr(arguments, name, None):
            raise ValueError(f"--{name} needs the image in memory, without Dask")
    if arguments.scheduler is None:
        return contextlib.nullcontext()
    return require("distributed", "dask").Client(arguments.scheduler, timeout=10)


def _read_input(path: Path, arguments: argparse.Namespace) -> Picture:
    read: Any = read_label_picture if arguments.finder == "split_objects" else chunked.read_picture
    reading = {name: getattr(arguments, name) for name in ("chunk", "series", "max_pixels")}
    return as_asked(read(path, **reading), arguments)


def measure_file(
    path: Path, labels: Path, arguments: argparse.Namespace, progress: bool
) -> Measured:
    picture, measure = (
        _read_input(path, arguments),
        partial(chunked.region_table, progress=progress),
    )
    return measured(measure, chunked.read_image(labels).reshape(picture.shape), picture, arguments)


def segment_file(
    path: Path, arguments: argparse.Namespace, stage: Stage, progress: bool
) -> tuple[int, Measured | None]:
    """As `_outputs.segment_file` does."""
    picture, mask, found = _read_input(path, arguments), None, None
    if arguments.mask is not None:
        mask = as_mask(read_label_picture(arguments.mask, arguments.chunk, arguments.max_pixels))
    frames = as_picture(picture, "auto", mask, None).frames()

    def segment(frame: Picture) -> Any:
        if arguments.finder:
            find = getattr(chunked, arguments.finder)
            return find(frame, **finder_options(frame, arguments), progress=progress)
        tree = chunked.build_hierarchy(frame, detail=arguments.detail, progress=progress)
        if arguments.hierarchy:
            tree.save(stage(hierarchy_suffix(picture, frames.index(frame))), progress=progress)
        return tree.cut(arguments.regions, arguments.level, min_size=arguments.min_size)

    labels = segment(frames[0]) if picture.time is None else map_frames(segment, frames)
    chunked.write_zarr(target := stage("labels.zarr"), labels, like=picture, progress=progress)
    labels = chunked.read_image(target).reshape(picture.shape)
    part = overlay_part(labels.shape, _OVERLAY_SIDE)
    shown, frame_axes = shown_part(picture, part), range(-len(picture.frame_shape), 0)
    lazy = shown.pixels, shown.valid, labels[part], labels.max(axis=tuple(frame_axes)).sum()
    pixels, valid, regions, count = compute(*lazy, title="overlay", progress=progress)
    write_overlay(dataclasses.replace(shown, pixels=pixels, valid=valid), regions, stage)
    if arguments.finder or arguments.table:
        found = measure_file(path, target, arguments, progress)
        found.write(stage, path.name, arguments)
    return int(count), found
