"""A table with one row for each region.

Perimeters and surfaces follow Crofton's formula, as in Legland, Kiêu and Devaux, "Computation of
Minkowski measures on 2D and 3D binary images" (2007).
"""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import checks
from ncutws._core.checks import ChannelAxis, Periodic, Spacing, frozen
from ncutws._core.describe import label_picture
from ncutws._core.device import on_either_device, pick
from ncutws._core.grid import Grid
from ncutws._core.image import ImageLike, as_pixel_type, picture_under
from ncutws._core.labels import compact_labels
from ncutws._core.picture import Picture
from ncutws._core.threads import using_workers
from ncutws.basins import DIRECTIONS, Measures, measure_shapes, without_gaps

Table = dict[str, np.ndarray]

_RAYS = 20_000
_ROOM = 100  # pixels that take as much memory as a row


@on_either_device("labels", "image")
def region_table(
    labels: ArrayLike,
    image: ImageLike | None = None,
    *,
    spacing: Spacing = None,
    periodic: Periodic = False,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
) -> Table:
    """Measure every region but 0.

    Parameters
    ----------
    labels : (H, W) or (D, H, W) integer array
        Any values, with or without gaps.
    image : array, optional
        Shaped like `labels`, with or without channels. A time-lapse is measured frame by frame.
    spacing : sequence of float, optional
        Distance between pixels along each axis: by default the image's own, or else 1.
    periodic : bool or sequence of bool
        Whether the box wraps round, along all axes or along each.
    channel_axis : int, None or "auto"
        By default the axis that `labels` lacks. Every channel is measured, but for an alpha that
        the image's file declares.
    workers : int, optional
        Threads to use.

    Returns
    -------
    columns : dict of (n,) arrays
        Fit for ``pandas.DataFrame``. The manual's page on objects lists them.

    Examples
    --------
    >>> table = region_table([[1, 1, 5]], [[10, 20, 40]], spacing=(1, 0.5))
    >>> table["label"].tolist(), table["area"].tolist(), table["mean_0"].tolist()
    ([1, 5], [1.0, 0.5], [15.0, 40.0])
    """

    def measure(frame: Picture, source: Picture | None) -> Table:
        grid = Grid.of(frame.shape, None, frame.spacing, periodic)
        return tabulate(*measure_labels(frame.pixels, grid, source and source.samples), grid)

    with using_workers(workers):
        return over_labelled_frames(measure, labels, image, channel_axis, spacing)


def measure_labels(labels: np.ndarray, grid: Grid, samples: Any) -> tuple[np.ndarray, Measures]:
    """The labels that occur, and their measures."""
    numbers, values = compact_labels(labels)
    values, pixels = values[1:], None if samples is None else frozen(as_pixel_type(samples))
    if len(values) > numbers.size // _ROOM:  # a row for each unused label would cost more
        numbers, values = without_gaps(numbers, values)
    measures = measure_shapes(numbers, len(values), grid, pixels)
    present = np.flatnonzero(measures.counts)
    return pick(values, present), measures.rows(present)


def over_labelled_frames(
    measure: Callable[[Picture, Picture | None], Table],
    labels: Any,
    image: Any,
    channel_axis: ChannelAxis,
    spacing: Spacing,
    as_array: Callable[[Any, str], Any] = checks.as_numbers,
) -> Table:
    """The table of some labels and their image. That of a time-lapse gets the column ``frame``."""
    array, source = as_array(labels, "labels"), None
    if image is not None:
        source = picture_under(image, array.shape, channel_axis, as_array, measured=True)
    is_described = source is not None and (source.spacing is not None or source.time is not None)
    picture = label_picture(
        labels, array, source if is_described else None, spacing, None, as_array
    )
    if picture.time is None:
        return measure(picture, source)
    sources = (
        itertools.repeat(None) if source is None else replace(source, time=picture.time).frames()
    )
    tables = list(map(measure, picture.frames(), sources))
    frames = np.arange(len(tables)).repeat([len(table["label"]) for table in tables])
    return {"frame": frames} | {
        name: np.concatenate([t[name] for t in tables]) for name in tables[0]
    }


