"""Nested segmentations: what every method returns."""

import functools
import io
import zipfile
import zlib

import numpy as np
from numpy.typing import ArrayLike

from ncutws import _checks
from ncutws._checks import frozen
from ncutws._files import PathLike, atomic_write
from ncutws._grid import relabel
from ncutws._kernels.cracks import interleave_cracks
from ncutws._threads import bands, parallel_map, using_workers
from ncutws.cracks import draw_merges, seal_corners
from ncutws.edges import components
from ncutws.linkage import child_sums, merge_children

FORMAT_VERSION = 1
_VERSION_KEY = "ncutws_hierarchy"


class Hierarchy:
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
        self._basins = _checks.as_labels(basins, "basins")
        if (given := np.asarray(basins)).flags.writeable and np.may_share_memory(
            given, self._basins
        ):
            self._basins = frozen(self._basins.copy())  # the caller may go on to edit its own
        self._n_basins = int(self._basins.max())
        if not 0 < self._n_basins <= self._basins.size:
            raise ValueError(f"basins must be labelled 1..n, but reaches {self._n_basins}")
        pairs = np.array(merges) if np.size(merges) else np.empty((0, 2), np.int32)
        _checks.check_edges(pairs, self._n_basins, "merges")
        self._merges = frozen(pairs, np.int32)
        merge_children(self._merges, self._n_basins)
        self._levels = frozen(np.array(levels, np.float64))
        _checks.check_shape(self._levels.shape, (len(pairs),), "levels")
        bounded = np.concatenate([(0,), self._levels, (1,)])
        if not (bounded[:-1] <= bounded[1:]).all():
            raise ValueError("levels must lie in [0, 1] and never fall")
        self.default_level = _checks.check_number(default_level, "default_level", 0, 1)

    def __repr__(self) -> str:
        return f"<Hierarchy: {self.n_basins} basins on {'x'.join(map(str, self.shape))} pixels>"

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Hierarchy, (self.basins, self.merges, self.levels, self.default_level)

    def _repr_png_(self) -> bytes:
        from ncutws import draw

        return draw.preview_png(self)

    @property
    def basins(self) -> np.ndarray:
        """The finest regions."""
        return self._basins

    @property
    def merges(self) -> np.ndarray:
        """One basin from each side of every merge, as its label minus 1."""
        return self._merges

    @property
    def levels(self) -> np.ndarray:
        """The level of every merge."""
        return self._levels

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a cut."""
        return self._basins.shape

    @property
    def n_basins(self) -> int:
        """The most regions that a cut can have."""
        return self._n_basins

    def cut(
        self,
        n_regions: int | None = None,
        level: float | None = None,
        *,
        workers: int | None = None,
    ) -> np.ndarray:
        """One segmentation, in one pass over the pixels.

        Parameters
        ----------
        n_regions : int, optional
            Exactly this many regions.
        level : float, optional
            Make every merge at or below this level, in [0, 1]. With neither, `default_level`.
        workers : int, optional
            Threads to use.

        Returns
        -------
        labels : int32 array
            Labels 1..n, and 0 outside a mask.
        """
        check_cut(n_regions, level)
        if n_regions is None:
            level = self.default_level if level is None else level
            made = int(np.searchsorted(self.levels, level, side="right"))
        else:
            made = merges_for(n_regions, self.n_basins, len(self.merges))
        table = np.zeros(self.n_basins + 1, np.int32)
        table[1:] = components(self.merges[:made], self.n_basins)[0] + 1
        with using_workers(workers):
            return relabel(self.basins, table)

    def contour_map(self) -> np.ndarray:
        """The highest level between each pixel and the next along any axis, as float32.

        Lines are thickened at corners, so that a `watershed` cannot leak through them.
        """
        levels = np.append(self.levels, 1).astype(np.float32)
        axes = range(len(self.shape))
        return seal_corners(draw_merges(self.basins, self.n_basins, self.merges, levels, axes))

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
        places = np.arange(1, len(levels), dtype=np.int32)
        below, right = (
            draw_merges(self.basins, self.n_basins, self.merges, places, [axis]) for axis in (0, 1)
        )
        parallel_map(
            lambda rows: interleave_cracks(below, right, levels, (rows.start, rows.stop), ucm),
            bands(height, width),
        )
        ucm[0], ucm[-1] = ucm[1], ucm[-2]
        ucm[:, 0], ucm[:, -1] = ucm[:, 1], ucm[:, -2]
        return ucm

    def to_linkage(self) -> np.ndarray:
        """SciPy's (n - 1, 4) linkage matrix, in which observation i is the basin labelled i + 1.

        Separate pieces of a mask are joined last, at level 1.
        """
        pieces, _ = components(self.merges, self.n_basins)
        others = np.unique(pieces, return_index=True)[1][1:]
        merges = np.concatenate([self.merges, np.stack([0 * others, others], axis=1)])
        children = np.sort(merge_children(merges, self.n_basins), axis=1)
        sizes = child_sums(children, np.ones(self.n_basins)).sum(axis=1)
        levels = np.append(self.levels, np.ones(len(others)))
        return np.column_stack([children, levels, sizes])

    def save(self, path: PathLike) -> None:
        """Write a versioned ``.npz`` archive to exactly `path`, whole or not at all."""
        members: dict[str, ArrayLike] = {
            _VERSION_KEY: FORMAT_VERSION,
            "basins": self.basins,
            "merges": self.merges,
            "levels": self.levels,
            "default_level": self.default_level,
        }
        # np.savez_compressed has no setting for the quick level, which suits labels.
        with (
            atomic_write(path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            for name, value in members.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, value, allow_pickle=False)

    @classmethod
    def load(cls, path: PathLike) -> "Hierarchy":
        """Read what `save` wrote. Nothing in the file is executed."""
        with open(path, "rb") as file:
            try:
                member = functools.partial(_read_member, zipfile.ZipFile(file))
                version = int(member(_VERSION_KEY))
                if version == FORMAT_VERSION:
                    arrays = member("basins"), member("merges"), member("levels")
                    return cls(*arrays, float(member("default_level")))
            except KeyError as error:
                raise ValueError(f"{path} is not a saved ncutws hierarchy") from error
            except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
                raise ValueError(
                    f"{path} is truncated, damaged or not a saved ncutws hierarchy"
                ) from error
            except (ValueError, TypeError) as error:
                raise ValueError(f"{path} holds a damaged hierarchy: {error}") from error
        raise ValueError(
            f"{path} has format version {version} and this ncutws reads version {FORMAT_VERSION}: "
            "it needs a newer ncutws"
        )


def _read_member(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """All of it is read first, so that its checksum is tested before its header is parsed."""
    return frozen(np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False))


def check_cut(n_regions: int | None, level: float | None) -> None:
    """Refuse an impossible cut, which callers can do before any work."""
    if n_regions is not None and level is not None:
        raise ValueError("pass n_regions or level, not both")
    if n_regions is not None:
        _checks.check_integer(n_regions, "n_regions")
    if level is not None:
        _checks.check_number(level, "level", 0, 1)


def merges_for(n_regions: int, n_basins: int, n_merges: int) -> int:
    """How many merges leave `n_regions`."""
    if n_regions > n_basins:
        raise ValueError(f"n_regions is {n_regions}, but there are only {n_basins} basins")
    if n_regions < n_basins - n_merges:
        raise ValueError(
            f"n_regions is {n_regions}, but the mask has {n_basins - n_merges} separate pieces"
        )
    return n_basins - n_regions
