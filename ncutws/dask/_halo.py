"""Giving each chunk a halo, in two tasks. Dask's `overlap` takes 10, and in a volume 28."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from ncutws.basins import Step

Halo = Sequence[tuple[int, int]]  # pixels before and after a chunk, along the first axes


def with_halo(array: da.Array, halo: Halo) -> da.Array:
    """Each chunk, grown into its neighbours. No chunk may be thinner than the halo."""
    if not any(map(any, halo)):
        return array
    token, axes = tokenize(array.name, halo), len(halo)
    rims, name = f"rims-{token}", f"halo-{token}"
    tasks: dict[Any, Any] = {}
    for index in np.ndindex(array.numblocks):
        given = _steps(index, array.numblocks, [reach[::-1] for reach in halo])
        taken = _steps(index, array.numblocks, halo)
        sources = [
            (rims, *map(sum, zip(index, step, strict=False)), *index[axes:]) for step in taken
        ]
        tasks[(rims, *index)] = functools.partial(_cut_rims, halo, given), (array.name, *index)
        tasks[(name, *index)] = (
            functools.partial(_join, halo, taken),
            (array.name, *index),
            *sources,
        )
    chunks = [
        tuple(
            size + before * (i > 0) + after * (i + 1 < len(sizes)) for i, size in enumerate(sizes)
        )
        for sizes, (before, after) in zip(array.chunks, halo, strict=False)
    ]
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=[array])  # type: ignore[list-item]
    return da.Array(graph, name, (*chunks, *array.chunks[axes:]), meta=array._meta)


def _steps(index: Step, counts: Step, halo: Halo) -> list[Step]:
    """To the chunks that the halo reaches."""
    choices = (
        [0] + [-1] * (before > 0 and i > 0) + [1] * (after > 0 and i + 1 < count)
        for i, count, (before, after) in zip(index, counts, halo, strict=False)
    )
    return list(itertools.product(*choices))[1:]


def _cut_rims(halo: Halo, steps: list[Step], chunk: np.ndarray) -> dict[Step, np.ndarray]:
    """What each neighbour needs, under its step to this chunk. Copies, which let the chunk go."""
    sides = [(slice(None), slice(-before, None), slice(after)) for before, after in halo]
    return {
        tuple(-way for way in step): np.array(chunk[tuple(map(tuple.__getitem__, sides, step))])
        for step in steps
    }


def _join(
    halo: Halo, steps: list[Step], chunk: np.ndarray, *rims: dict[Step, np.ndarray]
) -> np.ndarray:
    sides, shape = [], list(chunk.shape)
    for axis, (before, after) in enumerate(halo):
        ways = {step[axis] for step in steps}
        start = before * (-1 in ways)
        stop = start + shape[axis]
        sides.append((slice(start, stop), slice(stop, None), slice(start)))
        shape[axis] = stop + after * (1 in ways)
    window = np.empty(shape, chunk.dtype)
    window[tuple(side[0] for side in sides)] = chunk
    for step, rim in zip(steps, rims, strict=True):
        window[tuple(map(tuple.__getitem__, sides, step))] = rim[step]
    return window
