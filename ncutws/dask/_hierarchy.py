"""The unfitted hierarchy of a chunked image."""

import functools
import math
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np

from ncutws._checks import ChannelAxis, Spacing, check_number, finite_range, frozen
from ncutws._grid import fine_axes
from ncutws._image import as_pixel_type, refuse_time_lapse
from ncutws._picture import Picture, described
from ncutws._threads import using_workers
from ncutws.dask._blocks import Block, Tiling, compute, look_up, release_memory
from ncutws.dask._gradient import gradient_step, leveled
from ncutws.dask._graph import check_nodes, join_graph, measure
from ncutws.dask._inputs import as_picture, over_frames
from ncutws.dask._rainfall import Basins
from ncutws.hierarchy import Hierarchy, check_cut
from ncutws.intensity import HALO, Levels, Window, find_levels
from ncutws.slices import has_thick_slices
from ncutws.unfitted import merge_by_gradient, strengths_across_slices

SHARP_PIXELS = 64_000_000  # past this, more smoothing keeps the number of basins in bounds
_DESCRIBING = {"channel_axis": "auto", "mask": None, "spacing": None}


class ChunkedHierarchy:
    """A `Hierarchy` whose basins stay lazy.

    Attributes
    ----------
    basins : Dask array
    merges, levels, default_level, n_basins
        As in `Hierarchy`.
    """

    def __init__(
        self, basins: da.Array, picture: Picture, count: int, merges: Any, levels: Any
    ) -> None:
        # The same hierarchy, on one pixel for each basin.
        self._tree = tree = Hierarchy(np.arange(1, count + 1, dtype=np.int32)[None], merges, levels)
        self._picture = picture
        self.basins, self.n_basins, self.shape = basins, count, basins.shape
        self.merges, self.levels, self.default_level = tree.merges, tree.levels, tree.default_level

    def __repr__(self) -> str:
        size = "x".join(map(str, self.shape))
        return f"<ChunkedHierarchy: {self.n_basins} basins on {size} pixels>"

    def cut(self, n_regions: int | None = None, level: float | None = None) -> da.Array:
        """Lazy int32 labels, as `Hierarchy.cut` gives them."""
        if n_regions is None and level is None:
            level = self.default_level
        labels = look_up(self.basins, np.append(np.int32(0), self._tree.cut(n_regions, level)))
        return described(self._picture.of_labels(labels))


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
    ndim, fine = len(picture.shape), fine_axes(picture.spacing, len(picture.shape))
    if sigma is None:
        excess = math.prod(picture.shape) / SHARP_PIXELS
        sigma = 1 if excess <= 1 else max(1, (2 * excess) ** (1 / len(fine)) / detail)
    with using_workers(workers):
        levels = _find_levels(picture, progress)
        derive, reach = gradient_step(picture, sigma, levels)
        found = Basins(picture.samples, picture.valid, fine, progress, derive, reach)
        basins, count = found.labels, found.count
        check_nodes(count)
        convert = functools.partial(leveled, levels) if len(fine) < ndim else None
        graph = join_graph(
            basins, found.gather(functools.partial(measure, 1), convert), 1, progress
        )
        strengths = (
            strengths_across_slices(graph, fine, max(sigma, 1)) if convert else graph.strengths
        )
        arrays: Any = graph.edges, strengths, graph.lengths, graph.areas, detail
        del graph, found
        release_memory()
        return ChunkedHierarchy(basins, picture, count, *merge_by_gradient(*arrays))


def _find_levels(picture: Picture, progress: bool) -> Levels:
    tiling = Tiling(picture.samples.chunks[:-1], *[[0] * (len(picture.shape) - 2) + [HALO] * 2] * 2)

    def scan(function: Callable[[Window], Any]) -> list[Any]:
        lazy = tiling.gather(functools.partial(_levels, function), picture.samples, picture.valid)
        return list(compute(lazy, title="range", progress=progress)[0].flat)

    count = math.prod(picture.shape)
    if picture.valid is not None:
        (count,) = compute(picture.valid.sum(), title="mask", progress=progress)
    if not count:
        raise ValueError("mask is empty: it selects no pixel")
    return find_levels(
        scan, picture.shape, int(count), with_noise=has_thick_slices(picture.spacing)
    )


def _levels(function: Callable[[Window], Any], block: Block, pixels: Any, mask: Any) -> Any:
    if mask is None or mask.any():
        finite_range(pixels, "image", mask)
    corner = tuple(part.start for part in block.place)
    return function(Window(frozen(as_pixel_type(pixels)), mask, block.own, corner))


def segment(
    image: Any, n_regions: int | None = None, level: float | None = None, **options: Any
) -> da.Array:
    """Lazy labels: ``build_hierarchy(image, **options).cut(n_regions, level)``, frame by frame.

    Examples
    --------
    >>> image = da.from_array(np.kron([[0.0, 1.0]], np.ones((16, 16))), chunks=10)
    >>> int(segment(image, n_regions=2).max())
    2
    """
    check_cut(n_regions, level)
    given = (options.pop(name, unset) for name, unset in _DESCRIBING.items())
    return over_frames(
        lambda frame: build_hierarchy(frame, **options).cut(n_regions, level),
        as_picture(image, *given),
    )
