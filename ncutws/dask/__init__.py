"""Images larger than memory, chunk by chunk on Dask, with the results of the whole array.

Work runs on Dask's threads, or on a ``distributed`` cluster while a client is active. Each
function reads its input to settle what crosses the chunks, and returns lazy labels.
"""

import scipy.linalg  # noqa: F401  (first: two threads that reach it indirectly can deadlock)

from ncutws._core.extras import require

require("dask.array", "dask")

from ncutws.dask._gradient import gradient  # noqa: E402
from ncutws.dask._graph import ChunkedGraph, region_graph  # noqa: E402
from ncutws.dask._hierarchy import ChunkedHierarchy, build_hierarchy, segment  # noqa: E402
from ncutws.dask._objects import distance_transform, segment_nuclei, split_objects  # noqa: E402
from ncutws.dask._rainfall import rainfall  # noqa: E402
from ncutws.dask._reading import read_image, read_picture  # noqa: E402
from ncutws.dask._table import region_table  # noqa: E402
from ncutws.dask._watershed import watershed  # noqa: E402
from ncutws.dask._writing import write_zarr  # noqa: E402

__all__ = [
    "ChunkedGraph",
    "ChunkedHierarchy",
    "build_hierarchy",
    "distance_transform",
    "gradient",
    "rainfall",
    "read_image",
    "read_picture",
    "region_graph",
    "region_table",
    "segment",
    "segment_nuclei",
    "split_objects",
    "watershed",
    "write_zarr",
]
