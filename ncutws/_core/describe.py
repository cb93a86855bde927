"""From an array, an xarray or a Pillow image to a `Picture`: the one rule for axes and channels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ncutws._core.checks import (
    ChannelAxis,
    Spacing,
    as_numbers,
    check_integer,
    check_shape,
    check_spacing,
)
from ncutws._core.device import to_host
from ncutws._core.picture import Picture, Place, Time, from_samples
from ncutws._core.threads import bands

Shape = tuple[int, ...]
Converter = Callable[[Any, str], Any]

# S is a channel axis whose fourth channel may be alpha.
_AXIS_NAMES = {
    "T": ("t", "time", "frame", "frames", "timepoint"),
    "C": ("c", "ch", "channel", "channels", "wavelength", "lambda", "variable"),
    "S": ("s", "sample", "samples", "band", "bands", "rgb", "rgba", "color", "colour"),
    "Z": ("z", "depth", "slice", "plane", "level"),
    "Y": ("y", "lat", "latitude", "row", "height"),
    "X": ("x", "lon", "longitude", "col", "column", "width"),
}
_KEPT_MODES = ("L", "LA", "RGB", "RGBA", "I", "I;16", "I;16B", "I;16L", "F")
_MOST_UNSTATED_CHANNELS = 16
_ALPHA_ROWS = 64
_NEAR_FLOAT32_MAX = 3.39e38


def describe(
    image: Any,
    channel_axis: ChannelAxis = "auto",
    *,
    spacing: Spacing = None,
    mask: Any = None,
    grid: Shape | None = None,
    as_array: Converter = as_numbers,
) -> Picture:
    """What the user states wins over what the image states, and that over what its shape suggests.

    `grid` is the shape of the labels that lie on the image. `mask` only settles doubts.
    """
    picture = stated(image, as_array)
    if picture is None:
        array = as_array(image, "image")
        if channel_axis == "auto":
            channel_axis = _guess_channel_axis(array.shape, grid, mask, spacing)
            has_alpha = channel_axis is not None and is_alpha(np.moveaxis(array, channel_axis, -1))
        else:
            has_alpha = False
        if channel_axis is None:
            picture = Picture(array, None)
        else:
            axis = check_integer(channel_axis, "channel_axis", -array.ndim, array.ndim - 1)
            picture = from_samples(array if axis == -1 else np.moveaxis(array, axis, -1), has_alpha)
    elif channel_axis != "auto":
        picture = with_channel_axis(picture, channel_axis)
    elif picture.in_doubt:
        axis = _guess_channel_axis(picture.shape, grid, mask, spacing)
        picture = with_channel_axis(picture, axis)
    return picture if spacing is None else with_spacing(picture, spacing)


def stated(image: Any, as_array: Converter = as_numbers) -> Picture | None:
    """The picture of an image that says what its axes are."""
    if type(image) is np.ndarray:
        return None
    if isinstance(image, Picture):
        arrays = {name: getattr(image, name) for name in ("pixels", "alpha", "valid")}
        given = {name: as_array(each, "image") for name, each in arrays.items() if each is not None}
        return replace(image, **given)
    if isinstance(known := getattr(image, "description", None), Picture):
        return replace(known.holding(as_array(image, "image")), stored_axes=None)
    if hasattr(image, "getbands"):
        samples = as_array(pillow_samples(image), "image")
        return from_samples(samples, samples.shape[-1] in (2, 4))
    if hasattr(image, "dims") and hasattr(image, "coords"):
        return _from_xarray(image, as_array(image.data, "image"))
    return None


def label_picture(
    labels: Any,
    array: Any,
    like: Any = None,
    spacing: Spacing = None,
    unit: str | None = None,
    as_array: Converter = as_numbers,
) -> Picture:
    """The `array` of some labels, with what they or the image that they are `like` state."""
    source = stated(labels if like is None else like, as_array)
    if source is not None and like is not None:
        check_shape(array.shape, source.shape, "labels")
    is_known = source is not None and source.shape == array.shape
    picture = source.of_labels(array) if source and is_known else Picture(array, None)
    return picture if spacing is None else replace(with_spacing(picture, spacing), unit=unit)


def with_spacing(picture: Picture, spacing: Spacing) -> Picture:
    """Three lengths for a series of planes say that it is a stack, whatever its file called it."""
    if picture.time is not None and len(picture.shape) == 3 and _is_for_volume(spacing):
        picture = replace(picture, time=None, origin=None)
    steps = check_spacing(spacing, len(picture.frame_shape))
    return picture if steps == picture.spacing else replace(picture, spacing=steps, unit=None)


def _is_for_volume(spacing: Any) -> bool:
    return np.shape(spacing) == (3,)


def with_channel_axis(picture: Picture, axis: Any, name: str = "channel_axis") -> Picture:
    """The picture with its channels where the user says, counting axes as they are stored."""
    picture = replace(picture, in_doubt=False)
    if axis is None and picture.channel_axis is None:
        return picture
    if picture.alpha is not None:  # channels that the user names are all data
        picture = replace(picture, pixels=picture.with_alpha(), channel_axis=-1, alpha=None)
    axes, stored = picture.axes, picture.stored_axes or picture.axes
    stored += "C" * ("C" in axes and "C" not in stored)
    letter = None
    if axis is not None:
        letter = stored[check_integer(axis, name, -len(stored), len(stored) - 1)]
        if letter == "C" or letter not in axes or ("C" in axes and letter == stored[-1]):
            return picture
    order = sorted(axes, key=lambda each: (each == letter, each != "T", stored.find(each)))
    pixels = picture.pixels.transpose([axes.index(each) for each in order])
    known: dict[str, Any] = {"time": None if letter == "T" else picture.time}
    if letter in ("T", "Z") and "C" not in axes:  # the planes stay as they are
        plane = picture.part(*(0 if each == letter else slice(None) for each in axes))
        known |= {key: getattr(plane, key) for key in ("spacing", "unit", "origin", "place")}
    if picture.valid is not None:
        valid = picture.valid if "C" not in axes else picture.valid[..., np.newaxis]
        valid = np.broadcast_to(valid, picture.pixels.shape).transpose(*map(axes.index, order))
        known["valid"] = valid if letter is None else valid.all(axis=-1)
    return Picture(pixels, None if letter is None else -1, **known)


def _guess_channel_axis(shape: Shape, grid: Shape | None, mask: Any, spacing: Spacing) -> Any:
    if len(shape) not in (3, 4):
        return None
    if grid is None and shape[-1] in (3, 4):
        return -1
    grid = grid or getattr(mask, "shape", None)
    if grid == shape or (len(shape) == 3 and _is_for_volume(spacing)):
        return None
    for axis in range(len(shape) - 1, -1, -1):
        if grid == shape[:axis] + shape[axis + 1 :]:
            return axis - len(shape)
    if may_be_channels(shape):
        if shape[-1] <= 4:
            return -1
        doubtful = -1
    elif len(shape) == 4:
        doubtful = int(np.argmin(shape))
    elif 2 <= shape[0] <= 4 and 4 * shape[0] <= min(shape[1:]):
        doubtful = 0
    else:
        return None
    other = "; for the slices of a volume, pass channel_axis=None" * (len(shape) == 3)
    raise ValueError(
        f"image has shape {shape}, which does not say what its dimensions are: if axis "
        f"{doubtful} holds {shape[doubtful]} channels, pass channel_axis={doubtful}{other}"
    )


def may_be_channels(shape: Sequence[int]) -> bool:
    """Whether the last axis is too short to be a side of a plane."""
    return shape[-1] <= _MOST_UNSTATED_CHANNELS and 4 * shape[-1] <= min(shape[-3:-1])


def is_alpha(samples: Any) -> bool:
    """Whether the last of two or four channels is a matte, and not data.

    A matte is constant, or else opaque over much of what it shows and free of a sensor's grain.
    """
    if samples.shape[-1] not in (2, 4) or samples.ndim < 3:
        return False
    last = samples[..., -1]
    strides = (-(-length // _ALPHA_ROWS) for length in last.shape[:-1])
    values = np.asarray(to_host(last[tuple(slice(None, None, stride) for stride in strides)]))
    values = values[~np.isnan(values).all(axis=-1)] if values.dtype.kind == "f" else values
    if not values.size or np.nanmin(values) == np.nanmax(values):
        least, most = (float(each) for each in (np.nanmin(last), np.nanmax(last)))
        if least == most:
            return least != 0 or samples.shape[-1] == 4
        values = np.asarray(to_host(last[(last != values.flat[0]).any(axis=-1)][: _ALPHA_ROWS**2]))
    top = np.nanmax(values)
    tops = {"f": (1, 255), "b": (1,)}.get(values.dtype.kind, (255, 65535))
    if top not in tops or np.nanmin(values) < 0 or (top == 255 and values.dtype == np.uint16):
        return False
    between = (values > 0) & (values < top)
    left, middle, right = values[..., :-2], values[..., 1:-1], values[..., 2:]
    turns = (middle > left) & (middle > right) | (middle < left) & (middle < right)
    grain = np.count_nonzero(turns & between[..., :-2] & between[..., 2:])
    shown = np.count_nonzero(values > 0)
    return bool(4 * np.count_nonzero(values == top) >= shown > 20 * grain)


def axis_letters(names: Sequence[Any]) -> str | None:
    """A letter of "TZYXCS" for each named axis, or None unless the names tell them all."""
    letters = "".join(
        next((key for key, known in _AXIS_NAMES.items() if str(name).lower() in known), "?")
        for name in names
    )
    doubts = letters.count("?")
    if not doubts or {"C", "S"} & set(letters) or "T" in letters:
        return letters.replace("?", "Z")
    return None


def arrange(
    array: Any,
    letters: str,
    steps: Sequence[float | None] = (),
    starts: Sequence[float] = (),
    *,
    unit: str | None = None,
    time_unit: str | None = None,
    has_alpha: Callable[[Any], bool] | None = None,
) -> Picture:
    """The picture of an array whose axes are time (T), channels (C or S) or space.

    Axes of length one go, but for the two of the plane. `steps` and `starts` are for each axis.
    """
    channels = [axis for axis, letter in enumerate(letters) if letter in "CS"]
    others = [axis for axis in range(array.ndim) if axis not in channels]
    frames = [axis for axis in others if letters[axis] == "T" and array.shape[axis] > 1][:1]
    space = [axis for axis in others if letters[axis] != "T"]
    space = [axis for axis in space if array.shape[axis] > 1 or axis in space[-2:]]
    rest = [axis for axis in range(array.ndim) if axis not in frames + space]
    shape = tuple(array.shape[axis] for axis in frames + space)
    samples = array.transpose(frames + space + rest).reshape(*shape, -1)

    spacing: Any = tuple(steps[axis] for axis in space) if steps else (None,)
    if not all(step is not None and 0 < step < math.inf for step in spacing):
        spacing = unit = None
    known = dict(zip(space[::-1], "XYZ".ljust(len(space), "Q"), strict=False))
    known |= dict.fromkeys(channels, "C") | dict.fromkeys(frames, "T")
    if has_alpha is None:
        has_alpha = is_alpha if "S" in letters and "C" not in letters else lambda _: False
    return from_samples(
        samples,
        has_alpha(samples),
        spacing=spacing,
        unit=unit,
        time=Time(steps[frames[0]] if steps else None, time_unit) if frames else None,
        origin=tuple(starts[axis] for axis in space) if spacing and any(starts) else None,
        stored_axes="".join(known.get(axis, "-") for axis in range(array.ndim)),
    )


def without_missing(picture: Picture, nodata: float | None = None) -> Picture:
    """Leave out NaN, infinity and the value that stands for "no data"."""
    samples = picture.samples
    missing = None
    if samples.dtype.kind == "f":
        missing = ~np.isfinite(samples).all(axis=-1)
    if nodata is not None and math.isfinite(nodata):
        is_extreme = (
            missing is not None and abs(nodata) > _NEAR_FLOAT32_MAX
        )  # often written rounded
        equal = (
            math.copysign(1, nodata) * samples > _NEAR_FLOAT32_MAX
            if is_extreme
            else samples == nodata
        )
        # A band may well measure 0 or 255, and then only all of them together mean "no data".
        equal = equal.all(axis=-1) if nodata in (0, 255) else equal.any(axis=-1)
        missing = equal if missing is None else missing | equal
    if missing is None or (isinstance(missing, np.ndarray) and not missing.any()):
        return picture
    return picture.within(~missing)


def even_step(coordinates: Any) -> float | None:
    """The signed distance between coordinates, if they are evenly spaced numbers."""
    values = np.asarray(coordinates)
    if values.dtype.kind not in "iuf" or values.ndim != 1 or len(values) < 2:
        return None
    step = (float(values[-1]) - float(values[0])) / (len(values) - 1)
    return step if step and np.allclose(np.diff(values.astype(float)), step, 0.01, 0) else None


def _from_xarray(image: Any, array: Any) -> Picture:
    lines: list[Any] = [
        image.coords.get(name) if name in image.coords else None for name in image.dims
    ]
    steps = [None if line is None else even_step(line) for line in lines]
    letters = axis_letters(image.dims)
    if letters is None:  # the shape decides, but no axis that has a name holds channels
        doubt = [axis_letters([name]) is None for name in image.dims]
        axis = _guess_channel_axis(array.shape, None, None, None) if any(doubt) else None
        letters = "".join(
            "S" if index - array.ndim == axis and doubt[index] else "Z"
            for index in range(array.ndim)
        )
    units = [getattr(line, "attrs", {}).get("units") for line in lines]
    picture = arrange(
        array,
        letters,
        [step and abs(step) for step in steps],
        [float(line[0]) if step else 0 for line, step in zip(lines, steps, strict=True)],
        unit=units[letters.rfind("X")],
        time_unit=units[letters.find("T")],
    )
    reference = image.coords.get("spatial_ref")  # as rioxarray and GDAL's netCDF have it
    if reference is not None and 0 <= (y := letters.find("Y")) < (x := letters.find("X")):
        across, down = steps[x], steps[y]
        if across and down:
            left, top = float(lines[x][0]) - across / 2, float(lines[y][0]) - down / 2
            crs = reference.attrs.get("crs_wkt")
            picture = replace(picture, place=Place((across, 0, left, 0, down, top), (), crs))
    nodata = image.attrs.get("_FillValue", image.attrs.get("nodata"))
    return without_missing(picture, None if nodata is None else float(nodata))


def pillow_samples(image: Any) -> np.ndarray:
    """The (H, W, S) samples of the current frame, as grey or RGB, with or without alpha."""
    from PIL import Image, ImageMode

    if image.mode.startswith("I") and "transparency" in image.info:
        grey = np.asarray(image)
        return np.dstack([grey, (grey != image.info["transparency"]) * np.uint16(65535)])
    if image.mode not in _KEPT_MODES or "transparency" in image.info:
        colour = "L" if image.mode in ("1", "L", "La") else "RGB"
        image = image.convert(colour + "A" * image.has_transparency_data)
    (width, height), dtype = image.size, ImageMode.getmode(image.mode).typestr
    samples = np.empty((height, width, len(image.getbands())), dtype)
    for rows in bands(height, width):  # Pillow copies thrice, which is cheap only in the cache
        band = Image.new(image.mode, (width, rows.stop - rows.start), None)
        band.paste(image, (0, -rows.start))  # crop would apply Pillow's size limit
        samples[rows] = np.atleast_3d(np.asarray(band))
    return samples
