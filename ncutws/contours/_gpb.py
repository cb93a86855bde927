"""The globalized probability of boundary, and its oriented watershed.

After Arbeláez, Maire, Fowlkes and Malik, "Contour detection and hierarchical image segmentation"
(2011).
"""

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core.checks import ChannelAxis, frozen
from ncutws._core.image import Image, ImageLike, frame_by_frame
from ncutws._core.threads import bands, parallel_map, using_workers
from ncutws.basins import face_basins, list_faces
from ncutws.contours._channels import as_plane
from ncutws.contours._kernels.arcs import weigh_faces
from ncutws.contours._local import Cues, store
from ncutws.contours._pb import (
    LEARNED_TEXTONS,
    THIN,
    Strongest,
    check_thin,
    multiscale_weights,
    weights_for,
)
from ncutws.contours._spectral import spectral_gradient
from ncutws.contours._tiles import Tile
from ncutws.graph import average_linkage
from ncutws.hierarchy import Hierarchy

# Arbeláez et al.'s weights, laid out as in `_pb`.
_GLOBAL_COLOUR = 8 * np.array(
    [
        [0, 0, 0.0039, 0],
        [0, 0.0050, 0.0058, 0.0069],
        [0, 0.0040, 0.0044, 0.0049],
        [0, 0.0024, 0.0027, 0.0170],
    ]
)
_GLOBAL_GREY = 8 * np.array([[0, 0, 0.0054, 0], [0, 0.0048, 0.0049, 0.0264]])
# Fitted on BSDS500 train, since our spectral gradient has a scale of its own.
_SPECTRAL_WEIGHT = 2.2
_GAIN = 1.25
_DEFAULT_LEVEL = 0.2  # where the covering is best


def _probability(strength: np.ndarray) -> np.ndarray:
    """The authors' sigmoid, moved to start at exactly 0."""
    fall = np.exp(-11.1189 * _GAIN * strength)
    return (1 - fall) / (1 + float(np.exp(2.7487)) * fall)


def _globalize(image: Image, oriented: np.ndarray | None = None) -> Strongest:
    """gPb before the sigmoid. `oriented` receives it in all 8 orientations."""
    local, total = Strongest(image.shape), Strongest(image.shape)

    def collect(tile: Tile, sums: np.ndarray) -> None:
        local.add(tile, sums[0])
        total.add(tile, sums[1])
        if oriented is not None:
            store(oriented, tile, sums[1])

    weights = multiscale_weights(image), weights_for(image, _GLOBAL_COLOUR, _GLOBAL_GREY)
    Cues(image, LEARNED_TEXTONS).sum(np.array(weights), collect)
    spectral = spectral_gradient(local, image.mask)
    spectral *= _SPECTRAL_WEIGHT
    total.strength += spectral
    total.orientation = local.orientation  # its smaller discs follow a contour more closely
    if oriented is not None:
        oriented += spectral
    return total


@frame_by_frame
def spectral_pb(
    image: ImageLike,
    *,
    thin: float = THIN,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
) -> np.ndarray:
    """The spectral gradient (sPb): the contours that cut the image into large parts.

    It adds up the gradients of 16 eigenvectors of a graph whose links are weak across the
    contours of `multiscale_pb`.

    Parameters
    ----------
    image, thin, mask, channel_axis, workers
        As for `pb`.

    Returns
    -------
    relief : (H, W) float32 array
        Scaled so that the strongest contour is 1.

    Examples
    --------
    >>> image = np.zeros((40, 40))
    >>> image[:, 20:] = 1
    >>> int(spectral_pb(image)[10].argmax()) in (19, 20)
    True
    """
    thin = check_thin(thin)
    with using_workers(workers):
        source = as_plane(image, channel_axis, mask)
        found = Strongest.of(source, multiscale_weights(source), LEARNED_TEXTONS)
        found.strength = spectral_gradient(found, source.mask)
        relief = found.relief(thin, source.mask, np.copy)
    relief /= relief.max() or 1
    return relief


@frame_by_frame
def gpb(
    image: ImageLike,
    *,
    thin: float = THIN,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
) -> np.ndarray:
    """Globalized probability of boundary: multiscale Pb plus the spectral gradient.

    Parameters
    ----------
    image, thin, mask, channel_axis, workers
        As for `pb`.

    Returns
    -------
    relief : (H, W) float32 array
        In [0, 1].

    Examples
    --------
    >>> image = np.zeros((40, 40))
    >>> image[:, 20:] = 1
    >>> int(gpb(image)[10].argmax()) in (19, 20)
    True
    """
    thin = check_thin(thin)
    with using_workers(workers):
        source = as_plane(image, channel_axis, mask)
        return _globalize(source).relief(thin, source.mask, _probability)


def _weigh_arcs(basins: np.ndarray, count: int, oriented: np.ndarray) -> tuple[np.ndarray, ...]:
    """The edges between basins, their mean strength along their own direction, their lengths."""
    faces, edges, indices = list_faces(basins, count)
    values = np.empty(len(faces), np.float32)
    runs = bands(len(faces), 1, 1 << 14)
    parallel_map(lambda run: weigh_faces(basins, oriented, faces[run], values[run]), runs)
    lengths = np.bincount(indices)
    return edges, np.bincount(indices, values) / lengths, lengths


def gpb_owt_ucm(
    image: ImageLike,
    *,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
) -> Hierarchy:
    """Closed regions from gPb, by the oriented watershed and an ultrametric contour map.

    Each border between the basins of gPb is weighed by gPb in the border's own direction, and
    regions merge in the order of their mean border strength.

    Parameters
    ----------
    image, mask, channel_axis, workers
        As for `pb`.

    Returns
    -------
    Hierarchy

    Examples
    --------
    >>> image = np.zeros((40, 40))
    >>> image[:, 20:] = 1
    >>> np.bincount(gpb_owt_ucm(image).cut(n_regions=2).ravel()).tolist()
    [0, 800, 800]
    """
    with using_workers(workers):
        source = as_plane(image, channel_axis, mask)
        oriented = np.empty((8, *source.shape), np.float32)
        basins, count = face_basins(_globalize(source, oriented).strength, source.mask)
        edges, weights, lengths = _weigh_arcs(basins, count, oriented)
        del oriented
        merges, means = average_linkage(edges, weights, lengths, count)
        levels = np.maximum.accumulate(_probability(means.astype(float)))
        return Hierarchy(frozen(basins), edges[merges], levels, _DEFAULT_LEVEL)
