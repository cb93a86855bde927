"""Labelling connected pieces."""

from typing import Any

import numpy as np
from skimage import measure

from ncutws._core.dropin import accelerates, connectivity_of, is_whole, need, plain_array


@accelerates(measure.label)
def label(label_image: Any, background: Any, return_num: Any, connectivity: Any) -> Any:
    array = plain_array(label_image, "biu")
    ground, is_mask = 0 if background is None else background, array.dtype == bool
    need(is_whole(ground) and abs(ground) < 2**31, not is_mask or ground in (0, 1))
    steps = connectivity_of(None, array.ndim, array.ndim if connectivity is None else connectivity)
    need(is_mask or min(array.shape) > 1)  # the original drops such axes, and checks what is left
    from ncutws.basins import Pieces

    pieces = Pieces.of(array, steps, int(ground))
    labels = pieces.paint(pieces.numbers if is_mask else pieces.numbers.astype(np.intp))
    return (labels, pieces.total) if return_num else labels
