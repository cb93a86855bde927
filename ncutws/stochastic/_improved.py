"""The improved stochastic watershed of Bernander and others.

See their "Improving the stochastic watershed" (2013).
"""

import threading

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import checks
from ncutws._core.checks import Seed, Spacing, frozen
from ncutws._core.grid import Grid
from ncutws._core.progress import progress_bar
from ncutws._core.threads import bands, parallel_map, using_workers, worker_count
from ncutws.features import MAX_SIGMA, without_specks
from ncutws.stochastic._density import parzen, sharpen, unit_heights
from ncutws.stochastic._kernels.noisy_flood import LEVELS, WALL, add_noise, flood, mark_lines
from ncutws.stochastic._lattices import random_lattices
from ncutws.stochastic._random import MAX_MARKERS, MAX_TRIALS, random_streams, random_uint16

_PIXELS_IN_FLOOD = 1 << 27  # over all threads, at 15 bytes each


def improved_watershed(
    relief: ArrayLike,
    n_markers: int = 50,
    trials: int = 50,
    rng: Seed = None,
    *,
    noise: float = 2.5,
    power: float = 2,
    sigma: float = 0.7,
    thin: bool = True,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    workers: int | None = None,
    progress: bool = False,
) -> np.ndarray:
    """A stochastic watershed with fresh noise and evenly spread markers in every trial (ISW).

    Under noise, a false contour through a flat area takes another course each time and fades,
    while a ridge keeps its line. Water crosses pixel faces only, at 4096 levels.

    Parameters
    ----------
    relief : (H, W) or (D, H, W) array
        Heights, such as `pb` or `gradient`.
    n_markers : int
        Markers in a trial, on average. They lie on a hexagonal lattice, or in a volume a
        body-centred cubic one, turned and shifted at random.
    trials : int
        Watersheds to average.
    rng : int or numpy.random.Generator, optional
        Seed of the trials.
    noise : float
        Width of the uniform noise, in standard deviations of the heights. Choose it above the
        variation within regions and below the ridges between them.
    power : float
        Raise the heights above the lowest to this power first. Their order stays, but noise then
        moves faint ridges more and strong ones less. 1 is the published method.
    thin : bool
        Lower all but the crests of the smoothed density to a third, for thin contours.
    sigma, mask, spacing, workers, progress
        As for `stochastic_watershed`. `spacing` also shapes the lattice.

    Returns
    -------
    density : float32 array in [0, 1], shaped like `relief`

    Examples
    --------
    >>> relief = np.zeros((40, 41))
    >>> relief[:, 20] = 1
    >>> int(improved_watershed(relief, n_markers=8, rng=0)[20].argmax())
    20
    """
    n_markers = checks.check_integer(n_markers, "n_markers", 1, MAX_MARKERS)
    trials = checks.check_integer(trials, "trials", 1, MAX_TRIALS)
    noise = checks.check_number(noise, "noise", 0, 100)
    power = checks.check_number(power, "power", 0, 10, positive=True)
    sigma = checks.check_number(sigma, "sigma", 0, MAX_SIGMA)
    streams = random_streams(rng)
    with using_workers(workers):
        heights, inside = checks.as_relief(relief, mask)
        heights = without_specks(heights, inside)
        steps = checks.check_spacing(spacing, heights.ndim)
        checks.check_grid(tuple(side + 2 for side in heights.shape), "relief with a margin")
        scaled = unit_heights(heights, inside)
        if not scaled.any():
            return scaled
        levels, amplitude = _quantise(scaled, inside, noise, power)
        del scaled
        area = heights.size if inside is None else np.count_nonzero(inside)
        share = min(n_markers, area) / area
        counts, lock = np.zeros(levels.shape, np.float32), threading.Lock()

        def run(batch: slice) -> None:
            trial, rngs = NoisyFlood(levels), [streams(index) for index in range(trials)[batch]]
            for random, marks in zip(
                rngs, random_lattices(heights.shape, steps, share, rngs), strict=True
            ):
                lines = trial.run(marks, random_uint16(random, (levels.size,)), amplitude)
                with lock:
                    np.add(counts, lines, out=counts)  # whole numbers, so in any order
                    bar.update()

        threads = min(worker_count(), max(1, _PIXELS_IN_FLOOD // levels.size))
        # Short batches, so that the threads stop soon after Ctrl-C.
        batch_size = max(1, min(-(-trials // threads), 64, (1 << 22) // levels.size))
        with progress_bar(progress, "trials", trials) as bar, using_workers(threads):
            parallel_map(run, bands(trials, 1, batch_size))
        density = counts[(slice(1, -1),) * heights.ndim] / np.float32(trials)
        density = parzen(density, sigma, inside, steps)
        return sharpen(density, inside) if thin else density


def _quantise(
    scaled: np.ndarray, mask: np.ndarray | None, noise: float, power: float
) -> tuple[np.ndarray, int]:
    """Levels with a wall round them, and the width of the noise in levels. Overwrites `scaled`."""
    sample = scaled.reshape(-1) if mask is None else scaled[mask]
    # A few hot pixels must not use up the levels.
    ceiling = min(1, 4 * float(np.quantile(sample[:: sample.size // 10**5 | 1], 0.999))) or 1
    np.minimum(scaled, ceiling, out=scaled)
    scaled /= ceiling
    scaled **= power
    width = noise * float(scaled.std(where=mask is None or mask, dtype=np.float64))
    top = (LEVELS - 1) / (1 + width)
    levels = (scaled * np.float32(top)).astype(np.uint16)
    if mask is not None:
        levels[~mask] = WALL
    return frozen(np.pad(levels, 1, constant_values=WALL)), int(top * width)


class NoisyFlood:
    """The arrays of one trial, kept for the next."""

    def __init__(self, levels: np.ndarray) -> None:
        self.shape, self.levels = levels.shape, levels.reshape(-1)
        grid = Grid(levels.shape)
        self.jumps = tuple(
            sign * int(jump) for jump in grid.flat_steps(grid.later_steps) for sign in (-1, 1)
        )
        self.state, self.lines = np.empty(levels.size, np.int32), np.zeros(levels.size, np.uint8)
        self.queue = np.empty(2 * (levels.size + LEVELS), np.int32)

    def run(self, marks: np.ndarray, noise: np.ndarray, amplitude: int) -> np.ndarray:
        """The watershed lines between the pixels of `marks`, an image without the wall."""
        state, sizes = self.state, np.zeros(LEVELS + 1, np.int64)
        add_noise(self.levels, noise, amplitude, state, sizes)
        points = np.unravel_index(np.flatnonzero(marks), marks.shape)
        markers = np.ravel_multi_index(points, self.shape) + sum(self.jumps[1::2])
        markers = markers[state[markers] != 0]
        state[markers] = np.arange(1, len(markers) + 1)
        starts = np.append(0, np.cumsum(sizes[1:] + 1))
        tails = starts.copy()
        # Markers start under water, as if they were minima.
        self.queue[starts[-1] :][: len(markers)] = markers
        tails[-1] += len(markers)
        flood(state, self.jumps, starts, (self.queue, tails))
        mark_lines(state, self.levels, self.jumps, self.lines)
        return self.lines.reshape(self.shape)
