"""Segmentation covering, probabilistic Rand index and variation of information."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import scipy.linalg  # noqa: F401  (first: two threads that reach it indirectly can deadlock)
from scipy import ndimage, sparse

from ncutws._core.labels import compact_labels
from ncutws.metrics._kernels.overlaps import number_roots, open_cells, sum_overlaps


@dataclass(frozen=True)
class RegionScore:
    """One region measure.

    Attributes
    ----------
    ods : float
        At the best threshold for the whole data set, which is `threshold`.
    ois : float
        At the best threshold for each image.
    threshold : float
    curve : (T,) ndarray
        Over the data set, at each threshold.
    per_image : (N, T) ndarray
    """

    ods: float
    ois: float
    threshold: float
    curve: np.ndarray = field(repr=False, compare=False)
    per_image: np.ndarray = field(repr=False, compare=False)


@dataclass(frozen=True)
class RegionScores:
    """How well regions agree with the ground truth.

    Attributes
    ----------
    covering : RegionScore
        Each true region's best intersection over union, averaged by area.
    pri : RegionScore
        Probabilistic Rand index.
    vi : RegionScore
        Variation of information, in bits; lower is better.
    best_covering : float
        Covering when every true region picks its own threshold.
    thresholds : (T,) ndarray
    """

    covering: RegionScore
    pri: RegionScore
    vi: RegionScore
    best_covering: float
    thresholds: np.ndarray = field(repr=False, compare=False)


@dataclass(frozen=True)
class ImageRegions:
    scores: np.ndarray  # (T, 3): covering, PRI, VI
    best_covering: float
    weight: int  # pixels of all annotators


# Atoms (an image of numbers from 0) and, for each partition, the region of every atom.
Partitions = tuple[np.ndarray, Iterable[np.ndarray]]


def _numbered(labels: np.ndarray) -> np.ndarray:
    return compact_labels(labels)[0].ravel()


def label_partition(labels: np.ndarray) -> Partitions:
    atoms = _numbered(labels)
    return atoms, [np.arange(atoms.max() + 1)]


def ucm_partitions(ucm: np.ndarray, thresholds: np.ndarray) -> Partitions:
    """The 8-connected components of ``ucm <= t`` for ascending t, each grown from the last."""
    is_open = ucm <= thresholds[0]
    is_open[1::2, 1::2] = True
    finest, count = ndimage.label(is_open, np.ones((3, 3)))
    finest = np.pad(finest, 1)
    roots = np.full(count + 1, -1, np.int32)
    roots[finest.ravel()] = np.arange(finest.size, dtype=np.int32)
    roots[0] = -1
    parent = roots[finest.ravel()]

    closed = np.flatnonzero(~is_open)
    step = np.searchsorted(thresholds, ucm.ravel()[closed])
    order = np.argsort(step.astype(np.min_scalar_type(len(thresholds))), kind="stable")
    cells = (closed + 2 * (closed // ucm.shape[1]) + finest.shape[1] + 1)[order]
    ends = np.cumsum(np.bincount(step, minlength=len(thresholds)))[: len(thresholds)]

    def regions() -> Iterator[np.ndarray]:
        slots = np.empty_like(parent)
        for start, end in zip([0, *ends], ends, strict=False):
            open_cells(parent, cells[start:end], finest.shape[1])
            region_of = np.empty(count, np.int64)
            number_roots(parent, roots[1:], slots, region_of)
            yield region_of

    return finest[2:-1:2, 2:-1:2].ravel() - 1, regions()


def _margin_sums(areas: np.ndarray) -> np.ndarray:
    areas = areas[areas > 0].astype(float)
    return np.array([(areas * areas).sum(), (areas * np.log2(areas)).sum()])


def _overlap_table(truth: np.ndarray, atoms: np.ndarray) -> tuple[np.ndarray, ...]:
    change = (truth[1:] != truth[:-1]) | (atoms[1:] != atoms[:-1])
    first = np.flatnonzero(np.concatenate([[True], change]))
    table = sparse.csr_array((np.diff(first, append=len(atoms)), (truth[first], atoms[first])))
    return tuple(part.astype(np.int64) for part in (table.indptr, table.indices, table.data))


def compare_regions(families: Iterable[Partitions], truths: Sequence[np.ndarray]) -> ImageRegions:
    """Score every partition of one image against all of its annotators."""
    pixels, annotators = truths[0].size, len(truths)
    numbered = [_numbered(truth) for truth in truths]
    true_areas = np.concatenate([np.bincount(truth) for truth in numbered])
    true_sums = _margin_sums(true_areas) / annotators
    best, rows = np.zeros(len(true_areas)), []
    for atoms, partitions in families:
        # The annotators' tables are stacked, since every measure is a sum over their regions.
        starts, members, counts = zip(*(_overlap_table(t, atoms) for t in numbered), strict=True)
        lengths = np.concatenate([[0], *map(np.diff, starts)])
        table = (np.cumsum(lengths), np.concatenate(members), np.concatenate(counts))
        atom_areas = np.bincount(atoms)
        for region_of in partitions:
            areas = np.bincount(region_of[: len(atom_areas)], atom_areas)
            overlap = np.empty(len(true_areas))
            joint = sum_overlaps(table, region_of, areas, np.zeros(len(areas), np.int64), overlap)
            squares, logs = _margin_sums(areas) + true_sums - 2 * np.array(joint) / annotators
            pri = 1 - squares / max(1, pixels * (pixels - 1))
            rows.append([np.average(overlap, weights=true_areas), pri, max(0, logs / pixels)])
            np.maximum(best, overlap, out=best)
    return ImageRegions(np.array(rows), np.average(best, weights=true_areas), pixels * annotators)


def summarize_regions(images: Sequence[ImageRegions], thresholds: np.ndarray) -> RegionScores:
    scores = np.array([image.scores for image in images])
    weights = np.array([image.weight for image in images])

    def summary(values: np.ndarray, sign: int, weights: np.ndarray | None = None) -> RegionScore:
        curve = np.average(values, axis=0, weights=weights)
        index = np.argmax(sign * curve)
        ois = sign * np.average((sign * values).max(axis=1), weights=weights)
        return RegionScore(float(curve[index]), float(ois), float(thresholds[index]), curve, values)

    return RegionScores(
        summary(scores[..., 0], 1, weights),
        summary(scores[..., 1], 1),
        summary(scores[..., 2], -1),
        float(np.average([image.best_covering for image in images], weights=weights)),
        thresholds,
    )
