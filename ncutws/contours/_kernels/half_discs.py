"""Chi-squared between the histograms of two half discs, in 8 orientations.

A tile is processed one bin at a time, with pixels in the vector lanes. Its rows have a fixed
pitch, so that every pixel of the disc lies at a constant offset.
"""

import numpy as np

from ncutws._core.jit import float_inline, float_kernel

RADIUS = 5
COLUMNS, ROWS = 136, 80  # most discs in a tile
PITCH = COLUMNS + 16
PLANE = ROWS * PITCH + 16  # between orientations; not a multiple of the page size

# A disc centred on a pixel corner has 80 pixels, 5 in each of 16 wedges. These are the wedges of
# one quadrant, as (row, column) from the centre; the first two of each make the disc of radius 3.
_QUADRANT = np.array(
    [
        [(1, 0), (2, 0), (3, 0), (4, 0), (4, 1)],
        [(0, 0), (2, 1), (3, 1), (3, 2), (3, 3)],
        [(1, 1), (1, 2), (1, 3), (2, 2), (2, 3)],
        [(0, 1), (0, 2), (0, 3), (0, 4), (1, 4)],
    ]
)
_CENTRES = np.concatenate([(_QUADRANT @ [1, 1j] + 0.5 + 0.5j) * 1j**turn for turn in range(4)])
_TAPS = ((_CENTRES.real + RADIUS - 0.5) * PITCH + _CENTRES.imag + RADIUS - 0.5).astype(np.uintp)
_ZERO, _ONE, _TWO, _FOUR = np.float32(0), np.float32(1), np.float32(2), np.float32(4)
_TINY = np.float32(1e-6)


@float_inline
def _wedge(plane: np.ndarray, at: int, wedge: int, small: bool) -> float:
    total = plane[at + _TAPS[wedge, 0]] + plane[at + _TAPS[wedge, 1]]
    if small:
        return total
    outer = plane[at + _TAPS[wedge, 2]] + plane[at + _TAPS[wedge, 3]]
    return total + outer + plane[at + _TAPS[wedge, 4]]


@float_inline
def _opposite(plane: np.ndarray, at: int, wedge: int, small: bool) -> tuple[float, float]:
    one, other = _wedge(plane, at, wedge, small), _wedge(plane, at, wedge + 8, small)
    return one + other, one - other


@float_inline
def _add_row(plane: np.ndarray, out: np.ndarray, count: int, small: bool) -> None:
    first = len(_TAPS) - 16  # 0, but no literal: Numba would compile a copy for each wedge
    for x in range(count):
        at: int = np.uintp(x)  # type: ignore[assignment]
        s0, d0 = _opposite(plane, at, first, small)
        s1, d1 = _opposite(plane, at, first + 1, small)
        s2, d2 = _opposite(plane, at, first + 2, small)
        s3, d3 = _opposite(plane, at, first + 3, small)
        s4, d4 = _opposite(plane, at, first + 4, small)
        s5, d5 = _opposite(plane, at, first + 5, small)
        s6, d6 = _opposite(plane, at, first + 6, small)
        s7, d7 = _opposite(plane, at, first + 7, small)
        # The two halves add up to the same disc however it is cut, so one division serves all.
        scale = _ONE / (s0 + s1 + s2 + s3 + s4 + s5 + s6 + s7 + _TINY)
        g0 = d0 + d1 + d2 + d3 + d4 + d5 + d6 + d7
        g1 = g0 - _TWO * d0
        g2 = g1 - _TWO * d1
        g3 = g2 - _TWO * d2
        g4 = g3 - _TWO * d3
        g5 = g4 - _TWO * d4
        g6 = g5 - _TWO * d5
        g7 = g6 - _TWO * d6
        out[x] += scale * g0 * g0
        out[x + PLANE] += scale * g1 * g1
        out[x + 2 * PLANE] += scale * g2 * g2
        out[x + 3 * PLANE] += scale * g3 * g3
        out[x + 4 * PLANE] += scale * g4 * g4
        out[x + 5 * PLANE] += scale * g5 * g5
        out[x + 6 * PLANE] += scale * g6 * g6
        out[x + 7 * PLANE] += scale * g7 * g7


@float_inline
def _cubic_spline(distance: float) -> float:
    """Six times the cubic B-spline, a close and cheap stand-in for a Gaussian."""
    outer, inner = max(_ZERO, _TWO - distance), max(_ZERO, _ONE - distance)
    return outer * outer * outer - _FOUR * inner * inner * inner  # type: ignore[return-value]


@float_kernel
def add_bins(
    values: np.ndarray,
    bins: np.ndarray,
    soft: bool,
    disc: tuple[int, int, bool],
    plane: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add (g - h)**2 / (g + h) over `bins` to `out`, which is 8 planes of discs.

    `values` has one row for each pixel of a cell, holding that pixel of every cell in units of
    bins. `disc` is the rows and columns of discs, and whether they have radius 3.
    """
    rows, columns, small = disc
    for centre in bins:
        for at in range(len(plane)):
            plane[at] = 0
        for phase in range(len(values)):
            row = values[phase]
            if soft:
                for at in range(len(plane)):
                    plane[at] += _cubic_spline(abs(row[at] - centre))
            else:
                for at in range(len(plane)):
                    plane[at] += _ONE if row[at] == centre else _ZERO
        last = -1  # the last row so far that holds some of this bin
        for y in range(1 - 2 * RADIUS, rows):
            entering = plane[(y + 2 * RADIUS - 1) * PITCH :]
            total = _ZERO
            for x in range(PITCH):
                total += entering[x]
            last = y + 2 * RADIUS - 1 if total > 0 else last
            if not 0 <= y <= last:
                continue
            if small:  # a constant lets each copy of the loop vectorise
                _add_row(plane[y * PITCH :], out[y * PITCH :], columns, np.bool_(True))
            else:
                _add_row(plane[y * PITCH :], out[y * PITCH :], columns, np.bool_(False))


@float_kernel
def gather_cells(
    channel: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    scale: float,
    values: np.ndarray,
    present: np.ndarray,
) -> None:
    """Lay out `channel` for `add_bins`, and flag the bytes that occur.

    `rows` and `columns` give, for each pixel of a cell along that axis, its index in every cell.
    """
    size, factor = len(rows), np.float32(scale)
    for down in range(size):
        for y in range(rows.shape[1]):
            source = channel[rows[down, y]]
            for across in range(size):
                target, indices = values[down * size + across, y * PITCH :], columns[across]
                for x in range(len(indices)):
                    value = source[np.uintp(indices[x])]
                    target[x] = factor * np.float32(value)
                    present[value] = True


@float_kernel
def move_weighted(gradient: np.ndarray, weights: np.ndarray, length: int, sums: np.ndarray) -> None:
    """Add the output of `add_bins` to each of (N, 8, PLANE) `sums`, and leave zeros behind."""
    for orientation in range(8):
        source = gradient[orientation * PLANE :]
        for index in range(len(weights)):
            target, weight = sums[index, orientation], np.float32(weights[index])
            for at in range(length):
                target[at] += weight * source[at]
        for at in range(length):
            source[at] = 0
