"""From the pixels of a Lab image to sums over basins and their borders."""

from typing import Any

import numpy as np

from ncutws._core.jit import float_inline, float_kernel

BINS = 16
HISTOGRAMS = 6  # L, a, b, then at two scales each: direction, slope, spots
MOMENTS = 16
AREA, LIGHT, CHROMA_A, CHROMA_B, LIGHT_SQUARED, CHROMA_SQUARED, SLOPE, GRAIN = range(8)
ROW, COLUMN, ROW_SQUARED, COLUMN_SQUARED, ROW_COLUMN = range(8, 13)
FRAME = 13
# Columns of the borders' sums: steps and crests come first. Each stage adds one with its scores.
CREST, DIRECTION, SCORES = 6, 8, 10
VOTES = 9  # one for each of L, a and b, then two for each of the other histograms
_FIRST_BINS = (0, 16, 32, 48, 56, 64, 72, 80, 88)


@float_inline
def _squash(value: Any, middle: float) -> Any:
    """Spread all numbers over (-1, 1), with `middle` at one half."""
    return value / (abs(value) + np.float32(middle))


@float_inline
def _bin_slopes(
    light: np.ndarray, y: int, gain: float, bins: np.ndarray, slopes: np.ndarray, votes: np.ndarray
) -> None:
    """The bins of direction and slope along a row of a padded plane, and the directions' weight."""
    real = np.float32
    above, row, below = light[y], light[y + 1], light[y + 2]
    for x in range(len(votes)):
        dy, dx = below[x + 1] - above[x + 1], row[x + 2] - row[x]
        # This ratio rises with the angle, from 0 to 8 over half a turn, without an arctangent.
        across = dx if dy >= 0 else -dx
        bins[x] = real(4) - real(4) * across / (abs(dx) + abs(dy) + real(1e-9))
        votes[x] = real(gain) * np.sqrt(dx * dx + dy * dy)
    for x in range(len(votes)):
        slopes[x] = min(real(7.7) * np.sqrt(_squash(votes[x], 0.12)), real(7))
        votes[x] = _squash(votes[x], 0.02)


@float_kernel
def sum_histograms(
    basins: np.ndarray,
    lab: np.ndarray,
    lights: np.ndarray,
    scratch: np.ndarray,
    histograms: np.ndarray,
) -> None:
    """Soft histograms of each label. `lights` is the padded lightness at three degrees of blur.

    `scratch` holds a row of positions and one of weights, already set, for each kind of vote.
    """
    real, width = np.float32, basins.shape[1]
    positions, votes = scratch[0], scratch[1]
    for y in range(len(basins)):
        colours, labels = lab[y], basins[y]
        sharp, soft, softer = lights[0, y + 1, 1:], lights[1, y + 1, 1:], lights[2, y + 1, 1:]
        for channel, middle in ((1, 0.2), (2, 0.3)):
            row = positions[channel]
            for x in range(width):
                row[x] = colours[x, channel]
            for x in range(width):
                row[x] = min(max(real(7.5) + real(9) * _squash(row[x], middle), real(0)), real(15))
        _bin_slopes(lights[0], y, 1.0, positions[3], positions[5], votes[3])
        _bin_slopes(lights[1], y, 1.5, positions[4], positions[6], votes[4])
        light, fine, coarse = positions[0], positions[7], positions[8]
        for x in range(width):
            light[x] = min(max(real(15) * sharp[x], real(0)), real(15))
        for x in range(width):
            fine[x] = real(3.5) + real(3.5) * _squash(sharp[x] - soft[x], 0.025)
            coarse[x] = real(3.5) + real(3.5) * _squash(soft[x] - softer[x], 0.02)
        for x in range(width):
            sums = histograms[np.uintp(labels[x])]
            for kind in range(VOTES):
                # A vote is shared between two bins. Directions wrap round, through the mask.
                first, wrap = _FIRST_BINS[kind], BINS - 1 if kind < 3 else BINS // 2 - 1
                lower = np.int32(positions[kind, x])
                upper_share = (positions[kind, x] - real(lower)) * votes[kind, x]
                sums[np.uintp(first + (lower & wrap))] += votes[kind, x] - upper_share
                sums[np.uintp(first + ((lower + 1) & wrap))] += upper_share


