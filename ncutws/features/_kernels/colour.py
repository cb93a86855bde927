"""CIE Lab under D65."""

from typing import Any

import numpy as np

from ncutws._core._kernels.machine import greater, lesser
from ncutws._core.jit import float_inline, float_kernel, kernel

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
_KNEE, _ONE, _THIRD = np.float32(0.008856), np.float32(1), np.float32(1 / 3)

# sRGB's curve above its knee, as a polynomial that is within 1e-5 of it.
_SRGB_KNEE = 0.04045
_SAMPLES = np.linspace(_SRGB_KNEE, 1, 100)
_SRGB_CURVE = tuple(np.polyfit(_SAMPLES, ((_SAMPLES + 0.055) / 1.055) ** 2.4, 7).astype(np.float32))


@kernel
def split_channels(pixels: np.ndarray, scaling: tuple[float, float], planes: np.ndarray) -> None:
    """``(value / 2 - offset) * gain`` of interleaved pixels, in [0, 1]. Halves cannot overflow."""
    channels, (offset, gain) = len(planes), scaling
    for channel in range(channels):
        source, plane = pixels[channel:], planes[channel]
        if channels == 3:  # a constant stride vectorises
            for at in range(len(plane)):
                plane[at] = (0.5 * source[3 * at] - offset) * gain
        else:
            for at in range(len(plane)):
                plane[at] = (0.5 * source[np.uintp(channels * at)] - offset) * gain
        for at in range(len(plane)):
            plane[at] = lesser(greater(plane[at], np.float32(0)), _ONE)


@float_inline
def _lab_curve(red: float, green: float, blue: float, row: int) -> float:
    value = _XYZ[row, 0] * red + _XYZ[row, 1] * green + _XYZ[row, 2] * blue
    above = max(value, _KNEE)
    # A cube root does not vectorise. Guess its inverse from the bits, and refine without dividing.
    third = np.int32(np.float32(np.float32(above).view(np.int32)) * _THIRD)
    inverse = np.int32(0x54A21D2A - third).view(np.float32)
    for _ in range(2):
        error = _THIRD - _THIRD * above * inverse * inverse * inverse
        inverse += inverse * error * (_ONE + error + error)
    return above * inverse * inverse + np.float32(7.787) * (value - above)


@float_inline
def _lab(red: float, green: float, blue: float) -> tuple[Any, Any, Any]:
    """L / 100, a / 500 and b / 200 of linear RGB."""
    x, y, z = (
        _lab_curve(red, green, blue, 0),
        _lab_curve(red, green, blue, 1),
        _lab_curve(red, green, blue, 2),
    )
    return np.float32(1.16) * y - np.float32(0.16), x - y, y - z


@float_kernel
def srgb_to_lab(rgb: np.ndarray, chroma_gain: float, lab: np.ndarray) -> None:
    """Flat, interleaved sRGB to Lab over 100. `rgb` is made linear.

    The curve goes on beyond black and white, so that an object out there still stands out.
    """
    real = np.float32
    for at in range(len(rgb)):
        value, linear = min(max(rgb[at], real(-1)), real(2)), real(0)
        for coefficient in _SRGB_CURVE:
            linear = linear * min(value, real(1)) + coefficient
        linear += real(2.4 / 1.055) * max(value - real(1), real(0))
        rgb[at] = linear if value > real(_SRGB_KNEE) else value * real(1 / 12.92)
    for pixel in range(len(rgb) // 3):
        red, green, blue = rgb[3 * pixel], rgb[3 * pixel + 1], rgb[3 * pixel + 2]
        (light, a, b), coloured = _lab(red, green, blue), real((red != green) | (blue != green))
        lab[3 * pixel] = light
        lab[3 * pixel + 1] = real(5 * chroma_gain) * a * coloured
        lab[3 * pixel + 2] = real(2 * chroma_gain) * b * coloured


@float_kernel
def berkeley_lab(planes: np.ndarray) -> None:
    """Turn (3, n) RGB in [0, 1] into L / 100, (a + 73) / 168 and (b + 73) / 168, in place.

    The published Pb takes RGB to have a plain gamma of 2.5, and its weights were learned that way.
    """
    first, second, third = planes[0], planes[1], planes[2]
    for at in range(len(first)):
        red, green, blue = first[at], second[at], third[at]
        light, a, b = _lab(
            red * red * np.sqrt(red), green * green * np.sqrt(green), blue * blue * np.sqrt(blue)
        )
        first[at] = light
        second[at] = np.float32(500 / 168) * a + np.float32(73 / 168)
        third[at] = np.float32(200 / 168) * b + np.float32(73 / 168)
