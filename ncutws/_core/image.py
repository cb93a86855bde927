"""An image as kernels take it, validated and converted from its description."""

import functools
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core._kernels.masking import spread_nearest
from ncutws._core.checks import (
    MAX_INDEX,
    ChannelAxis,
    Spacing,
    as_mask,
    as_numbers,
    check_grid,
    check_shape,
    finite_range,
    frozen,
)
from ncutws._core.describe import describe, stated
from ncutws._core.device import bands_of, beside, is_on_device, launch
from ncutws._core.grid import Grid
from ncutws._core.picture import Picture
from ncutws._core.threads import parallel_map

_PIXEL_TYPES = frozenset(map(np.dtype, (np.uint8, np.uint16, np.int16, np.float32, np.float64)))
_SQUARE = 1.05  # pixels whose sides differ by less count as square

Function = TypeVar("Function", bound=Callable[..., np.ndarray])


@dataclass(frozen=True)
class Image:
    """A validated image or volume. Outside the mask it repeats the nearest pixel inside."""

    pixels: np.ndarray  # (*shape, channels)
    unit: float  # what a stored 1 is worth: 1/255 for uint8, 1 for floats
    low: float  # the range of the stored values
    high: float
    mask: np.ndarray | None
    spacing: tuple[float, ...] | None = None
    is_standard: bool = False  # whether `features.standardize` has seen it
    noise: float = 0  # then: the median difference between nearby pixels
    is_sparse: bool = False  # whether its range is that of a few objects on a blank ground

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape[:-1]

    @property
    def channels(self) -> int:
        return self.pixels.shape[-1]

    @property
    def grid(self) -> Grid:
        """With steps through pixel faces."""
        return Grid(self.shape, 1, self.spacing)

    @property
    def has_square_pixels(self) -> bool:
        return self.spacing is None or max(self.spacing) < _SQUARE * min(self.spacing)

    def cropped(self, window: tuple[slice, ...]) -> "Image":
        mask = None if self.mask is None else frozen(self.mask[window])
        return replace(self, pixels=frozen(self.pixels[window]), mask=mask)

    def in_own_range(self) -> "Image":
        """The same pixels with their span as the unit, so that their encoding does not matter."""
        return replace(self, unit=1 / (self.high - self.low or 1))


ImageLike = ArrayLike | Picture | Image


def as_image(
    image: ImageLike,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    *,
    ndim: Collection[int] = (2, 3),
    fill: bool = True,
) -> Image:
    """Validate an image, and convert it to the forms that kernels are compiled for."""
    if isinstance(image, Image):
        check_grid(image.shape, "image", ndim)
        return image
    picture = describe(image, channel_axis, spacing=spacing, mask=mask)
    refuse_time_lapse(picture)
    check_grid(picture.shape, "image", ndim)
    pixels, inside = picture.samples, _inside(picture, as_mask(mask, picture.shape))
    low, high = finite_range(pixels, "image", inside)
    kind = pixels.dtype.kind
    unit = 1 / (2 ** (8 * pixels.itemsize - (kind == "i")) - 1) if kind in "iu" else 1.0
    pixels = as_pixel_type(pixels)
    if inside is not None and fill:
        pixels = fill_outside(pixels.copy("C"), inside)
    return Image(frozen(pixels), unit, float(low), float(high), inside, picture.spacing)


def as_pixel_type(pixels: np.ndarray) -> np.ndarray:
    dtype: Any = pixels.dtype.newbyteorder("=")
    if dtype not in _PIXEL_TYPES:
        dtype = np.float32 if dtype.itemsize <= 2 else np.float64
    return pixels.astype(dtype, "C", copy=False) if dtype != pixels.dtype else pixels


def refuse_time_lapse(picture: Picture) -> None:
    if picture.time is not None:
        raise ValueError(
            f"image is a time-lapse of {picture.shape[0]} frames: pass one frame at a time, or a "
            "spacing for three axes if they are the slices of a stack"
        )


def _inside(picture: Picture, mask: np.ndarray | None) -> np.ndarray | None:
    if (own := picture.mask) is None:
        return mask
    if (inside := own if mask is None else own & mask).any():
        return as_mask(inside, picture.shape)
    if picture.alpha is not None and not picture.alpha.any():
        raise ValueError(
            "image is fully transparent; if its last channel is data, pass channel_axis=-1"
        )
    raise ValueError("image holds no data" + " inside the mask" * (mask is not None))


