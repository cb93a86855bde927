"""The borders of a hierarchy as a map of pixels."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ncutws._core.threads import bands, parallel_map
from ncutws.basins import Cracks
from ncutws.graph import lowest_common_ancestors


def draw_merges(
    basins: np.ndarray, count: int, merges: np.ndarray, values: np.ndarray, axes: Sequence[int]
) -> np.ndarray:
    """On each pixel, the greatest value of the merges that join it to the next along `axes`.

    `values` has one more entry, for the borders that no merge removes. Those of a mask are such.
    """
    cracks = Cracks(basins + 1, np.zeros(basins.shape, np.uint8), axes)
    # Callers may hold on to their labels and change them; the clip keeps that harmless.
    ancestors = lowest_common_ancestors(merges + 1, count + 1, cracks.pairs.clip(0, count))
    return cracks.draw(values.take(ancestors), values.dtype.type)


def seal_corners(strengths: np.ndarray) -> np.ndarray:
    """Thicken the lines of a contour map wherever a diagonal step would slip through them."""
    result = np.empty_like(strengths)
    steps = [s for s in itertools.product((-1, 0, 1), repeat=result.ndim) if s > (0,) * result.ndim]

    def seal(rows: slice) -> None:
        first = max(rows.start - 1, 0)
        part = strengths[first : rows.stop + 1]
        sealed = part.copy()
        for step in (step for step in steps if np.count_nonzero(step) > 1):
            here, there, barrier = _corner(step, ()), _corner(step, range(len(step))), np.inf
            for order in itertools.permutations(np.flatnonzero(step).tolist()):
                passed = (part[_corner(step, order[:n])] for n in range(1, len(order)))
                barrier = np.minimum(barrier, functools.reduce(np.maximum, passed))
            is_higher = part[here] >= part[there]
            np.maximum(sealed[here], barrier * is_higher, out=sealed[here])
            np.maximum(sealed[there], barrier * ~is_higher, out=sealed[there])
        result[rows] = sealed[rows.start - first : rows.stop - first]

    parallel_map(seal, bands(len(result), result[0].size))
    return result


def _corner(step: tuple[int, ...], taken: Sequence[int]) -> Any:
    """The pixels reached from those that can make a `step`, once it is `taken` along some axes."""
    return tuple(
        slice(None) if not way else slice(1, None) if (way > 0) == (axis in taken) else slice(-1)
        for axis, way in enumerate(step)
    )
