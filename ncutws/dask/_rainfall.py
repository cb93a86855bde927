"""Rainfalling across chunks.

Each chunk drains within a halo of two pixels, which tells exactly where the inner ring of that
halo flows. A ring pixel is also some neighbour's own, and so ties a sink of one to a sink of the
other. Only those ties are joined centrally; a second pass drains each chunk again, and numbers it.
"""

import functools
import itertools
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.array.overlap import overlap

from ncutws._checks import as_relief, check_connectivity, frozen
from ncutws._grid import as_slices
from ncutws._kernels.chunks import find_roots, look_up_box, number_pits
from ncutws._kernels.rainfall import descend, drain, join_pits
from ncutws._threads import using_workers
from ncutws.basins import _neighbour_rows
from ncutws.dask._blocks import Block, Tiling, compute
from ncutws.dask._inputs import as_grid, as_mask
from ncutws.edges import components, distinct_edges

MAX_INT32_LABEL = 2**31 - 1

Step = tuple[int, ...]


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
    connectivity = check_connectivity(connectivity, heights.ndim)
    with using_workers(workers):
        return find_basins(heights, inside, connectivity, progress)[0]


def find_basins(
    relief: da.Array, mask: da.Array | None, connectivity: int, progress: bool
) -> tuple[da.Array, int]:
    """`rainfall` of validated arrays, and the number of basins."""
    tiling = Tiling(relief.chunks, 2, 2)
    surveys = tiling.gather(functools.partial(_survey, connectivity), relief, mask)
    around = overlap(surveys, {a: int(n > 1) for a, n in enumerate(tiling.counts)}, "none")
    ties = around.map_blocks(_tie, chunks=surveys.chunks, meta=surveys._meta)
    numbering, count = _number(tiling, compute(ties, title="basins", progress=progress)[0])
    if count == 0:
        raise ValueError("mask is empty: it selects no pixel")
    dtype = np.int32 if count <= MAX_INT32_LABEL else np.int64
    label = functools.partial(_label, connectivity, dtype)
    return tiling.paint(label, relief, mask, dtype=dtype, data=numbering), count


