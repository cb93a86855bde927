"""The morphological colour gradient.

After Rivest, Soille and Beucher, "Morphological gradients" (1993).
"""

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core.checks import ChannelAxis
from ncutws._core.image import ImageLike, frame_by_frame
from ncutws._core.threads import bands, parallel_map, using_workers
from ncutws.contours._channels import as_plane
from ncutws.contours._kernels.morphology import range_rows
from ncutws.features import unit_scaling


@frame_by_frame
def morphological_gradient(
    image: ImageLike,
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
        source = as_plane(image, channel_axis, mask)
        height, width, channels = source.pixels.shape
        pixels, relief = source.pixels.reshape(height, -1), np.empty((height, width), np.float32)

        def fill(rows: slice) -> None:
            recent, ends = np.empty((3, channels, width), "f4"), np.empty((2, width + 2), "f4")
            range_rows(pixels, unit_scaling(source), rows.start, recent, ends, relief[rows])

        parallel_map(fill, bands(height, width))
    if source.mask is not None:
        relief *= source.mask
    return relief
