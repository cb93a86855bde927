"""The Gaussian filter, with SciPy's rounding."""

from typing import Any

import numpy as np
from scipy import ndimage

from ncutws._core.dropin import accelerates, for_each_axis, is_real, need, plain_array

_PADDINGS = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge", "wrap": "wrap"}


@accelerates(ndimage.gaussian_filter)
def gaussian_filter(input: Any, sigma: Any, mode: Any, truncate: Any) -> np.ndarray:
    values = plain_array(input, "iuf", (2, 3, 4))
    need(values.dtype.char in "BHhfd")
    return smoothed(
        values,
        gaussian_taps(sigma, values.ndim, mode, truncate),
        mode,
        np.empty(values.shape, values.dtype),
    )


def gaussian_taps(sigma: Any, ndim: int, mode: Any, truncate: Any) -> dict[int, np.ndarray]:
    """From the centre outwards, for each axis that is smoothed."""
    need(isinstance(mode, str) and mode in _PADDINGS, is_real(truncate) and truncate >= 0)
    taps = {}
    for axis, width in enumerate(for_each_axis(sigma, ndim)):
        if width > 1e-15:
            reach = int(truncate * float(width) + 0.5)
            bell = np.exp(-0.5 / (width * width) * np.arange(-reach, reach + 1) ** 2)
            taps[axis] = (bell / bell.sum())[reach:].astype(float)
    need(taps)
    return taps


def smoothed(
    values: np.ndarray, taps: dict[int, np.ndarray], mode: str, result: np.ndarray
) -> np.ndarray:
    from ncutws.features import correlate

    for axis, own in taps.items():
        correlate(values, axis, own, _PADDINGS[mode], result)
        values = result
    return result
