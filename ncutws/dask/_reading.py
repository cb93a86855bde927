"""Reading Zarr and TIFF lazily."""

import dataclasses
import os
import threading
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np

from ncutws import io
from ncutws._checks import check_integer
from ncutws._extras import require
from ncutws._files import PathLike
from ncutws.dask._inputs import from_store
from ncutws.io._picture import UnsuitableError
from ncutws.io._reading import is_zarr, naming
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
    if os.path.isdir(path):
        with naming(path):
            return _read_zarr(Path(path).resolve(), side)
    with open(path, "rb") as file, naming(path):
        if (stack := open_tiff(file, series)) is not None:
            stack.check_data()
            parts = [from_store(_TiffSeries(path, stack.tiff, part), side) for part in stack.parts]
            return stack.interpret(da.stack(parts))
    picture = io.read_picture(path, series=series, max_pixels=max_pixels)
    alpha = None if picture.alpha is None else from_store(picture.alpha, side)
    return dataclasses.replace(picture, pixels=from_store(picture.pixels, side), alpha=alpha)  # type: ignore[arg-type]


def read_image(path: PathLike, **options: Any) -> da.Array:
    """The pixels of `read_picture`, channels last, with alpha as the fourth where there is one.

    Examples
    --------
    >>> import tempfile
    >>> from ncutws.dask import write_zarr
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_zarr(f"{folder}/labels.zarr", da.ones((4, 6), dtype=int, chunks=3))
    ...     int(read_image(f"{folder}/labels.zarr").sum())
    24
    """
    picture = read_picture(path, **options)
    pixels: Any = picture.pixels
    if picture.alpha is not None:
        pixels = pixels.reshape(*picture.shape, -1)
        pixels = da.concatenate([pixels, picture.alpha[..., np.newaxis]], axis=-1)
        pixels.channel_axis = "auto" if pixels.shape[-1] == 4 else "grey+alpha"
    else:
        pixels.channel_axis = picture.channel_axis
    return pixels


class _TiffSeries:
    """An array that opens its file where it is read, which may be on another machine."""

    def __init__(self, path: PathLike, tiff: Any, series: Any) -> None:
        self.path, self.index = os.path.abspath(path), tiff.series.index(series)
        self.shape, self.ndim, self.dtype = series.shape, series.ndim, series.dtype
        self.offset, self.stored_type = series.dataoffset, series.dtype.newbyteorder(tiff.byteorder)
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
                whole = np.memmap(self.path, self.stored_type, "r", self.offset, self.shape)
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


def _read_zarr(path: Path, side: int | None) -> io.Picture:
    zarr = require("zarr", "dask")
    if not is_zarr(path):
        raise UnsuitableError("a folder, but not a Zarr store")
    node, names, scales, unit = zarr.open(path, mode="r"), None, None, None
    if isinstance(node, zarr.Group):
        images = node.attrs.get("ome", node.attrs).get("multiscales")
        if images:
            finest, axes = images[0]["datasets"][0], images[0].get("axes", list("tczyx"))
            names = [axis if isinstance(axis, str) else axis["name"] for axis in axes]
            unit = None if isinstance(axes[-1], str) else axes[-1].get("unit")
            scales = next(
                (t["scale"] for t in finest.get("coordinateTransformations", ()) if "scale" in t),
                None,
            )
            node = node[finest["path"]]
        elif len(arrays := list(node.array_values())) == 1:
            node = arrays[0]
        else:
            raise UnsuitableError(f"a Zarr group; name one of {', '.join(sorted(node.keys()))}")
    names = names or getattr(node.metadata, "dimension_names", None)
    pixels: Any = from_store(node, side)
    if not names or not {"y", "x"} <= set(names := [str(name).lower() for name in names]):
        colour = pixels.ndim >= 3 and pixels.shape[-1] in (3, 4)
        if colour and pixels.shape[-1] == 4:
            return io.Picture(pixels[..., :3], -1, pixels[..., 3])
        return io.Picture(pixels, -1 if colour else None)
    kept = [axis for axis, name in enumerate(names) if pixels.shape[axis] > 1 or name in ("y", "x")]
    grid = [axis for axis in kept if names[axis] not in ("c", "channel", "band")]
    pixels = pixels[tuple(slice(None) if axis in kept else 0 for axis in range(pixels.ndim))]
    pixels = pixels.transpose(
        [kept.index(axis) for axis in sorted(kept, key=lambda axis: axis not in grid)]
    )
    spatial = scales and all(names[axis] in ("z", "y", "x") for axis in grid)
    spacing = tuple(float(scales[axis]) for axis in grid) if scales and spatial else None
    return io.Picture(pixels, -1 if len(kept) > len(grid) else None, None, spacing, unit)
