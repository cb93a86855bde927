"""The neighbours of a pixel, as jumps in a flat array."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from ncutws._core.checks import check_grid

# The numbers of jumps and rows of 4, 8 and 6 neighbours: each is worth a compilation of its own.
_USUAL = {(4, 3), (8, 3), (6, 5)}


@dataclass(frozen=True)
class Frame:
    """An image inside a wall so thick that no step leaves the array."""

    shape: tuple[int, ...]
    inner: tuple[slice, ...]
    jumps: np.ndarray
    rows: np.ndarray  # one jump into each row that has neighbours
    strides: np.ndarray  # of all axes but the last
    symmetric: bool
    is_by_faces: bool  # whether no step crosses a corner

    @classmethod
    def around(cls, shape: tuple[int, ...], steps: np.ndarray) -> "Frame":
        """For (K, ndim) `steps` to the neighbours of a pixel."""
        steps = steps[(np.abs(steps) < shape).all(axis=1)]
        margins = np.abs(steps).max(axis=0, initial=0).tolist()
        padded = tuple(size + 2 * margin for size, margin in zip(shape, margins, strict=True))
        check_grid(padded, "image", [len(shape)])
        strides = np.array([math.prod(padded[axis + 1 :]) for axis in range(len(shape))])
        jumps = steps @ strides
        return cls(
            padded,
            tuple(
                slice(margin, margin + size) for size, margin in zip(shape, margins, strict=True)
            ),
            jumps,
            np.unique(jumps - steps[:, -1]),
            strides[:-1].astype(np.uint32),
            set(jumps.tolist()) == set((-jumps).tolist()),
            bool((np.count_nonzero(steps, axis=1) <= 1).all()),
        )

    def place(self, pixels: np.ndarray) -> np.ndarray:
        """Where some flat pixels of the image lie in the frame."""
        placed, length = pixels.copy(), 1
        for axis in reversed(range(len(self.shape))):
            part, stride = self.inner[axis], math.prod(self.shape[axis + 1 :])
            length *= part.stop - part.start
            placed += (1 + 2 * (pixels // length)) * (part.start * stride)
        return placed

    @functools.cached_property
    def unrolled(self) -> tuple[Any, Any]:
        """`jumps` and `rows`. The usual ones are tuples, over which a kernel needs no loop."""
        if (len(self.jumps), len(self.rows)) in _USUAL:
            return tuple(self.jumps.tolist()), tuple(self.rows.tolist())
        return self.jumps, self.rows


def frame_for(shape: tuple[int, ...], connectivity: Any, offset: Any) -> Frame:
    """From the arguments of `watershed`."""
    if connectivity is None or np.isscalar(connectivity):
        if offset is None:
            return _usual_frame(shape, connectivity or 1)
        connectivity = ndimage.generate_binary_structure(len(shape), connectivity or 1)
    footprint = np.asarray(connectivity, bool)
    if footprint.ndim != len(shape):
        raise ValueError(f"connectivity has {footprint.ndim} axes, but image has {len(shape)}")
    if offset is None:
        if not all(size % 2 for size in footprint.shape):
            raise ValueError(f"connectivity of shape {footprint.shape} has no centre: give offset")
        offset = [size // 2 for size in footprint.shape]
    centre = np.asarray(offset)
    if centre.ndim != 1 or centre.dtype.kind not in "iu":
        raise TypeError(f"offset must be a sequence of integers, not {offset!r}")
    if len(centre) != len(shape) or centre.min() < 0:
        raise ValueError(f"offset must be a position with {len(shape)} indices, not {offset!r}")
    steps = np.argwhere(footprint) - centre.astype(np.int64)
    # scikit-image takes the nearest cell for the centre, even where the footprint has a hole.
    return Frame.around(shape, steps[np.argsort((steps**2).sum(axis=1), kind="stable")[1:]])


@functools.lru_cache(maxsize=32)
def _usual_frame(shape: tuple[int, ...], connectivity: int) -> Frame:
    return frame_for(shape, ndimage.generate_binary_structure(len(shape), connectivity), None)
