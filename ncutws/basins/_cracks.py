"""From values on the borders between basins to a map of pixels. Arguments are trusted."""

from collections.abc import Sequence

import numpy as np

from ncutws._core import memory
from ncutws._core.checks import frozen
from ncutws._core.grid import Grid
from ncutws._core.grouping import distinct_edges
from ncutws._core.threads import bands, parallel_map
from ncutws.basins._borders import contact_scratch, unpack_pairs
from ncutws.basins._kernels.adjacency import RECENT_BITS
from ncutws.basins._kernels.cracks import draw_cracks, record_cracks, record_faces

_LEAST_BAND_SLICES = 6  # each band also reads the slice before it


class Cracks:
    """The pixel faces between basins. `pairs` lists the basins that share some, with repeats.

    Only the faces across `axes` count; by default, all.
    """

    def __init__(
        self, basins: np.ndarray, relief: np.ndarray, axes: Sequence[int] | None = None
    ) -> None:
        steps, shape = Grid(basins.shape).steps, Grid(basins.shape).solid
        faces = frozen(steps[basins.ndim :] if axes is None else steps[::-1][list(axes)])
        labels, heights = frozen(basins).reshape(-1), frozen(relief).reshape(-1)
        plane = shape[1] * shape[2]

        def record(own: slice) -> tuple[np.ndarray, ...]:
            room = len(faces) * plane * (own.stop - own.start + 1)
            records = (
                memory.empty(room, np.int32),
                memory.empty(room, np.int32),
                memory.empty(room, np.int64),
            )
            scratch = contact_scratch(shape[2]), memory.zeros((1 << RECENT_BITS, 2), np.int64)
            cracks, count = record_cracks(
                labels, heights, shape, (own.start, own.stop), faces, records, scratch
            )
            used = zip(records, (cracks, cracks, count), strict=True)
            parts = [column[:length] for column, length in used]
            return tuple(memory.joined([part]) if len(runs) < 4 else part.copy() for part in parts)

        runs = bands(shape[0], plane, max(1 << 17, _LEAST_BAND_SLICES * plane))
        self._pixels, self._places, pairs = zip(*parallel_map(record, runs), strict=True)
        self._starts = np.cumsum([0, *map(len, pairs)])
        self._shape = basins.shape
        self.pairs = frozen(unpack_pairs(memory.joined(pairs)), np.int32)

    def draw(self, values: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        """Each crack's value on its higher pixel, the earlier on a tie. The greatest one stays."""
        result: np.ndarray = memory.zeros(self._shape, dtype)
        values = frozen(values, dtype)

        def draw_band(band: int) -> None:
            own = values[self._starts[band] :]
            draw_cracks(self._pixels[band], self._places[band], own, result.reshape(-1))

        parallel_map(draw_band, range(len(self._pixels)))
        return result


def list_faces(basins: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pixel faces between basins, the distinct edges that they make, and each one's edge.

    A face is its two pixels, as flat indices, with that of the lower label first.
    """
    grid, labels = Grid(basins.shape), frozen(basins).reshape(-1)
    (depth, height, width), steps = grid.solid, grid.later_steps

    def record(rows: slice) -> np.ndarray:
        found = memory.empty((2, len(steps) * width * (rows.stop - rows.start), 2), np.int32)
        span = rows.start, rows.stop
        return found[
            :, : record_faces(labels, grid.solid, span, steps, found, contact_scratch(width))
        ]

    parts = parallel_map(record, bands(depth * height, width, 1 << 19))
    faces, pairs = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
    return faces, *distinct_edges(pairs, count)
