"""Writing Zarr."""

import errno
import functools
from pathlib import Path
from typing import Any

import numpy as np

from ncutws._core.describe import label_picture
from ncutws._core.extras import require
from ncutws._core.files import PathLike, copy_permissions, partial_beside, uninterrupted
from ncutws._core.threads import using_workers
from ncutws.dask._blocks import compute
from ncutws.dask._inputs import as_chunked, check_dimensions
from ncutws.dask._zarr import label_attributes
from ncutws.io._reading import is_zarr

_STORED_SIDE = {2: 1024, 3: 128}


def write_zarr(
    path: PathLike,
    labels: Any,
    *,
    like: Any = None,
    overwrite: bool = False,
    workers: int | None = None,
    progress: bool = False,
) -> None:
    """Compute labels into a compressed OME-Zarr store, which appears once it is complete.

    The array itself is ``zarr.open(path)["0"]``. One of floats is written as an image.

    Parameters
    ----------
    path : path
        A local path, which every worker of a cluster must share. For object storage, use the Dask
        array's own ``to_zarr``.
    labels : ([T,] [D,] H, W) Dask array
        Those straight from `segment` or a cut bring their image's axes and scale.
    like : Picture, xarray or array from `read_image`, optional
        The image whose axes and scale any other labels get.
    overwrite : bool
        Replace a Zarr store at `path`. Nothing else is ever replaced.
    workers, progress
        As in `rainfall`.
    """
    zarr, array, path = require("zarr", "dask"), as_chunked(labels, "labels"), Path(path).absolute()
    picture = label_picture(labels, array, like, as_array=as_chunked)
    check_dimensions(picture.frame_shape, "labels")
    if path.exists() and not (overwrite and is_zarr(path)):
        advice = "pass overwrite=True to replace it" if is_zarr(path) else "it is no Zarr store"
        raise FileExistsError(errno.EEXIST, f"exists; {advice}", str(path))
    # Tasks must write whole stored chunks, or they would overwrite each other.
    sizes = [max(sizes) for sizes in array.chunks]
    array, limit = array.rechunk(sizes), _STORED_SIDE[len(picture.frame_shape)]
    stored = [limit if size % limit == 0 else size for size in sizes]
    with partial_beside(path) as partial, using_workers(workers):
        with uninterrupted():
            group = zarr.create_group(partial, attributes=label_attributes(picture))
            copy_permissions(path, partial)
            group.create_array(
                "0",
                shape=array.shape,
                chunks=tuple(stored),
                dtype=array.dtype,
                compressors=zarr.codecs.BloscCodec(cname="lz4", shuffle="shuffle"),
                dimension_names=tuple(picture.axes.lower()),
            )
        write = functools.partial(_write, str(partial / "0"), sizes)
        writes = array.map_blocks(write, chunks=(1,) * array.ndim, meta=np.empty((0,) * array.ndim))
        compute(writes, title="writing", progress=progress)
        with partial_beside(path) as old, uninterrupted():
            try:
                if path.exists():
                    path.rename(old)
                partial.rename(path)
            finally:
                if not path.exists() and old.exists():
                    old.rename(path)


def _write(
    path: str, sizes: list[int], labels: np.ndarray, block_id: tuple[int, ...]
) -> np.ndarray:
    place = tuple(slice(i * size, (i + 1) * size) for i, size in zip(block_id, sizes, strict=True))
    # Opened by each task, so that a worker which cannot see the folder fails, and loses nothing.
    with uninterrupted():
        require("zarr", "dask").open_array(path, mode="r+")[place] = labels
    return np.zeros((1,) * labels.ndim)
