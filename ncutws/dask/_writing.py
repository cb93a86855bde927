"""Writing Zarr."""

import errno
from pathlib import Path
from typing import Any

import numpy as np

from ncutws._extras import require
from ncutws._files import PathLike, partial_beside
from ncutws._threads import using_workers
from ncutws.dask._blocks import Block, Tiling, compute
from ncutws.dask._inputs import as_grid
from ncutws.io._reading import is_zarr

_STORED_SIDE = {2: 1024, 3: 128}


def write_zarr(
    path: PathLike,
    labels: Any,
    *,
    overwrite: bool = False,
    workers: int | None = None,
    progress: bool = False,
) -> None:
    """Compute a 2-D or 3-D array into a compressed Zarr array, which appears once it is complete.

    Parameters
    ----------
    path : path
        A local path, which every worker of a cluster must share. For object storage, use the Dask
        array's own ``to_zarr``.
    labels : Dask array
    overwrite : bool
        Replace a Zarr store at `path`. Nothing else is ever replaced.
    workers, progress
        As in `rainfall`.
    """
    zarr, array, path = require("zarr", "dask"), as_grid(labels, "labels"), Path(path).absolute()
    if path.exists() and not (overwrite and is_zarr(path)):
        advice = "pass overwrite=True to replace it" if is_zarr(path) else "it is no Zarr store"
        raise FileExistsError(errno.EEXIST, f"exists; {advice}", str(path))
    # Tasks must write whole stored chunks, or they would overwrite each other.
    sizes = [max(sizes) for sizes in array.chunks]
    array, limit = array.rechunk(sizes), _STORED_SIDE[array.ndim]
    stored = [limit if size % limit == 0 else size for size in sizes]
    with partial_beside(path) as partial, using_workers(workers):
        zarr.create_array(
            partial,
            shape=array.shape,
            chunks=tuple(stored),
            dtype=array.dtype,
            compressors=zarr.codecs.BloscCodec(cname="lz4", shuffle="shuffle"),
            dimension_names=tuple("zyx"[-array.ndim :]),
        )
        tiling = Tiling(array.chunks)
        writes = tiling.gather(_write, array, data=np.full(tiling.counts, str(partial), object))
        compute(writes, title="writing", progress=progress)
        with partial_beside(path) as old:
            if path.exists():
                path.rename(old)
            partial.rename(path)


def _write(block: Block, labels: np.ndarray) -> None:
    # Opened by each task, so that a worker which cannot see the folder fails, and loses nothing.
    require("zarr", "dask").open_array(block.data, mode="r+")[block.place] = labels
