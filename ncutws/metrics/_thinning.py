"""Thinning binary maps to lines one pixel wide, as the BSDS500 benchmark does.

After Guo and Hall, "Parallel thinning with two-subiteration algorithms" (1989).
"""

import numpy as np

from ncutws.metrics._kernels.thinning import thin_words


def thin_packed(binary: np.ndarray) -> np.ndarray:
    """The skeleton as bytes of 8 pixels, lowest bit first; rows are padded with zeros."""
    height, width = binary.shape
    stride = width // 64 + 1
    words = np.zeros((height + 2) * stride + 2, np.uint64)
    rows = words[stride + 1 : -stride - 1].view(np.uint8).reshape(height, -1)
    rows[:, : -(-width // 8)] = np.packbits(binary, axis=1, bitorder="little")
    thin_words(words, np.zeros_like(words), stride)
    return rows


def set_pixels(rows: np.ndarray, width: int) -> np.ndarray:
    """The flat indices of the pixels that are on, in packed rows."""
    used = np.flatnonzero(rows != 0)
    bits = np.flatnonzero(np.unpackbits(rows.take(used), bitorder="little").view(bool))
    firsts = 8 * used - used // rows.shape[1] * (8 * rows.shape[1] - width)
    return firsts[bits >> 3] + (bits & 7)


def skeleton(binary: np.ndarray) -> np.ndarray:
    rows = thin_packed(binary)
    return np.unpackbits(rows, axis=1, count=binary.shape[1], bitorder="little").view(bool)
