"""Checks of a partition, for regression tests. They use none of the kernels that they check."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

__all__ = ["assert_connected", "assert_covers", "assert_nests", "assert_same_partition"]


def __getattr__(name: str) -> Any:
    if name != "strategies":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")


def assert_covers(labels: ArrayLike, mask: ArrayLike | None = None) -> None:
    """The labels are 1..n without gaps, and 0 exactly outside the mask."""
    array = np.asarray(labels)
    inside = np.ones(array.shape, bool) if mask is None else np.asarray(mask) != 0
    np.testing.assert_array_equal(
        array != 0, inside, "labelled pixels and mask differ", strict=True
    )
    values = np.unique(array[inside])
    np.testing.assert_array_equal(values, np.arange(1, len(values) + 1), "labels are not 1..n")


def assert_connected(labels: ArrayLike, connectivity: int | None = 1) -> None:
    """Each region but 0 is in one piece: through faces, or with None through corners too."""
    array = np.asarray(labels)
    values, numbers = np.unique(array, return_inverse=True)
    element = ndimage.generate_binary_structure(array.ndim, connectivity or array.ndim)
    for value, box in zip(
        values, ndimage.find_objects(numbers.reshape(array.shape) + 1), strict=True
    ):
        if value != 0 and (pieces := ndimage.label(array[box] == value, element)[1]) > 1:
            raise AssertionError(f"region {value} is in {pieces} pieces")


def assert_nests(fine: ArrayLike, coarse: ArrayLike) -> None:
    """Every region of `fine` lies within one of `coarse`, and both are 0 on the same pixels."""
    first, second = np.asarray(fine), np.asarray(coarse)
    np.testing.assert_array_equal(first == 0, second == 0, "unlabelled pixels differ", strict=True)
    owners = np.unique([first.ravel(), second.ravel()], axis=1)[0]
    if len(torn := owners[1:][owners[1:] == owners[:-1]]):
        raise AssertionError(f"region {torn[0]} lies in several regions of the other labels")


def assert_same_partition(first: ArrayLike, second: ArrayLike) -> None:
    """The two are equal, but for the numbers of their regions."""
    assert_nests(first, second)
    assert_nests(second, first)
