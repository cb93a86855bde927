"""The one description of an image: its axes, channels, mask, spacing and place."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np


class Time(NamedTuple):
    """The step from one frame of a time-lapse to the next, where it is known."""

    interval: float | None = None
    unit: str | None = None


class Place(NamedTuple):
    """Where an image lies on the Earth."""

    # (a, b, c, d, e, f): a pixel's corner lies at (a col + b row + c, d col + e row + f).
    transform: tuple[float, ...] | None
    tags: tuple[tuple[Any, ...], ...] = ()  # the GeoTIFF tags that say the rest
    crs: str | None = None  # as GDAL takes it, unless only the tags spell it out


@dataclass(frozen=True, eq=False)
class Picture:
    """An image, with all that is known about it. Every function that takes an image takes this.

    Attributes
    ----------
    pixels : ([T,] [D,] H, W[, C]) array
        Without alpha.
    channel_axis : -1 or None
    alpha : array or None
    spacing : tuple of float or None
        The distance between pixels along each axis of space, where the image is calibrated.
    unit : str or None
        What `spacing` is measured in.
    valid : array of bool or None
        False where there is no data.
    time : (interval, unit) or None
        Set for a time-lapse, whose frames lie along the first axis.
    origin : tuple of float or None
        Where the first pixel lies along each axis of space, in `unit`.
    place : Place or None
        The georeference.
    stored_axes : str or None
        The order of `axes` in the file, with any of length one.
    in_doubt : bool
        Whether neither the file nor the shape says if there are channels.
    """

    pixels: Any
    channel_axis: int | None
    alpha: Any = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    valid: Any = None
    time: Time | None = None
    origin: tuple[float, ...] | None = None
    place: Place | None = None
    stored_axes: str | None = None
    in_doubt: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape without channels, which labels will have."""
        return self.pixels.shape[: self.channel_axis]

    @property
    def frame_shape(self) -> tuple[int, ...]:
        """The shape without channels and time."""
        return self.shape[self.time is not None :]

    @property
    def axes(self) -> str:
        """A letter of "TZYXC" for each axis of `pixels`."""
        space = "ZYX".rjust(len(self.frame_shape), "Q")[-len(self.frame_shape) :]
        return "T" * (self.time is not None) + space + "C" * (self.channel_axis is not None)

    @property
    def stored_channel_axis(self) -> int:
        """Where the file has the channels, if there are any."""
        return (self.stored_axes or "").find("C")

    @property
    def samples(self) -> Any:
        """The pixels with a last axis of channels, even if there is one channel."""
        return self.pixels if self.channel_axis is not None else self.pixels[..., np.newaxis]

    @property
    def mask(self) -> Any:
        """The pixels that hold data and are not fully transparent; None if that is all of them."""
        if self.alpha is None or (isinstance(self.alpha, np.ndarray) and self.alpha.all()):
            return self.valid
        return self.alpha != 0 if self.valid is None else self.valid & (self.alpha != 0)

    @property
    def options(self) -> dict[str, Any]:
        """Keywords that go with `pixels` in `segment`, `build_hierarchy` or `gradient`."""
        return {"mask": self.mask, "channel_axis": self.channel_axis, "spacing": self.spacing}

    def frames(self) -> list["Picture"]:
        """Each frame of a time-lapse. Any other picture is its own only frame."""
        return [self] if self.time is None else [self.part(t) for t in range(self.shape[0])]

    def part(self, *key: int | slice) -> "Picture":
        """A crop, a slice or a frame, with its own mask, spacing and place."""
        key += (slice(None),) * (len(self.shape) - len(key))
        runs = [range(length)[index] for length, index in zip(self.shape, key, strict=True)]
        time = None
        if self.time is not None and isinstance(frames := runs.pop(0), range):
            time = self.time._replace(interval=_times(self.time.interval, abs(frames.step)))
        kept = [(axis, run) for axis, run in enumerate(runs) if isinstance(run, range)]
        spacing, origin, place = self.spacing, self.origin, None
        if spacing is not None:
            origin = origin and tuple(origin[i] + run.start * spacing[i] for i, run in kept)
            spacing = tuple(spacing[i] * abs(run.step) for i, run in kept)
        if self.place and isinstance(runs[-2], range) and isinstance(runs[-1], range):
            place = _place_of_part(self.place, runs[-2], runs[-1])
        alpha, valid = (None if each is None else each[key] for each in (self.alpha, self.valid))
        calibration = spacing, self.unit, valid, time, origin, place
        return Picture(self.pixels[key], self.channel_axis, alpha, *calibration)

    def within(self, mask: Any) -> "Picture":
        """The picture without the pixels outside a boolean `mask`."""
        return replace(self, valid=mask if self.valid is None else self.valid & mask)

    def with_alpha(self) -> Any:
        """The pixels, with alpha as one more channel where there is one."""
        if self.alpha is None:
            return self.pixels
        return np.concatenate([self.samples, self.alpha[..., np.newaxis]], axis=-1)

    def holding(self, array: Any) -> "Picture":
        """This description, of other values that are laid out like `with_alpha`."""
        if self.alpha is None:
            return replace(self, pixels=array)
        pixels = array[..., 0] if self.channel_axis is None else array[..., :-1]
        return replace(self, pixels=pixels, alpha=array[..., -1])

    def of_labels(self, labels: Any) -> "Picture":
        """The description of a label image: the same axes, spacing and place."""
        return replace(
            self, pixels=labels, channel_axis=None, alpha=None, valid=None, in_doubt=False
        )


