"""Joining the basins of neighbouring chunks, and numbering them in the whole array's order."""

import itertools
from typing import NamedTuple

import numpy as np

from ncutws._core.grouping import distinct_edges
from ncutws.basins import Step, Window, layers
from ncutws.dask._blocks import Tiling, box
from ncutws.graph import components

MAX_INT32_LABEL = 2**31 - 1


class _Seams(NamedTuple):
    """What the centre needs of a chunk. Its shared sinks are those that reach its faces."""

    starts: np.ndarray  # how many pits start in each row
    sinks: np.ndarray
    ranks: np.ndarray  # of each shared sink among the pits of its row, from 1; 0 if it starts none
    rows: np.ndarray


class _Summary(NamedTuple):
    seams: _Seams
    faces: dict[Step, np.ndarray]  # as indices among the shared sinks, or -1
    rings: dict[Step, np.ndarray]


def summarize(window: Window) -> _Summary:
    own, relief = window.own, window.relief
    following, nothing = np.ones(relief[own].shape[:-1], np.int64), np.empty(0, int)
    numbers = window.number(following, nothing, nothing)
    window.open_exits()
    faces = {step: window.sinks_of(part) for step, part in layers(own, relief.shape, 0).items()}
    rings = {step: window.sinks_of(part) for step, part in window.rings.items()}
    shared = np.flatnonzero(np.bincount(np.concatenate([[0], *faces.values()])))[1:]
    indices = np.full(numbers.shape[1], -1, np.int32)
    indices[shared] = np.arange(len(shared))
    seams = _Seams(
        *(part.astype(np.int32) for part in (following - 1, shared, *numbers[:, shared]))
    )
    sides = ({step: indices[sinks] for step, sinks in each.items()} for each in (faces, rings))
    return _Summary(seams, *sides)


def tie(summaries: np.ndarray, block_id: Step, keep_faces: bool) -> np.ndarray:
    """A chunk's seams, and for each neighbour the pairs of their shared sinks that are one.

    With `keep_faces`, also the later neighbours' faces.
    """
    centre = np.minimum(block_id, 1)
    own, ties, faces = summaries[tuple(centre)], {}, {}
    for step, ring in own.rings.items():
        other = summaries[tuple(centre + step)]
        face = other.faces[tuple(-part for part in step)]
        pairs = np.stack([ring[ring >= 0], face[ring >= 0]], axis=1)
        nodes = max(len(own.seams.sinks), len(other.seams.sinks))
        ties[step] = distinct_edges(pairs, nodes)[0]
        if keep_faces and min(step) >= 0:
            faces[step] = face
    return box((own.seams, ties, faces), summaries.ndim)


def number(tiling: Tiling, found: np.ndarray) -> tuple[np.ndarray, int]:
    """For each chunk the arguments of `Window.labels` and its faces' labels; and the count."""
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
    count = int(starts.sum()) - len(later)

    # Each chunk's labels for its shared sinks, and a last 0 for index -1: outside the mask.
    shared_labels: dict[Step, np.ndarray] = {
        index: np.append(labels[start:stop], 0).astype(label_type(count))
        for index, (start, stop) in zip(chunks, itertools.pairwise(ends), strict=True)
    }
    numbering = np.empty(tiling.counts, object)
    for index, row, each in zip(chunks, rows, seams, strict=True):
        _, _, later_faces = found[index]
        face_labels = {}
        for step, face in later_faces.items():
            neighbour = tuple(np.add(index, step).tolist())
            face_labels[step] = shared_labels[neighbour][face]
        numbering[index] = (following[row], each.sinks, shared_labels[index][:-1]), face_labels
    return numbering, count


def label_type(count: int) -> type:
    return np.int32 if count <= MAX_INT32_LABEL else np.int64
