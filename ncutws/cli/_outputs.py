"""From one file to its outputs, in memory."""

import argparse
import contextlib
import dataclasses
import functools
import math
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import ncutws
from ncutws import draw, io
from ncutws._checks import check_integer, check_shape
from ncutws.cli.segment import ncut_options
from ncutws.io._writing import MAX_JPEG_SIDE

Writing = Callable[[str], contextlib.AbstractContextManager[Path]]

SHEET_SLICES = 16


def read_mask(arguments: argparse.Namespace) -> np.ndarray | None:
    if arguments.mask is None:
        return None
    return as_mask(io.read_picture(arguments.mask, max_pixels=arguments.max_pixels))


def as_mask(picture: io.Picture) -> Any:
    """Where a picture is neither black nor transparent."""
    inside = picture.pixels != 0
    inside = inside if picture.channel_axis is None else inside.any(axis=-1)
    return inside if picture.alpha is None else inside & (picture.alpha != 0)


def as_asked(picture: io.Picture, arguments: argparse.Namespace) -> io.Picture:
    """The picture, with what the options say in place of what its file says."""
    pixels, axis = picture.pixels, arguments.channel_axis
    if axis not in ("auto", -1, pixels.ndim - 1) and picture.channel_axis is not None:
        pixels = np.moveaxis(pixels, -1, picture.stored_channel_axis)  # as the user knows them
    if axis is not None and axis != "auto":
        axis = check_integer(axis, "--channel-axis", -pixels.ndim, pixels.ndim - 1)
        pixels, axis = np.moveaxis(pixels, axis, -1), -1
    if axis != "auto" and (asked := io.Picture(pixels, axis)).shape != picture.shape:
        picture = asked
    if arguments.spacing:
        picture = dataclasses.replace(picture, spacing=arguments.spacing, unit=None)
    if len(picture.shape) > 3:
        raise ValueError(
            f"has {len(picture.shape)} dimensions besides its channels, {picture.shape}; "
            "save each time point as a stack, or name the channels with --channel-axis"
        )
    return picture


def combined_mask(picture: io.Picture, mask: Any) -> Any:
    """Inside `mask`, not transparent, and not NaN, which is a float file's "no data"."""
    parts = []
    if mask is not None:
        check_shape(mask.shape, picture.shape, "--mask")
        parts.append(mask)
    if picture.alpha is not None:
        parts.append(picture.alpha != 0)
    if picture.pixels.dtype.kind == "f":
        missing = np.isnan(picture.pixels)
        parts.append(~(missing if picture.channel_axis is None else missing.any(axis=-1)))
    return functools.reduce(operator.and_, parts) if parts else None


def segment_file(
    path: Path,
    arguments: argparse.Namespace,
    mask: np.ndarray | None,
    writing: Writing,
    progress: bool,
) -> int:
    """Write the outputs for one image, and return how many regions it has."""
    picture = io.read_picture(path, series=arguments.series, max_pixels=arguments.max_pixels)
    picture = as_asked(picture, arguments)
    image, axis, inside = picture.pixels, picture.channel_axis, combined_mask(picture, mask)
    if picture.alpha is not None and not picture.alpha.any():
        raise ValueError("is fully transparent")
    shared: dict[str, Any] = {
        "mask": inside,
        "channel_axis": axis,
        "spacing": picture.spacing,
        "progress": progress,
    }
    options = shared | {
        "method": arguments.method,
        "detail": arguments.detail,
        "rng": arguments.seed,
    }
    if parameters := ncut_options(arguments):
        labels = ncutws.segment_ncut(image, n_regions=arguments.regions, **parameters, **shared)
    elif arguments.hierarchy:
        tree = ncutws.build_hierarchy(image, **options)
        labels = tree.cut(arguments.regions, arguments.level)
        with writing("hierarchy") as target:
            tree.save(target)
        del tree
    else:
        labels = ncutws.segment(image, arguments.regions, arguments.level, **options)

    with writing("labels") as target:
        io.write_labels(target, labels, spacing=picture.spacing, unit=picture.unit)
    part = overlay_part(labels.shape, MAX_JPEG_SIDE)
    write_overlay(image[part], axis, labels[part], writing)
    if arguments.contours:
        strengths = np.rint(255 * ncutws.contour_map(image, **options)).astype(np.uint8)
        with writing("contours") as target:
            io.write_image(target, draw.contact_sheet(strengths) if labels.ndim == 3 else strengths)
    if arguments.table:
        table = io.region_table(labels, image, channel_axis=axis)
        with writing("table") as target:
            io.write_table(target, table, file=path.name)
    if arguments.geojson:
        with writing("geojson") as target:
            io.write_geojson(target, labels)
    return int(labels.max())


def overlay_part(shape: tuple[int, ...], side: int) -> tuple[Any, ...]:
    """The pixels that an overlay at most `side` across shows: of a volume, some slices."""
    across = math.isqrt(SHEET_SLICES) if len(shape) == 3 else 1
    step = slice(None, None, math.ceil(max(shape[-2:]) / (side // across - 2)))
    return (*(draw.spread_slices(depth, SHEET_SLICES) for depth in shape[:-2]), step, step)


def write_overlay(pixels: Any, channel_axis: int | None, labels: Any, writing: Writing) -> None:
    overlay = draw.outlines(pixels, labels, channel_axis=channel_axis)
    with writing("overlay") as target:
        io.write_image(target, draw.contact_sheet(overlay) if labels.ndim == 3 else overlay)
