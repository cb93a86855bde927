"""The grid of pixels: who is whose neighbour, how far apart they are, and where it ends.

Kernels see every grid with three axes, and split it along the first. A 2-D image is then a stack of
slices that each have one row.
"""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ncutws._core import memory
from ncutws._core._kernels.masking import wall_off
from ncutws._core._kernels.neighbours import LONGEST_STEP, Neighbours
from ncutws._core.checks import (
    Periodic,
    Spacing,
    check_connectivity,
    check_periodic,
    check_spacing,
    frozen,
)

_THICK = 1.8  # times the finest spacing: an object may then be a single slice thick


@dataclass(frozen=True)
class Grid:
    """Its border is a wall, like the outside of a mask, except along the axes that wrap round."""

    shape: tuple[int, ...]
    connectivity: int = 1  # how many axes one step may cross
    spacing: tuple[float, ...] | None = None
    barred: tuple[int, ...] = ()  # the axes that no step may follow
    periodic: tuple[bool, ...] = ()

    @classmethod
    def of(
        cls,
        shape: tuple[int, ...],
        connectivity: int | None,
        spacing: Spacing = None,
        periodic: Periodic = False,
    ) -> "Grid":
        """From a user's arguments."""
        ndim = len(shape)
        wraps = () if periodic is False else check_periodic(periodic, ndim)
        return cls(
            shape, check_connectivity(connectivity, ndim), check_spacing(spacing, ndim), (), wraps
        )

    def resized(self, shape: tuple[int, ...]) -> "Grid":
        return replace(self, shape=shape)

    def within_slices(self) -> "Grid":
        """Without the steps from one thick slice to the next."""
        return replace(self, barred=self.thick_axes)

    def along(self, axis: int) -> "Grid":
        return replace(self, barred=tuple(set(range(len(self.shape))) - {axis}))

    @property
    def solid(self) -> tuple[int, ...]:
        """The shape as kernels see it."""
        return self.shape if len(self.shape) == 3 else (self.shape[0], 1, self.shape[1])

    @property
    def solid_axes(self) -> slice:
        """Where the axes stand among those three."""
        return slice(None, None, 4 - len(self.shape))

    def wraps(self, axis: int) -> bool:
        return bool(self.periodic) and self.periodic[axis]

    @property
    def solid_wraps(self) -> np.ndarray:
        wraps = np.zeros(3, bool)
        wraps[self.solid_axes] = self.periodic or False
        return wraps

    def seam_pairs(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Each of the `later_steps`, with the flat pixels from and to which it wraps round."""
        for step in self.later_steps if self.periodic else ():
            moves, lines = step[self.solid_axes], [np.arange(side) for side in self.shape]
            leaves = [
                (line + move < 0) | (line + move >= len(line))
                for line, move in zip(lines, moves, strict=True)
            ]
            lines = [
                line if self.wraps(axis) else line[~leaves[axis]] for axis, line in enumerate(lines)
            ]
            for axis in np.flatnonzero(moves * self.periodic):
                starts = np.ix_(*lines[:axis], lines[axis][leaves[axis]], *lines[axis + 1 :])
                lines[axis] = lines[axis][~leaves[axis]]  # so that no corner comes twice
                ends = starts, tuple(map(np.add, starts, moves))
                first, second = (
                    np.ravel_multi_index(end, self.shape, "wrap").ravel() for end in ends
                )
                yield step, first, second

    @property
    def relative_spacing(self) -> tuple[float, ...]:
        """The spacing in steps along the finest axis."""
        spacing = self.spacing or (1.0,) * len(self.shape)
        return tuple(step / min(spacing) for step in spacing)

    @property
    def thick_axes(self) -> tuple[int, ...]:
        return tuple(axis for axis, step in enumerate(self.relative_spacing) if step >= _THICK)

    def spacing_with_slices(self, apart: float) -> tuple[float, ...]:
        """The relative spacing, as if thick slices lay so many pixels apart."""
        return tuple(apart if step >= _THICK else step for step in self.relative_spacing)

    @property
    def steps(self) -> np.ndarray:
        """(K, 3) steps to a pixel's neighbours, in scan order: earlier ones, then later ones."""
        return self._tables[0]

    @property
    def later_steps(self) -> np.ndarray:
        return self.steps[len(self.steps) // 2 :]

    @property
    def rows(self) -> np.ndarray:
        """The same neighbours as rows (dz, dy, reach): `reach` pixels to either side count too."""
        return self._tables[1]

    @property
    def neighbours(self) -> Neighbours:
        """What a kernel needs to step from any one pixel."""
        return _neighbours(self)

    @property
    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        return _steps_and_rows(len(self.shape), self.connectivity, self.barred)

    def flat_steps(self, steps: np.ndarray) -> np.ndarray:
        _, height, width = self.solid
        return steps @ (height * width, width, 1)


@functools.cache
def _steps_and_rows(ndim: int, connectivity: int, barred: tuple[int, ...]) -> tuple[Any, Any]:
    ways = [(0,) if axis in barred else (-1, 0, 1) for axis in range(ndim)]
    steps = np.array(list(itertools.product(*ways[:1], *[(0,)] * (3 - ndim), *ways[1:])))
    crossed = np.abs(steps).sum(axis=1)
    steps = steps[(crossed > 0) & (crossed <= connectivity)]
    reaches = {(dz, dy): dx for dz, dy, dx in steps.tolist()}  # the last of a row reaches furthest
    rows = np.array([(*row, reach) for row, reach in reaches.items()])
    return frozen(steps, np.int64), frozen(rows, np.int64)


@functools.lru_cache(32)
def _neighbours(grid: Grid) -> Neighbours:
    steps, wraps = grid.steps, grid.solid_wraps
    steps = steps[(np.abs(steps[:, 1]) < grid.solid[1]) | wraps[1]]
    lengths = np.linalg.norm(steps[:, grid.solid_axes] * grid.relative_spacing, axis=1)
    lengths = np.maximum(1, np.rint(lengths * LONGEST_STEP / lengths.max()))
    faces = np.indices((4, 4, 4)).reshape(3, -1).T[:, np.newaxis]  # every value of `position`
    leaves = (steps < 0) & (faces % 2 == 1) | (steps > 0) & (faces >= 2)
    jumps = grid.flat_steps(steps * (1 - leaves * np.array(grid.solid)))
    tables = steps, lengths, jumps * ~(leaves & ~wraps).any(axis=-1)
    return Neighbours(grid.solid, *(frozen(table, np.int64) for table in tables))


def as_slices(array: np.ndarray, trailing: int = 0) -> np.ndarray:
    """View a 2-D grid, with `trailing` channel axes, as kernels see it."""
    return array[:, np.newaxis] if array.ndim - trailing == 2 else array


def walled(relief: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """The relief, as high as can be outside the mask."""
    if mask is None:
        return relief
    wall = np.inf if relief.dtype.kind == "f" else np.iinfo(relief.dtype).max
    result, flat = memory.empty(relief.shape, relief.dtype), frozen(relief).reshape(-1)
    wall_off(flat, frozen(mask).reshape(-1), relief.dtype.type(wall), result.reshape(-1))
    return frozen(result)


def mirrored(indices: np.ndarray, length: int) -> np.ndarray:
    """Indices reflected into ``range(length)``, as filters see what lies beyond the border."""
    indices = indices % (2 * length)
    return np.minimum(indices, 2 * length - 1 - indices)
