"""Filling a (cues, edges) table. Its rows up to the border's length still need their logarithm."""

import itertools
from typing import Any

import numpy as np

from ncutws._core._kernels.grouping import filled
from ncutws._core.jit import float_kernel, routine
from ncutws.methods.default._kernels.cues import (
    continuations,
    diffuse,
    histogram_distances,
    share_flows,
)
from ncutws.methods.default._kernels.features import CREST, DIRECTION, HISTOGRAMS, SCORES
from ncutws.methods.default._kernels.traits import (
    COLOUR,
    SHAPE,
    TEXTURE,
    TRAITS,
    region_traits,
    side_traits,
)

# The groups that every stage has, and their rows.
FIRST_CUES = {"histograms": HISTOGRAMS + 2, "diffusion": HISTOGRAMS + 2, "gradient": DIRECTION}
FIRST_CUES |= {"border": 3, "continuity": 3, "scene": 5}
FIRST_CUES |= {"shape": 2 * SHAPE, "colour": 2 * COLOUR, "texture": 2 * TEXTURE, "alignment": 2}
_DIFFUSION, _GRADIENT, _BORDER, _CONTINUITY, _SCENE, _SIDES, *_, _LATER = itertools.accumulate(
    FIRST_CUES.values()
)

_DIFFUSION_STEPS = 3
_MARKER_AREAS = (np.float32(1000), np.float32(10_000))  # pixels for each random marker

Graph = tuple[Any, ...]  # edges, their `neighbour_lists`, lengths and scores, and the nodes' areas


@float_kernel
def own_cues(
    borders: np.ndarray,
    lengths: np.ndarray,
    scene: np.ndarray,
    outlook: np.ndarray,
    scores: np.ndarray,
    table: np.ndarray,
) -> None:
    """What needs no other border, and its latest score. Before any stage, that is its crest."""
    real, stage = np.float32, borders.shape[1] - SCORES
    for row in range(len(scene)):
        for edge in range(len(lengths)):
            table[_SCENE + row, edge] = scene[row]
    for edge in range(len(lengths)):
        sums, share = borders[edge], real(1) / lengths[edge]
        for column in range(DIRECTION):
            table[_GRADIENT + column, edge] = sums[column] * share + real(0.001)
        across, slant = sums[DIRECTION] * share, sums[DIRECTION + 1] * share
        table[_BORDER, edge], table[_BORDER + 2, edge] = lengths[edge], across
        table[_BORDER + 1, edge] = np.sqrt(across * across + slant * slant)
        crest = sums[CREST] * share
        scores[edge] = sums[len(sums) - 1] * share if stage else crest / (crest + real(0.03))
    for edge in range(len(lengths) if stage else 0):
        for earlier in range(stage):
            table[_LATER + earlier, edge] = borders[edge, SCORES + earlier] / lengths[edge]
        row, lesser, greater = _LATER + stage, outlook[1, edge], outlook[2, edge]
        table[row, edge] = np.log(scores[edge] + real(0.003))
        table[row + 1, edge] = np.log(real(1.003) - scores[edge])
        table[row + 2, edge] = outlook[0, edge]
        table[row + 3, edge], table[row + 4, edge] = np.log(lesser), np.log(greater)
        # The stochastic watershed's closed form: the chance of a marker on either side.
        for index in range(2):
            area = _MARKER_AREAS[index]
            chance = (real(1) - np.exp(-lesser / area)) * (
                real(1) - np.exp(-min(greater / area, real(30)))
            )
            table[row + 5 + index, edge] = chance


@routine
def compare_sides(
    graph: Graph,
    moments: np.ndarray,
    histograms: np.ndarray,
    borders: np.ndarray,
    table: np.ndarray,
) -> None:
    edges, lists, lengths, scores, areas = graph
    continuations(lists, scores, filled(len(areas), np.float32(-1)), table[_CONTINUITY:])
    outlines, scored = filled(len(areas), np.float32(0)), filled(len(areas), np.float32(0))
    direction = np.empty((2, len(edges)), np.float32)
    for edge in range(len(edges)):
        for end in range(2):
            outlines[np.uintp(edges[edge, end])] += lengths[edge]
            scored[np.uintp(edges[edge, end])] += lengths[edge] * scores[edge]
            direction[end, edge] = borders[edge, DIRECTION + end] / lengths[edge]
    traits = np.empty((len(areas), TRAITS + 2), np.float32)
    region_traits(moments, histograms, (outlines, scored), traits)
    side_traits(edges, traits, areas, direction, table[_SIDES:])


@routine
def compare_histograms(graph: Graph, sums: np.ndarray, table: np.ndarray) -> None:
    """Differences across each border, then those after spreading through the weak borders."""
    (edges, lists, lengths, scores, areas), (nodes, width) = graph, sums.shape
    shares = np.empty(2 * len(edges), np.float32)
    share_flows(lists, lengths, scores, areas, shares)
    histograms, spare = np.empty((nodes, width), np.float32), np.empty((nodes, width), np.float32)
    for node in range(nodes):
        share = np.float32(1) / areas[node]
        for column in range(width):
            histograms[node, column] = sums[node, column] * share
    centres, row = np.empty((nodes, 3), np.float32), np.empty(width, np.float32)
    for steps, first in ((0, 0), (_DIFFUSION_STEPS, _DIFFUSION)):
        for _ in range(steps):
            diffuse(histograms, lists, shares, spare)
            histograms, spare = spare, histograms
        histogram_distances(histograms, edges, (spare, centres, row), table[first:])
