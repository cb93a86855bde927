"""The bagging stochastic watershed of Franchi and Angulo.

See their "Bagging stochastic watershed on natural color image segmentation" (2015).
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import checks
from ncutws._core.checks import ChannelAxis, Seed, Spacing, frozen
from ncutws._core.grid import Grid
from ncutws._core.image import ImageLike
from ncutws._core.progress import progress_bar
from ncutws._core.threads import bands, parallel_map, using_workers, worker_count
from ncutws.basins import Cracks
from ncutws.features import MAX_SIGMA, without_specks
from ncutws.stochastic import _tree
from ncutws.stochastic._density import parzen, sharpen, unit_heights
from ncutws.stochastic._levels import Level, enlarge
from ncutws.stochastic._random import MAX_MARKERS, MAX_TRIALS, random_streams, random_uint16

MAX_SCALE = 1000
_PIXELS_AT_ONCE = 1 << 23  # resamples of a small relief run side by side, up to this many pixels
_STACKED_PIXELS = 1 << 18  # and those of a tiny one are flooded as one relief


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
    n_markers = checks.check_integer(n_markers, "n_markers", 1, MAX_MARKERS)
    resamples = checks.check_integer(resamples, "resamples", 1, MAX_TRIALS)
    shares = _check_scales(scales, weights)
    checks.check_choice(mass, "mass", _tree.MASSES)
    sigma = checks.check_number(sigma, "sigma", 0, MAX_SIGMA)
    streams = random_streams(rng)
    with using_workers(workers):
        heights, inside = checks.as_relief(relief, mask)
        heights = without_specks(heights, inside)
        grid = Grid.of(heights.shape, connectivity, spacing)
        steps = grid.relative_spacing
        heights = frozen(unit_heights(heights, inside, floor=0))

        def density_of(reduced: np.ndarray, valid: np.ndarray | None, layers: int) -> np.ndarray:
            tree = _tree.span_basins(reduced, valid, grid, mass, layers)
            cracks = Cracks(tree.basins, reduced)
            density = cracks.draw(_tree.closed_form(tree, cracks.pairs, n_markers))
            return density.reshape(layers, -1, *density.shape[1:])

        def run(group: slice) -> list[np.ndarray]:
            draws = [random_uint16(streams(i), heights.shape) for i in range(resamples)[group]]
            return [density_of(*level.stack(draws), len(draws)) for level in levels]

        if 1 in shares:  # nothing is random at full size
            result = density_of(heights, inside, 1)[0]
            result *= shares.pop(1)
        else:
            result = np.zeros(heights.shape, np.float32)
        levels = [Level(heights, inside, scale, steps) for scale in shares]

        groups = bands(resamples, heights.size, _STACKED_PIXELS) if levels else []
        at_once = max(1, min(8 * worker_count(), _PIXELS_AT_ONCE // heights.size))
        with progress_bar(progress, "resamples", resamples) as bar:
            for first in range(0, len(groups), at_once):
                for densities in parallel_map(run, groups[first : first + at_once]):
                    for level, layers in zip(levels, densities, strict=True):
                        for layer in layers:
                            level.total += layer[: len(level.total)]
                    bar.update(len(densities[0]))
        for level, share in zip(levels, shares.values(), strict=True):
            enlarge(level.total * np.float32(share / resamples), level.block, result)
        result = parzen(result.clip(0, 1, out=result), sigma, inside, steps)
        return sharpen(result, inside) if thin else result


def spectral_bagging_watershed(
    image: ImageLike,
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
    from ncutws.contours._channels import as_plane

    checks.check_integer(n_markers, "n_markers", 1, MAX_MARKERS)
    checks.check_integer(resamples, "resamples", 1, MAX_TRIALS)
    with using_workers(workers):
        source = as_plane(image, channel_axis, mask)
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
    shares = {checks.check_integer(scale, "each scale", 1, MAX_SCALE): 0.0 for scale in scales}
    for scale, weight in zip(scales, weights, strict=True):
        shares[scale] += checks.check_number(weight, "each weight")
    total = checks.check_number(sum(shares.values()), "the sum of weights", positive=True)
    return {scale: weight / total for scale, weight in shares.items() if weight}
