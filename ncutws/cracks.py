"""From values on the borders between basins to a map of pixels. Arguments are trusted."""

import numpy as np

from ncutws._checks import frozen
from ncutws._grid import as_slices, neighbour_steps
from ncutws._kernels.adjacency import RECENT_BITS
from ncutws._kernels.cracks import draw_cracks, record_cracks
from ncutws._threads import bands, parallel_map
from ncutws.graph import contact_scratch, unpack_pairs

_LEAST_BAND_SLICES = 6  # each band also reads the slice before it


class Cracks:
    """The pixel faces between basins. `pairs` lists the basins that share some, with repeats.

    Only the faces across the last `axes` count.
    """

    def __init__(self, basins: np.ndarray, relief: np.ndarray, axes: int = 3) -> None:
        faces, shape = (
            neighbour_steps(basins.ndim, 1)[basins.ndim :][:axes],
            as_slices(basins).shape,
        )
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
