"""Rainfall, borders, sums over regions and flooding: the other half of the pixel interface."""

from ncutws.basins._borders import (
    Borders,
    exact_in_float64,
    find_borders,
    find_saddles,
    merge_contacts,
)
from ncutws.basins._cracks import Cracks, list_faces
from ncutws.basins._flooding import dissolve_basins, separate_labels, split_basins
from ncutws.basins._measures import DIRECTIONS, Measures, measure_shapes
from ncutws.basins._pieces import Pieces
from ncutws.basins._rainfall import face_basins, find_basins, rainfall
from ncutws.basins._sums import (
    basin_floors,
    find_boxes,
    measure_regions,
    sum_channels,
    sum_pixels,
    without_gaps,
)
from ncutws.basins._window import HALO, Step, Window, layers, local_labels

__all__ = [
    "DIRECTIONS",
    "HALO",
    "Borders",
    "Cracks",
    "Measures",
    "Pieces",
    "Step",
    "Window",
    "basin_floors",
    "dissolve_basins",
    "exact_in_float64",
    "face_basins",
    "find_basins",
    "find_borders",
    "find_boxes",
    "find_saddles",
    "layers",
    "list_faces",
    "local_labels",
    "measure_regions",
    "measure_shapes",
    "merge_contacts",
    "rainfall",
    "separate_labels",
    "split_basins",
    "sum_channels",
    "sum_pixels",
    "without_gaps",
]
