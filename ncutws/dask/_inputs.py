"""Validation of chunked arrays: shapes and types now, values as each chunk is read."""

import dataclasses
import math
import os
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np

from ncutws._core import checks
from ncutws._core.checks import ChannelAxis, Spacing
from ncutws._core.describe import describe
from ncutws._core.image import map_frames
from ncutws._core.picture import Picture, described

CHUNK_PIXELS = 1 << 22


class _Mapped:
    """Hides that a memory map is a NumPy array, which Dask would copy whole."""

    def __init__(self, array: np.ndarray) -> None:
        self.array, self.shape, self.ndim, self.dtype = array, array.shape, array.ndim, array.dtype

    def __getitem__(self, key: Any) -> np.ndarray:
        return np.array(self.array[key])


def as_chunked(values: Any, name: str) -> da.Array:
    """A Dask array keeps its chunks; anything else gets some."""
    if isinstance(values, str | os.PathLike):
        raise TypeError(f"{name} must be an array; open a file with ncutws.dask.read_image")
    if isinstance(getattr(values, "data", None), da.Array):  # xarray
        values = values.data
    if not isinstance(values, da.Array):
        if isinstance(values, np.memmap):
            values = _Mapped(values)
        elif isinstance(values, np.ndarray) or not hasattr(values, "dtype"):
            values = checks.as_numbers(values, name)
        if 0 not in values.shape:
            values = from_store(values)
    if any(map(math.isnan, values.shape)):
        raise ValueError(f"{name} has chunks of unknown size; call compute_chunk_sizes() first")
    if 0 in values.shape:
        raise ValueError(f"{name} is empty: its shape is {values.shape}")
    checks.as_numbers(np.zeros(1, values.dtype), name)
    if np.ma.isMaskedArray(values._meta):
        raise TypeError(f"{name} is a masked array: pass its data, and its valid pixels as mask=")
    return values


def from_store(store: Any, side: int | None = None) -> da.Array:
    """Chunks of a few million pixels, made of whole stored chunks, so that each is decoded once."""
    shape = store.shape
    stored = getattr(store, "chunks", None) or (1,) * len(shape)
    long = [axis for axis, length in enumerate(shape) if length > 4]
    chunks = [size if axis in long else shape[axis] for axis, size in enumerate(stored)]
    wanted = CHUNK_PIXELS if side is None else side ** len(long)
    # Kernels work along rows, which in a cube would be short.
    stretch = {long[-1]: 4} if side is None and len(long) > 2 else {}
    while math.prod(chunks[axis] for axis in long) < wanted:
        if not (growing := [axis for axis in long if chunks[axis] < shape[axis]]):
            break
        axis = min(growing, key=lambda axis: chunks[axis] / stretch.get(axis, 1))
        chunks[axis] = min(shape[axis], chunks[axis] + stored[axis])
    meta = np.empty((0,) * len(shape), store.dtype)
    return da.from_array(store, tuple(chunks), name=False, meta=meta)


def as_grid(values: Any, name: str, shape: tuple[int, ...] | None = None) -> da.Array:
    array = as_chunked(values, name)
    if shape is not None:
        checks.check_shape(array.shape, shape, name)
    check_dimensions(array.shape, name)
    return array


def check_dimensions(shape: tuple[int, ...], name: str) -> None:
    if len(shape) not in (2, 3):
        raise ValueError(f"{name} must have 2 or 3 spatial dimensions, but has shape {shape}")


def as_mask(mask: Any, shape: tuple[int, ...]) -> da.Array | None:
    if mask is None:
        return None
    array = as_chunked(mask, "mask")
    checks.check_shape(array.shape, shape, "mask")
    return array if array.dtype == bool else array.map_blocks(_inside, meta=array._meta != 0)


def _inside(mask: np.ndarray) -> np.ndarray:
    checks.finite_range(mask, "mask")
    return mask != 0


def as_picture(image: Any, channel_axis: ChannelAxis, mask: Any, spacing: Spacing) -> Picture:
    """A lazy picture, whose `valid` is its whole mask, by the rules of the functions in memory."""
    picture = describe(image, channel_axis, spacing=spacing, mask=mask, as_array=as_chunked)
    check_dimensions(picture.frame_shape, "image")
    own = None if picture.mask is None else as_chunked(picture.mask, "image")
    picture = dataclasses.replace(picture, alpha=None, valid=own)
    if mask is None:
        return picture
    for_all_frames = np.shape(mask) == picture.frame_shape
    inside: Any = as_mask(mask, picture.frame_shape if for_all_frames else picture.shape)
    return picture.within(da.broadcast_to(inside, picture.shape))


def over_frames(function: Callable[[Picture], da.Array], picture: Picture) -> da.Array:
    """A function's lazy result on each frame alone. It remembers the picture's axes and place."""
    result = function(picture) if picture.time is None else map_frames(function, picture.frames())
    return described(picture.of_labels(result))
