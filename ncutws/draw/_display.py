"""An image of any type, range and number of channels as RGB bytes."""

import math

import numpy as np

from ncutws._core.threads import bands, parallel_map
from ncutws.features import bulk_range

_SAMPLE = 1 << 16
_TINTS = np.array([(0, 1, 0), (1, 0, 1), (0, 0.6, 1), (1, 0.4, 0), (1, 1, 0), (1, 1, 1)])


def to_rgb(pixels: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
    """A new RGB uint8 picture of (..., C) pixels, whose range is that of the `valid` ones."""
    channels = pixels.shape[-1]
    low, high = _display_range(pixels, valid)
    picture = np.empty((*pixels.shape[:-1], 3), np.uint8)
    as_stored = pixels.dtype == np.uint8 and (low == 0).all() and (high == 255).all()
    real = np.result_type(pixels.dtype, np.float32)
    if channels in (1, 3):  # one range for all, which a scalar applies quickest
        low, high = low[0], high[0]

    def convert(rows: slice) -> None:
        values = pixels[rows]
        if not as_stored:
            with np.errstate(all="ignore"):
                values = np.subtract(values, low, dtype=real)
                values *= (255 / (high - low)).astype(real)
            values = np.fmin(np.fmax(values, 0, out=values), 255, out=values)  # NaN turns black
        if channels not in (1, 3):
            tints = _TINTS[np.arange(channels) % len(_TINTS)] / math.ceil(channels / len(_TINTS))
            values = np.minimum(np.einsum("...c,ck->...k", values, tints.astype(real)), 255)
        if values.dtype != np.uint8:
            values = np.rint(values, out=values).astype(np.uint8)
        if channels == 1:
            for channel in range(3):
                picture[rows, ..., channel] = values[..., 0]
        else:
            picture[rows] = values

    parallel_map(convert, bands(len(pixels), pixels[0].size))
    return picture


def _display_range(pixels: np.ndarray, valid: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The values shown as black and as white in each channel."""
    channels, grid = pixels.shape[-1], pixels.shape[:-1]
    step = math.ceil((math.prod(grid) / _SAMPLE) ** (1 / len(grid)))
    lattice = (slice(None, None, step),) * len(grid)
    sample = (
        pixels[lattice].reshape(-1, channels) if valid is None else pixels[lattice][valid[lattice]]
    )
    groups = [sample] if channels in (1, 3) else sample.T
    ranges = []
    for values in groups:
        values = values[np.isfinite(values)]
        least, most = (float(values.min()), float(values.max())) if values.size else (0, 0)
        low, high = least, most
        if most > least and values.dtype != bool and (values.dtype != np.uint8 or most <= 255 / 4):
            low, high = bulk_range(values)  # a few hot pixels must not darken all the others
        if high <= low:
            low, high = least, most
        usual = [np.iinfo(values.dtype).max] if values.dtype.kind == "u" else [1, 255]
        top = next((top for top in usual if low >= 0 and top / 4 < high <= top), None)
        # A microscope's 16 bits are mostly headroom, even where one spot saturates.
        if top and (top <= 255 or channels == 3):
            low, high = 0.0, float(top)
        ranges.append((low, high) if high > low else (min(least, 0), max(most, usual[0])))
    low, high = np.array(ranges, float).T
    return low, high
