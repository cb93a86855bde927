"""Otsu's threshold, from a histogram that is counted on every core."""

from typing import Any

import numpy as np
from skimage import filters

from ncutws._core.dropin import accelerates, finite_ends, is_whole, need, plain_array


@accelerates(filters.threshold_otsu)
def threshold_otsu(image: Any, nbins: Any) -> Any:
    pixels = plain_array(image, "f")
    need(is_whole(nbins) and nbins > 1, pixels.ndim == 2 or pixels.shape[-1] not in (3, 4))
    ends = finite_ends(pixels)
    need(ends[0] < ends[1])
    edges = np.histogram_bin_edges(np.array(ends), nbins)
    from ncutws.features import count_between

    return filters.threshold_otsu(hist=(count_between(pixels, edges), (edges[:-1] + edges[1:]) / 2))
