"""The stochastic watershed of Angulo and Jeulin.

See their "Stochastic watershed segmentation" (2007). The closed form is that of Meyer and Stawiaski
(2010).
"""

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import checks
from ncutws._core.checks import Seed, Spacing
from ncutws._core.grid import Grid
from ncutws._core.progress import progress_bar
from ncutws._core.threads import using_workers
from ncutws.basins import Cracks
from ncutws.features import MAX_SIGMA, without_specks
from ncutws.stochastic import _tree
from ncutws.stochastic._density import parzen
from ncutws.stochastic._random import MAX_MARKERS, MAX_TRIALS, random_streams

_MOST_MARKERS = 10**5  # in a trial, unless the relief has more pixels
_MOST_COVER = 1000  # times that the discs of one trial may cover the relief


def stochastic_watershed(
    relief: ArrayLike,
    n_markers: int = 50,
    trials: int | None = None,
    rng: Seed = None,
    *,
    mass: str = "volume",
    radius: float | tuple[float, float] = 0,
    sigma: float = 0,
    mask: ArrayLike | None = None,
    connectivity: int | None = None,
    spacing: Spacing = None,
    workers: int | None = None,
    progress: bool = False,
) -> np.ndarray:
    """The probability that a watershed from random markers draws a contour through each pixel.

    Contours are likely between large lakes that meet late. They are closed, one pixel wide, and
    lie on the higher side of the borders between basins.

    Parameters
    ----------
    relief : (H, W) or (D, H, W) array
        Heights, such as `pb` or `gradient`.
    n_markers : int
        Markers in each trial: about the number of regions to expect.
    trials : int, optional
        Simulate this many. By default, use the closed form: exact on the borders of the spanning
        tree, and on the others a lower bound, the likeliest cut between their two basins.
    rng : int or numpy.random.Generator, optional
        Seed of the trials.
    mass : {"volume", "surface", "gradient"}
        What draws markers to a lake: its area times its level, its area, or the sum of the relief
        over it. Heights count from 0, or from the lowest if that is negative.
    radius : float or (float, float)
        Make the markers discs, or balls, of this radius or of one drawn evenly from this range.
        No contour crosses a disc, so thin structures fade. It needs `trials`.
    sigma : float
        Width of the Gaussian (Parzen) window that smooths the result.
    mask : array of bool, optional
        Pixels that count. The others get 0 and no markers, and may be NaN.
    connectivity : int, optional
        How many axes water may cross in one step. By default all.
    spacing : sequence of float, optional
        Distance between pixels along each axis. `radius` and `sigma` count the finest.
    workers : int, optional
        Threads to use. The result does not depend on it.
    progress : bool
        Show a bar while simulating.

    Returns
    -------
    density : float32 array in [0, 1], shaped like `relief`

    Examples
    --------
    Two markers fall into different halves every other time:

    >>> stochastic_watershed([[0, 1, 3, 2, 1, 0]], n_markers=2)
    array([[0. , 0. , 0.5, 0. , 0. , 0. ]], dtype=float32)
    """
    n_markers = checks.check_integer(n_markers, "n_markers", 1, MAX_MARKERS)
    checks.check_choice(mass, "mass", _tree.MASSES)
    sigma = checks.check_number(sigma, "sigma", 0, MAX_SIGMA)
    radii = _check_radius(radius)
    if trials is not None:
        trials = checks.check_integer(trials, "trials", 1, MAX_TRIALS)
    elif radii[1] > 0:
        raise ValueError("disc markers have no closed form: pass trials= along with radius=")
    streams = random_streams(rng)
    with using_workers(workers):
        heights, inside = checks.as_relief(relief, mask)
        heights = without_specks(heights, inside)
        grid = Grid.of(heights.shape, connectivity, spacing)
        steps = grid.relative_spacing
        sides = np.minimum(2 * radii[1] / np.array(steps), heights.shape)
        share = float(sides.prod()) / heights.size
        if trials and (
            n_markers > max(_MOST_MARKERS, heights.size) or n_markers * share > _MOST_COVER
        ):
            raise ValueError(
                f"n_markers is {n_markers:,}, too many to simulate: they would cover the relief "
                "over and over; use fewer, or the closed form"
            )

        tree = _tree.span_basins(heights, inside, grid, mass)
        cracks = Cracks(tree.basins, heights)
        if trials is None or not len(tree.merges):
            chances = _tree.closed_form(tree, cracks.pairs, n_markers)
        else:
            if radii[1] == 0:
                throw = _tree.point_markers(tree)
            else:
                throw = _tree.disc_markers(tree, _weights(heights, inside, mass), radii, grid)
            with progress_bar(progress, "trials", trials) as bar:
                counts = n_markers, trials, share
                chances = _tree.simulate(tree, cracks.pairs, throw, counts, streams, bar.update)
        return parzen(cracks.draw(chances), sigma, inside, steps)


def _check_radius(radius: float | tuple[float, float]) -> tuple[float, float]:
    ends = radius if isinstance(radius, tuple | list) else (radius, radius)
    if len(ends) != 2:
        raise ValueError(f"radius must be a number or a (least, greatest) pair, not {radius!r}")
    least = checks.check_number(ends[0], "radius", 0, checks.MAX_INDEX)
    return least, checks.check_number(ends[1], "radius", least, checks.MAX_INDEX)


def _weights(relief: np.ndarray, mask: np.ndarray | None, mass: str) -> np.ndarray:
    """Each pixel's chance of being a marker's centre, up to a factor."""
    if mass != "gradient":
        return np.ones(relief.shape, bool) if mask is None else mask
    zero, unit = _tree.height_scale(relief, mask)
    weights = np.multiply(relief, unit, out=np.zeros(relief.shape), where=mask is None or mask)
    return np.subtract(weights, zero, out=weights, where=mask is None or mask)
