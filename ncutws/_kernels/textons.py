"""The channels that Pb compares: Lab and textons."""

import numpy as np

from ncutws._jit import float_kernel, inline, kernel
from ncutws._kernels.oriented import correlate

CHUNK = 512  # pixels whose filter responses stay in the cache

# Linear RGB to XYZ, over the white point.
_XYZ = (
    np.array(
        [
            [0.412453, 0.357580, 0.180423],
            [0.212671, 0.715160, 0.072169],
            [0.019334, 0.119193, 0.950227],
        ]
    )
    / [[0.950456], [1], [1.088754]]
).astype(np.float32)
_KNEE = np.float32(0.008856)


@kernel
def split_channels(pixels: np.ndarray, offset: float, gain: float, planes: np.ndarray) -> None:
    """``(value / 2 - offset) * gain`` of flat, interleaved pixels. Halves cannot overflow."""
    channels = len(planes)
    for channel in range(channels):
        source, plane = pixels[channel:], planes[channel]
        if channels == 3:  # a constant stride vectorises
            for at in range(len(plane)):
                plane[at] = (0.5 * source[3 * at] - offset) * gain
        else:
            for at in range(len(plane)):
                plane[at] = (0.5 * source[np.uintp(channels * at)] - offset) * gain


@inline
def _lab_curve(red: float, green: float, blue: float, row: int) -> float:
    value = _XYZ[row, 0] * red + _XYZ[row, 1] * green + _XYZ[row, 2] * blue
    # Square roots vectorise and a cube root does not: start at the power 5/16, then Newton.
    above = max(value, _KNEE)
    root = np.sqrt(np.sqrt(above))
    root *= np.sqrt(np.sqrt(root))
    root = (root + root + above / (root * root)) * np.float32(1 / 3)
    root = (root + root + above / (root * root)) * np.float32(1 / 3)
    return root + np.float32(7.787) * (value - above)


@inline
def _linear(value: float) -> float:
    return value * value * np.sqrt(value)


@float_kernel
def to_lab(planes: np.ndarray) -> None:
    """Turn (3, n) RGB in [0, 1] into L / 100, (a + 73) / 168 and (b + 73) / 168, in place."""
    first, second, third = planes[0], planes[1], planes[2]
    for at in range(len(first)):
        red, green, blue = _linear(first[at]), _linear(second[at]), _linear(third[at])
        x, y = _lab_curve(red, green, blue, 0), _lab_curve(red, green, blue, 1)
        z = _lab_curve(red, green, blue, 2)
        first[at] = np.float32(1.16) * y - np.float32(0.16)
        second[at] = np.float32(500 / 168) * (x - y) + np.float32(73 / 168)
        third[at] = np.float32(200 / 168) * (y - z) + np.float32(73 / 168)


@float_kernel
def nearest_centres(
    responses: np.ndarray,
    centres: tuple[np.ndarray, np.ndarray],
    scratch: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Label up to CHUNK points, given as flat rows of CHUNK coordinates.

    `centres` is (K, D) coordinates, and the offsets of the D rows.
    """
    points, offsets = centres
    score, best, which = scratch[0, : len(labels)], scratch[1], scratch[2]
    for at in range(len(labels)):
        best[at], which[at] = -1e30, 0
    for index in range(len(points)):
        bias = np.float32(0)
        for value in points[index]:
            bias -= np.float32(0.5) * value * value
        for at in range(len(score)):
            score[at] = bias
        correlate(responses, offsets, points[index], score)
        for at in range(len(score)):
            which[at] = np.float32(index) if score[at] > best[at] else which[at]
            best[at] = max(best[at], score[at])
    for at in range(len(labels)):
        labels[at] = np.int32(which[at])


@float_kernel
def label_textons(
    grey: np.ndarray,
    bank: tuple[np.ndarray, np.ndarray, np.ndarray],
    centres: tuple[np.ndarray, np.ndarray],
    buffers: tuple[np.ndarray, np.ndarray],
    labels: np.ndarray,
) -> None:
    """Filter a flat, padded tile and give each pixel its nearest centre. `bank` is in CSR form."""
    starts, offsets, weights = bank
    responses, scratch = buffers
    for first in range(0, len(labels), CHUNK):
        count = min(CHUNK, len(labels) - first)
        for index in range(len(starts) - 1):
            response = responses[index * CHUNK : index * CHUNK + count]
            for at in range(count):
                response[at] = 0
            taps = slice(starts[index], starts[index + 1])
            correlate(grey[first:], offsets[taps], weights[taps], response)
        nearest_centres(responses, centres, scratch, labels[first : first + count])
