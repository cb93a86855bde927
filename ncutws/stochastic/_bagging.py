"""The bagging stochastic watershed of Franchi and Angulo."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ncutws import _checks
from ncutws._checks import ChannelAxis, Image, Seed, Spacing, frozen
from ncutws._grid import as_slices
from ncutws._kernels.resampling import add_enlarged, sample_blocks
from ncutws._progress import progress_bar
from ncutws._threads import bands, parallel_map, using_workers, worker_count
from ncutws.features import MAX_SIGMA
from ncutws.stochastic import _tree
from ncutws.stochastic._density import Cracks, parzen, sharpen, unit_heights
from ncutws.stochastic._random import MAX_MARKERS, MAX_TRIALS, random_streams, random_uint16

MAX_SCALE = 1000
_PIXELS_AT_ONCE = 1 << 23  # resamples of a small relief run side by side, up to this many pixels


def bagging_watershed(
    relief: ArrayLike,
    rng: Seed = None,
    *,
    n_markers: int = 50,
    resamples: int = 10,
    scales: Sequence[int] = (1, 2, 4, 6, 8),
    weights: Sequence[float] = (1, 0.6, 0.2, 0.1, 0.1),
    mass: str = "volume",
    sigma: float = 0,
    thin: bool = True,
    mask: ArrayLike | None = None,
    connectivity: int | None = None,
    spacing: Spacing = None,
    workers: int | None = None,
    progress: bool = False,
) -> np.ndarray:
    """The mean stochastic watershed of random reductions of a relief, at several scales (BSW).

    A reduction averages a random half of the pixels in each block. Contours that owe themselves
    to single pixels or to fine texture move from one reduction to the next, and fade.

    Parameters
    ----------
    relief : (H, W) or (D, H, W) array
        Heights, such as `pb` or `gradient`.
    rng : int or numpy.random.Generator, optional
        Seed of the reductions.
    resamples : int
        Reductions at each scale.
    scales : sequence of int
        Side of the blocks, in pixels of the finest axis. 1 is the relief itself.
    weights : sequence of float
        Weight of each scale. Only the ratios matter.
    thin : bool
        Lower all but the crests of the mean to a third, for thin contours.
    n_markers, mass, sigma, mask, connectivity, spacing, workers, progress
        As for `stochastic_watershed`, whose closed form is used.

    Returns
    -------
    density : float32 array in [0, 1], shaped like `relief`

    Examples
    --------
    >>> relief = -np.abs(np.arange(64.0) - 32.5) * np.ones((64, 1))
    >>> int(bagging_watershed(relief, rng=0)[20].argmax()) in (32, 33)
    True
    """
    n_markers = _checks.check_integer(n_markers, "n_markers", 1, MAX_MARKERS)
    resamples = _checks.check_integer(resamples, "resamples", 1, MAX_TRIALS)
    shares = _check_scales(scales, weights)
    _checks.check_choice(mass, "mass", _tree.MASSES)
    sigma = _checks.check_number(sigma, "sigma", 0, MAX_SIGMA)
    streams = random_streams(rng)
    with using_workers(workers):
        heights, inside = _checks.as_relief(relief, mask)
        connectivity = _checks.check_connectivity(connectivity, heights.ndim)
        steps = _checks.check_spacing(spacing, heights.ndim)
        heights = frozen(unit_heights(heights, inside, floor=0))

        def density_of(reduced: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
            tree = _tree.span_basins(reduced, valid, connectivity, mass)
            cracks = Cracks(tree.basins, reduced)
            return cracks.draw(_tree.closed_form(tree, cracks.pairs, n_markers))

        def run(index: int) -> list[np.ndarray]:
            draws = random_uint16(streams(index), heights.shape)
            return [density_of(level.reduce(draws), level.mask) for level in levels]

        if 1 in shares:  # nothing is random at full size
            result = density_of(heights, inside)
            result *= shares.pop(1)
        else:
            result = np.zeros(heights.shape, np.float32)
        levels = [Level(heights, inside, scale, steps) for scale in shares]

        at_once = max(1, min(8 * worker_count(), _PIXELS_AT_ONCE // heights.size))
        with progress_bar(progress, "resamples", resamples) as bar:
            for batch in bands(resamples, 1, at_once):
                for densities in parallel_map(run, range(batch.start, batch.stop)):
                    for level, density in zip(levels, densities, strict=True):
                        level.total += density
                    bar.update()
        for level, share in zip(levels, shares.values(), strict=True):
            enlarge(level.total * np.float32(share / resamples), level.block, result)
        result = parzen(result.clip(0, 1, out=result), sigma, inside, steps)
        return sharpen(result, inside) if thin else result


def spectral_bagging_watershed(
    image: ArrayLike | Image,
    rng: Seed = None,
    *,
    n_markers: int = 50,
    resamples: int = 10,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
    progress: bool = False,
) -> np.ndarray:
    """The `bagging_watershed` of an image's Pb, times its spectral gradient (SBSW).

    The result is the square root of that product, whose own useful values lie below 0.02.

    Parameters
    ----------
    image : (H, W[, C]) array
        The image itself, not a relief.
    rng, n_markers, resamples, workers, progress
        As for `bagging_watershed`.
    mask, channel_axis
        As for `pb`.

    Returns
    -------
    density : (H, W) float32 array in [0, 1]

    Examples
    --------
    >>> image = np.zeros((48, 48))
    >>> image[:, 24:] = 1
    >>> abs(int(spectral_bagging_watershed(image, rng=0)[20].argmax()) - 24) <= 2
    True
    """
    from ncutws.contours import pb, spectral_pb  # the eigensolver is slow to import

    _checks.check_integer(n_markers, "n_markers", 1, MAX_MARKERS)
    _checks.check_integer(resamples, "resamples", 1, MAX_TRIALS)
    with using_workers(workers):
        source = _checks.as_image(image, channel_axis, mask, ndim=(2,))
        density = bagging_watershed(
            pb(source),
            rng,
            n_markers=n_markers,
            resamples=resamples,
            mask=source.mask,
            progress=progress,
        )
        density *= spectral_pb(source, thin=False)
    return np.sqrt(density, out=density)


def _check_scales(scales: Sequence[int], weights: Sequence[float]) -> dict[int, float]:
    """Each scale's share of the result."""
    if np.ndim(scales) != 1 or np.shape(scales) != np.shape(weights) or not len(scales):
        raise ValueError(f"weights must give one number for each of scales={scales!r}: {weights!r}")
    shares = {_checks.check_integer(scale, "each scale", 1, MAX_SCALE): 0.0 for scale in scales}
    for scale, weight in zip(scales, weights, strict=True):
        shares[scale] += _checks.check_number(weight, "each weight")
    total = _checks.check_number(sum(shares.values()), "the sum of weights", positive=True)
    return {scale: weight / total for scale, weight in shares.items() if weight}


class Level:
    """A relief's blocks at one scale, and the sum of their densities."""

    def __init__(
        self, relief: np.ndarray, mask: np.ndarray | None, scale: int, spacing: tuple[float, ...]
    ) -> None:
        self.block = tuple(max(1, round(scale * min(spacing) / step)) for step in spacing)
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