def fill_outside(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Repeat the nearest pixel outside the mask, so that filters see no edge along it."""
    distance = np.where(mask, np.int32(0), np.int32(MAX_INDEX))
    for axis, length in enumerate(mask.shape):
        before, _, after = split = (
            math.prod(mask.shape[:axis]),
            length,
            math.prod(mask.shape[axis + 1 :]),
        )
        stretch = 1 if is_on_device(mask) else min(after, 1024)
        arrays = pixels.reshape(*split, pixels.shape[-1]), distance.reshape(split)
        launch(
            spread_nearest, before * -(-after // stretch), *arrays, stretch, cost=length * stretch
        )
    return pixels


def picture_under(
    image: Any,
    shape: tuple[int, ...],
    channel_axis: ChannelAxis = "auto",
    as_array: Callable[[Any, str], Any] = as_numbers,
    *,
    measured: bool = False,
) -> Picture:
    """The picture that labels of this shape lie on.

    If it is to be `measured`, a channel that only looks like alpha stays a channel.
    """
    known = stated(image, as_array)
    picture = describe(known or image, channel_axis, grid=shape, as_array=as_array)
    check_shape(picture.shape, shape, "image")
    if measured and known is None and picture.alpha is not None:
        return Picture(picture.with_alpha(), -1)
    return picture


def masked_frames(picture: Picture, mask: Any, name: str = "mask") -> list[Picture]:
    """The frames of a picture, each within its own mask or within the one for them all."""
    if mask is None:
        return picture.frames()
    if picture.time is None or mask.shape != picture.frame_shape:
        check_shape(mask.shape, picture.shape, name)
        return picture.within(mask).frames()
    return [frame.within(mask) for frame in picture.frames()]


def map_frames(function: Callable[[Picture], Any], frames: list[Picture]) -> Any:
    """The results for all frames, stacked. A frame without any data gives zeros."""
    has_data = [(mask := frame.mask) is None or bool(mask.any()) for frame in frames]
    first = function(frames[start := has_data.index(True) if any(has_data) else 0])
    return np.stack(
        [
            first if index == start else function(frame) if full else np.zeros_like(first)
            for index, (frame, full) in enumerate(zip(frames, has_data, strict=True))
        ]
    )


def frame_by_frame(function: Function) -> Function:
    """Let a function from an image to an array take a time-lapse, whose frames it sees alone."""

    first = function.__code__.co_varnames[0]

    @functools.wraps(function)
    def wrapper(*given: Any, **options: Any) -> np.ndarray:
        if not given and first not in options:
            return function(**options)  # which raises
        image, *arguments = given or [options.pop(first)]
        if (known := stated(image)) is None:
            return function(image, *arguments, **options)
        spacing = options.pop("spacing") if options.get("spacing") is not None else None
        picture = describe(known, options.pop("channel_axis", "auto"), spacing=spacing)
        if picture.time is None:
            return function(picture, *arguments, **options)
        mask = options.pop("mask", None)
        frames = masked_frames(picture, None if mask is None else as_numbers(mask, "mask") != 0)
        return map_frames(lambda frame: function(frame, *arguments, **options), frames)

    return cast(Function, wrapper)


def as_binary(mask: Any, spacing: Spacing) -> tuple[np.ndarray, tuple[float, ...] | None]:
    """A mask of objects, which may be empty or full, and its spacing."""
    picture = describe_binary(mask, spacing)
    refuse_time_lapse(picture)
    check_grid(picture.shape, "mask")
    inside = binary(picture.samples, picture.mask)
    return frozen(inside), picture.spacing


def describe_binary(
    mask: Any, spacing: Spacing, as_array: Callable[[Any, str], Any] = as_numbers
) -> Picture:
    """A plain array has no channels."""
    known = stated(mask, as_array) or Picture(as_array(mask, "mask"), None)
    return describe(replace(known, in_doubt=False), spacing=spacing, as_array=as_array)


def binary(samples: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
    """Where (*shape, channels) samples are not 0. All of those must be equal."""
    samples = samples if valid is None else np.where(valid[..., np.newaxis], samples, False)
    if samples.dtype == bool and samples.shape[-1] == 1:
        return samples[..., 0]
    for channel in np.moveaxis(samples, -1, 0):
        low, high = finite_range(channel, "mask")

        def is_plain(rows: slice, channel: np.ndarray = channel, value: Any = high or low) -> bool:
            return bool(((channel[rows] == 0) | (channel[rows] == value)).all())

        if not all(parallel_map(is_plain, bands_of(channel, channel[0].size))):
            raise ValueError(
                f"mask holds many values, from {low} to {high}, and so is a grey or label image: "
                "threshold it first, as in image > t or labels > 0, or find its nuclei"
            )
    return samples[..., 0] != 0 if samples.shape[-1] == 1 else beside(samples, samples.any(axis=-1))
