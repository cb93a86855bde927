"""Validation, and conversion to the few array forms that kernels are compiled for.

Arrays leave here C-ordered, in native byte order and read-only, so that an input is never
altered and its flags never cost another compilation.
"""

import math
from collections.abc import Collection, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core.device import bands_of, is_device_call, is_on_device, namespace, to_host
from ncutws._core.threads import parallel_map

MAX_INDEX = 2**31 - 2  # pixel indices and labels are int32

ChannelAxis = int | Literal["auto"] | None
Spacing = Sequence[float] | None
Periodic = bool | Sequence[bool]
Seed = int | np.random.Generator | None

_least, _greatest = np.minimum.reduce, np.maximum.reduce


def frozen(array: np.ndarray, dtype: Any = None) -> np.ndarray:
    """A read-only, C-ordered, native view of `array`; a copy only where that takes one.

    CuPy's arrays cannot be made read-only.
    """
    if type(array) is not np.ndarray and is_on_device(array):
        return namespace(array).ascontiguousarray(array, dtype)
    array = np.asarray(array, dtype or array.dtype.newbyteorder("="), "C")
    view = array.view() if array.flags.aligned else array.copy()
    view.setflags(write=False)
    return view


def as_numbers(values: ArrayLike, name: str) -> np.ndarray:
    """A non-empty array of real numbers."""
    if type(values) is not np.ndarray and np.ma.is_masked(values):
        raise TypeError(f"{name} is a masked array: pass its data, and its valid pixels as mask=")
    if (on_device := is_on_device(values)) and not is_device_call.get():
        raise TypeError(f"{name} is on a GPU, where this cannot work: copy it to NumPy first")
    try:
        array: Any = values if on_device else np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind not in "buif":
        raise TypeError(f"{name} must be an array of real numbers, not of dtype {array.dtype}")
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    return array


def check_grid(shape: tuple[int, ...], name: str, ndim: Collection[int] = (2, 3)) -> None:
    if len(shape) not in ndim:
        allowed = " or ".join(map(str, ndim))
        raise ValueError(f"{name} must have {allowed} spatial dimensions, but has shape {shape}")
    if math.prod(shape) > MAX_INDEX:
        raise ValueError(
            f"{name} is too large: {math.prod(shape):,} pixels, and the limit in memory is "
            f"{MAX_INDEX:,}; use ncutws.dask"
        )


def check_shape(found: tuple[int, ...], expected: tuple[int, ...], name: str) -> None:
    if found != expected:
        raise ValueError(f"{name} has shape {found}, which does not match {expected}")


def as_mask(mask: ArrayLike | None, shape: tuple[int, ...]) -> np.ndarray | None:
    """A boolean mask, or None where it leaves nothing out."""
    if mask is None:
        return None
    array = as_numbers(mask, "mask")
    check_shape(array.shape, shape, "mask")
    if array.dtype.kind == "f":
        finite_range(array, "mask")
    inside = frozen(array != 0)
    if not inside.any():
        raise ValueError("mask is empty: it selects no pixel")
    return None if inside.all() else inside


