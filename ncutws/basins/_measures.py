"""Measures of each region that can be put together from parts of an image. They count pixels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.device import twinned
from ncutws._core.grid import Grid, as_slices
from ncutws._core.threads import parallel_map
from ncutws.basins._kernels.measures import LATER_ROWS, Sums, mark_occupied, measure_runs
from ncutws.basins._sums import label_runs, row_ranges

DIRECTIONS = np.array([(0, 0, 1), *((*row, dx) for row in LATER_ROWS for dx in (-1, 0, 1))])


class Measures(NamedTuple):
    """A row for each region. Coordinates are (z, y, x), as kernels see a grid."""

    counts: np.ndarray
    centres: np.ndarray  # (n, 3)
    scatters: np.ndarray  # (n, 3, 3): summed products of the offsets from the centre
    starts: np.ndarray  # (n, 3)
    stops: np.ndarray
    exits: np.ndarray  # (n, 13): how often a line in each of the `DIRECTIONS` leaves the region
    means: np.ndarray  # (n, C)
    squares: np.ndarray  # (n, C): summed squares of the deviations from the mean
    least: np.ndarray
    greatest: np.ndarray

    def rows(self, chosen: np.ndarray) -> "Measures":
        return Measures(*(column[chosen] for column in self))

    @property
    def deviations(self) -> np.ndarray:
        """(n, C) standard deviations of the values."""
        return np.sqrt(self.squares / self.counts[:, np.newaxis])

    def covariances(self, axes: slice, steps: np.ndarray) -> np.ndarray:
        """Of the coordinates along some axes, whose pixels lie `steps` apart."""
        return self.scatters[:, axes, axes] * np.outer(steps, steps) / self.counts[:, None, None]

    def pooled(self, groups: np.ndarray) -> "Measures":
        """The measures of groups of rows, numbered from 0, as in Chan, Golub and LeVeque (1983)."""
        parts, groups = self.rows(order := groups.argsort(kind="stable")), groups[order]
        firsts, weights = np.flatnonzero(np.diff(groups, prepend=-1)), parts.counts[:, np.newaxis]

        def fold(column: np.ndarray, operation: np.ufunc = np.add) -> np.ndarray:
            return operation.reduceat(column, firsts) if len(firsts) else column

        counts = fold(parts.counts)
        centres, means = (
            fold(weights * each) / counts[:, None] for each in (parts.centres, parts.means)
        )
        offsets, deviations = parts.centres - centres[groups], parts.means - means[groups]
        return Measures(
            counts,
            centres,
            fold(parts.scatters + (weights * offsets)[:, :, None] * offsets[:, None]),
            fold(parts.starts, np.minimum),
            fold(parts.stops, np.maximum),
            fold(parts.exits),
            means,
            fold(parts.squares + weights * deviations**2),
            fold(parts.least, np.minimum),
            fold(parts.greatest, np.maximum),
        )


@twinned
def measure_shapes(
    labels: np.ndarray,
    count: int,
    grid: Grid,
    pixels: np.ndarray | None = None,
    own: tuple[slice, ...] | None = None,
    corner: Sequence[int] = (0, 0),
) -> Measures:
    """Of the labels 1..count, or of their part in the box `own`, which lies at `corner`.

    A region that wraps round is unrolled past the end of the axis.
    """
    solid, box = frozen(as_slices(labels)), np.array([(0, 0, 0), grid.solid])
    if own is not None:
        box[:, grid.solid_axes] = [[part.start for part in own], [part.stop for part in own]]
    values = np.empty((*labels.shape, 0), np.uint8) if pixels is None else pixels
    sums = blank_sums(np, count, values.shape[-1])
    layout = box, row_ranges(solid), grid.solid_wraps, _gaps(solid, count, grid.solid_wraps)
    parallel_map(
        lambda run: measure_runs(
            solid, frozen(as_slices(values, 1)), layout, (run.start, run.stop), sums
        ),
        label_runs(count, labels.size),
    )
    shift = -box[0]
    shift[grid.solid_axes] += corner if own is not None else 0
    return measures_of(sums, shift)


def blank_sums(xp: Any, count: int, channels: int) -> Sums:
    shapes = (2, 3), (3,), (4, 4), (len(DIRECTIONS),), (channels, 5)
    kinds = np.int64, np.int64, float, np.int64, float
    return Sums(
        *(xp.zeros((count, *shape), kind) for shape, kind in zip(shapes, kinds, strict=True))
    )


def measures_of(sums: Sums, shift: np.ndarray) -> Measures:
    counts, totals = sums.moments[:, 0, 0], sums.moments[:, 0, 1:]
    divisor = np.maximum(counts, 1)[:, np.newaxis]
    products = sums.moments[:, 1:, 1:] + np.triu(sums.moments[:, 1:, 1:], 1).swapaxes(1, 2)
    first, total, squares, least, greatest = np.moveaxis(sums.values, -1, 0)
    return Measures(
        counts.astype(np.int64),
        sums.origins + shift + totals / divisor,
        products - (totals / divisor)[:, :, None] * totals[:, None],
        sums.boxes[:, 0] + shift,
        sums.boxes[:, 1] + shift + 1,
        counts.astype(np.int64)[:, np.newaxis] - sums.pairs,
        first + total / divisor,
        np.maximum(squares - total**2 / divisor, 0),
        least,
        greatest,
    )


def _gaps(labels: np.ndarray, count: int, wraps: np.ndarray) -> np.ndarray:
    """For each region on both faces of a periodic axis, a coordinate that it leaves free."""
    gaps, on_both = np.zeros((count + 1, 3), np.int64), np.zeros((count + 1, 3), bool)
    for axis in np.flatnonzero(wraps):
        on_both[np.intersect1d(labels.take(0, axis), labels.take(-1, axis)), axis] = True
    if len(wrapped := np.flatnonzero(on_both[1:].any(axis=1)) + 1):
        rows, occupied = np.full(count + 1, -1), np.ones((len(wrapped), 3, max(labels.shape)), bool)
        rows[wrapped] = np.arange(len(wrapped))
        for along, length in enumerate(labels.shape):
            occupied[:, along, :length] = False
        mark_occupied(labels, rows, occupied)
        gaps[wrapped] = occupied.argmin(axis=2) * on_both[wrapped]  # 0 if it goes all the way round
    return gaps[1:]
