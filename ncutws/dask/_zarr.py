"""What a Zarr store's metadata means: OME-Zarr, xarray's conventions, or none."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ncutws._core.describe import arrange, axis_letters, describe, even_step, without_missing
from ncutws._core.extras import require
from ncutws._core.picture import Picture
from ncutws.io._reading import is_zarr
from ncutws.io._refusals import UnsuitableError, check_series, several_images
from ncutws.io._units import converted, full_name

_AXIS_TYPES = {"time": "T", "channel": "C"}

Opener = Callable[[Any], Any]  # from a Zarr array to a Dask array


def read_zarr(path: Path, series: int | None, to_dask: Opener) -> Picture:
    zarr = require("zarr", "dask")
    if not is_zarr(path):
        raise UnsuitableError("a folder, but not a Zarr store")
    root = zarr.open(path, mode="r")
    if not isinstance(root, zarr.Group):
        check_series(series, 1)
        return _from_array(root, {}, to_dask)
    groups = [root]
    if "bioformats2raw.layout" in _ome(root):
        groups = [root[name] for name in sorted(filter(str.isdigit, root.keys()), key=int)]
    images = [(group, scales) for group in groups for scales in _ome(group).get("multiscales", ())]
    if series is None and len(groups) > 1 and images:
        finest = (group[scales["datasets"][0]["path"]].shape for group, scales in images)
        raise several_images(list(enumerate(finest)))
    if images:
        return _from_multiscales(*images[check_series(series, len(images))], to_dask)
    check_series(series, 1)
    members = dict(root.arrays())
    if len(arrays := [array for array in members.values() if array.ndim >= 2]) != 1:
        raise UnsuitableError(f"a Zarr group; name one of {', '.join(sorted(root.keys()))}")
    return _from_array(arrays[0], members, to_dask)


def _ome(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs)


def _from_multiscales(group: Any, scales: dict[str, Any], to_dask: Opener) -> Picture:
    finest = scales["datasets"][0]
    array = group[finest["path"]]
    axes = scales.get("axes", "tczyx"[-array.ndim :])
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in axes]
    letters = "".join(map(_letter, axes))
    transforms = [
        t for owner in (finest, scales) for t in owner.get("coordinateTransformations", ())
    ]
    steps, starts = np.ones(array.ndim), np.zeros(array.ndim)
    for transform in transforms:
        steps *= transform.get("scale", 1)
        starts = starts * transform.get("scale", 1) + transform.get("translation", 0)
    unit = axes[-1].get("unit")
    for axis, letter in enumerate(letters):
        factor = converted(1, axes[axis].get("unit") or unit, unit) if letter not in "TC" else 1
        steps[axis], starts[axis] = (
            float(f"{x[axis] * (factor or 1):.15g}") for x in (steps, starts)
        )
    picture = arrange(
        to_dask(array),
        letters,
        steps.tolist() if transforms else (),
        starts.tolist(),
        unit=unit,
        time_unit=axes[letters.find("T")].get("unit"),
    )
    return without_missing(picture)


def _letter(axis: dict[str, Any]) -> str:
    if (kind := axis.get("type")) is not None:
        return "Z" if kind == "space" else _AXIS_TYPES.get(kind, "C")
    return (axis_letters([axis["name"]]) or "C").replace("S", "C")


def _from_array(array: Any, coordinates: dict[str, Any], to_dask: Opener) -> Picture:
    names = array.attrs.get("_ARRAY_DIMENSIONS") or getattr(array.metadata, "dimension_names", None)
    nodata = array.attrs.get("_FillValue", array.attrs.get("nodata"))
    if names and array.metadata.zarr_format == 2:  # where xarray keeps it in that format
        nodata = array.fill_value or nodata
    nodata = float(nodata) if isinstance(nodata, int | float | np.number) else None
    if not names or (letters := axis_letters(names)) is None:
        return without_missing(_by_shape(to_dask(array)), nodata)
    steps = [even_step(coordinates[name][:]) if name in coordinates else None for name in names]
    return without_missing(arrange(to_dask(array), letters, [s and abs(s) for s in steps]), nodata)


def _by_shape(pixels: Any) -> Picture:
    try:
        return describe(pixels, as_array=lambda array, _: array)
    except ValueError:  # the caller may yet name the channels
        return Picture(pixels, None, in_doubt=True)


def label_attributes(picture: Picture) -> dict[str, Any]:
    """The attributes of an OME-Zarr image with one level, which is called "0"."""
    space, time = len(picture.frame_shape), picture.time
    kinds = [("time", time.unit if time.interval else None)] if time else []
    kinds += [("space", picture.unit)] * space
    axes = [
        {"name": letter, "type": kind} | ({"unit": full_name(unit)} if full_name(unit) else {})
        for letter, (kind, unit) in zip(picture.axes.lower(), kinds, strict=True)
    ]
    scale = ([time.interval or 1.0] if time else []) + list(picture.spacing or [1.0] * space)
    transforms = [{"type": "scale", "scale": list(map(float, scale))}]
    if picture.origin is not None:
        shift = [0.0] * (time is not None) + list(picture.origin)
        transforms.append({"type": "translation", "translation": shift})
    levels = [{"path": "0", "coordinateTransformations": transforms}]
    ome = {"version": "0.5", "multiscales": [{"name": "labels", "axes": axes, "datasets": levels}]}
    return {"ome": ome | ({"image-label": {}} if picture.pixels.dtype.kind in "iu" else {})}
