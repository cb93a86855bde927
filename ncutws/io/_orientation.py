"""Turning an image upright."""

from typing import Any

import numpy as np


def upright(samples: Any, orientation: Any, plane: tuple[int, int] = (-3, -2)) -> Any:
    """View samples as an EXIF or TIFF orientation says that the axes of their `plane` are shown."""
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(*plane)
    if orientation in (2, 3, 6, 7):
        samples = np.flip(samples, plane[1])
    if orientation in (3, 4, 7, 8):
        samples = np.flip(samples, plane[0])
    return samples
