"""Boundary precision and recall, and the figures that sum them up."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core.checks import as_labels
from ncutws.metrics._thinning import skeleton


@dataclass(frozen=True)
class BoundaryScores:
    """How well boundaries agree with the ground truth.

    Attributes
    ----------
    ods : float
        F-measure at the best threshold for the whole data set, which is `threshold`.
    ois : float
        F-measure at the best threshold for each image.
    ap : float
        Average precision: the area under the precision-recall curve.
    c_measure : float
        Franchi and Angulo's mean of F weighted by the threshold, averaged over the images.
    threshold, ods_precision, ods_recall : float
        Where `ods` is reached, interpolated between thresholds.
    thresholds, precision, recall, f : (T,) ndarray
        The curve of the data set.
    per_image : (N, 4) ndarray
        Threshold, recall, precision and F at each image's best point.
    counts : (N, T, 4) ndarray
        True pixels matched, true pixels, detected pixels matched, detected pixels.
    """

    ods: float
    ois: float
    ap: float
    c_measure: float
    threshold: float
    ods_precision: float = field(repr=False)
    ods_recall: float = field(repr=False)
    thresholds: np.ndarray = field(repr=False, compare=False)
    precision: np.ndarray = field(repr=False, compare=False)
    recall: np.ndarray = field(repr=False, compare=False)
    f: np.ndarray = field(repr=False, compare=False)
    per_image: np.ndarray = field(repr=False, compare=False)
    counts: np.ndarray = field(repr=False, compare=False)


def label_edges(labels: np.ndarray) -> np.ndarray:
    """Pixels whose 2x2 block, towards the bottom right, holds more than one label."""
    edges = np.zeros(labels.shape, bool)
    edges[:, :-1] = labels[:, :-1] != labels[:, 1:]
    edges[:-1] |= edges[1:] | (labels[:-1] != labels[1:])
    return edges


def boundary_map(labels: ArrayLike) -> np.ndarray:
    """The boundaries of a label image, one pixel wide, as BSDS500 stores them.

    Parameters
    ----------
    labels : (H, W) array of int

    Returns
    -------
    (H, W) ndarray of bool

    Examples
    --------
    >>> boundary_map([[1, 1, 2], [1, 1, 2]]).astype(int)
    array([[0, 1, 0],
           [0, 1, 0]])
    """
    return skeleton(label_edges(as_labels(labels, "labels", ndim=(2,), negative=True)))


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom == 0, 1, bottom)


def _rates(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    recall = _ratio(counts[..., 0], counts[..., 1])
    precision = _ratio(counts[..., 2], counts[..., 3])
    return recall, precision, _ratio(2 * recall * precision, recall + precision)


def _best_point(thresholds: np.ndarray, counts: np.ndarray) -> list[float]:
    """Threshold, recall, precision and F at the best of 100 steps between any two thresholds."""
    steps = np.linspace(0, len(thresholds) - 1, 99 * (len(thresholds) - 1) + 1)
    level, recall, precision = (
        np.interp(steps, np.arange(len(thresholds)), values)
        for values in (thresholds, *_rates(counts)[:2])
    )
    f = _ratio(2 * recall * precision, recall + precision)
    return [float(values[np.argmax(f)]) for values in (level, recall, precision, f)]


def _average_precision(recall: np.ndarray, precision: np.ndarray) -> float:
    distinct, first = np.unique(recall, return_index=True)
    if len(distinct) < 2:
        return 0.0
    area = np.interp(np.arange(101) / 100, distinct, precision[first], left=0, right=0).sum() / 100
    return min(1.0, float(area))


def summarize_boundaries(counts: np.ndarray, thresholds: np.ndarray) -> BoundaryScores:
    total = counts.sum(axis=0)
    recall, precision, f = _rates(total)
    threshold, ods_recall, ods_precision, ods = _best_point(thresholds, total)
    image_f = _rates(counts)[2]
    chosen = counts[np.arange(len(counts)), image_f.argmax(axis=1)]
    return BoundaryScores(
        ods=ods,
        ois=float(_rates(chosen.sum(axis=0))[2]),
        ap=_average_precision(recall, precision),
        c_measure=float(_ratio((image_f * thresholds).sum(axis=1).mean(), thresholds.sum())),
        threshold=threshold,
        ods_precision=ods_precision,
        ods_recall=ods_recall,
        thresholds=thresholds,
        precision=precision,
        recall=recall,
        f=f,
        per_image=np.array([_best_point(thresholds, image) for image in counts]),
        counts=counts,
    )
