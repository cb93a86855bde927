"""Rainfalling across chunks.

Each chunk drains within a halo of two pixels, which tells exactly where the inner ring of that
halo flows. A ring pixel is also some neighbour's own, and so ties a sink of one to a sink of the
other. Only those ties are joined centrally; a second pass drains each chunk again, and numbers it.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np

from ncutws._core.grid import Grid
from ncutws._core.threads import using_workers
from ncutws.basins import HALO, Window
from ncutws.dask import _seams
from ncutws.dask._blocks import Block, Tiling, compute
from ncutws.dask._halo import with_halo
from ncutws.dask._inputs import as_grid, as_mask


def rainfall(
    relief: Any,
    *,
    mask: Any = None,
    connectivity: int | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> da.Array:
    """`ncutws.rainfall` of a chunked array: the same labels, for any chunking.

    The relief is read once now, and once more when the result is computed.

    Parameters
    ----------
    relief : (H, W) or (D, H, W) Dask, Zarr or NumPy array
    mask, connectivity
        As in `ncutws.rainfall`.
    workers : int, optional
        Threads for the work done now. A cluster uses its own.
    progress : bool
        Show a progress bar.

    Returns
    -------
    basins : Dask array, chunked like `relief`
        int32, or int64 past 2**31 - 1 basins.

    Examples
    --------
    >>> rainfall(da.from_array([[0, 1, 2, 3, 2, 2]], chunks=2)).compute()
    array([[1, 1, 1, 1, 2, 2]], dtype=int32)
    """
    heights = as_grid(relief, "relief")
    inside = as_mask(mask, heights.shape)
    grid = Grid.of(heights.shape, connectivity)
    with using_workers(workers):
        return Basins(heights, inside, grid, progress).required().labels


class Basins:
    """`rainfall` of validated arrays: the lazy `labels`, and their `count`.

    With `derive`, each task makes its own relief, as ``derive(block, source, mask)`` from a halo
    wider by `reach`. Dask would hold a separate relief's chunks until their neighbours were done.
    It may return a mask of its own too.
    """

    def __init__(
        self,
        source: da.Array,
        mask: da.Array | None,
        grid: Grid,
        progress: bool,
        derive: Callable[..., Any] | None = None,
        reach: Sequence[int] = (),
    ) -> None:
        halo = [HALO + each for each in reach] or HALO
        self.tiling = tiling = Tiling(source.chunks[: len(reach) or None], halo, halo)
        self.arrays, self.open = (source, mask), functools.partial(_open, derive, grid)
        summaries = tiling.gather(functools.partial(_summarize, self.open), *self.arrays)
        ties = with_halo(summaries, [(1, 1)] * summaries.ndim).map_blocks(
            _seams.tie, keep_faces=derive is not None, chunks=summaries.chunks, meta=summaries._meta
        )
        (found,) = compute(ties, title="basins", progress=progress)
        self.numbering, self.count = _seams.number(tiling, found)
        arguments = np.frompyfunc(lambda both: both[0], 1, 1)(self.numbering)
        label, dtype = functools.partial(_label, self.open), _seams.label_type(self.count)
        self.labels = tiling.paint(label, *self.arrays, dtype=dtype, data=arguments)

    def required(self) -> "Basins":
        if self.count == 0:
            raise ValueError("mask is empty: it selects no pixel")
        return self

    def gather(
        self, function: Callable[..., Any], convert: Any = None, reshape: Any = None
    ) -> da.Array:
        """``function(block, labels, relief, pixels)``, with a halo of one after a chunk.

        It needs `derive`. The pixels are ``convert(source, mask)``, if that is given.
        `reshape` changes the relief first, and may look one pixel further.
        """
        measure = functools.partial(_measure, self.open, function, convert, reshape)
        return self.tiling.gather(measure, *self.arrays, data=self.numbering)


def _open(derive: Any, grid: Grid, block: Block, source: Any, mask: Any) -> Window:
    if derive is None:
        return Window(block.own, source, mask, grid)
    near = tuple(slice(max(part.start - HALO, 0), part.stop + HALO) for part in block.own)
    own = tuple(
        slice(part.start - around.start, part.stop - around.start)
        for part, around in zip(block.own, near, strict=True)
    )
    shifts = (part.start - around.start for part, around in zip(block.own, near, strict=True))
    place = tuple(slice(at.start - by, None) for at, by in zip(block.place, shifts, strict=True))
    relief = derive(Block(place, near, block.data), source, mask)
    if isinstance(relief, tuple):
        return Window(own, relief[0], relief[1], grid)
    return Window(own, relief, None if mask is None else mask[near], grid)


def _summarize(open_window: Callable[..., Window], *arguments: Any) -> Any:
    return _seams.summarize(open_window(*arguments))


def _label(open_window: Callable[..., Window], block: Block, *arrays: Any) -> np.ndarray:
    return open_window(block, *arrays).labels(*block.data)


def _measure(
    open_window: Callable[..., Window],
    function: Any,
    convert: Any,
    reshape: Any,
    block: Block,
    *arrays: Any,
) -> Any:
    window, (arguments, faces) = open_window(block, *arrays), block.data
    own = window.labels(*arguments)
    labels = np.empty(window.relief.shape, own.dtype)
    labels[window.own] = own
    for step, face in faces.items():
        labels[window.rings[step]].flat[:] = face
    part = tuple(slice(each.start, each.stop + 1) for each in window.own)
    pixels = convert and convert(*arrays)[tuple(slice(s.start, s.stop + 1) for s in block.own)]
    inner = block._replace(own=tuple(map(slice, own.shape)))
    relief = window.relief if reshape is None else reshape(window.relief)
    return function(inner, labels[part], relief[part], pixels)
