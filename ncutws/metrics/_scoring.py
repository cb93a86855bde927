"""Scoring a data set: one pass over its images, on all threads."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core.checks import check_number
from ncutws._core.files import PathLike
from ncutws._core.progress import progress_bar
from ncutws._core.threads import parallel_map, using_workers
from ncutws.metrics import _folders
from ncutws.metrics._boundaries import (
    BoundaryScores,
    boundary_map,
    label_edges,
    summarize_boundaries,
)
from ncutws.metrics._inputs import Result, as_result, as_thresholds, as_truths
from ncutws.metrics._matching import count_matches
from ncutws.metrics._regions import (
    ImageRegions,
    RegionScores,
    compare_regions,
    label_partition,
    summarize_regions,
    ucm_partitions,
)

Dataset = Iterable[Any] | PathLike


@dataclass(frozen=True)
class Evaluation:
    """All the scores of one method.

    Attributes
    ----------
    names : list of str
        The images, in the order of every per-image array.
    boundaries : BoundaryScores
    regions : RegionScores or None
        None for contour maps, which have no regions.
    """

    names: list[str]
    boundaries: BoundaryScores
    regions: RegionScores | None


@dataclass(frozen=True)
class _Scored:
    kind: str
    thresholds: np.ndarray
    counts: np.ndarray | None
    regions: ImageRegions | None


def _greatest_strength(results: Iterable[Any]) -> float:
    """1, or more where maps that are already in memory go beyond it."""
    maps = (r for r in results if isinstance(r, np.ndarray) and r.dtype.kind == "f" and r.size)
    return max([1.0, *filter(math.isfinite, (float(array.max()) for array in maps))])


def _binary_maps(result: Result, thresholds: np.ndarray) -> Iterator[np.ndarray]:
    """From the last threshold to the first, so that boundaries are mostly added."""
    if result.kind == "labels":
        return map(label_edges, reversed(result.layers))
    strength = result.layers[0][2::2, 2::2] if result.kind == "ucm" else result.layers[0]
    strength = np.ascontiguousarray(strength)
    return (strength >= level for level in thresholds[::-1].astype(strength.dtype))


def _score_image(
    result: Result,
    truths: list[np.ndarray],
    levels: np.ndarray,
    tolerance: float | None,
    regions: bool,
) -> _Scored:
    kind, counts, overlaps = result.kind, None, None
    if kind == "labels":
        levels = np.arange(1.0, len(result.layers) + 1)
    if tolerance is not None:
        radius = tolerance * math.hypot(*truths[0].shape)
        drawn = [boundary_map(truth) for truth in truths]
        counts = count_matches(_binary_maps(result, levels), drawn, radius)[::-1]
    if regions and kind == "labels":
        overlaps = compare_regions(map(label_partition, result.layers), truths)
    elif regions and kind == "ucm":
        ucm = result.layers[0]
        overlaps = compare_regions([ucm_partitions(ucm, levels.astype(ucm.dtype))], truths)
    description = f"{len(levels)} label image(s)" if kind == "labels" else "a map of strengths"
    return _Scored(description, levels, counts, overlaps)


def _score(
    results: Dataset,
    truths: Dataset,
    thresholds: int | ArrayLike,
    tolerance: float | None,
    regions: bool,
    workers: int | None,
    progress: bool,
) -> tuple[list[str], list[_Scored]]:
    images = _folders.pair_up(results, truths)
    top = _greatest_strength(result for _, result, _ in images)
    levels = as_thresholds(thresholds, top)

    def score(image: tuple[str, Any, Any]) -> _Scored:
        name, value, truth = image
        try:
            annotators = as_truths(_folders.read_truth(truth) if _folders.is_path(truth) else truth)
            value = _folders.read_result(value) if _folders.is_path(value) else value
            value = value() if callable(value) else value
            result = as_result(value, annotators[0].shape, regions_only=tolerance is None)
            if (
                result.kind != "labels"
                and np.ndim(thresholds) == 0
                and result.layers[0].max() > top * 1.001
            ):
                raise ValueError(
                    f"strengths reach {result.layers[0].max():g}: scale them to [0, 1], or list "
                    "the thresholds"
                )
            scored = _score_image(result, annotators, levels, tolerance, regions)
        except (ValueError, TypeError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"image {name}: {error}") from error
        bar.update()
        return scored

    with using_workers(workers), progress_bar(progress, "Scoring", len(images)) as bar:
        scores = parallel_map(score, images)
    names = [name for name, _, _ in images]
    for name, scored in zip(names, scores, strict=True):
        if scored.kind != scores[0].kind:
            raise ValueError(
                f"results must be of one kind, but image {names[0]} has {scores[0].kind} and "
                f"image {name} has {scored.kind}"
            )
    return names, scores


def _boundaries(scores: list[_Scored]) -> BoundaryScores:
    return summarize_boundaries(np.array([image.counts for image in scores]), scores[0].thresholds)


def _regions(scores: list[_Scored]) -> RegionScores:
    images = [image.regions for image in scores if image.regions is not None]
    return summarize_regions(images, scores[0].thresholds)


def boundary_scores(
    ucms_or_maps: Dataset,
    truths: Dataset,
    *,
    thresholds: int | ArrayLike = 99,
    tolerance: float = 0.0075,
    workers: int | None = None,
    progress: bool = False,
) -> BoundaryScores:
    """Boundary precision and recall, by the BSDS500 protocol.

    At each threshold the boundaries are thinned, then paired one to one with each annotator's.
    The pairing is optimal and involves no chance. No non-maximum suppression is applied.

    Parameters
    ----------
    ucms_or_maps : list, dict or folder
        For each image: an (H, W) contour map (floats, booleans, or uint8 over 255), a
        (2H+1, 2W+1) UCM, a `Hierarchy`, an integer label image, a list of label images, a path
        for `read_result`, or a function without arguments that returns one of these.
    truths : list, dict or folder
        For each image: a list of (H, W) label images, one for each annotator, or a path for
        `read_truth`. Two folders or dicts are paired by name.
    thresholds : int or array
        How many to spread evenly between 0 and 1 (or the greatest strength, for arrays that
        exceed 1), or their values. Label images are numbered from 1 instead.
    tolerance : float
        How far apart paired pixels may be, as a fraction of the image's diagonal.
    workers : int, optional
        Threads to use; all by default.
    progress : bool
        Show a progress bar.

    Returns
    -------
    BoundaryScores

    Examples
    --------
    >>> truth = np.repeat([[1, 1, 1, 2, 2, 2]], 6, axis=0)
    >>> contours = np.zeros((6, 6))
    >>> contours[:3, 2] = 0.8
    >>> scores = boundary_scores([contours], [[truth]])
    >>> scores.ods_precision, scores.ods_recall
    (1.0, 0.5)
    """
    tolerance = check_number(tolerance, "tolerance", high=1, positive=True)
    _, scores = _score(ucms_or_maps, truths, thresholds, tolerance, False, workers, progress)
    return _boundaries(scores)


def region_scores(
    ucms_or_labels: Dataset,
    truths: Dataset,
    *,
    thresholds: int | ArrayLike = 99,
    workers: int | None = None,
    progress: bool = False,
) -> RegionScores:
    """Covering, probabilistic Rand index and variation of information, by the BSDS500 protocol.

    Parameters
    ----------
    ucms_or_labels : list, dict or folder
        As for `boundary_scores`, without contour maps. Label 0 is a region like any other.
    truths, thresholds, workers, progress
        As for `boundary_scores`.

    Returns
    -------
    RegionScores

    Examples
    --------
    >>> scores = region_scores([np.array([[1, 1, 1, 1]])], [[np.array([[1, 1, 2, 2]])]])
    >>> scores.covering.ods, scores.vi.ods
    (0.5, 1.0)
    """
    return _regions(_score(ucms_or_labels, truths, thresholds, None, True, workers, progress)[1])


def evaluate(
    results: Dataset,
    truths: Dataset,
    *,
    thresholds: int | ArrayLike = 99,
    tolerance: float = 0.0075,
    workers: int | None = None,
    progress: bool = False,
) -> Evaluation:
    """Boundary and region scores together, reading or computing each result once.

    Parameters
    ----------
    results, truths, thresholds, tolerance, workers, progress
        As for `boundary_scores`.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> labels = np.repeat([[1, 1, 1, 2, 2, 2]], 6, axis=0)
    >>> scores = evaluate([labels], [[labels]])
    >>> scores.boundaries.ods, scores.regions.pri.ods
    (1.0, 1.0)
    """
    tolerance = check_number(tolerance, "tolerance", high=1, positive=True)
    names, scores = _score(results, truths, thresholds, tolerance, True, workers, progress)
    closed = [image.regions is not None for image in scores]
    if any(closed) and not all(closed):
        raise ValueError(
            f"results must be of one kind, but image {names[closed.index(True)]} has a UCM and "
            f"image {names[closed.index(False)]} a contour map"
        )
    return Evaluation(names, _boundaries(scores), _regions(scores) if all(closed) else None)
