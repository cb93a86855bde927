"""From an image to its regions."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ncutws._checks import (
    ChannelAxis,
    Image,
    Spacing,
    as_image,
    check_choice,
    check_number,
    check_spacing,
)
from ncutws._threads import using_workers
from ncutws.basins import find_basins
from ncutws.features import MAX_SIGMA, gradient, smooth
from ncutws.graph import RegionGraph, build_graph
from ncutws.hierarchy import check_cut
from ncutws.methods import METHODS
from ncutws.unfitted import unfitted_hierarchy

SG = 500


def segment(image, n_regions=None, level=None, *, workers=None, **options):
    check_cut(n_regions, level)
    return build_hierarchy(image, workers=workers, **options).cut(n_regions, level, workers=workers)


def build_hierarchy(
    image,
    contours=None,
    *,
    method="default",
    mask=None,
    channel_axis="auto",
    spacing=None,
    detail=None,
    rng=None,
    workers=None,
    progress=False,
):
    check_choice(method, "method", METHODS)
    with using_workers(workers):
        source = as_image(image, channel_axis, mask)
        if method == "ncut":
            from ncutws.ncut import normalized_cut

            return normalized_cut(_basin_graph(source, None, spacing), progress=progress)
        return unfitted_hierarchy(source, spacing, detail or 1)


def contour_map(image, **options):
    return build_hierarchy(image, **options).ucm()[2::2, 2::2].astype(np.float32)


def segment_ncut(
    image: ArrayLike,
    *,
    sigma_i: float | None = None,
    sigma_x: float | None = None,
    order: int = 2,
    max_ncut: float | None = None,
    max_depth: int | None = None,
    min_size: int | None = None,
    n_regions: int | None = None,
    sigma: float | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Spacing = None,
    workers: int | None = None,
    progress: bool = False,
) -> np.ndarray:
    """Segment as De Bock, De Smet and Philips do: rainfall basins, then normalized cuts.

    Parameters
    ----------
    image : (H, W[, C]) or (D, H, W[, C]) array
    sigma_i, sigma_x, order, max_ncut, max_depth
        The paper's sigma_I, sigma_X, k, s and d. See `normalized_cut` for their defaults.
    min_size : int, optional
        Pixels in the smallest region. By default 0.4% of the image.
    n_regions : int, optional
        Stop at this many regions, if no other limit comes first.
    sigma : float, optional
        Smoothing of the gradient, in pixels. What exceeds 1 smooths the intensities too. By
        default 1, and more in proportion on images over 500 x 500 pixels.
    mask, channel_axis, spacing, workers, progress
        As in `segment`.

    Returns
    -------
    labels : int32 array
        Connected regions labelled 1..n, and 0 outside the mask.

    Examples
    --------
    >>> image = np.random.default_rng(0).normal(0.3, 0.05, (64, 64))
    >>> image[16:48, 16:48] += 0.4
    >>> int(segment_ncut(image, max_depth=1).max())
    2
    """
    from ncutws.ncut.recursion import check_options, normalized_cut

    check_options(sigma_i, sigma_x, order, max_ncut, max_depth, min_size, n_regions)
    with using_workers(workers):
        graph = _basin_graph(as_image(image, channel_axis, mask), sigma, spacing)
        tree = normalized_cut(
            graph,
            sigma_i=sigma_i,
            sigma_x=sigma_x,
            order=order,
            max_ncut=max_ncut,
            max_depth=max_depth,
            min_size=min_size,
            n_regions=n_regions,
            progress=progress,
        )
        return tree.cut()


def _basin_graph(image: Image, sigma: float | None, spacing: Spacing) -> RegionGraph:
    ndim = len(image.shape)
    if sigma is None:
        sigma = max(1, math.prod(image.shape) ** (1 / ndim) / SG)
    sigma = check_number(sigma, "sigma", 0, MAX_SIGMA)
    if sigma > 1:
        image = smooth(image, math.sqrt(sigma**2 - 1), spacing)
    basins, _ = find_basins(gradient(image, min(sigma, 1), spacing=spacing), image.mask, ndim)
    return build_graph(basins, image, None, ndim, check_spacing(spacing, ndim))
