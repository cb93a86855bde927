"""The local detectors, Pb and multiscale Pb.

After Martin, Fowlkes and Malik, "Learning to detect natural image boundaries" (2004), and Arbeláez,
Maire, Fowlkes and Malik, "Contour detection and hierarchical image segmentation" (2011).
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core.checks import ChannelAxis, check_number
from ncutws._core.image import Image, ImageLike, frame_by_frame
from ncutws._core.threads import bands, parallel_map, using_workers
from ncutws.contours._channels import as_plane
from ncutws.contours._kernels.oriented import find_crests, strongest
from ncutws.contours._local import Cues
from ncutws.contours._tiles import Tile

# Rows are L, a, b and textons, or brightness and textons; columns are the radii 3, 5, 10 and 20.
_PB_COLOUR = np.array([[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 1, 0], [0, 0, 1, 0]])
_PB_GREY = np.array([[0, 1, 0, 0], [0, 0, 1, 0]])
# Arbeláez et al.'s weights, for gradients that reach 8.
_MULTISCALE_COLOUR = 8 * np.array(
    [
        [0.0146, 0.0145, 0.0163, 0],
        [0, 0.0210, 0.0243, 0.0287],
        [0, 0.0166, 0.0185, 0.0204],
        [0, 0.0101, 0.0111, 0.0141],
    ]
)
_MULTISCALE_GREY = 8 * np.array([[0.0245, 0.0220, 0.0233, 0], [0, 0.0208, 0.0210, 0.0229]])

THIN = 0.5
_PB_TEXTONS = 32  # as in the paper
LEARNED_TEXTONS = 64  # what the weights were learned with


def weights_for(image: Image, colour: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Channels that are not RGB share the weight of brightness."""
    if image.channels == 3:
        return colour
    return np.array([grey[0] / image.channels] * image.channels + [grey[1]])


def multiscale_weights(image: Image) -> np.ndarray:
    return weights_for(image, _MULTISCALE_COLOUR, _MULTISCALE_GREY)


def check_thin(thin: float) -> float:
    return check_number(float(thin) if isinstance(thin, bool | np.bool_) else thin, "thin", 0, 1)


class Strongest:
    """Collects, tile by tile, the greatest strength over the orientations."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.strength = np.empty(shape, np.float32)
        self.orientation = np.empty(shape, np.uint8)

    @classmethod
    def of(cls, image: Image, weights: np.ndarray, n_textons: int) -> "Strongest":
        found = cls(image.shape)
        Cues(image, n_textons).sum(weights[np.newaxis], lambda tile, sums: found.add(tile, sums[0]))
        return found

    def add(self, tile: Tile, oriented: np.ndarray) -> None:
        strongest(oriented, tuple(tile), self.strength, self.orientation)

    def crests(self) -> np.ndarray:
        """Non-maximum suppression across the contours."""
        found, maps = np.empty(self.strength.shape, bool), (self.strength, self.orientation)
        parallel_map(lambda rows: find_crests(maps, rows.start, found[rows]), bands(*found.shape))
        return found

    def relief(
        self, thin: float, mask: np.ndarray | None, rescale: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """The finished map, made in place. Crests are found before `rescale` can flatten them."""
        crests = self.crests() if thin else None

        def finish(rows: slice) -> None:
            band = rescale(self.strength[rows])
            if crests is not None:
                band *= np.maximum(crests[rows], np.float32(1 - thin))
            self.strength[rows] = band if mask is None else band * mask[rows]

        parallel_map(finish, bands(*self.strength.shape))
        return self.strength


def _mean_gradient(image: Image, weights: np.ndarray, n_textons: int, thin: float) -> np.ndarray:
    found = Strongest.of(image, weights / weights.sum(), n_textons)
    return found.relief(thin, image.mask, lambda band: np.minimum(band, 1))  # smoothing overshoots


@frame_by_frame
def pb(
    image: ImageLike,
    *,
    thin: float = THIN,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
) -> np.ndarray:
    """Probability of boundary, from the histograms in two half discs.

    The plain mean of the chi-squared gradients of L (radius 5), a, b and textons (radius 10), in
    the best of 8 orientations. Nothing in it is learned.

    Parameters
    ----------
    image : (H, W[, C]) array
        Three channels are RGB; any other number are compared as brightness. Integers are scaled
        by their type's range. Values that then leave [0, 1], or span less than a quarter of it,
        are stretched to fill it.
    thin : float or bool
        How much of the slopes beside each crest to take away. True is non-maximum suppression,
        which leaves lines on zero; False leaves smooth ridges. The default keeps half, so that
        the map can be both thresholded and flooded.
    mask : (H, W) array of bool, optional
        Pixels that count. The others get 0, may be NaN, and make no edge along the mask.
    channel_axis : int, None or "auto"
        As in `segment`.
    workers : int, optional
        Threads to use.

    Returns
    -------
    relief : (H, W) float32 array
        In [0, 1].

    Examples
    --------
    >>> image = np.zeros((40, 40))
    >>> image[:, 20:] = 1
    >>> int(pb(image)[10].argmax()) in (19, 20)
    True
    """
    thin = check_thin(thin)
    with using_workers(workers):
        source = as_plane(image, channel_axis, mask)
        return _mean_gradient(source, weights_for(source, _PB_COLOUR, _PB_GREY), _PB_TEXTONS, thin)


@frame_by_frame
def multiscale_pb(
    image: ImageLike,
    *,
    thin: float = THIN,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
) -> np.ndarray:
    """Pb at three scales, with the weights that Arbeláez et al. learned (mPb).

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
    >>> int(multiscale_pb(image)[10].argmax()) in (19, 20)
    True
    """
    thin = check_thin(thin)
    with using_workers(workers):
        source = as_plane(image, channel_axis, mask)
        return _mean_gradient(source, multiscale_weights(source), LEARNED_TEXTONS, thin)
