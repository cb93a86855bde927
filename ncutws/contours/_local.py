"""Oriented gradients of histograms, summed over channels and scales.

Radii 10 and 20 are the disc of radius 5 on cells of 2x2 and 4x4 pixels. Each level of this
pyramid is smoothed across the contour, enlarged, and added to the next.
"""

import functools
from collections.abc import Callable

import numpy as np

from ncutws._core import memory
from ncutws._core.grid import mirrored
from ncutws._core.image import Image
from ncutws._core.threads import parallel_map
from ncutws.contours._channels import textons
from ncutws.contours._kernels.half_discs import (
    COLUMNS,
    PITCH,
    PLANE,
    RADIUS,
    ROWS,
    add_bins,
    gather_cells,
    move_weighted,
)
from ncutws.contours._kernels.oriented import TAP_GROUP, add_doubled, correlate_planes
from ncutws.contours._tiles import Tile, along_and_across, flat_taps, tiles
from ncutws.features import quantise

RADII = (3, 5, 10, 20)
_CELLS = (1, 1, 2, 4)
_SMOOTHING, _SMOOTHING_ALONG = 5, 2  # half axes of the window
# Cubic B-splines this far apart are as wide as Gaussians of 2.5 and 1.25 bins out of 25.
_BRIGHTNESS_BIN, _COLOUR_BIN = 255 * 0.1 * np.sqrt(3), 255 * 0.05 * np.sqrt(3)

Sink = Callable[[Tile, np.ndarray], None]


@functools.cache
def _smoothing_taps() -> tuple[np.ndarray, np.ndarray]:
    """Savitzky-Golay filters that fit a parabola across the contour, from corners to centres."""
    rows, columns = np.mgrid[-_SMOOTHING:_SMOOTHING, -_SMOOTHING:_SMOOTHING] + 0.5
    filters = np.zeros((8, *rows.shape))
    for orientation, taps in enumerate(filters):
        along, across = along_and_across(rows, columns, orientation)
        inside = (across / _SMOOTHING) ** 2 + (along / _SMOOTHING_ALONG) ** 2 <= 1
        taps[inside] = np.linalg.pinv(np.vander(across[inside], 3))[-1]
    count = -(-np.count_nonzero(filters, axis=(1, 2)).max() // TAP_GROUP) * TAP_GROUP
    offsets, weights = zip(*(flat_taps(taps, PITCH, count) for taps in filters), strict=True)
    return np.array(offsets), np.array(weights)


class Cues:
    """The channels of an image, ready for `sum`. The last one holds the textons."""

    def __init__(self, image: Image, n_textons: int) -> None:
        self.shape = image.shape
        self.planes = quantise(image)
        self.planes[-1] = textons(self.planes[-1], image.mask, n_textons)
        colour = [_BRIGHTNESS_BIN, _COLOUR_BIN, _COLOUR_BIN]
        self.bin_widths = [*(colour if image.channels == 3 else colour[:1] * image.channels), 1.0]

    def sum(self, weights: np.ndarray, sink: Sink) -> None:
        """Hand `sink` each tile of N weighted sums, as (N, 8, rows, columns) with spare columns.

        `weights` is (N, channel, radius); each gradient lies in [0, 1] before smoothing.
        """
        coarser = None
        for cell in (4, 2):
            if coarser is not None or weights[..., _CELLS.index(cell)].any():
                level = memory.empty((len(weights), 8, *self._cells(cell)), np.float32)
                self._level(weights, cell, coarser, functools.partial(store, level))
                coarser = level
        self._level(weights, 1, coarser, sink)

    def _cells(self, cell: int) -> tuple[int, ...]:
        return tuple(-(-length // cell) for length in self.shape)

    def _level(
        self, weights: np.ndarray, cell: int, coarser: np.ndarray | None, sink: Sink
    ) -> None:
        def process(tile: Tile) -> None:
            raw = self._gradients(weights, cell, tile)
            sums = memory.zeros((len(weights), 8, tile.height, PITCH), np.float32)
            for index, total in enumerate(sums):
                length = (tile.height - 1) * PITCH + tile.width
                correlate_planes(raw[index], _smoothing_taps(), length, total.reshape(8, -1))
                if coarser is not None:
                    add_doubled(coarser[index], tuple(tile), np.empty(PITCH, np.float32), total)
            sink(tile, sums)

        most = ROWS - 2 * _SMOOTHING, COLUMNS - 2 * _SMOOTHING
        parallel_map(process, tiles(self._cells(cell), most))

    def _gradients(self, weights: np.ndarray, cell: int, tile: Tile) -> np.ndarray:
        """Weighted sums at the corners of the cells that smoothing the tile needs."""
        rows, columns = (length + 2 * _SMOOTHING - 1 for length in (tile.height, tile.width))
        columns += -columns % 8  # whole vectors

        def pixels(first: int, corners: int, length: int) -> np.ndarray:
            cells = np.arange(corners + 2 * RADIUS - 1) + first - (_SMOOTHING - 1) - RADIUS
            return mirrored(cell * cells + np.arange(cell)[:, None], length)

        indices = pixels(tile.top, rows, self.shape[0]), pixels(tile.left, columns, self.shape[1])
        values = memory.zeros((cell * cell, indices[0].shape[1] * PITCH), np.float32)
        plane = np.empty(values.shape[1], np.float32)
        one, sums = (
            memory.zeros(8 * PLANE, np.float32),
            memory.zeros((len(weights), 8, PLANE), np.float32),
        )
        for channel, width in enumerate(self.bin_widths):
            scales = [
                s for s, size in enumerate(_CELLS) if size == cell and weights[:, channel, s].any()
            ]
            if not scales:
                continue
            soft, present = channel < len(self.planes) - 1, np.zeros(256, bool)
            gather_cells(self.planes[channel], *indices, 1 / width, values, present)
            bins = np.flatnonzero(present)
            if soft:
                bins = np.arange(int(bins[0] / width) - 1, int(bins[-1] / width) + 3)
            for scale in scales:
                small = RADII[scale] < RADIUS
                add_bins(values, bins.astype(np.float32), soft, (rows, columns, small), plane, one)
                mass = (32 if small else 80) * cell * cell * (6 if soft else 1)
                move_weighted(one, weights[:, channel, scale] / mass, rows * PITCH, sums)
        return sums


def store(whole: np.ndarray, tile: Tile, sums: np.ndarray) -> None:
    whole[(..., *tile.slices)] = sums[..., : tile.width]
