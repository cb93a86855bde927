"""A fine cut of a hierarchy as a graph, made once and used for every prompt."""

import math
import weakref
from dataclasses import replace

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.grouping import find_indices, sum_by
from ncutws._core.image import Image
from ncutws.features import bulk_range, to_lab
from ncutws.hierarchy import Hierarchy

LEVELS = 0.06, 0.12, 0.2, 0.32, 0.5, 0.7  # at which each piece's region is looked at
_PIECES, _SAMPLES = 1800, 18_000  # for the usual working size; pixels that tell their colours
_known: weakref.WeakKeyDictionary[Hierarchy, "Pieces"] = weakref.WeakKeyDictionary()


class Pieces:
    def __init__(self, tree: Hierarchy) -> None:
        basins = tree.n_basins
        wanted = max(_PIECES, basins // 6, basins - len(tree.merges))
        self.table = tree.label_table(min(basins, wanted), None) - 1  # -1 outside a mask
        groups, self.shape = self.table[1:], tree.shape
        graph, meetings = tree.tree.contract(tree.contacts, groups)
        self.count = count = len(graph)
        self.edges, self.lengths = graph.edges, graph.lengths.astype(np.float32)
        self.areas = graph.areas.astype(np.float32) + np.float32(1e-3)
        self.levels = np.append(tree.levels, 1)[meetings].astype(np.float32)
        self.regions = [tree.label_table(None, level)[1:][graph.members] - 1 for level in LEVELS]

        starts, stops = np.full((count, 2), max(self.shape)), np.zeros((count, 2), np.intp)
        np.minimum.at(starts, groups, tree.nodes.boxes[:basins, :2])
        np.maximum.at(stops, groups, tree.nodes.boxes[:basins, 2:])
        self.boxes = np.hstack([np.minimum(starts, stops), stops])
        self.rows, self.columns, self.owners = self._samples(tree)
        self.samples = np.maximum(np.bincount(self.owners, minlength=count), 1).astype(np.float32)
        self.centres = self.means(np.column_stack([self.rows, self.columns]).astype(np.float32))

    def _samples(self, tree: Hierarchy) -> tuple[np.ndarray, ...]:
        """A lattice, and one pixel of each piece that falls through it."""
        step = math.ceil(
            math.sqrt(math.prod(self.shape) / (_SAMPLES * max(self.count / _PIECES, 1)))
        )
        lines = (np.arange(min(step // 2, side - 1), side, step) for side in self.shape)
        pixels = np.ravel_multi_index(np.ix_(*lines), self.shape).ravel()
        flat, is_seen = tree.basins.reshape(-1), np.zeros(self.count + 1, bool)
        is_seen[self.table[flat[pixels]]] = is_seen[-1] = True
        is_missed = ~is_seen[self.table]
        missed = find_indices(lambda run: is_missed.take(flat[run]), flat)
        pixels = np.append(pixels, missed[np.unique(flat[missed], return_index=True)[1]])
        pixels = pixels[flat[pixels] > 0]
        return *np.divmod(pixels, self.shape[1]), self.table[flat[pixels]]

    def means(self, values: np.ndarray) -> np.ndarray:
        """Of one row for each sample."""
        return sum_by(self.owners, values, self.count) / self.samples[:, np.newaxis]

    def colours(self, image: Image) -> np.ndarray:
        """Each piece's mean Lab and its grain. Other bands than RGB give their main components."""
        values = image.pixels[self.rows, self.columns].astype(np.float64)
        low, high = bulk_range(values[:: 1 + len(values) // 3000])
        values = ((values - low) / (high - low or 1)).clip(0, 1).astype(np.float32)
        if image.channels in (1, 3):
            row = replace(image, pixels=frozen(values[np.newaxis]), low=0.0, high=1.0, mask=None)
            values = to_lab(row, 1.6)[0]
        else:
            values = np.pad(values - values.mean(axis=0), [(0, 0), (0, 1)])
            values = values @ np.linalg.eigh(values.T @ values)[1][:, :-4:-1] / image.channels**0.5
        means = self.means(np.column_stack([values, values[:, 0] ** 2]).astype(np.float32))
        means[:, 3] = np.sqrt(np.maximum(means[:, 3] - means[:, 0] ** 2, 0))
        return means


def pieces_of(tree: Hierarchy) -> Pieces:
    if tree not in _known:
        _known[tree] = Pieces(tree)
    return _known[tree]
