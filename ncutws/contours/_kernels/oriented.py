"""Filtering, enlarging and thinning oriented contour strengths."""

import numpy as np

from ncutws._core._kernels.machine import greater
from ncutws._core.jit import float_kernel, inline, kernel

TAP_GROUP = 4


@float_kernel
def correlate(
    source: np.ndarray, offsets: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """``out[i] += sum(weights * source[i + offsets])``; taps come in whole groups."""
    for tap in range(0, len(weights), TAP_GROUP):
        a, b = source[offsets[tap] :], source[offsets[tap + 1] :]
        c, d = source[offsets[tap + 2] :], source[offsets[tap + 3] :]
        wa, wb, wc, wd = weights[tap], weights[tap + 1], weights[tap + 2], weights[tap + 3]
        for at in range(len(out)):
            out[at] += wa * a[at] + wb * b[at] + wc * c[at] + wd * d[at]


@float_kernel
def correlate_planes(
    planes: np.ndarray, taps: tuple[np.ndarray, np.ndarray], length: int, out: np.ndarray
) -> None:
    """Filter the start of each plane with its own taps."""
    offsets, weights = taps
    for index in range(len(planes)):
        for start in range(0, length, 2048):
            part = out[index, start : min(length, start + 2048)]
            correlate(planes[index, start:], offsets[index], weights[index], part)


@float_kernel
def add_doubled(
    coarse: np.ndarray, box: tuple[int, int, int, int], line: np.ndarray, fine: np.ndarray
) -> None:
    """Add planes enlarged twofold, bilinearly, to a tile whose `box` starts on an even column."""
    top, left, height, width = box
    near, far = np.float32(0.75), np.float32(0.25)
    first, pairs = left // 2, (width + 1) // 2
    before, after = max(first - 1, 0), min(first + pairs, coarse.shape[2] - 1)
    for index in range(len(coarse)):
        for y in range(height):
            row = (top + y) // 2
            next_row = min(max(row + 2 * ((top + y) & 1) - 1, 0), coarse.shape[1] - 1)
            one, other = coarse[index, row], coarse[index, next_row]
            line[0] = near * one[before] + far * other[before]
            line[pairs + 1] = near * one[after] + far * other[after]
            one, other, target = one[first:], other[first:], fine[index, y]
            for x in range(pairs):
                line[x + 1] = near * one[x] + far * other[x]
            for x in range(pairs):
                target[2 * x] += near * line[x + 1] + far * line[x]
                target[2 * x + 1] += near * line[x + 1] + far * line[x + 2]


@kernel
def strongest(
    oriented: np.ndarray,
    box: tuple[int, int, int, int],
    strength: np.ndarray,
    orientation: np.ndarray,
) -> None:
    """Write a tile's greatest strength, at least 0, and its orientation into whole maps."""
    top, left, height, width = box
    for y in range(height):
        best, which = strength[top + y, left:], orientation[top + y, left:]
        for x in range(width):
            best[x], which[x] = 0, 0
        for index in range(len(oriented)):
            row = oriented[index, y]
            for x in range(width):  # as maxima: a store under a condition is slow
                which[x] = greater(which[x], np.uint8(index * (row[x] > best[x])))
                best[x] = greater(best[x], row[x])


# For each orientation: the axial and the diagonal step along its normal, and the diagonal's share.
_NORMALS = np.array(
    [
        (0, 1, -1, 1),
        (0, 1, -1, 1),
        (0, 1, -1, 1),
        (-1, 0, -1, 1),
        (1, 0, 1, 1),
        (1, 0, 1, 1),
        (0, 1, 1, 1),
        (0, 1, 1, 1),
    ]
)
_SHARES = np.tan(np.array([0, 1, 2, 1, 0, 1, 2, 1]) * np.pi / 8).astype(np.float32)
# A neighbour competes less, the more its orientation differs.
_AGREEMENT = np.cos(np.array([0, 0, 1, 2, 3, 2, 1, 0]) * np.pi / 8).astype(np.float32)


@inline
def _rival(maps: tuple[np.ndarray, np.ndarray], y: int, x: int, own: int) -> float:
    strength, orientation = maps
    row = np.uintp(min(max(y, 0), strength.shape[0] - 1))
    column = np.uintp(min(max(x, 0), strength.shape[1] - 1))
    return strength[row, column] * _AGREEMENT[np.uintp((int(orientation[row, column]) - own) & 7)]


@inline
def _side(maps: tuple[np.ndarray, np.ndarray], y: int, x: int, own: int, sign: int) -> float:
    at = np.uintp(own)
    axial = _rival(maps, y + sign * _NORMALS[at, 0], x + sign * _NORMALS[at, 1], own)
    diagonal = _rival(maps, y + sign * _NORMALS[at, 2], x + sign * _NORMALS[at, 3], own)
    return axial + _SHARES[at] * (diagonal - axial)


@kernel
def find_crests(maps: tuple[np.ndarray, np.ndarray], top: int, crests: np.ndarray) -> None:
    """Flag the maxima along the normal in the rows from `top`. Of two equal pixels, one stays."""
    strength, orientation = maps
    for row in range(len(crests)):
        y = top + row
        for x in range(crests.shape[1]):
            own, value = int(orientation[y, x]), strength[y, x]
            crests[row, x] = (value >= _side(maps, y, x, own, 1)) & (
                value > _side(maps, y, x, own, -1)
            )
