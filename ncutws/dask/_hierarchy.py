"""The unfitted hierarchy of a chunked image."""

import functools
import math
from typing import Any

import dask.array as da
import numpy as np

from ncutws._core.checks import ChannelAxis, Spacing, check_number
from ncutws._core.files import PathLike
from ncutws._core.grid import Grid
from ncutws._core.image import refuse_time_lapse
from ncutws._core.picture import Picture, described
from ncutws._core.threads import using_workers
from ncutws.dask._blocks import compute, look_up, release_memory
from ncutws.dask._gradient import gradient_step, leveled
from ncutws.dask._graph import check_nodes, join_graph, measure, region_graph
from ncutws.dask._inputs import as_grid, as_picture, over_frames
from ncutws.dask._levels import chunked_levels
from ncutws.dask._rainfall import Basins
from ncutws.hierarchy import Contacts, Tree, TreeOnBasins, check_cut, reading_archive, write_archive
from ncutws.methods.unfitted import merge_by_gradient, strengths_across_slices

SHARP_PIXELS = 64_000_000  # past this, more smoothing keeps the number of basins in bounds
_DESCRIBING = {"channel_axis": "auto", "mask": None, "spacing": None}


class ChunkedHierarchy(TreeOnBasins):
    """A `Hierarchy` whose `basins` are a Dask array."""

    picture: Picture | None = None  # what its cuts remember

    def cut(
        self,
        n_regions: int | None = None,
        level: float | None = None,
        *,
        min_size: int | None = None,
    ) -> da.Array:
        """Lazy int32 labels, as `Hierarchy.cut` gives them. A first `min_size` reads the basins."""
        labels = look_up(self.basins, self.label_table(n_regions, level, min_size))
        return labels if self.picture is None else described(self.picture.of_labels(labels))

    @functools.cached_property
    def contacts(self) -> Contacts:
        graph = region_graph(self.basins, connectivity=1)
        return Contacts.of(graph.areas, graph.edges, graph.lengths)

    def save(self, path: PathLike, *, progress: bool = False) -> None:
        """Write what `Hierarchy.save` does, a row of chunks at a time, at 4 bytes a pixel."""
        rows = (self.basins.blocks[row] for row in range(self.basins.numblocks[0]))
        slabs = (compute(row, title="saving", progress=progress)[0] for row in rows)
        write_archive(path, self, slabs, deflate=False)

    @classmethod
    def load(cls, path: PathLike) -> "ChunkedHierarchy":
        """Read a saved hierarchy. If `save` here wrote it, its basins stay on the disk."""
        with reading_archive(path, mapped=True) as (basins, merges, levels, default_level):
            lazy = as_grid(basins, "basins").astype(np.int32)
            count = int(compute(lazy.max(), title="basins", progress=False)[0])
            return cls(lazy, Tree(count, merges, levels), default_level)


def build_hierarchy(
    image: Any,
    *,
    sigma: float | None = None,
    detail: float | None = None,
    mask: Any = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Spacing = None,
    workers: int | None = None,
    progress: bool = False,
) -> ChunkedHierarchy:
    """The hierarchy of ``method="unfitted"``, for a chunked image, without seams.

    Parameters
    ----------
    image : Dask, Zarr or NumPy array
        It is read three or four times now, and once more for each cut that is computed.
    sigma : float, optional
        Smoothing of the gradient, in pixels. By default 1, as in memory, up to 64 million pixels;
        beyond, it grows with the image's side, which bounds the memory that the graph takes.
    detail : float, optional
        Above 1, smaller regions stand, and a large image is smoothed less.
    mask, channel_axis, spacing, workers, progress
        As in `ncutws.build_hierarchy`.

    Examples
    --------
    >>> image = da.from_array(np.kron([[0.0, 1.0]], np.ones((16, 16))), chunks=10)
    >>> build_hierarchy(image).cut(n_regions=2)[0, ::16].compute()
    array([1, 2], dtype=int32)
    """
    detail = 1 if detail is None else check_number(detail, "detail", positive=True)
    picture = as_picture(image, channel_axis, mask, spacing)
    refuse_time_lapse(picture)
    grid = Grid(picture.shape, 1, picture.spacing).within_slices()
    if sigma is None:
        excess = math.prod(picture.shape) / SHARP_PIXELS
        sigma = (
            1
            if excess <= 1
            else max(1, (2 * excess) ** (1 / (len(grid.shape) - len(grid.thick_axes))) / detail)
        )
    with using_workers(workers):
        levels = chunked_levels(picture, progress, with_noise=bool(grid.thick_axes))
        derive, reach = gradient_step(picture, sigma, levels)
        found = Basins(picture.samples, picture.valid, grid, progress, derive, reach)
        basins, count = found.required().labels, found.count
        check_nodes(count)
        convert = functools.partial(leveled, levels) if grid.thick_axes else None
        graph = join_graph(
            basins, found.gather(functools.partial(measure, Grid(grid.shape)), convert), 1, progress
        )
        strengths = (
            strengths_across_slices(graph, grid, max(sigma, 1)) if convert else graph.strengths
        )
        arrays: Any = graph.edges, strengths, graph.lengths, graph.areas, detail
        del graph, found
        release_memory()
        tree = ChunkedHierarchy(basins, Tree(count, *merge_by_gradient(*arrays)), 0.5)
    tree.picture = picture
    return tree


def segment(
    image: Any,
    n_regions: int | None = None,
    level: float | None = None,
    *,
    min_size: int | None = None,
    **options: Any,
) -> da.Array:
    """Lazy labels: ``build_hierarchy(image, **options).cut(n_regions, level)``, frame by frame.

    Examples
    --------
    >>> image = da.from_array(np.kron([[0.0, 1.0]], np.ones((16, 16))), chunks=10)
    >>> int(segment(image, n_regions=2).max())
    2
    """
    check_cut(n_regions, level, min_size)
    given = (options.pop(name, unset) for name, unset in _DESCRIBING.items())
    return over_frames(
        lambda frame: build_hierarchy(frame, **options).cut(n_regions, level, min_size=min_size),
        as_picture(image, *given),
    )
