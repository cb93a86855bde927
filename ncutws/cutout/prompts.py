"""What a user says about the object, checked and brought into one form."""

from typing import Any, NamedTuple

import numpy as np

from ncutws._core import checks
from ncutws._core.grouping import find_indices

OBJECT, BACKGROUND = 1, 2
Box = tuple[int, int, int, int]


class Prompt(NamedTuple):
    rows: np.ndarray  # of each marked pixel
    columns: np.ndarray
    marks: np.ndarray  # OBJECT or BACKGROUND
    box: Box | None

    def shifted(self, window: tuple[slice, slice]) -> "Prompt":
        """The same, for a part of the image that holds the box and every mark."""
        top, left = (run.start for run in window)
        box: Any = self.box and tuple(np.subtract(self.box, (top, left, top, left)).tolist())
        return Prompt(self.rows - top, self.columns - left, self.marks, box)


def as_prompt(scribbles: Any, box: Any, points: Any, shape: tuple[int, ...]) -> Prompt:
    found = np.concatenate([_strokes(scribbles, shape), _clicks(points, shape)], axis=1)
    # The last word on a pixel counts, so that a click corrects a stroke.
    pixels = np.ravel_multi_index(tuple(found[:2, ::-1]), shape)
    rows, columns, marks = found[:, ::-1][:, np.unique(pixels, return_index=True)[1]]
    if box is None and OBJECT not in marks:
        cause = "only the background is marked" if len(marks) else "nothing is marked"
        raise ValueError(f"{cause}: pass a box, or scribbles or points with 1 on the object")
    return Prompt(rows, columns, marks, None if box is None else _box(box, shape))


def _strokes(scribbles: Any, shape: tuple[int, ...]) -> np.ndarray:
    if scribbles is None:
        return np.empty((3, 0), np.intp)
    array = checks.as_numbers(scribbles, "scribbles")
    checks.check_shape(array.shape, shape, "scribbles")
    flat = array.reshape(-1)
    pixels = find_indices(lambda run: flat[run] != 0, flat)
    return np.array([*np.divmod(pixels, shape[1]), _marks(flat[pixels], "scribbles")], np.intp)


def _clicks(points: Any, shape: tuple[int, ...]) -> np.ndarray:
    if points is None or (hasattr(points, "__len__") and not len(points)):
        return np.empty((3, 0), np.intp)
    array = np.atleast_2d(checks.as_numbers(points, "points"))
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        raise ValueError(
            f"points must be rows of (row, column) or (row, column, mark), not shape {array.shape}"
        )
    places = np.floor(array[:, :2] + 0.5)
    if not (is_inside := ((places >= 0) & (places < shape)).all(axis=1)).all():
        raise ValueError(
            f"the point {tuple(array[is_inside.argmin(), :2].tolist())} lies outside the image, "
            f"which has {shape[0]} rows and {shape[1]} columns; points are (row, column)"
        )
    marks = _marks(array[:, 2], "points") if array.shape[1] == 3 else [OBJECT] * len(array)
    return np.array([*places.T, marks], np.intp)


def _marks(values: np.ndarray, name: str) -> np.ndarray:
    if len(others := values[(values != OBJECT) & (values != BACKGROUND)]):
        raise ValueError(
            f"{name} must mark the object with 1 and the background with 2, not with {others[0]}"
        )
    return values


def _box(box: Any, shape: tuple[int, ...]) -> Box:
    """A loose box may reach over the image's edge."""
    array = checks.as_numbers(box, "box")
    if array.shape != (4,) or not np.isfinite(array).all():
        raise ValueError(f"box must be four numbers, (top, left, bottom, right), not {box!r}")
    named = f"the box {tuple(array.tolist())}"
    if (array[2:] <= array[:2]).any():
        raise ValueError(f"{named} is empty; a box is (top, left, bottom, right)")
    corners = np.append(np.floor(array[:2]), np.ceil(array[2:])).astype(float).clip(0, shape * 2)
    top, left, bottom, right = map(int, corners)
    if top == bottom or left == right:
        raise ValueError(
            f"{named} lies outside the image, which has {shape[0]} rows and {shape[1]} columns"
        )
    return top, left, bottom, right
