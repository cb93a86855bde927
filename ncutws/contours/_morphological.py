"""The morphological colour gradient."""

import numpy as np
from numpy.typing import ArrayLike

from ncutws._checks import ChannelAxis, Image, as_image
from ncutws._kernels.oriented import add_squared_range
from ncutws._kernels.textons import to_lab
from ncutws._threads import bands, parallel_map, using_workers
from ncutws.contours._channels import unit_range
from ncutws.contours._tiles import mirrored

_LAB_WEIGHTS = (1.0, 1.68**2, 1.68**2)  # back to colour differences, over 100


def morphological_gradient(
    image: ArrayLike | Image,
    *,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
) -> np.ndarray:
    """Dilation minus erosion over 3x3 pixels; for colour, its norm over L, a and b.

    Parameters
    ----------
    image, mask, channel_axis, workers
        As for `pb`.

    Returns
    -------
    relief : (H, W) float32 array
        In [0, 1], where 1 is the step from black to white.

    Examples
    --------
    >>> morphological_gradient([[0.0, 0.0, 0.5, 0.5]])
    array([[0. , 0.5, 0.5, 0. ]], dtype=float32)
    """
    with using_workers(workers):
        source = as_image(image, channel_axis, mask, ndim=(2,))
        (height, width), channels = source.shape, source.channels
        weights = _LAB_WEIGHTS if channels == 3 else (1 / channels,) * channels
        relief = np.zeros(source.shape, np.float32)

        def fill(rows: slice) -> None:
            around = mirrored(np.arange(rows.start - 1, rows.stop + 1), height)
            planes, band = unit_range(source.pixels[around], source), relief[rows]
            if channels == 3:
                to_lab(planes.reshape(3, -1))
            for plane, weight in zip(planes, weights, strict=True):
                add_squared_range(plane, weight, np.empty((2, width + 2), np.float32), band)
            np.sqrt(np.minimum(band, 1, out=band), out=band)

        parallel_map(fill, bands(height, width))
    if source.mask is not None:
        relief *= source.mask
    return relief
