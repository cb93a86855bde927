"""Telling the kinds of result apart, and checking them against their ground truth."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core.checks import as_labels, as_numbers, check_integer, check_shape
from ncutws.metrics._boundaries import label_edges

MAX_THRESHOLDS = 10_000


@dataclass(frozen=True)
class Result:
    kind: Literal["contours", "ucm", "labels"]
    layers: list[np.ndarray]  # one map, or one label image for each scale


def as_thresholds(thresholds: int | ArrayLike, top: float) -> np.ndarray:
    """Ascending thresholds; a count spreads them evenly between 0 and `top`."""
    if np.ndim(thresholds) == 0:
        count = check_integer(thresholds, "thresholds", 1, MAX_THRESHOLDS)
        # Rounded as in the benchmark, which decides on what side of 1/3 the byte 85 falls.
        return top * np.linspace(1 / (count + 1), 1 - 1 / (count + 1), count)
    values = as_numbers(thresholds, "thresholds").astype(float)
    if values.ndim != 1 or not np.isfinite(values).all() or (values < 0).any():
        raise ValueError("thresholds must be a count, or a list of finite numbers of at least 0")
    check_integer(len(values), "the number of thresholds", 1, MAX_THRESHOLDS)
    return np.unique(values)


def _is_stack(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return not value or np.ndim(value[0]) == 2
    return np.ndim(value) == 3


def _label_images(value: Any, name: str) -> list[np.ndarray]:
    layers = value if _is_stack(value) else [value]
    if len(layers) == 0:
        raise ValueError(f"{name} holds no label image")
    return [as_labels(layer, name, ndim=(2,), negative=True) for layer in layers]


def as_truths(value: Any) -> list[np.ndarray]:
    """One label image for each annotator."""
    truths = _label_images(value, "the ground truth")
    for truth in truths:
        check_shape(truth.shape, truths[0].shape, "one annotator's ground truth")
    return truths


def fills_areas(array: np.ndarray) -> bool:
    """Whether integers are labels. Contour strengths lie along lines, and change across them."""
    inner, values = ~label_edges(array), array.astype(float)
    if ((values > 0) & (values < values.max())).any():
        return bool(2 * values[inner].sum() > values.sum())
    for view in (inner, inner.T):  # a mask must be thicker than a bold line
        view[1:] &= view[:-1].copy()
        view[:-1] &= view[1:].copy()
    # A thresholded contour map, which is boolean, has blots.
    return bool(values[inner].sum() > (0.5 if array.dtype == bool else 0.15) * values.sum())


def as_result(value: Any, shape: tuple[int, ...], *, regions_only: bool) -> Result:
    """Interpret what was given for an image whose ground truth has `shape`."""
    if hasattr(value, "ucm"):
        value = value.ucm()
    if _is_stack(value):
        layers = _label_images(value, "the result")
        for layer in layers:
            _check_size(layer.shape, shape)
        return Result("labels", layers)

    array = as_numbers(value, "the result")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError("the result contains NaN or infinity")
    if array.shape == (2 * shape[0] + 1, 2 * shape[1] + 1):
        if array[1::2, 1::2].any():
            raise ValueError("the result has the shape of a UCM, but is not 0 on its pixels")
        return Result("ucm", [_strengths(array)])
    _check_size(array.shape, shape)
    if regions_only:
        is_lines = array.dtype.kind == "b" and not fills_areas(array.view(np.uint8))
        if is_lines or (array.dtype.kind == "f" and (array != np.rint(array)).any()):
            raise ValueError(
                "the result is a contour map, which has no regions: pass a UCM, a Hierarchy or "
                "labels, such as ncutws.build_hierarchy(image, contours=...)"
            )
    elif array.dtype.kind == "f" or (
        array.dtype.name in ("bool", "uint8") and not fills_areas(array)
    ):
        return Result("contours", [_strengths(array)])
    return Result("labels", _label_images(array, "the result"))


def _strengths(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8 and array.max() > 1:
        return array / 255
    return array if array.dtype.kind == "f" else array.astype(float)


def _check_size(found: tuple[int, ...], shape: tuple[int, ...]) -> None:
    if found != shape:
        raise ValueError(
            f"the result has shape {found}, which does not match its ground truth: {shape}, "
            f"or {(2 * shape[0] + 1, 2 * shape[1] + 1)} for a UCM"
        )
