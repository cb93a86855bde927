"""Nested segmentations: what every method returns."""

import copy
import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import checks
from ncutws._core.checks import frozen
from ncutws._core.device import is_on_device, on_either_device, to_host
from ncutws._core.files import PathLike
from ncutws._core.grouping import relabel
from ncutws._core.threads import bands, parallel_map, using_workers
from ncutws.basins import find_borders, sum_pixels
from ncutws.hierarchy._contours import draw_merges, seal_corners
from ncutws.hierarchy._kernels import interleave_cracks
from ncutws.hierarchy._nodes import Nodes
from ncutws.hierarchy._storage import reading_archive, write_archive
from ncutws.hierarchy._tree import Contacts, Tree, check_cut

__all__ = [
    "Contacts",
    "Hierarchy",
    "Nodes",
    "Tree",
    "TreeOnBasins",
    "check_cut",
    "check_tree",
    "draw_merges",
    "reading_archive",
    "seal_corners",
    "write_archive",
]


class TreeOnBasins:
    """What a hierarchy has, wherever its pixels are.

    Attributes
    ----------
    tree : Tree
        The merges, apart from the pixels.
    default_level : float
    """

    def __init__(self, basins: Any, tree: Tree, default_level: float) -> None:
        self._basins, self.tree = basins, tree
        self.default_level = checks.check_number(default_level, "default_level", 0, 1)

    def __repr__(self) -> str:
        size = "x".join(map(str, self.shape))
        return f"<{type(self).__name__}: {self.n_basins} basins on {size} pixels>"

    @property
    def basins(self) -> Any:
        """The finest regions."""
        return self._basins

    @property
    def merges(self) -> np.ndarray:
        """One basin from each side of every merge, as its label minus 1."""
        return self.tree.merges

    @property
    def levels(self) -> np.ndarray:
        """The level of every merge."""
        return self.tree.levels

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a cut."""
        return self._basins.shape

    @property
    def n_basins(self) -> int:
        """The most regions that a cut can have."""
        return self.tree.n_leaves

    def to_linkage(self) -> np.ndarray:
        """SciPy's (n - 1, 4) linkage matrix, in which observation i is the basin labelled i + 1.

        Separate pieces of a mask are joined last, at level 1.
        """
        return self.tree.to_linkage()

    def label_table(
        self, n_regions: int | None, level: float | None, min_size: int | None = None
    ) -> np.ndarray:
        """The label that each basin gets in a cut, behind a 0 for the outside of a mask."""
        check_cut(n_regions, level, min_size)
        level = self.default_level if level is None else level
        if min_size is None:
            return self.tree.cut(n_regions, level)
        return self.tree.cut_large(n_regions, level, min(int(min_size), 1 << 62), self.contacts)

    @functools.cached_property
    def contacts(self) -> Contacts:
        return Contacts.of(*map(to_host, _measure_contacts(self.basins, self.n_basins)))


class Hierarchy(TreeOnBasins):
    """Basins, and the order in which they merge into ever larger regions.

    Parameters
    ----------
    basins : (H, W) or (D, H, W) integer array
        The finest regions, labelled 1..n; 0 outside a mask.
    merges : (M, 2) integer array
        For each merge, one basin (as its label minus 1) from each of the two regions joined.
        M is n - 1, or less where a mask falls into separate pieces.
    levels : (M,) array
        The level of each merge: in [0, 1], and never falling.
    default_level : float
        Where `cut` cuts when given nothing.

    Examples
    --------
    >>> tree = Hierarchy([[1, 2, 3]], [[1, 2], [0, 1]], [0.2, 0.7])
    >>> tree.cut(n_regions=2), tree.cut(level=0.9)
    (array([[1, 2, 2]], dtype=int32), array([[1, 1, 1]], dtype=int32))
    """

    def __init__(
        self, basins: ArrayLike, merges: ArrayLike, levels: ArrayLike, default_level: float = 0.5
    ) -> None:
        labels, count = _own_basins(basins)
        super().__init__(labels, Tree(count, to_host(merges), to_host(levels)), default_level)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Hierarchy, (to_host(self.basins), self.merges, self.levels, self.default_level)

    def _repr_png_(self) -> bytes:
        from ncutws import draw

        return draw.preview_png(self.to_host())

    def to_host(self) -> "Hierarchy":
        """The hierarchy with its basins in a NumPy array, if they are on a GPU."""
        return copy.copy(self) if is_on_device(self.basins) else self

    @functools.cached_property
    def nodes(self) -> Nodes:
        """Every region at every level, with its parent, children, level, area, box and mask."""
        return Nodes(to_host(self.basins), self.tree, self.default_level)

    def cut(
        self,
        n_regions: int | None = None,
        level: float | None = None,
        *,
        min_size: int | None = None,
        workers: int | None = None,
    ) -> np.ndarray:
        """One segmentation, in one pass over the pixels.

        Parameters
        ----------
        n_regions : int, optional
            Exactly this many regions.
        level : float, optional
            Make every merge at or below this level, in [0, 1]. With neither, `default_level`.
        min_size : int, optional
            Pixels in the smallest region. A smaller one merges across its weakest border.
        workers : int, optional
            Threads to use.

        Returns
        -------
        labels : int32 array
            Labels 1..n, and 0 outside a mask.
        """
        with using_workers(workers):
            return _relabel(self.basins, self.label_table(n_regions, level, min_size))

    def contour_map(self) -> np.ndarray:
        """The highest level between each pixel and the next along any axis, as float32.

        Lines are thickened at corners, so that a `watershed` cannot leak through them.
        """
        levels = np.append(self.levels, 1).astype(np.float32)
        axes = range(len(self.shape))
        basins = to_host(self.basins)
        return seal_corners(draw_merges(basins, self.n_basins, self.merges, levels, axes))

    def ucm(self) -> np.ndarray:
        """The ultrametric contour map, as BSDS500 stores it.

        Returns
        -------
        ucm : (2H + 1, 2W + 1) float64 array
            Pixels sit at odd rows and columns, and are 0. The cracks between them hold the level
            at which their two sides merge, and corners the highest crack that meets there.
        """
        if len(self.shape) != 2:
            raise ValueError(f"a contour map needs a 2-D hierarchy, not one of shape {self.shape}")
        height, width = self.shape
        levels, ucm = (
            np.concatenate([(0,), self.levels, (1,)]),
            np.empty((2 * height + 1, 2 * width + 1)),
        )
        basins, indices = to_host(self.basins), np.arange(1, len(levels), dtype=np.int32)
        below, right = (
            draw_merges(basins, self.n_basins, self.merges, indices, [axis]) for axis in (0, 1)
        )
        parallel_map(
            lambda rows: interleave_cracks(below, right, levels, (rows.start, rows.stop), ucm),
            bands(height, width),
        )
        ucm[0], ucm[-1] = ucm[1], ucm[-2]
        ucm[:, 0], ucm[:, -1] = ucm[:, 1], ucm[:, -2]
        return ucm

    def save(self, path: PathLike) -> None:
        """Write a versioned ``.npz`` archive to exactly `path`, whole or not at all."""
        write_archive(path, self, [to_host(self.basins)], deflate=True)

    @classmethod
    def load(cls, path: PathLike) -> "Hierarchy":
        """Read what `save` wrote. Nothing in the file is executed."""
        with reading_archive(path) as arguments:
            return cls(*arguments)


def check_tree(tree: object) -> None:
    if not isinstance(tree, Hierarchy):
        raise TypeError(f"tree must be a Hierarchy, not {type(tree).__name__}")
    if is_on_device(tree.basins):
        raise TypeError("tree is on a GPU, where this cannot work: pass tree.to_host()")


_relabel = on_either_device("labels")(relabel)


@on_either_device("basins")
def _measure_contacts(basins: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    borders = find_borders(basins, count)
    return sum_pixels(basins, count), borders.edges, borders.lengths


@on_either_device("basins")
def _own_basins(basins: Any) -> tuple[np.ndarray, int]:
    labels = checks.as_labels(basins, "basins", negative=True)
    given = basins if is_on_device(basins) else np.asarray(basins)
    if (is_on_device(given) or given.flags.writeable) and np.may_share_memory(given, labels):
        labels = frozen(labels.copy())  # the caller may go on to edit its own
    least, count = map(int, checks.ends_of(labels))
    if least < 0:
        raise ValueError(f"basins must not be negative, but holds {least}")
    if not 0 < count <= labels.size:
        raise ValueError(f"basins must be labelled 1..n, but reaches {count}")
    return labels, count
