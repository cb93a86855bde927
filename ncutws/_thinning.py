"""Thinning binary maps to lines one pixel wide, as the BSDS500 benchmark does."""

import numpy as np

from ncutws._kernels.thinning import thin_words


def thin_packed(binary: np.ndarray) -> np.ndarray:
    """The skeleton as bytes of 8 pixels, lowest bit first; rows are padded with zeros."""
    height, width = binary.shape
    stride = width // 64 + 1
    words = np.zeros((height + 2) * stride + 2, np.uint64)
    rows = words[stride + 1 : -stride - 1].view(np.uint8).reshape(height, -1)
    rows[:, : -(-width // 8)] = np.packbits(binary, axis=1, bitorder="little")
    thin_words(words, np.zeros_like(words), stride)
    return rows


def unpack(rows: np.ndarray, width: int) -> np.ndarray:
    return np.unpackbits(rows, axis=1, count=width, bitorder="little").view(bool)


def skeleton(binary: np.ndarray) -> np.ndarray:
    return unpack(thin_packed(binary), binary.shape[1])
