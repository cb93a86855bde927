"""Reading a label image: its edges in scikit-image's order, and the colours of its regions."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from ncutws._core.checks import check_grid, frozen
from ncutws._core.grouping import distinct_edges, sum_by
from ncutws._core.threads import bands, parallel_map
from ncutws.basins import sum_channels
from ncutws.skimage.graph._kernels import Records, Rows, record_extremes, record_neighbours

_BAND_PIXELS = 1 << 19
_LEAST_BAND_PIXELS = 1 << 16  # below this a second thread costs more than it saves


class Coded(NamedTuple):
    """A non-empty integer label image, as codes small enough to index a table."""

    shape: tuple[int, ...]
    rows: np.ndarray  # codes, along the last axis
    ranges: np.ndarray  # least and greatest code of each row
    labels: np.ndarray  # of each code, rising
    bands: list[slice]

    @classmethod
    def of(cls, labels: np.ndarray) -> "Coded":
        check_grid(labels.shape, "labels", [labels.ndim])
        rows = frozen(labels).reshape(-1, labels.shape[-1])
        size = min(_BAND_PIXELS, max(_LEAST_BAND_PIXELS, labels.size // 2 + 1))
        runs, ranges = bands(len(rows), rows.shape[1], size), np.empty((len(rows), 2), rows.dtype)

        def measure(run: slice) -> None:
            ranges[run] = rows[run].min(), rows[run].max()

        parallel_map(measure, bands(len(rows), rows.shape[1], _BAND_PIXELS))
        if ranges.min() >= 0 and (top := int(ranges.max())) < labels.size + 256:
            return cls(labels.shape, rows, ranges.astype(np.int32), np.arange(top + 1), runs)
        values, codes = np.unique(labels, return_inverse=True)
        return cls.of(codes.reshape(labels.shape).astype(np.int32))._replace(labels=values)


def neighbour_pairs(coded: Coded, connectivity: int) -> np.ndarray:
    """The codes that touch, ordered and oriented as a scan of each pixel's footprint meets them."""
    pairs, _, _ = _scan(coded, connectivity, record_neighbours)
    edges, indices = distinct_edges(np.sort(pairs, axis=1), len(coded.labels))
    return pairs[first_indices(indices, len(edges))]


def boundary_pairs(
    coded: Coded, connectivity: int, strengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sorted pairs of `rag_boundary`, with their numbers of pixels and summed strengths."""
    pairs, counts, totals = _scan(
        coded, connectivity, record_extremes, strengths.reshape(coded.rows.shape)
    )
    edges, indices = distinct_edges(pairs, len(coded.labels))
    return edges, sum_by(indices, counts, len(edges)), sum_by(indices, totals, len(edges))


def first_indices(values: np.ndarray, count: int) -> np.ndarray:
    """Where each value below `count` first stands, in rising order."""
    firsts = np.full(count, len(values))
    np.minimum.at(firsts, values, np.arange(len(values)))
    return np.sort(firsts[firsts < len(values)])


def sum_colours(coded: Coded, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each code's number of pixels, and the sums of their channels in scan order."""
    pixels = pixels.reshape(1, *coded.rows.shape, -1)
    sums = sum_channels(coded.rows, pixels, coded.ranges, range(len(coded.labels)))
    return sums[:, 0].astype(np.int64), sums[:, 4:]


def _scan(
    coded: Coded, connectivity: int, record: Callable[..., Any], *arguments: np.ndarray
) -> list[np.ndarray]:
    """The pairs, counts and totals of a kernel's records. A pair may come more than once."""
    steps, width = _row_steps(len(coded.shape), connectivity), coded.shape[-1]
    rows = Rows(coded.rows, np.array(coded.shape[:-1], np.int64), steps)
    room = min(4 * len(coded.labels), 1 << 14) + 3 * len(steps) + 64

    def scan_band(run: slice) -> list[list[np.ndarray]]:
        parts, pixel, end = [], run.start * width, run.stop * width
        scratch = np.empty(len(steps), np.int64), *np.empty((5, width), np.int32)
        while pixel < end:
            records = Records(
                np.empty((room, 2), np.int32),
                np.zeros(room, np.int64),
                np.zeros(room),
                np.full(2 << room.bit_length(), -1, np.int32),
            )
            used, pixel = record(rows, (pixel, end), records, scratch, *arguments)
            parts.append([column[:used].copy() for column in records[:3]])
        return parts

    parts = [part for parts in parallel_map(scan_band, coded.bands) for part in parts]
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


@functools.lru_cache
def _row_steps(ndim: int, connectivity: int) -> np.ndarray:
    footprint = ndimage.generate_binary_structure(ndim, connectivity)
    steps = np.argwhere(footprint)
    steps = steps[steps[:, -1] == 1] - 1
    steps[:, -1] = footprint[..., 0][footprint[..., 1]]
    return frozen(steps, np.int64)
