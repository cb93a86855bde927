"""The Dask path beside the same call in memory, of which it should reach a third."""

import dask.array as da

import ncutws
from bench.harness import Case


def cases(data):
    if data.pixels < 1 << 20:
        return
    relief = ncutws.gradient(data.image)
    basins = ncutws.rainfall(relief)
    side = 128 if data.is_volume else 2048
    lazy_relief, lazy_basins = da.from_array(relief, side), da.from_array(basins, side)
    lazy_image = da.from_array(data.image, (side, side, side))
    yield Case(
        "dask.rainfall",
        lambda: ncutws.dask.rainfall(lazy_relief).persist(),
        {"ncutws in memory": lambda: ncutws.rainfall(relief)},
    )
    yield Case(
        "dask.region_graph",
        lambda: ncutws.dask.region_graph(lazy_basins, lazy_image),
        {"ncutws in memory": lambda: ncutws.region_graph(basins, data.image)},
    )
    yield Case(
        "dask.segment",
        lambda: ncutws.dask.segment(lazy_image).persist(),
        {"ncutws in memory": lambda: ncutws.segment(data.image, method="unfitted")},
    )
