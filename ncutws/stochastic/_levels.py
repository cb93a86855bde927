"""A relief's random reductions at one scale, and the way back to full size."""

import math

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.grid import as_slices
from ncutws._core.threads import bands, parallel_map
from ncutws.stochastic._kernels.resampling import add_enlarged, sample_blocks


class Level:
    """A relief's blocks at one scale, and the sum of their densities."""

    def __init__(
        self, relief: np.ndarray, mask: np.ndarray | None, scale: int, spacing: tuple[float, ...]
    ) -> None:
        self.block = tuple(max(1, round(scale / step)) for step in spacing)
        starts = [np.arange(0, *sides) for sides in zip(relief.shape, self.block, strict=True)]
        if mask is None:
            lengths = map(np.diff, map(np.append, starts, relief.shape))
            sizes = math.prod(np.ix_(*(length.astype(np.int32) for length in lengths)))
        else:
            sizes = mask
            for axis in reversed(range(mask.ndim)):
                sizes = np.add.reduceat(sizes, starts[axis], axis, np.int32)
        self._relief, self._inside, self._sizes = relief, mask, frozen(np.asarray(sizes))
        self.mask = None if mask is None else frozen(self._sizes > 0)
        self.total = np.zeros(self._sizes.shape, np.float32)

    def reduce(self, draws: np.ndarray) -> np.ndarray:
        """The mean of a random half of each block."""
        result: np.ndarray = np.zeros(self.total.shape, np.float32)
        block: tuple[int, ...] = self.block
        if result.ndim == 2:
            block = block[0], 1, block[1]

        def fill(rows: slice) -> None:
            fine = slice(rows.start * block[0], rows.stop * block[0])
            sample_blocks(
                as_slices(self._relief)[fine],
                None if self._inside is None else as_slices(self._inside)[fine],
                block,
                as_slices(draws)[fine],
                as_slices(self._sizes)[rows],
                np.empty((2, result.shape[-1]), np.int64),
                as_slices(result)[rows],
            )

        parallel_map(fill, bands(len(result), block[0] * self._relief[0].size, 1 << 18))
        return frozen(result)

    def stack(self, draws: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray | None]:
        """Reductions as the layers of one relief, each followed by a row outside the mask."""
        if len(draws) == 1:
            return self.reduce(draws[0]), self.mask
        rows, rest = len(self.total), self.total.shape[1:]
        layers = np.zeros((len(draws), rows + 1, *rest), np.float32)
        inside = np.zeros(layers.shape, bool)
        layers[:, :rows] = [self.reduce(each) for each in draws]
        inside[:, :rows] = self.mask is None or self.mask
        return frozen(layers.reshape(-1, *rest)), frozen(inside.reshape(-1, *rest))


def enlarge(density: np.ndarray, block: tuple[int, ...], result: np.ndarray) -> None:
    """Add to `result` the linear interpolation between the centres of the blocks."""
    for axis in range(density.ndim - 1, 0, -1):
        source = density.reshape(-1, density.shape[axis], math.prod(result.shape[axis + 1 :]))
        density = np.zeros(density.shape[:axis] + result.shape[axis:], np.float32)
        add_enlarged(source, block[axis], 0, density.reshape(len(source), result.shape[axis], -1))
    source, target = density.reshape(1, len(density), -1), result.reshape(1, len(result), -1)
    parallel_map(
        lambda rows: add_enlarged(source, block[0], rows.start, target[:, rows]),
        bands(len(result), result[0].size, 1 << 19),
    )
