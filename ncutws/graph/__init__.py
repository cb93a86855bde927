"""Graphs of regions, as arrays of edges: building, contracting, linking and flooding them."""

from ncutws._core.sets import components
from ncutws.graph._edges import edges_within, neighbour_lists, sum_around
from ncutws.graph._flooding import dynamics, spanning_saddles, spread_labels, water_levels
from ncutws.graph._large_linkage import link_basins
from ncutws.graph._linkage import (
    absorb_small,
    average_linkage,
    lowest_common_ancestors,
    merge_children,
    merge_roots,
    otsu_level,
    side_sums,
    single_linkage,
    sink_small_regions,
)
from ncutws.graph._region_graph import RegionGraph, build_graph, contact_areas, region_graph
from ncutws.graph._summed import BorderGraph, SummedGraph
from ncutws.graph._table import measure_labels, over_labelled_frames, region_table, tabulate

__all__ = [
    "BorderGraph",
    "RegionGraph",
    "SummedGraph",
    "absorb_small",
    "average_linkage",
    "build_graph",
    "components",
    "contact_areas",
    "dynamics",
    "edges_within",
    "link_basins",
    "lowest_common_ancestors",
    "measure_labels",
    "merge_children",
    "merge_roots",
    "neighbour_lists",
    "otsu_level",
    "over_labelled_frames",
    "region_graph",
    "region_table",
    "side_sums",
    "single_linkage",
    "sink_small_regions",
    "spanning_saddles",
    "spread_labels",
    "sum_around",
    "tabulate",
    "water_levels",
]
