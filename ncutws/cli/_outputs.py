"""From one file to its outputs, in memory."""

import argparse
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import ncutws
from ncutws import draw, io
from ncutws._core.describe import describe, with_channel_axis
from ncutws._core.image import as_image, map_frames, masked_frames
from ncutws._core.picture import described
from ncutws.cli._options import EXTRAS
from ncutws.io._reading import read_label_picture
from ncutws.io._table import write_tables
from ncutws.io._viewer import check_viewable
from ncutws.io._writing import MAX_JPEG_SIDE
from ncutws.pipeline import requested_cut, run_method

Stage = Callable[[str], Path]  # from an output's suffix to the path to write it to

Table = dict[str, np.ndarray]

SHEET_SLICES = 16


class Measured(NamedTuple):
    table: Table
    unit: str

    def write(self, stage: Stage, name: str, arguments: argparse.Namespace) -> None:
        if arguments.table:
            write_tables(
                stage(EXTRAS["table"][0]), [({"file": name, "unit": self.unit}, self.table)]
            )


def read_mask(arguments: argparse.Namespace) -> np.ndarray | None:
    if arguments.mask is None:
        return None
    return as_mask(read_label_picture(arguments.mask, arguments.max_pixels))


def as_mask(picture: io.Picture) -> Any:
    """Where a picture is neither 0 nor transparent."""
    return picture.within((picture.samples != 0).any(axis=-1)).mask


def as_asked(picture: io.Picture, arguments: argparse.Namespace) -> io.Picture:
    """The picture, with what the options say in place of what its file says."""
    if arguments.channel_axis != "auto":
        picture = with_channel_axis(picture, arguments.channel_axis, "--channel-axis")
    if len(picture.frame_shape) > 3:
        raise ValueError(
            f"has {len(picture.frame_shape)} dimensions besides time and channels, "
            f"{picture.frame_shape}; name the channels with --channel-axis"
        )
    return describe(picture, spacing=arguments.spacing, as_array=lambda array, _: array)


def read_input(path: Path, arguments: argparse.Namespace) -> io.Picture:
    read: Any = read_label_picture if arguments.finder == "split_objects" else io.read_picture
    return as_asked(read(path, series=arguments.series, max_pixels=arguments.max_pixels), arguments)


def wrapping(picture: io.Picture, arguments: argparse.Namespace) -> dict[str, Any]:
    """The keyword `periodic`, if it was asked for."""
    if not (axes := arguments.choices.get("periodic")):
        return {}
    return {"periodic": [axis in axes for axis in "zyx"[-len(picture.frame_shape) :]]}


def finder_options(picture: io.Picture, arguments: argparse.Namespace) -> dict[str, Any]:
    given = {name: value for name, value in arguments.choices.items() if value is not None}
    return given | wrapping(picture, arguments)


def measured(
    region_table: Callable[..., Table],
    labels: Any,
    picture: io.Picture,
    arguments: argparse.Namespace,
) -> Measured:
    """A mask has no values to measure."""
    image = None if arguments.finder == "split_objects" else picture
    table = region_table(
        described(picture.of_labels(labels)), image, **wrapping(picture, arguments)
    )
    return Measured(table, "pixel" if picture.spacing is None else picture.unit or "unknown")


def measure_file(path: Path, labels: Path, arguments: argparse.Namespace) -> Measured:
    """Of labels that an earlier run wrote."""
    picture = read_input(path, arguments)
    stored = np.asarray(io.read_image(labels, max_pixels=arguments.max_pixels))
    return measured(io.region_table, stored.reshape(picture.shape), picture, arguments)


def segment_file(
    path: Path, arguments: argparse.Namespace, mask: np.ndarray | None, stage: Stage, progress: bool
) -> tuple[int, Measured | None]:
    """Write the outputs for one image. Return how many regions it has, and any measurements."""
    picture = read_input(path, arguments)
    if arguments.html:
        check_viewable(picture.shape)
    frames = masked_frames(picture, mask, "--mask")

    def label(frame: io.Picture) -> np.ndarray:
        if arguments.finder:
            shown = {"progress": progress} if arguments.finder == "segment_nuclei" else {}
            return getattr(ncutws, arguments.finder)(
                frame, **finder_options(frame, arguments), **shown
            )
        needs_tree = arguments.hierarchy or arguments.html or arguments.min_size
        is_one_cut = arguments.level is None and not needs_tree
        request = replace(arguments.request, progress=progress, is_one_cut=is_one_cut)
        tree = run_method(as_image(frame), request)
        if arguments.hierarchy:
            tree.save(stage(hierarchy_suffix(picture, frames.index(frame))))
        if arguments.html:
            count = arguments.regions and min(arguments.regions, tree.n_basins)
            first = {"title": path.name, "n_regions": count, "level": arguments.level}
            io.write_html(stage(EXTRAS["html"][0]), tree, frame, **first)
        return requested_cut(tree, request, arguments.level)

    def over_frames(function: Callable[[io.Picture], np.ndarray]) -> np.ndarray:
        return function(frames[0]) if picture.time is None else map_frames(function, frames)

    labels, found = over_frames(label), None
    io.write_labels(stage("labels.tif"), labels, like=picture)
    part = overlay_part(labels.shape, MAX_JPEG_SIDE)
    write_overlay(shown_part(picture, part), labels[part], stage)
    if arguments.contours:
        request = arguments.request
        options = {"method": request.method, "detail": request.detail, "rng": request.rng}
        strengths = over_frames(partial(ncutws.contour_map, **options, **request.parameters))
        strengths = np.rint(255 * strengths[part] if labels.ndim > 2 else 255 * strengths)
        sheet = draw.contact_sheet(strengths) if labels.ndim > 2 else strengths
        io.write_image(stage(EXTRAS["contours"][0]), sheet.astype(np.uint8))
    if arguments.finder or arguments.table or arguments.geojson:
        found = measured(io.region_table, labels, picture, arguments)
        found.write(stage, path.name, arguments)
        if arguments.geojson:
            target, tolerance = stage(EXTRAS["geojson"][0]), arguments.simplify or 0
            io.write_geojson(target, labels, like=picture, table=found.table, tolerance=tolerance)
    return int(labels.reshape(len(frames), -1).max(axis=1).sum()), found


def hierarchy_suffix(picture: io.Picture, frame: int) -> str:
    return "hierarchy.npz" if picture.time is None else f"hierarchy-t{frame:04}.npz"


def overlay_part(shape: tuple[int, ...], side: int) -> tuple[Any, ...]:
    """The pixels that an overlay at most `side` across shows.

    Those are some slices of a volume or frames of a time-lapse, each the middle of its stack.
    """
    across = math.isqrt(SHEET_SLICES) if len(shape) > 2 else 1
    step = slice(None, None, math.ceil(max(shape[-2:]) / (side // across - 2)))
    planes = [draw.spread_slices(depth, SHEET_SLICES) for depth in shape[:-2][:1]]
    return (*planes, *(depth // 2 for depth in shape[1:-2]), step, step)


def shown_part(picture: io.Picture, part: tuple[Any, ...]) -> io.Picture:
    valid = None if picture.valid is None else picture.valid[part]
    return io.Picture(picture.pixels[part], picture.channel_axis, valid=valid)


def write_overlay(picture: io.Picture, labels: np.ndarray, stage: Stage) -> None:
    overlay = draw.outlines(picture, labels)
    io.write_image(
        stage("overlay.jpg"), draw.contact_sheet(overlay) if labels.ndim == 3 else overlay
    )
