"""Reading Zarr and TIFF lazily."""

import dataclasses
import os
import threading
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np

from ncutws import io
from ncutws._core.checks import check_integer
from ncutws._core.extras import require
from ncutws._core.files import PathLike
from ncutws._core.picture import described
from ncutws.dask._inputs import from_store
from ncutws.dask._zarr import read_zarr
from ncutws.io import _reading
from ncutws.io._refusals import naming
from ncutws.io._tiff import open_tiff


def read_picture(
    path: PathLike,
    *,
    chunk: int | None = None,
    series: int | None = None,
    max_pixels: int = io.MAX_PIXELS,
) -> io.Picture:
    """`ncutws.io.read_picture`, with pixels as a Dask array.

    Zarr (an array, or the finest level of an OME-Zarr image) and TIFF are read chunk by chunk.
    Other formats cannot be, and are decoded whole, up to `max_pixels`.

    Parameters
    ----------
    path : path
        On a cluster, every worker must find the file at the same absolute path.
    chunk : int, optional
        Pixels along a chunk's side, rounded up to whole stored tiles. By default a chunk has
        about 4 million pixels.
    series, max_pixels
        As in `ncutws.io.read_image`.
    """
    side = None if chunk is None else check_integer(chunk, "chunk")
    picture = _read_lazily(path, side, series)
    return picture or _chunked(io.read_picture(path, series=series, max_pixels=max_pixels), side)


def read_label_picture(
    path: PathLike, chunk: int | None, max_pixels: int, series: int | None = None
) -> io.Picture:
    """A mask or a label image, as in memory."""
    picture = _read_lazily(path, chunk, series, with_palette=False)
    return picture or _chunked(_reading.read_label_picture(path, max_pixels, series), chunk)


def _read_lazily(
    path: PathLike, side: int | None, series: int | None, with_palette: bool = True
) -> io.Picture | None:
    if os.path.isdir(path):
        with naming(path):
            picture = read_zarr(Path(path).resolve(), series, lambda array: from_store(array, side))
            return _reading.with_described_frames(picture)
    with open(path, "rb") as file, naming(path):
        stack = open_tiff(file, series)
        if stack is None or stack.needs_libtiff or (stack.shows_palette and not with_palette):
            return None
        stack.check_data()
        *parts, mask = (
            None if part is None else from_store(_TiffSeries(path, stack.tiff, part), side)
            for part in (*stack.parts, stack.mask_series)
        )
        picture = stack.interpret([part[stack.key] for part in parts], mask)  # type: ignore[index]
        return _reading.with_described_frames(picture)


def _chunked(picture: io.Picture, side: int | None) -> io.Picture:
    arrays = {name: getattr(picture, name) for name in ("pixels", "alpha", "valid")}
    lazy = {name: from_store(np.asarray(a), side) for name, a in arrays.items() if a is not None}
    return _reading.with_described_frames(dataclasses.replace(picture, **lazy))  # type: ignore[arg-type]


def read_image(path: PathLike, **options: Any) -> da.Array:
    """The pixels of `read_picture`, channels last, with any alpha behind them.

    The array remembers what its file says, but one that is derived from it does not.

    Examples
    --------
    >>> import tempfile
    >>> from ncutws.dask import write_zarr
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_zarr(f"{folder}/labels.zarr", da.ones((4, 6), dtype=int, chunks=3))
    ...     int(read_image(f"{folder}/labels.zarr").sum())
    24
    """
    return described(read_picture(path, **options))


class _TiffSeries:
    """An array that opens its file where it is read, which may be on another machine."""

    def __init__(self, path: PathLike, tiff: Any, series: Any) -> None:
        self.path, self.index = os.path.abspath(path), tiff.series.index(series)
        self.shape, self.ndim, self.dtype = series.shape, series.ndim, series.dtype
        self.offset, self.stored_type = series.dataoffset, series.dtype.newbyteorder(tiff.byteorder)
        self.data_path = os.path.abspath(series[0].parent.filehandle.path)  # OME may name another
        self.local = threading.local()
        self.chunks = None
        if self.offset is None:
            with series.aszarr(level=0) as store:
                self.chunks = require("zarr", "dask").open(store, mode="r").chunks

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "local"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, local=threading.local())

    def __getitem__(self, key: Any) -> np.ndarray:
        import tifffile

        with naming(self.path):
            if self.offset is not None:
                whole = np.memmap(self.data_path, self.stored_type, "r", self.offset, self.shape)
                return np.array(whole[key], self.dtype)
            if not hasattr(self.local, "array"):
                store = tifffile.imread(self.path, series=self.index, level=0, aszarr=True)
                self.local.array = _open_tiff_store(store)
            return self.local.array[key]


def _open_tiff_store(store: Any) -> Any:
    """Zarr 3.5 asks for parts of a chunk, which tifffile's store cannot decode."""
    zarr = require("zarr", "dask")

    class WholeChunks(zarr.storage.WrapperStore):  # type: ignore[name-defined]
        async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
            chunk = await store.get(key, prototype)
            if chunk is None or byte_range is None:
                return chunk
            return chunk[byte_range.start : byte_range.end]

    return zarr.open(WholeChunks(store), mode="r")
