"""Textons: clusters of the responses to a bank of filters."""

import numpy as np

from ncutws._core.jit import float_kernel, kernel
from ncutws.contours._kernels.oriented import correlate

FILTERS = 17
CHUNK = 256  # pixels whose responses stay in the first cache
_ZERO = np.float32(0)


@float_kernel
def _nearest_centres(
    responses: np.ndarray, centres: np.ndarray, scratch: np.ndarray, labels: np.ndarray
) -> None:
    """Label up to CHUNK points, given as FILTERS flat rows of CHUNK coordinates."""
    best, which, score = scratch[0], scratch[1], scratch[2]
    for at in range(CHUNK):
        best[at], which[at] = -1e30, 0
    for index in range(len(centres)):
        centre, bias = centres[index], np.float32(0)
        for value in centre:
            bias -= np.float32(0.5) * value * value
        for at in range(CHUNK):
            score[at] = bias + centre[0] * responses[at]
        for axis in range(1, FILTERS, 4):
            a, b, c, d = centre[axis], centre[axis + 1], centre[axis + 2], centre[axis + 3]
            rows = responses[axis * CHUNK :]
            for at in range(CHUNK):
                pair = a * rows[at] + b * rows[at + CHUNK]
                score[at] += pair + c * rows[at + 2 * CHUNK] + d * rows[at + 3 * CHUNK]
        for at in range(CHUNK):  # as maxima: a store under a condition is slow
            which[at] = max(which[at], np.float32(index) if score[at] > best[at] else _ZERO)
            best[at] = max(best[at], score[at])
    for at in range(len(labels)):
        labels[at] = np.int32(which[at])


@kernel
def move_centres(
    chunks: np.ndarray,
    centres: np.ndarray,
    scratch: np.ndarray,
    labels: np.ndarray,
    sums: np.ndarray,
) -> None:
    """A step of k-means on chunks of points. `sums` starts as (K, FILTERS + 1) zeros."""
    for index in range(len(chunks)):
        chunk = chunks[index]  # iterating would forget that it is contiguous
        _nearest_centres(chunk, centres, scratch, labels)
        for at in range(CHUNK):
            total = sums[labels[at]]
            total[FILTERS] += 1
            for axis in range(FILTERS):
                total[axis] += chunk[axis * CHUNK + at]
    for index in range(len(centres)):
        for axis in range(FILTERS if sums[index, FILTERS] else 0):
            centres[index, axis] = sums[index, axis] / sums[index, FILTERS]


@kernel
def gather_patches(
    grey: np.ndarray, rows: np.ndarray, columns: np.ndarray, patches: np.ndarray
) -> None:
    """Copy for each patch the pixels where its `rows` and `columns` cross."""
    for index in range(len(patches)):
        for y in range(rows.shape[1]):
            source, target = grey[rows[index, y]], patches[index, y]
            for x in range(len(target)):
                target[x] = source[np.uintp(columns[index, x])]


@float_kernel
def label_textons(
    grey: np.ndarray,
    bank: tuple[np.ndarray, np.ndarray, np.ndarray],
    centres: np.ndarray,
    buffers: tuple[np.ndarray, np.ndarray],
    labels: np.ndarray,
) -> None:
    """Filter a flat, padded tile and give each pixel its nearest centre. `bank` is in CSR form."""
    starts, offsets, weights = bank
    responses, scratch = buffers
    for first in range(0, len(labels), CHUNK):
        count = min(CHUNK, len(labels) - first)
        for index in range(FILTERS):
            response = responses[index * CHUNK : index * CHUNK + count]
            for at in range(count):
                response[at] = 0
            taps = slice(starts[index], starts[index + 1])
            correlate(grey[first:], offsets[taps], weights[taps], response)
        _nearest_centres(responses, centres, scratch, labels[first : first + count])
