"""Tiles keep the working set in the cache, so that the cost per pixel ignores the image's size."""

from typing import NamedTuple

import numpy as np

from ncutws._core.grid import mirrored
from ncutws.contours._kernels.oriented import TAP_GROUP


class Tile(NamedTuple):
    top: int
    left: int
    height: int
    width: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


def tiles(shape: tuple[int, ...], most: tuple[int, int]) -> list[Tile]:
    """Nearly equal tiles that start on even indices; `most` is even."""
    spans = []
    for length, limit in zip(shape, most, strict=True):
        step = -(-length // -(-length // limit))
        step += step % 2
        spans.append([(start, min(step, length - start)) for start in range(0, length, step)])
    return [Tile(top, left, height, width) for top, height in spans[0] for left, width in spans[1]]


def padded(plane: np.ndarray, tile: Tile, margin: int) -> np.ndarray:
    """A tile of `plane` with a mirrored margin."""
    rows, columns = (
        mirrored(np.arange(span.start - margin, span.stop + margin), length)
        for span, length in zip(tile.slices, plane.shape, strict=True)
    )
    first = columns.min()
    return plane[rows, first : columns.max() + 1].take(columns - first, axis=1)


def flat_taps(
    kernel: np.ndarray, pitch: int, count: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Offsets and weights of a filter's non-zero taps, filled up to whole groups or to `count`."""
    rows, columns = np.nonzero(kernel)
    spare = (0, -len(rows) % TAP_GROUP if count is None else count - len(rows))
    return np.pad(rows * pitch + columns, spare), np.pad(
        kernel[rows, columns].astype(np.float32), spare
    )


def along_and_across(
    rows: np.ndarray, columns: np.ndarray, orientation: int
) -> tuple[np.ndarray, np.ndarray]:
    """Coordinates along and across a contour. Orientation 0 is vertical, and 4 horizontal."""
    cos, sin = np.cos(orientation * np.pi / 8), np.sin(orientation * np.pi / 8)
    return rows * cos + columns * sin, columns * cos - rows * sin
