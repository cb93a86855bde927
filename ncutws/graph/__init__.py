"""Graphs of regions, as arrays of edges: building, contracting, linking and flooding them."""

from ncutws.graph._edges import components, edges_within, neighbour_lists, sum_around
from ncutws.graph._flooding import dynamics, spanning_saddles, spread_labels
from ncutws.graph._linkage import (
    average_linkage,
    child_sums,
    link_basins,
    lowest_common_ancestors,
    merge_children,
    single_linkage,
    sink_small_regions,
)
from ncutws.graph._region_graph import RegionGraph, build_graph, region_graph
from ncutws.graph._summed import BorderGraph, SummedGraph

__all__ = [
    "BorderGraph",
    "RegionGraph",
    "SummedGraph",
    "average_linkage",
    "build_graph",
    "child_sums",
    "components",
    "dynamics",
    "edges_within",
    "link_basins",
    "lowest_common_ancestors",
    "merge_children",
    "neighbour_lists",
    "region_graph",
    "single_linkage",
    "sink_small_regions",
    "spanning_saddles",
    "spread_labels",
    "sum_around",
]
