"""Filters that round as SciPy's do, and so keep its ties. `smooth` works in single precision."""

import math

import numpy as np

from ncutws._core._kernels.lanes import LANES
from ncutws._core.checks import frozen
from ncutws._core.threads import bands, parallel_map
from ncutws.features._kernels.correlation import correlate_strips

_STRIP = 64  # columns


def correlate(
    source: np.ndarray, axis: int, taps: np.ndarray, padding: str, target: np.ndarray
) -> None:
    """Into a C-ordered `target`, which may be the source. `padding` is a mode of `np.pad`."""
    outer, inner = math.prod(source.shape[:axis]), math.prod(source.shape[axis + 1 :])
    rows = np.pad(np.arange(source.shape[axis]), len(taps) - 1, padding)  # type: ignore[call-overload]
    width, lines = min(inner, _STRIP), frozen(source).reshape(outer, -1)

    def run(strips: slice) -> None:
        scratch, span = (
            np.zeros((2, len(rows) * width + 2 * LANES)),
            (strips.start, strips.stop, width),
        )
        correlate_strips(lines, span, rows, taps, scratch, target.reshape(outer, -1))

    share = max(1 << 16, source.size // 32)
    parallel_map(run, bands(outer * -(-inner // width), len(rows) * width, share))
