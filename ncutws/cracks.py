"""From values on the borders between basins to a map of pixels. Arguments are trusted."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ncutws._checks import frozen
from ncutws._grid import as_slices, neighbour_steps
from ncutws._kernels.adjacency import RECENT_BITS
from ncutws._kernels.cracks import draw_cracks, record_cracks
from ncutws._threads import bands, parallel_map
from ncutws.graph import contact_scratch, unpack_pairs
from ncutws.linkage import first_joins

_LEAST_BAND_SLICES = 6  # each band also reads the slice before it


class Cracks:
    """The pixel faces between basins. `pairs` lists the basins that share some, with repeats.

    Only the faces across `axes` count; by default, all.
    """

    def __init__(
        self, basins: np.ndarray, relief: np.ndarray, axes: Sequence[int] | None = None
    ) -> None:
        steps, shape = neighbour_steps(basins.ndim, 1), as_slices(basins).shape
        faces = frozen(steps[basins.ndim :] if axes is None else steps[::-1][list(axes)])
        labels, heights = frozen(basins).reshape(-1), frozen(relief).reshape(-1)
        plane = shape[1] * shape[2]

        def record(own: slice) -> tuple[np.ndarray, ...]:
            room = len(faces) * plane * (own.stop - own.start + 1)
            records = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.int64)
            scratch = contact_scratch(shape[2]), np.zeros((1 << RECENT_BITS, 2), np.int64)
            cracks, count = record_cracks(
                labels, heights, shape, (own.start, own.stop), faces, records, scratch
            )
            return records[0][:cracks].copy(), records[1][:cracks].copy(), records[2][:count].copy()

        runs = bands(shape[0], plane, max(1 << 17, _LEAST_BAND_SLICES * plane))
        self._pixels, self._places, pairs = zip(*parallel_map(record, runs), strict=True)
        self._starts = np.cumsum([0, *map(len, pairs)])
        self._shape = basins.shape
        self.pairs = frozen(unpack_pairs(np.concatenate(pairs)), np.int32)

    def draw(self, values: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        """Each crack's value on its higher pixel, the earlier on a tie. The greatest one stays."""
        result: np.ndarray = np.zeros(self._shape, dtype)
        values = frozen(values, dtype)

        def draw_band(band: int) -> None:
            own = values[self._starts[band] :]
            draw_cracks(self._pixels[band], self._places[band], own, result.reshape(-1))

        parallel_map(draw_band, range(len(self._pixels)))
        return result


def draw_merges(
    basins: np.ndarray, count: int, merges: np.ndarray, values: np.ndarray, axes: Sequence[int]
) -> np.ndarray:
    """On each pixel, the greatest value of the merges that join it to the next along `axes`.

    `values` has one more entry, for the borders that no merge removes. Those of a mask are such.
    """
    cracks = Cracks(basins + 1, np.zeros(basins.shape, np.uint8), axes)
    # Callers may hold on to their labels and change them; the clip keeps that harmless.
    joins = first_joins(merges + 1, count + 1, cracks.pairs.clip(0, count))
    return cracks.draw(values.take(joins), values.dtype.type)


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