def _times(length: float | None, factor: int) -> float | None:
    return None if length is None else length * factor


def _place_of_part(place: Place, rows: range, columns: range) -> Place | None:
    if place.transform is None:  # control points refer to the whole image
        return place if (rows.start, rows.step, columns.start, columns.step) == (0, 1) * 2 else None
    left, top = (run.start + (1 - run.step) / 2 for run in (columns, rows))
    part = np.reshape(place.transform, (2, 3)) @ [
        [columns.step, 0, left],
        [0, rows.step, top],
        [0, 0, 1],
    ]
    return place._replace(transform=tuple(part.ravel().tolist()))


def from_samples(samples: Any, has_alpha: bool, **known: Any) -> Picture:
    """Split (..., S) samples, of which the last may be alpha."""
    pixels, alpha = (samples[..., :-1], samples[..., -1]) if has_alpha else (samples, None)
    if pixels.shape[-1] == 1:
        return Picture(pixels[..., 0], None, alpha, **known)
    return Picture(pixels, -1, alpha, **known)


class DescribedArray(np.ndarray):
    """An array that remembers what its file said, through slicing, copying and arithmetic."""

    description: Picture | None = None

    def __array_finalize__(self, parent: Any) -> None:
        known = getattr(parent, "description", None)
        if not isinstance(known, Picture) or parent.ndim != self.ndim:
            return
        is_view = np.may_share_memory(self, parent)
        if parent.shape == self.shape and (not is_view or parent.strides == self.strides):
            self.description = known
        elif parent.shape[-1] == self.shape[-1]:  # rearranged: only the kinds of axes still hold
            time = None if is_view and parent.strides[0] != self.strides[0] else known.time
            kinds = Picture(None, known.channel_axis, known.alpha, time=time)
            self.description = kinds.holding(_blank(self.shape))

    def __getitem__(self, key: Any) -> Any:
        result = super().__getitem__(key)
        if self.description is not None and isinstance(result, DescribedArray):
            indices = _basic_indices(key, self.ndim)
            if indices is not None and result.ndim >= 2:
                result.description = _description_of_part(self.description, indices, result.shape)
        return result

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else super().__array_wrap__(array, context, False)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self.description is None:
            return np.asarray(self).__reduce_ex__(protocol)
        return described, (self.description.holding(np.asarray(self)),)


def described(picture: Picture, array: Any = None) -> Any:
    """The pixels of a picture, with its alpha, as a NumPy or Dask array that remembers the rest."""
    array = picture.with_alpha() if array is None else array
    array = array.view(DescribedArray) if isinstance(array, np.ndarray) else array.copy()
    array.description = picture.holding(_blank(array.shape))
    return array


def _blank(shape: tuple[int, ...]) -> np.ndarray:
    """Stands in for pixels, and takes no memory."""
    return np.broadcast_to(np.uint8(1), shape)


def _basic_indices(key: Any, ndim: int) -> list[Any] | None:
    """An integer or a slice for each axis, or None for any other kind of index."""
    indices = list(key) if isinstance(key, tuple) else [key]
    if not all(type(i) in (int, slice) or i is ... or isinstance(i, np.integer) for i in indices):
        return None
    at = indices.index(...) if ... in indices else len(indices)
    before, after = indices[:at], indices[at + 1 :]
    return before + [slice(None)] * (ndim - len(before) - len(after)) + after


def _description_of_part(whole: Picture, indices: list[Any], shape: tuple[int, ...]) -> Picture:
    part = whole.part(*indices[: len(whole.shape)])
    if len(indices) > len(whole.shape):
        count = whole.samples.shape[-1] + (whole.alpha is not None)
        chosen = range(count)[indices[-1]]
        if not isinstance(chosen, range):
            part = replace(part, channel_axis=None, alpha=None)
        else:
            has_alpha = whole.alpha is not None and len(chosen) > 1 and chosen[-1] == count - 1
            part = replace(part, channel_axis=-1, alpha=part.alpha if has_alpha else None)
    return part.holding(_blank(shape))
