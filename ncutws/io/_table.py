"""A table with one row for each region."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import checks
from ncutws._core.checks import ChannelAxis
from ncutws._core.describe import describe, stated
from ncutws._core.files import PathLike, atomic_write
from ncutws._core.image import ImageLike, as_image, picture_under
from ncutws._core.labels import compact_labels
from ncutws._core.threads import bands, using_workers
from ncutws.basins import find_boxes, measure_regions


def region_table(
    labels: ArrayLike,
    image: ImageLike | None = None,
    *,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
) -> dict[str, np.ndarray]:
    """Measure every region but 0, in pixels.

    Parameters
    ----------
    labels : (H, W) or (D, H, W) integer array
    image : array, optional
        Shaped like `labels`, with or without channels.
    channel_axis : int, None or "auto"
        By default the axis that `labels` lacks. Every channel is measured, but for an alpha that
        the image's file declares.
    workers : int, optional
        Threads to use.

    Returns
    -------
    columns : dict of (n,) arrays
        ``label``, ``area``, then for each axis ``centroid_y``, ``start_y`` and ``stop_y`` (the box,
        as a slice takes it), and ``mean_0``... in the image's own values. Fit for
        ``pandas.DataFrame``. A time-lapse is measured frame by frame, and gets ``frame``.

    Examples
    --------
    >>> table = region_table([[1, 1, 5]], [[10, 20, 40]])
    >>> table["label"].tolist(), table["stop_x"].tolist(), table["mean_0"].tolist()
    ([1, 5], [2, 3], [15.0, 40.0])
    """
    if (known := stated(image)) and (picture := describe(known, channel_axis)).time is not None:
        checks.check_shape(picture.shape, np.shape(labels), "image")
        pairs = zip(np.asarray(labels), picture.frames(), strict=True)
        tables = [region_table(*pair, workers=workers) for pair in pairs]
        frames = np.arange(len(tables)).repeat([len(table["label"]) for table in tables])
        columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        return {"frame": frames} | columns
    with using_workers(workers):
        numbers, values = compact_labels(labels)
        source = None
        if image is not None:
            pixels = picture_under(image, numbers.shape, channel_axis, measured=True).samples
            inside = None
            if pixels.dtype.kind == "f":  # unlabelled pixels may be NaN
                inside = numbers != 0
                pixels, inside = (pixels, inside) if inside.any() else (np.zeros_like(pixels), None)
            source = as_image(pixels, -1, inside, fill=False)
        areas, centroids, means = measure_regions(numbers, source)
    boxes = find_boxes(numbers, len(values) - 1)
    columns = {"label": values[1:], "area": areas}
    for name, measure in ("centroid", centroids), ("start", boxes[:, 0]), ("stop", boxes[:, 1]):
        for axis, column in zip("zyx"[-numbers.ndim :], measure.T, strict=True):
            columns[f"{name}_{axis}"] = column
    if source is not None:
        columns |= {f"mean_{index}": mean / source.unit for index, mean in enumerate(means.T)}
    return {name: column[areas > 0] for name, column in columns.items()}


def write_table(path: PathLike, table: Mapping[str, ArrayLike], *, file: str | None = None) -> None:
    """Write columns of numbers, such as those of `region_table`, as CSV.

    Parameters
    ----------
    path : path
    table : mapping of str to (n,) array
    file : str, optional
        Repeated in a first column, ``file``, so that the tables of many images can be joined.
        It gets a leading apostrophe where a spreadsheet would take it for a formula or a number.
    """
    columns = [np.asarray(column) for column in table.values()]
    shapes = {column.shape for column in columns}
    if list(map(len, shapes)) != [1] or any(c.dtype.kind not in "buif" for c in columns):
        raise ValueError("table must hold columns of numbers, all of the same length")
    header = ",".join(name if name.isidentifier() else _text_cell(name) for name in map(str, table))
    row = ",".join("%.10g" if column.dtype.kind == "f" else "%d" for column in columns) + "\r\n"
    if file is not None:
        header, row = f"file,{header}", f"{_text_cell(file).replace('%', '%%')},{row}"
    # Excel takes a file for UTF-8 only after a byte order mark.
    mark = "" if (header + row).isascii() else "\ufeff"
    with atomic_write(path) as output:
        output.write(f"{mark}{header}\r\n".encode())
        for run in bands(len(columns[0])):
            cells = zip(*(column[run].tolist() for column in columns), strict=True)
            output.write(
                "".join(row % values for values in cells).encode(errors="backslashreplace")
            )


def _text_cell(text: str) -> str:
    _, dot, extension = text.rpartition(".")
    plain = (text[:1].isalnum() or text[:1] == "_") and dot and extension[:1].isalpha()
    return '"' + ("" if plain else "'") + text.replace('"', '""') + '"'
