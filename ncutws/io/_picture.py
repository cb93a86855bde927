"""Pixels, with what their file says about them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

MAX_PIXELS = 500_000_000


class TooLargeError(ValueError):
    """A file's header announces more pixels than may be read into memory."""


class UnsuitableError(ValueError):
    """A sound file that does not hold one image."""


def check_size(shape: tuple[int, ...], channels: int, max_pixels: int) -> None:
    """Up to four channels count as one pixel."""
    if math.prod(shape) * max(channels, 4) > 4 * max_pixels:
        each = f" of {channels} channels" if channels > 4 else ""
        raise TooLargeError(
            f"too large: {' x '.join(map(str, shape))} pixels{each}, and the limit in memory is "
            f"{max_pixels:,}; larger images go through Dask (ncutws.dask, or --dask)"
        )


class TaggedArray(np.ndarray):
    """An array whose shape is misleading, with the ``channel_axis`` that its file gave."""

    channel_axis: Any = "auto"

    def __array_finalize__(self, parent: Any) -> None:
        if parent is not None and (parent.ndim, parent.shape[-1:]) == (self.ndim, self.shape[-1:]):
            self.channel_axis = getattr(parent, "channel_axis", "auto")

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else super().__array_wrap__(array, context, False)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return tagged, (np.asarray(self), self.channel_axis)


def tagged(array: np.ndarray, channel_axis: Any) -> TaggedArray:
    view = array.view(TaggedArray)
    view.channel_axis = channel_axis
    return view


@dataclass(frozen=True, eq=False)
class Picture:
    """An image, with what its file says about channels, transparency and spacing.

    Attributes
    ----------
    pixels : ([D,] H, W[, C]) array
        Without alpha.
    channel_axis : -1 or None
    alpha : ([D,] H, W) array or None
    spacing : tuple of float or None
        The distance between pixels along each axis, where the file is calibrated.
    unit : str or None
        What `spacing` is measured in.
    stored_channel_axis : int
        Where the file has the channels, if there are any.
    """

    pixels: np.ndarray
    channel_axis: int | None
    alpha: np.ndarray | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    stored_channel_axis: int = -1

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape without channels, which labels will have."""
        return self.pixels.shape[: self.channel_axis]

    @property
    def mask(self) -> np.ndarray | None:
        """The pixels that are not fully transparent; None if that is all of them."""
        return None if self.alpha is None or self.alpha.all() else self.alpha != 0

    @property
    def options(self) -> dict[str, Any]:
        """Keywords for `segment`, `build_hierarchy` or `gradient`."""
        return {"mask": self.mask, "channel_axis": self.channel_axis, "spacing": self.spacing}


def from_samples(samples: np.ndarray, has_alpha: bool, **calibration: Any) -> Picture:
    """Split (..., S) samples, of which the last may be alpha."""
    pixels, alpha = (samples[..., :-1], samples[..., -1]) if has_alpha else (samples, None)
    if pixels.shape[-1] == 1:
        return Picture(pixels[..., 0], None, alpha, **calibration)
    return Picture(pixels, -1, alpha, **calibration)


def upright(samples: Any, orientation: Any) -> Any:
    """View (..., H, W, S) samples as an EXIF or TIFF orientation says that they are shown."""
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(-3, -2)
    if orientation in (2, 3, 6, 7):
        samples = samples[..., ::-1, :]
    if orientation in (3, 4, 7, 8):
        samples = samples[..., ::-1, :, :]
    return samples
