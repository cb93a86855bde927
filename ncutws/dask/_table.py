"""The table of a chunked label image."""

from typing import Any

import numpy as np

from ncutws._core.checks import ChannelAxis, Spacing, frozen
from ncutws._core.grid import Grid
from ncutws._core.image import as_pixel_type
from ncutws._core.picture import Picture
from ncutws._core.threads import using_workers
from ncutws.basins import Measures, local_labels, measure_shapes
from ncutws.dask._blocks import Block, Tiling, compute
from ncutws.dask._inputs import as_chunked, check_dimensions
from ncutws.graph import over_labelled_frames, tabulate


def region_table(
    labels: Any,
    image: Any = None,
    *,
    spacing: Spacing = None,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
    progress: bool = False,
) -> dict[str, np.ndarray]:
    """`ncutws.region_table` of chunked arrays, which are read once.

    A region has one row, however many chunks it lies in. The table itself must fit in memory.

    Examples
    --------
    >>> import dask.array as da
    >>> region_table(da.from_array([[1, 5, 5, 5]], chunks=2))["area"].tolist()
    [1, 3]
    """

    def measure(frame: Picture, source: Picture | None) -> dict[str, np.ndarray]:
        check_dimensions(frame.shape, "labels")
        pixels = None if source is None else source.samples
        lazy = Tiling(frame.pixels.chunks, 1, 1).gather(_measure, frame.pixels, pixels)
        parts = compute(lazy, title="table", progress=progress)[0].flat
        values, *columns = (np.concatenate(column) for column in zip(*parts, strict=True))
        values, groups = np.unique(values, return_inverse=True)
        grid = Grid.of(frame.shape, None, frame.spacing)
        return tabulate(values, Measures(*columns).pooled(groups), grid)

    with using_workers(workers):
        return over_labelled_frames(measure, labels, image, channel_axis, spacing, as_chunked)


def _measure(block: Block, window: np.ndarray, pixels: Any) -> tuple[np.ndarray, ...]:
    """The labels that a chunk holds, and the columns of their `Measures`."""
    labels, values = local_labels(window)
    pixels = None if pixels is None else frozen(as_pixel_type(pixels))
    corner = [part.start for part in block.place]
    measures = measure_shapes(labels, len(values), Grid(labels.shape), pixels, block.own, corner)
    present = np.flatnonzero(measures.counts)
    return values[present], *measures.rows(present)
