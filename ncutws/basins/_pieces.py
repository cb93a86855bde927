"""The connected pieces of equal values. Runs make that many times quicker than rainfall would."""

from typing import NamedTuple

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.grid import Grid
from ncutws._core.sets import number_sets
from ncutws._core.threads import bands, parallel_map
from ncutws.basins._kernels.pieces import join_runs, paint_runs


class Pieces(NamedTuple):
    """Runs along the rows, and the piece that each belongs to: from 1 in scan order, or 0."""

    shape: tuple[int, ...]
    starts: np.ndarray  # flat, with a last end
    numbers: np.ndarray
    total: int

    @classmethod
    def of(cls, array: np.ndarray, connectivity: int, background: int = 0) -> "Pieces":
        """Of a boolean or integer array."""
        grid, flat, width = (
            Grid(array.shape, connectivity),
            frozen(array).reshape(-1),
            array.shape[-1],
        )

        def find_starts(rows: slice) -> np.ndarray:
            part = flat[rows.start * width : rows.stop * width]
            is_start = np.empty(len(part), bool)
            np.not_equal(part[1:], part[:-1], out=is_start[1:])
            is_start[::width] = True
            return np.flatnonzero(is_start) + rows.start * width

        found = parallel_map(find_starts, bands(flat.size // width, width, 1 << 19))
        starts = np.concatenate([*found, [flat.size]])
        values = flat.take(starts[:-1]).astype(np.int64) - background
        firsts = starts.searchsorted(np.arange(0, flat.size + 1, width))
        parent = np.arange(len(values), dtype=np.int32)
        earlier = frozen(grid.rows[grid.rows[:, :2] @ (3, 1) < 0])
        join_runs(starts, values, firsts, grid.solid, earlier, parent)
        sets, count = number_sets(parent)
        is_piece = np.zeros(count, bool)
        is_piece[sets] = values != 0
        numbers = np.cumsum(is_piece, dtype=np.int32)
        return cls(array.shape, starts, (numbers * is_piece).take(sets), int(numbers[-1]))

    def paint(self, values: np.ndarray) -> np.ndarray:
        """An image, from a value for each run."""
        result = np.empty(self.shape, values.dtype)
        flat, values = (
            result.reshape(-1).view(f"u{values.itemsize}"),
            values.view(f"u{values.itemsize}"),
        )
        parallel_map(
            lambda run: paint_runs(self.starts[run.start :], values[run], flat),
            bands(len(values), flat.size // len(values), 1 << 19),
        )
        return result

    def near_edge(self, margin: int = 0) -> np.ndarray:
        """For each run, whether its piece comes within `margin` pixels of the image's edge."""
        *rows, x = np.unravel_index(self.starts[:-1], self.shape)
        is_near = (x <= margin) | (x + np.diff(self.starts) >= self.shape[-1] - margin)
        for at, length in zip(rows, self.shape, strict=False):
            is_near |= (at <= margin) | (at >= length - 1 - margin)
        touches = np.zeros(self.total + 1, bool)
        touches[self.numbers[is_near]], touches[0] = True, False
        return touches.take(self.numbers)
