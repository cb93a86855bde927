"""Counting the boundary pixels that pair up, for a whole sequence of binary maps at once."""

from collections.abc import Iterable, Sequence

import numpy as np

from ncutws.metrics._kernels import matching
from ncutws.metrics._thinning import set_pixels, thin_packed

MAX_PAIRS = 100_000_000  # 16 bytes each
MAX_RADIUS = 250  # pixels; the default tolerance reaches it at 500 megapixels
OUTLIER_COST = 100  # of an unmatched pixel, in radii


class Sweep:
    """Thinned maps, stored as the pixels that each one turns on (p) and off (~p)."""

    def __init__(self, maps: Iterable[np.ndarray], shape: tuple[int, ...], radius: float) -> None:
        runs, lengths = [], []
        previous = ever = thin_packed(np.zeros(shape, bool))
        for binary in maps:
            current = thin_packed(binary)
            off = set_pixels(previous & ~current, shape[1])
            on = set_pixels(current & ~previous, shape[1])
            runs.append((off.astype(np.int32), on.astype(np.int32)))
            lengths.append(len(on) - len(off))
            previous, ever = current, ever | current
        self.lengths = np.cumsum(lengths)

        pixels = set_pixels(ever, shape[1])
        self.count = len(pixels)
        numbers = np.full(shape[0] * shape[1], -1, np.int32)
        numbers[pixels] = np.arange(self.count)
        self.toggled = np.concatenate([p for off, on in runs for p in (~numbers[off], numbers[on])])
        self.starts = np.cumsum([0] + [len(off) + len(on) for off, on in runs])

        self.margin = np.minimum(int(radius), np.array(shape) - 1)
        self.grid = np.pad(numbers.reshape(shape), self.margin[:, None], constant_values=-1)
        rows, columns = np.mgrid[tuple(slice(-side, side + 1) for side in self.margin)]
        distance = np.hypot(rows, columns)
        near = np.flatnonzero(distance <= radius)
        near = near[np.argsort(distance.flat[near], kind="stable")]
        gain = max(1, round(100 * OUTLIER_COST * radius)) - np.rint(100 * distance.flat[near])
        offset = (rows * self.grid.shape[1] + columns).flat[near]
        self.disc = np.column_stack([offset, gain.astype(np.int64)])

    def match(self, drawn_map: np.ndarray, pairs: np.ndarray, hits: np.ndarray) -> None:
        """Add each map's number of pairs to `pairs`, and its matched pixels to the bits `hits`."""
        rows, columns = np.divmod(np.flatnonzero(drawn_map), drawn_map.shape[1])
        drawn = (rows + self.margin[0]) * self.grid.shape[1] + columns + self.margin[1]
        starts = np.empty(len(drawn) + 1, np.int64)
        room = min(len(drawn) * len(self.disc), MAX_PAIRS)
        edges = np.empty((2 * room + 1, 2), np.int32)  # only the part in use is ever touched
        count = matching.list_pairs(self.grid.ravel(), drawn, self.disc, starts, edges)
        if count > MAX_PAIRS:
            raise ValueError(
                f"{count:,} pairs of boundary pixels lie within the tolerance, and the limit is "
                f"{MAX_PAIRS:,}: lower the tolerance, or score a smaller image"
            )
        node_of = np.full(self.count, -1, np.int32)
        nodes = np.zeros((len(drawn) + min(count, self.count), 8), np.int64)
        nodes = nodes[: matching.link_nodes(starts, edges, node_of, nodes)]
        nodes[len(drawn) :, matching.FLOOR] = nodes[len(drawn) :, matching.PIXEL]
        queue = np.empty(len(nodes) + 1, np.int32)
        graph = (nodes, edges, node_of, len(drawn))
        matching.follow_changes(graph, (self.toggled, self.starts), queue, pairs, hits)


def count_matches(
    maps: Iterable[np.ndarray], drawn_maps: Sequence[np.ndarray], radius: float
) -> np.ndarray:
    """For each map: drawn pixels matched, drawn pixels, detected pixels matched, detected pixels.

    Maps are thinned first. It is fastest when each map adds a little to the one before.
    """
    if radius > MAX_RADIUS:
        raise ValueError(f"the tolerance is {radius:.0f} pixels, and the limit is {MAX_RADIUS}")
    sweep = Sweep(maps, drawn_maps[0].shape, radius)
    pairs = np.zeros(len(sweep.lengths), np.int64)
    hits = np.zeros((len(pairs), sweep.count // 8 + 1), np.uint8)
    for drawn_map in drawn_maps:
        sweep.match(drawn_map, pairs, hits)
    drawn = np.full(len(pairs), sum(map(np.count_nonzero, drawn_maps)))
    matched = np.bitwise_count(hits).sum(axis=1, dtype=np.int64)
    return np.column_stack([pairs, drawn, matched, sweep.lengths])
