"""The unfitted hierarchy of a chunked image."""

import functools
import math
from typing import Any

import dask.array as da
import numpy as np

from ncutws._checks import ChannelAxis, Spacing, check_number
from ncutws._threads import using_workers
from ncutws.dask._blocks import look_up, release_memory
from ncutws.dask._gradient import gradient_step
from ncutws.dask._graph import check_nodes, join_graph, measure
from ncutws.dask._inputs import as_image
from ncutws.dask._rainfall import Basins
from ncutws.hierarchy import Hierarchy, check_cut
from ncutws.unfitted import merge_by_gradient

SHARP_PIXELS = 64_000_000  # past this, more smoothing keeps the number of basins in bounds


class ChunkedHierarchy:
    """A `Hierarchy` whose basins stay lazy.

    Attributes
    ----------
    basins : Dask array
    merges, levels, default_level, n_basins
        As in `Hierarchy`.
    """

    def __init__(self, basins: da.Array, count: int, merges: Any, levels: Any) -> None:
        # The same hierarchy, on one pixel for each basin.
        self._tree = tree = Hierarchy(np.arange(1, count + 1, dtype=np.int32)[None], merges, levels)
        self.basins, self.n_basins, self.shape = basins, count, basins.shape
        self.merges, self.levels, self.default_level = tree.merges, tree.levels, tree.default_level

    def __repr__(self) -> str:
        size = "x".join(map(str, self.shape))
        return f"<ChunkedHierarchy: {self.n_basins} basins on {size} pixels>"

    def cut(self, n_regions: int | None = None, level: float | None = None) -> da.Array:
        """Lazy int32 labels, as `Hierarchy.cut` gives them."""
        if n_regions is None and level is None:
            level = self.default_level
        return look_up(self.basins, np.append(np.int32(0), self._tree.cut(n_regions, level)))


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
        It is read twice now, and once more for each cut that is computed.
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
    pixels, inside = as_image(image, channel_axis, mask)
    ndim = pixels.ndim - 1
    if sigma is None:
        excess = math.prod(pixels.shape[:-1]) / SHARP_PIXELS
        sigma = 1 if excess <= 1 else max(1, (2 * excess) ** (1 / ndim) / detail)
    derive, reach = gradient_step(ndim, sigma, spacing, inside is not None)
    with using_workers(workers):
        found = Basins(pixels, inside, 1, progress, derive, reach)
        basins, count = found.labels, found.count
        check_nodes(count)
        graph = join_graph(basins, found.gather(functools.partial(measure, 1)), 1, progress)
        arrays: Any = graph.edges, graph.strengths, graph.lengths, graph.areas, detail
        del graph, found
        release_memory()
        return ChunkedHierarchy(basins, count, *merge_by_gradient(*arrays))


def segment(
    image: Any, n_regions: int | None = None, level: float | None = None, **options: Any
) -> da.Array:
    """Lazy labels: ``build_hierarchy(image, **options).cut(n_regions, level)``.

    Examples
    --------
    >>> image = da.from_array(np.kron([[0.0, 1.0]], np.ones((16, 16))), chunks=10)
    >>> int(segment(image, n_regions=2).max())
    2
    """
    check_cut(n_regions, level)
    return build_hierarchy(image, **options).cut(n_regions, level)
