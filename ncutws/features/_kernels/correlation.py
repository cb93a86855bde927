"""A symmetric filter along one axis, in double precision and in SciPy's order of additions."""

import numpy as np

from ncutws._core._kernels.lanes import LANES, add, load, multiply, repeat, store
from ncutws._core.jit import kernel


@kernel
def correlate_strips(
    source: np.ndarray,
    strips: tuple[int, int, int],
    rows: np.ndarray,
    taps: np.ndarray,
    scratch: np.ndarray,
    target: np.ndarray,
) -> None:
    """Filter (outer, length * inner) arrays, which may be one, in strips of a few inner columns.

    `strips` has the first, the last and their width. `rows` says which row stands at each place of
    a strip with its margins. `taps` runs from the centre outwards.
    """
    reach, (first, last, width) = len(taps) - 1, strips
    length = len(rows) - 2 * reach
    inner, padded, sums = source.shape[1] // length, scratch[0], scratch[1]
    across = (inner + width - 1) // width
    for strip in range(first, last):
        left = strip % across * width
        line, result = source[strip // across, left:], target[strip // across, left:]
        count, is_whole = min(width, inner - left), width == inner
        # A strip that is the whole line is one long run, apart from its margins.
        place = 0
        while place < len(rows):
            run = length if is_whole and place == reach else 1
            read, written = line[rows[place] * inner :], padded[place * width :]
            for x in range(run * count):
                written[x] = read[x]
            place += run
        for at in range(0, length * width, 2 * LANES):
            centre, tap = at + reach * width, repeat(taps[0])
            one, two = (
                multiply(load(padded, centre), tap),
                multiply(load(padded, centre + LANES), tap),
            )
            for k in range(reach, 0, -1):
                before, after, tap = centre - k * width, centre + k * width, repeat(taps[k])
                one = add(one, multiply(add(load(padded, before), load(padded, after)), tap))
                pair = add(load(padded, before + LANES), load(padded, after + LANES))
                two = add(two, multiply(pair, tap))
            store(sums, at, one)
            store(sums, at + LANES, two)
        for place in range(1 if is_whole else length):
            found, filled = sums[place * width :], result[place * inner :]
            for x in range(length * count if is_whole else count):
                filled[x] = found[x]