def tabulate(labels: np.ndarray, measures: Measures, grid: Grid) -> Table:
    """The columns, in the units of the grid's spacing."""
    if not (np.isfinite(measures.means).all() and np.isfinite(measures.least).all()):
        raise ValueError(
            "image contains NaN or infinity within a region; give those pixels label 0"
        )
    ndim, axes = len(grid.shape), grid.solid_axes
    steps = np.array(grid.spacing or (1,) * ndim)
    steps = steps.astype(int) if (steps == 1).all() else steps
    sizes, starts, stops = (
        measures.counts * steps.prod(),
        measures.starts[:, axes],
        measures.stops[:, axes],
    )
    table = {"label": labels, "area": sizes}
    for name, column in (
        ("centroid", centroids_of(measures, grid)),
        ("start", starts),
        ("stop", stops),
    ):
        table |= {
            f"{name}_{axis}": each
            for axis, each in zip("zyx"[-ndim:], (column * steps).T, strict=True)
        }
    table["pixels"] = measures.counts
    table["equivalent_diameter"] = (2 * ndim / math.pi * sizes) ** (1 / ndim)

    # The axes of the ellipse or ellipsoid that has the same second moments.
    spread = measures.covariances(axes, steps)
    lengths = 2 * np.sqrt((ndim + 2) * np.maximum(_eigenvalues(spread), 0))
    names = ("major", "minor") if ndim == 2 else ("major", "middle", "minor")
    table |= {f"axis_{name}_length": each for name, each in zip(names, lengths.T, strict=True)}
    if ndim == 2:
        table["orientation"] = (
            np.arctan2(2 * spread[:, 0, 1], spread[:, 0, 0] - spread[:, 1, 1]) / 2
        )
    table["perimeter" if ndim == 2 else "surface"] = measures.exits @ _crofton_weights(
        tuple(steps.tolist())
    )
    walls = [not grid.wraps(axis) for axis in range(ndim)]
    table["touches_border"] = (((starts == 0) | (stops == grid.shape)) & walls).any(axis=1)
    for name, column in (
        ("mean", measures.means),
        ("std", measures.deviations),
        ("min", measures.least),
        ("max", measures.greatest),
    ):
        table |= {f"{name}_{channel}": each for channel, each in enumerate(column.T)}
    return table


def centroids_of(measures: Measures, grid: Grid) -> np.ndarray:
    """In pixels, and within the box."""
    return measures.centres[:, grid.solid_axes] % grid.shape


def _eigenvalues(matrices: np.ndarray) -> np.ndarray:
    """Of symmetric matrices, falling. LAPACK would take longer than all the measuring in 2-D."""
    if matrices.shape[1] == 3:
        return np.linalg.eigvalsh(matrices)[:, ::-1]
    (a, b), (_, c) = matrices.transpose(1, 2, 0)
    return ((a + c) / 2 + np.hypot((a - c) / 2, b) * [[1], [-1]]).T


@functools.lru_cache(32)
def _crofton_weights(steps: tuple[float, ...]) -> np.ndarray:
    """What an exit in each direction adds: its line's room, times its share of all rays."""
    ndim, turns = len(steps), (np.arange(_RAYS) + 0.5) / _RAYS
    lines = DIRECTIONS[:, :: 4 - ndim] * np.array(steps, float)
    usable = np.flatnonzero((DIRECTIONS[:, 1] == 0) | (ndim == 3))
    lengths = np.linalg.norm(lines[usable], axis=1)
    rays: Any
    if ndim == 2:
        rays = np.cos(math.pi * turns), np.sin(math.pi * turns)
    else:  # a spiral covers the half sphere evenly
        angles, radii = math.pi * (3 - 5**0.5) * np.arange(_RAYS), np.sqrt(1 - turns**2)
        rays = turns, radii * np.cos(angles), radii * np.sin(angles)
    nearest = np.abs(np.einsum("dk,kr->dr", lines[usable] / lengths[:, None], rays)).argmax(axis=0)
    weights = np.zeros(len(DIRECTIONS))
    weights[usable] = (
        np.bincount(nearest, minlength=len(usable)) / _RAYS * math.prod(steps) / lengths
    )
    return weights * (math.pi if ndim == 2 else 4)
