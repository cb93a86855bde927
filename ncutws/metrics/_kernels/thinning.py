"""Guo-Hall thinning of a packed binary image, 64 pixels at a time.

Bit k of a word is the k-th of its pixels from the left. The image has an empty row above and
below, and every row ends in at least one empty bit, so rows can follow each other in one array.
"""

import numpy as np

from ncutws._core.jit import inline, kernel

_ONE, _LAST = np.uint64(1), np.uint64(63)


@inline
def _deletable(x1: int, x2: int, x3: int, x4: int, x5: int, x6: int, x7: int, x8: int) -> int:
    """Neighbours run anticlockwise from the side that is being peeled."""
    a, b, c, d = ~x1 & (x2 | x3), ~x3 & (x4 | x5), ~x5 & (x6 | x7), ~x7 & (x8 | x1)
    one_piece = (a ^ b ^ c ^ d) & ~((a & b) | (c & d))
    a, b, c, d = x1 | x2, x3 | x4, x5 | x6, x7 | x8
    e, f, g, h = x2 | x3, x4 | x5, x6 | x7, x8 | x1
    two = ((a & b) | (c & d) | ((a | b) & (c | d))) & ((e & f) | (g & h) | ((e | f) & (g | h)))
    four = a & b & c & d & e & f & g & h
    return one_piece & two & ~four & ~((x2 | x3 | ~x8) & x1)


@inline
def _with_sides(words: np.ndarray, index: int) -> tuple[int, int, int]:
    here = words[index + 1]
    west = (here << _ONE) | (words[index] >> _LAST)
    return west, here, (here >> _ONE) | (words[index + 2] << _LAST)


@kernel
def _peel(source: np.ndarray, target: np.ndarray, stride: int, from_east: bool) -> bool:
    """One subiteration; returns whether it deleted anything."""
    above, level, below = source, source[stride:], source[2 * stride :]
    out = target[stride + 1 :]
    deleted = np.uint64(0)
    for index in range(len(source) - 2 * stride - 2):
        nw, n, ne = _with_sides(above, index)
        w, here, e = _with_sides(level, index)
        sw, s, se = _with_sides(below, index)
        if from_east:
            gone = here & _deletable(e, ne, n, nw, w, sw, s, se)
        else:
            gone = here & _deletable(w, sw, s, se, e, ne, n, nw)
        out[index] = here ^ gone
        deleted |= gone
    return bool(deleted != 0)


@kernel
def thin_words(words: np.ndarray, scratch: np.ndarray, stride: int) -> None:
    """Thin to convergence. `words` has one spare word at each end; `scratch` starts as zeros."""
    changed = True
    while changed:
        changed = _peel(words, scratch, stride, True)
        changed |= _peel(scratch, words, stride, False)