def ends_of(array: np.ndarray, mask: np.ndarray | None = None) -> tuple[Any, Any]:
    """Least and greatest value inside the mask. Both are NaN if any value is."""

    def extremes(rows: slice) -> tuple[Any, ...]:
        values = array[rows] if mask is None else array[rows][mask[rows]]
        if values.size and is_on_device(values):
            return to_host(values.min())[()], to_host(values.max())[()]
        return (_least(values, None), _greatest(values, None)) if values.size else ()

    runs = bands_of(array, array.nbytes // len(array), 1 << 21)
    found = [value for part in parallel_map(extremes, runs) for value in part]
    return (math.nan, math.nan) if any(map(math.isnan, found)) else (min(found), max(found))


def finite_range(array: np.ndarray, name: str, mask: np.ndarray | None = None) -> tuple[Any, Any]:
    """`ends_of`, where NaN and infinity are refused."""
    low, high = ends_of(array, mask)
    if not (math.isfinite(low) and math.isfinite(high)):
        cause = "NaN" if math.isnan(low) else "infinity"
        advice = "" if name == "mask" else "; replace those values or leave them out with mask="
        raise ValueError(f"{name} contains {cause}{advice}")
    return low, high


def as_relief(
    relief: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    name: str = "relief",
    ndim: Collection[int] = (2, 3),
) -> tuple[np.ndarray, np.ndarray | None]:
    """A relief with the order of its values intact, and its mask. NaN may remain outside."""
    array = as_numbers(relief, name)
    check_grid(array.shape, name, ndim)
    inside = as_mask(mask, array.shape)
    if array.dtype.kind == "f":
        finite_range(array, name, inside)
    if array.dtype.kind == "b":
        return frozen(array, np.uint8), inside
    if array.dtype.kind == "f" and array.itemsize == 2:
        return frozen(array, np.float32), inside
    if array.itemsize > 8:
        raise TypeError(f"{name} has dtype {array.dtype}; convert it to float64")
    return frozen(array), inside


def as_labels(
    labels: ArrayLike, name: str, *, ndim: Collection[int] = (2, 3), negative: bool = False
) -> np.ndarray:
    """An int32 label image. Whole-valued floats are accepted."""
    array = as_numbers(labels, name)
    check_grid(array.shape, name, ndim)
    if array.dtype.kind == "f" and not (np.isfinite(array) & (array == np.rint(array))).all():
        raise ValueError(f"{name} must hold whole numbers, without NaN or infinity")
    if not (negative and np.can_cast(array.dtype, np.int32)):
        low, high = map(int, finite_range(array, name))
        if low < 0 and not negative:
            raise ValueError(f"{name} must not be negative, but holds {low}")
        if low < -(2**31) or high >= 2**31:
            raise ValueError(f"{name} must fit in int32, but spans {low} to {high}")
    return frozen(array, np.int32)


def check_edges(edges: np.ndarray, nodes: int, name: str) -> None:
    if edges.ndim != 2 or edges.shape[1] != 2 or edges.dtype.kind not in "iu":
        raise ValueError(f"{name} must be an (E, 2) array of integers, not {edges.shape}")
    low, high = ends_of(edges) if len(edges) else (0, -1)
    if low < 0 or high >= nodes:
        raise ValueError(f"{name} must name nodes from 0 to {nodes - 1}")


def check_span(span: float, dtype: Any) -> None:
    if span > float(np.finfo(dtype).max):
        raise ValueError(f"image spans more than {np.dtype(dtype)} can hold; scale it down")


def check_integer(value: Any, name: str, low: int = 1, high: float = math.inf) -> int:
    if not isinstance(value, int | np.integer) or isinstance(value, bool):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not low <= value <= high:
        wanted = f"at least {low}" if high == math.inf else f"between {low} and {high}"
        raise ValueError(f"{name} must be {wanted}, not {value}")
    return int(value)


def check_number(
    value: Any, name: str, low: float = 0, high: float = math.inf, *, positive: bool = False
) -> float:
    """A finite number in [low, high], and above zero if `positive`."""
    if not isinstance(value, int | float | np.integer | np.floating) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if positive and not value > 0:
        raise ValueError(f"{name} must be positive, not {value}")
    if not (math.isfinite(value) and low <= value <= high):
        wanted = f"finite and at least {low}" if high == math.inf else f"between {low} and {high}"
        raise ValueError(f"{name} must be {wanted}, not {value}")
    return float(value)


def check_choice(value: Any, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def check_connectivity(connectivity: int | None, ndim: int) -> int:
    """How many axes one step may cross, as in scikit-image; None means all of them."""
    return ndim if connectivity is None else check_integer(connectivity, "connectivity", 1, ndim)


def check_spacing(spacing: Spacing, ndim: int) -> tuple[float, ...]:
    if spacing is None:
        return (1.0,) * ndim
    if np.shape(spacing) != (ndim,):
        raise ValueError(f"spacing must give one length for each of {ndim} axes, not {spacing!r}")
    return tuple(check_number(step, "spacing", positive=True) for step in spacing)


def check_periodic(periodic: Periodic, ndim: int) -> tuple[bool, ...]:
    """Whether each axis wraps round; empty if none does."""
    flags = np.asarray(periodic)
    if flags.dtype != bool or flags.shape not in ((), (ndim,)):
        raise ValueError(
            f"periodic must be True or False, for all {ndim} axes or for each, not {periodic!r}"
        )
    return tuple(np.broadcast_to(flags, ndim).tolist()) if flags.any() else ()
