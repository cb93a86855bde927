"""A combiner's two layers. BLAS would be no quicker, and its threads get in the way of ours."""

import numpy as np

from ncutws._core._kernels.lanes import LANES, add, add_product, load, maximum, repeat, store
from ncutws._core.jit import kernel

GROUP = 8  # units whose sums stay in registers


@kernel
def score_cues(cues: np.ndarray, layers: tuple[np.ndarray, ...], chances: np.ndarray) -> None:
    """Of flat (cues, n) rows, where n is at least `LANES`. The units come in whole groups."""
    (hidden, hidden_bias, output, output_bias), count, zero = (
        layers,
        len(chances),
        repeat(np.float32(0)),
    )
    for block in range(0, count, LANES):
        start, logits = min(block, count - LANES), repeat(output_bias[0])
        for first in range(0, len(hidden), GROUP):
            weights, unit = hidden[first:], np.uintp(first)
            a = b = c = d = e = f = g = h = zero
            for cue in range(hidden.shape[1]):
                values = load(cues, cue * count + start)
                a = add_product(repeat(weights[0, cue]), values, a)
                b = add_product(repeat(weights[1, cue]), values, b)
                c = add_product(repeat(weights[2, cue]), values, c)
                d = add_product(repeat(weights[3, cue]), values, d)
                e = add_product(repeat(weights[4, cue]), values, e)
                f = add_product(repeat(weights[5, cue]), values, f)
                g = add_product(repeat(weights[6, cue]), values, g)
                h = add_product(repeat(weights[7, cue]), values, h)
            for total in (a, b, c, d, e, f, g, h):
                active = maximum(add(total, repeat(hidden_bias[unit, 0])), zero)
                logits, unit = add_product(repeat(output[unit]), active, logits), unit + np.uintp(1)
        store(chances, start, logits)
    for index in range(count):
        chances[index] = np.float32(1) / (
            np.float32(1) + np.exp(min(-chances[index], np.float32(80)))
        )
