"""Every region that a hierarchy holds, at any level."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import checks
from ncutws._core.checks import frozen
from ncutws._core.grouping import relabel
from ncutws.basins import find_boxes, sum_pixels
from ncutws.graph import merge_children
from ncutws.hierarchy._kernels import climb, join_children, number_leaves
from ncutws.hierarchy._tree import Tree, check_cut


class Nodes:
    """The regions of a `Hierarchy` at all levels, as arrays indexed by id.

    An id never changes, from cut to cut or after saving. The basin labelled i has the id i - 1,
    and each merge makes the next id, so that a parent's is greater than its children's.

    Attributes
    ----------
    parents : (N,) int32 array
        A root is its own parent. There is one for each piece of a mask.
    children : (N, 2) int32 array
        -1 for a basin.
    levels : (N,) array
        Where each node forms; 0 for a basin. It lasts until its parent's level.

    Examples
    --------
    >>> from ncutws import Hierarchy
    >>> nodes = Hierarchy([[1, 2, 3]], [[1, 2], [0, 1]], [0.2, 0.7]).nodes
    >>> nodes.chain((0, 2)).tolist(), nodes.areas.tolist(), nodes.mask(3).tolist()
    ([2, 3, 4], [1, 1, 1, 2, 3], [[False, True, True]])
    """

    def __init__(self, basins: np.ndarray, tree: Tree, default_level: float) -> None:
        self._basins, self._tree, self._default_level = basins, tree, default_level
        leaves = tree.n_leaves
        self.parents, self.levels = tree.parents, frozen(np.append(np.zeros(leaves), tree.levels))
        children = merge_children(tree.merges, leaves)
        self.children = frozen(np.concatenate([np.full((leaves, 2), -1, np.int32), children]))

    def __len__(self) -> int:
        return len(self.parents)

    @functools.cached_property
    def areas(self) -> np.ndarray:
        """(N,) pixels."""
        return frozen(self.summed(sum_pixels(self._basins, self._tree.n_leaves).astype(np.int64)))

    @functools.cached_property
    def boxes(self) -> np.ndarray:
        """(N, 4) top, left, bottom and right, as in `cut_out`. A volume has three of each end."""
        starts, stops = find_boxes(self._basins, self._tree.n_leaves).transpose(1, 0, 2)
        ends = self._joined(np.hstack([-starts, stops]), True)
        return frozen(ends * np.repeat([-1, 1], self._basins.ndim))

    def summed(self, values: ArrayLike) -> np.ndarray:
        """For each node, the sum over its basins of their `values`, or of their rows."""
        array = checks.as_numbers(values, "values")
        checks.check_shape(array.shape[:1], (self._tree.n_leaves,), "values")
        return self._joined(array, False)

    def mask(self, node: int) -> np.ndarray:
        """The node's pixels, as a bool array of the hierarchy's shape."""
        checks.check_integer(node, "node", 0, len(self) - 1)
        firsts, sizes = self._leaf_runs
        places = firsts[: self._tree.n_leaves] - firsts[node]
        table = np.append(False, (places >= 0) & (places < sizes[node]))
        result = np.zeros(self._basins.shape, bool)
        box = tuple(map(slice, *self.boxes[node].reshape(2, -1)))
        result[box] = table[self._basins[box]]
        return result

    def chain(self, pixel: Sequence[int]) -> np.ndarray:
        """The ids of the nodes that hold a pixel, from its basin up. Outside a mask, none."""
        shape = self._basins.shape
        if np.shape(pixel) != (len(shape),):
            raise ValueError(f"pixel must give an index for each of {len(shape)} axes, not {pixel}")
        for index, side in zip(pixel, shape, strict=True):
            checks.check_integer(index, "each index of pixel", 0, side - 1)
        found = [int(self._basins[tuple(pixel)]) - 1]
        while found[-1] >= 0 and (parent := int(self.parents[found[-1]])) != found[-1]:
            found.append(parent)
        return np.array(found[found[0] < 0 :], np.int32)

    def cut(self, n_regions: int | None = None, level: float | None = None) -> np.ndarray:
        """The regions of `Hierarchy.cut`, labelled by their ids; -1 outside a mask."""
        check_cut(n_regions, level)
        made = self._tree.merges_made(n_regions, self._default_level if level is None else level)
        tops = np.arange(self._tree.n_leaves + made, dtype=np.int32)
        climb(self.parents, tops)
        return relabel(self._basins, np.append(np.int32(-1), tops[: self._tree.n_leaves]))

    @functools.cached_property
    def _leaf_runs(self) -> tuple[np.ndarray, np.ndarray]:
        """In the order of a walk through the tree, each node's basins are one run."""
        sizes, firsts = (
            self.summed(np.ones(self._tree.n_leaves, np.int64)),
            np.zeros(len(self), np.int64),
        )
        number_leaves(self.parents, self.children, sizes, firsts)
        return firsts, sizes

    def _joined(self, values: np.ndarray, is_maximum: bool) -> np.ndarray:
        kind = np.float64 if values.dtype.kind == "f" else np.int64
        result = np.zeros((len(self), *values.shape[1:]), kind)
        result[: len(values)] = values
        join_children(self.children, len(values), is_maximum, result.reshape(len(self), -1))
        return result