class _Window:
    """A chunk and its halo, drained. Sink 0 is outside the mask; exits follow the pits."""

    def __init__(
        self, block: Block, relief: np.ndarray, mask: np.ndarray | None, connectivity: int
    ) -> None:
        if mask is not None and not mask.any():
            relief = np.zeros(relief.shape, relief.dtype)
        relief, _ = as_relief(relief, mask if mask is not None and mask.any() else None)
        inside = frozen(np.zeros(0, bool) if mask is None else mask).reshape(-1)
        if mask is not None:
            wall = np.inf if relief.dtype.kind == "f" else np.iinfo(relief.dtype).max
            relief = frozen(np.where(mask, relief, relief.dtype.type(wall)))
        self.own, self.size, self.shape = block.own, relief.size, as_slices(relief).shape
        self.box = block.own if relief.ndim == 3 else (block.own[0], slice(0, 1), block.own[1])
        self.rings = _layers(block.own, relief.shape, 1)
        self.links = links = np.empty(2 * self.size + 2, np.uint32)
        columns = np.empty(self.shape[2] + 1, np.int64)
        self.pixels = links[: self.size].reshape(relief.shape)

        around, lowest = (
            _neighbour_rows(relief.ndim, connectivity),
            np.empty(self.shape[2], relief.dtype),
        )
        descend(as_slices(relief), 0, self.shape[0], around, links, lowest)
        for axis, part in enumerate(block.own):  # the outer ring has not seen all its neighbours
            layers = np.moveaxis(self.pixels, axis, 0)
            layers[: max(part.start - 1, 0)] = layers[part.stop + 1 :] = self.size
        earlier = around[: len(around) // 2]
        self.count = join_pits(links, self.size, self.shape, earlier, inside, columns)

    def number(self, following: np.ndarray, known: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Each sink's number and first row. `following` moves on past the pits of each row."""
        exits = sum(self.pixels[ring].size for ring in self.rings.values())
        sinks = np.zeros((2, self.count + exits), np.int64)
        sinks[0, known] = numbers
        own = tuple(end for part in self.box for end in (part.start, part.stop))
        number_pits(self.links, self.shape, own, following.reshape(-1), sinks)
        return sinks

    def open_exits(self) -> None:
        """Make every ring pixel that flows on a sink of its own."""
        end = self.size + self.count
        for ring in self.rings.values():
            flows = self.pixels[ring] < self.size
            exits = np.arange(end, end := end + int(np.count_nonzero(flows)), dtype=np.uint32)
            self.pixels[ring][flows] = self.links[end - len(exits) : end] = exits

    def sinks_of(self, part: tuple[slice, ...]) -> np.ndarray:
        """The sinks of a few pixels."""
        nodes = self.pixels[part].flatten()
        find_roots(self.links, nodes)
        return (nodes - np.uint32(self.size)).view(np.int32)

    def sinks(self) -> np.ndarray:
        result = np.empty(self.pixels.shape, np.int32)
        drain(self.links, self.size, 0, self.count, result.reshape(-1))
        return result


def _layers(own: tuple[slice, ...], shape: Step, outward: int) -> dict[Step, tuple[slice, ...]]:
    """For the step to each neighbour, the own pixels that face it, moved `outward`."""
    choices = []
    for part, length in zip(own, shape, strict=True):
        options = {0: part}
        if part.start > 0:
            options[-1] = slice(part.start - outward, part.start - outward + 1)
        if part.stop < length:
            options[1] = slice(part.stop - 1 + outward, part.stop + outward)
        choices.append(options.items())
    pairs = (zip(*choice, strict=True) for choice in itertools.product(*choices))
    return {step: layer for step, layer in pairs if any(step)}


class _Seams(NamedTuple):
    """What the centre needs of a chunk. Its shared sinks are those that reach its faces."""

    starts: np.ndarray  # how many pits start in each row
    sinks: np.ndarray
    ranks: np.ndarray  # of each shared sink among the pits of its row, from 1; 0 if it starts none
    rows: np.ndarray


class _Survey(NamedTuple):
    seams: _Seams
    faces: dict[Step, np.ndarray]  # as places among the shared sinks, or -1
    rings: dict[Step, np.ndarray]


def _survey(connectivity: int, block: Block, relief: np.ndarray, mask: Any) -> _Survey:
    window = _Window(block, relief, mask, connectivity)
    following, nothing = np.ones(relief[block.own].shape[:-1], np.int64), np.empty(0, int)
    numbers = window.number(following, nothing, nothing)
    window.open_exits()
    faces = {
        step: window.sinks_of(part) for step, part in _layers(block.own, relief.shape, 0).items()
    }
    rings = {step: window.sinks_of(part) for step, part in window.rings.items()}
    shared = np.unique(np.concatenate([[0], *faces.values()]))[1:]
    places = np.full(numbers.shape[1], -1, np.int32)
    places[shared] = np.arange(len(shared))
    seams = _Seams(
        *(part.astype(np.int32) for part in (following - 1, shared, *numbers[:, shared]))
    )
    sides = ({step: places[sinks] for step, sinks in each.items()} for each in (faces, rings))
    return _Survey(seams, *sides)


def _tie(surveys: np.ndarray, block_id: Step) -> np.ndarray:
    """A chunk's seams, and for each neighbour the pairs of their shared sinks that are one."""
    centre = np.minimum(block_id, 1)
    own, ties = surveys[tuple(centre)], {}
    for step, ring in own.rings.items():
        other = surveys[tuple(centre + step)]
        face = other.faces[tuple(-part for part in step)]
        pairs = np.stack([ring[ring >= 0], face[ring >= 0]], axis=1)
        nodes = max(len(own.seams.sinks), len(other.seams.sinks))
        ties[step] = distinct_edges(pairs, nodes)[0].copy()
    result = np.empty((1,) * surveys.ndim, object)
    result.flat[0] = own.seams, ties
    return result


def _number(tiling: Tiling, found: np.ndarray) -> tuple[np.ndarray, int]:
    """For each chunk, its rows' first labels and its shared sinks with theirs; and the count."""
    chunks = list(np.ndindex(tiling.counts))
    seams = [found[index][0] for index in chunks]
    ends = np.cumsum([0, *(len(each.sinks) for each in seams)])
    if ends[-1] >= 2**31:
        raise ValueError(f"{ends[-1]:,} basins lie on the seams; use larger chunks")
    first = ends[:-1].reshape(tiling.counts)
    ties = [
        (pairs + np.array([first[index], first[tuple(np.add(index, step))]])).astype(np.int32)
        for index in chunks
        for step, pairs in found[index][1].items()
    ]
    basins, count = components(np.concatenate([np.empty((0, 2), np.int32), *ties]), ends[-1])

    # Rank every piece of a pit in the scan order of the whole array.
    shape = *(sum(sizes) for sizes in tiling.chunks[:-1]), tiling.counts[-1]
    starts, rows = np.zeros(shape, np.int64), [(*tiling.place(i)[:-1], i[-1]) for i in chunks]
    for row, each in zip(rows, seams, strict=True):
        starts[row] = each.starts
    before = starts.cumsum().reshape(shape) - starts
    never = np.iinfo(np.int64).max
    ranks = np.concatenate(
        [
            np.where(each.ranks > 0, before[row].ravel()[each.rows] + each.ranks, never)
            for row, each in zip(rows, seams, strict=True)
        ]
    )
    # Only the first piece of a pit counts.
    least = np.full(count, never)
    np.minimum.at(least, basins, ranks)
    later = np.sort(ranks[(ranks != least[basins]) & (ranks != never)])
    labels = (least - np.searchsorted(later, least))[basins]
    following = before + 1 - np.searchsorted(later, before + 1)
    numbering = np.empty(tiling.counts, object)
    for index, row, each, start in zip(chunks, rows, seams, ends, strict=False):
        numbering[index] = following[row], each.sinks, labels[start : start + len(each.sinks)]
    return numbering, int(starts.sum()) - len(later)


def _label(connectivity: int, dtype: type, block: Block, relief: np.ndarray, mask: Any) -> Any:
    window = _Window(block, relief, mask, connectivity)
    following, shared, labels = block.data
    table: np.ndarray = window.number(following.copy(), shared, labels)[0].astype(dtype)
    result: np.ndarray = np.empty(relief[block.own].shape, dtype)
    window.open_exits()
    corner = tuple(part.start for part in window.box)
    look_up_box(as_slices(window.sinks()), corner, table, as_slices(result))
    return result
