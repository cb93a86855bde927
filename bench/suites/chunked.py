"""The Dask path beside the same call in memory, of which it should reach a third.

Cases whose work does not depend on the image's type run on uint8 images only.
"""

import tempfile
from pathlib import Path

import dask.array as da
import numpy as np
import zarr

import ncutws
from bench.harness import Case

MARKERS = 500


def cases(data):
    if data.pixels < 1 << 20:
        return
    image, side = data.image, 128 if data.is_volume else 2048
    relief = ncutws.gradient(image)
    basins = ncutws.rainfall(relief)

    def case(name, *arrays, **in_memory):
        lazy = [da.from_array(array, side) for array in arrays]

        def ours():
            result = getattr(ncutws.dask, name)(*lazy)
            return result.persist() if isinstance(result, da.Array) else result

        peer = {"ncutws in memory": lambda: getattr(ncutws, name)(*arrays, **in_memory)}
        return Case(f"dask.{name}", ours, peer)

    yield case("gradient", image)
    yield case("region_graph", basins, image)
    if image.dtype == np.uint8:
        markers = np.zeros(relief.shape, np.int32)
        places = np.random.default_rng(0).choice(relief.size, MARKERS, replace=False)
        markers.flat[places] = np.arange(1, MARKERS + 1)
        yield case("rainfall", relief)
        yield case("watershed", relief, markers)
        yield case("segment", image, method="unfitted")
        yield from storage(da.from_array(basins, side))


def storage(labels):
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours.zarr"), Path(folder, "theirs.zarr")
        yield Case(
            "dask.write_zarr",
            lambda: ncutws.dask.write_zarr(ours, labels, overwrite=True),
            {"Dask": lambda: labels.to_zarr(theirs, overwrite=True)},
        )
        ncutws.dask.write_zarr(ours, labels, overwrite=True)
        yield Case(
            "dask.read_image",
            lambda: ncutws.dask.read_image(ours).persist(),
            {"Dask": lambda: da.from_zarr(zarr.open(ours, mode="r")).persist()},
        )