@float_kernel
def sum_moments(
    basins: np.ndarray, lab: np.ndarray, soft: np.ndarray, slope: np.ndarray, moments: np.ndarray
) -> None:
    height, width = basins.shape
    for y in range(height):
        for x in range(width):
            sums = moments[np.uintp(basins[y, x])]
            light, a, b = lab[y, x, 0], lab[y, x, 1], lab[y, x, 2]
            sums[AREA] += 1
            sums[LIGHT] += light
            sums[CHROMA_A] += a
            sums[CHROMA_B] += b
            sums[LIGHT_SQUARED] += light * light
            sums[CHROMA_SQUARED] += a * a + b * b
            sums[SLOPE] += slope[y, x]
            sums[GRAIN] += abs(light - soft[y, x, 0])
            sums[ROW] += y
            sums[COLUMN] += x
            sums[ROW_SQUARED] += y * y
            sums[COLUMN_SQUARED] += x * x
            sums[ROW_COLUMN] += y * x
            sums[FRAME] += (y == 0) | (x == 0) | (y == height - 1) | (x == width - 1)


@float_kernel
def sum_cracks(
    blurs: tuple[np.ndarray, ...],
    slopes: tuple[np.ndarray, ...],
    width: int,
    cracks: np.ndarray,
    indices: np.ndarray,
    sums: np.ndarray,
) -> None:
    """For each border: its cracks, their normal, the Lab step in each blur, and each crest."""
    for crack in range(len(cracks)):
        first, second = np.uintp(cracks[crack, 0]), np.uintp(cracks[crack, 1])
        row, jump = sums[np.uintp(indices[crack])], cracks[crack, 1] - cracks[crack, 0]
        row[0] += 1
        row[1 + int(abs(jump) == width)] += 1 if jump > 0 else -1
        for index in range(3):
            for channel in range(3):
                step = blurs[index][second, channel] - blurs[index][first, channel]
                row[3 + 3 * index + channel] += step
        for index in range(2):
            row[12 + index] += max(slopes[index][first], slopes[index][second])


@float_kernel
def describe_cracks(sums: np.ndarray, lengths: np.ndarray, borders: np.ndarray) -> None:
    """From those sums to the borders' own: steps of lightness and of chroma, crests, direction."""
    one = np.float32(1)
    for edge in range(len(sums)):
        row, border, dx, dy = sums[edge], borders[edge], sums[edge, 1], sums[edge, 2]
        chord, staircase = dx * dx + dy * dy, abs(dx) + abs(dy) + one
        stretch = staircase / np.sqrt(
            chord + staircase
        )  # a diagonal has a smaller step at each crack
        for blur in range(3):
            a, b = row[4 + 3 * blur], row[5 + 3 * blur]
            border[blur], border[3 + blur] = (
                abs(row[3 + 3 * blur]) * stretch,
                np.sqrt(a * a + b * b) * stretch,
            )
        lengths[edge], border[CREST], border[CREST + 1] = row[0], row[12], row[13]
        # Doubled angles add up along a straight border, whichever way its pieces face.
        border[DIRECTION] = (dx * dx - dy * dy) * (row[0] / (chord + one))
        border[DIRECTION + 1] = (dx + dx) * dy * (row[0] / (chord + one))


@float_kernel
def pad_lights(blurs: tuple[np.ndarray, ...], lights: np.ndarray) -> None:
    """The lightness of each blur, in a frame that repeats its edge."""
    height, width, _ = blurs[0].shape
    for index in range(len(lights)):
        for y in range(height + 2):
            source, row = blurs[index][min(max(y - 1, 0), height - 1)], lights[index, y]
            for x in range(width):
                row[x + 1] = source[x, 0]
            row[0], row[width + 1] = row[1], row[width]


@float_kernel
def list_bends(lab: np.ndarray, bends: np.ndarray) -> None:
    """The second differences of both chromas, at every fourth pixel of every fourth row."""
    for y in range(bends.shape[0]):
        for x in range(bends.shape[1]):
            for channel in range(2):
                row = lab[4 * y, 4 * x :, 1 + channel]
                bends[y, x, channel] = abs((row[2] - row[1]) - (row[1] - row[0]))


@float_kernel
def copy_chroma(source: np.ndarray, target: np.ndarray) -> None:
    for pixel in range(len(source)):
        target[pixel, 1], target[pixel, 2] = source[pixel, 1], source[pixel, 2]
