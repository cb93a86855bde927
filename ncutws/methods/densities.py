"""The contour maps that Franchi and Angulo (2015) compare, and regions from them.

Their scales differ, so each has its own default depth: near its best covering on BSDS500 train.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ncutws import contours, stochastic
from ncutws._core.image import Image
from ncutws.contrast import contrast_hierarchy
from ncutws.features import gradient, standardize
from ncutws.hierarchy import Hierarchy
from ncutws.methods import METHODS, Request, run

_PLAIN_GAP = 4  # times as deep as the next: about one photograph in a hundred has such a gap
_FAINT = 0.02  # of the greatest depth


class Density(NamedTuple):
    values: np.ndarray
    default_depth: float = 0
    plain_contours: int = 0  # if the image plainly has so many, they make the default cut


def hierarchy(image: Image, request: Request) -> Hierarchy:
    values, depth, plain = run(str(METHODS[request.method].density), image, request)
    tree = contrast_hierarchy(values, mask=image.mask, default_level=depth)
    if plain:
        tree.default_level = float(tree.levels[:-plain].max(initial=0))
    return tree


def gpb_owt_ucm(image: Image, _: Request) -> Hierarchy:
    return contours.gpb_owt_ucm(image)


def morphological(image: Image, _: Request) -> Density:
    return Density(contours.morphological_gradient(image), 0.15)


def pb(image: Image, _: Request) -> Density:
    return Density(contours.pb(image), 0.05)


def gpb(image: Image, _: Request) -> Density:
    return Density(contours.gpb(image))


def sw(image: Image, request: Request) -> Density:
    return _flooded(stochastic.stochastic_watershed, 0.5, image, request)


def isw(image: Image, request: Request) -> Density:
    return _flooded(stochastic.improved_watershed, 0.06, image, request)


def bsw(image: Image, request: Request) -> Density:
    return _flooded(stochastic.bagging_watershed, 0.35, image, request)


def sbsw(image: Image, request: Request) -> Density:
    density = stochastic.spectral_bagging_watershed(image, request.rng, progress=request.progress)
    return Density(density, 0.06)


def _flooded(
    watershed: Callable[..., np.ndarray], depth: float, image: Image, request: Request
) -> Density:
    """A stochastic watershed of a picture's Pb, or of any other image's gradient."""
    if len(image.shape) == 2 and image.channels in (1, 3):
        relief = contours.pb(image)
    else:
        image = replace(standardize(image), spacing=image.grid.spacing_with_slices(1))
        relief = gradient(image)
    plain = _sink_faint_lines(relief, image.mask)
    options = {"rng": request.rng, "progress": request.progress}
    return Density(
        watershed(relief, mask=image.mask, spacing=image.spacing, **options), depth, plain
    )


def _sink_faint_lines(relief: np.ndarray, mask: np.ndarray | None) -> int:
    """If some basins are far deeper than all others, flatten the rest, and count their merges.

    Random markers seldom fall into a small object, and often on both sides of a faint line through
    a wide ground, which would therefore outrank the object's outline.
    """
    depths = np.append(0, contrast_hierarchy(relief, mask=mask).levels) * max(np.ptp(relief), 1)
    gaps = np.flatnonzero(depths[1:] > _PLAIN_GAP * np.maximum(depths[:-1], _FAINT * depths[-1]))
    if not len(gaps):
        return 0
    relief -= np.float32(0.9999) * np.minimum(relief, np.float32(depths[gaps[0] + 1] / 2))
    return len(depths) - 1 - int(gaps[0])
