"""Filling a (cues, edges) table. Its rows up to the border's length still need their logarithm."""

import itertools
from typing import Any

import numpy as np

from ncutws._core._kernels.grouping import fill
from ncutws._core.jit import float_kernel, kernel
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
        row, lesser, greater = _LATER + stage, outlook[edge, 1], outlook[edge, 2]
        table[row, edge] = np.log(scores[edge] + real(0.003))
        table[row + 1, edge] = np.log(real(1.003) - scores[edge])
        table[row + 2, edge] = outlook[edge, 0]
        table[row + 3, edge], table[row + 4, edge] = np.log(lesser), np.log(greater)
        # The stochastic watershed's closed form: the chance of a marker on either side.
        for index in range(2):
            area = _MARKER_AREAS[index]
            chance = (real(1) - np.exp(-lesser / area)) * (
                real(1) - np.exp(-min(greater / area, real(30)))
            )
            table[row + 5 + index, edge] = chance


@kernel
def compare_sides(
    graph: Graph,
    moments: np.ndarray,
    histograms: np.ndarray,
    borders: np.ndarray,
    scratch: tuple[np.ndarray, ...],
    table: np.ndarray,
) -> None:
    """`scratch` is (3, n), (2, E) and (n, TRAITS + 2)."""
    edges, lists, lengths, scores, areas = graph
    rows, direction, traits = scratch
    marks, outlines, scored = rows[0], rows[1], rows[2]
    for row, value in ((marks, -1), (outlines, 0), (scored, 0)):
        fill(row, np.float32(value))
    continuations(lists, scores, marks, table[_CONTINUITY:])
    for edge in range(len(edges)):
        for end in range(2):
            outlines[np.uintp(edges[edge, end])] += lengths[edge]
            scored[np.uintp(edges[edge, end])] += lengths[edge] * scores[edge]
            direction[end, edge] = borders[edge, DIRECTION + end] / lengths[edge]
    region_traits(moments, histograms, (outlines, scored), traits)
    side_traits(edges, traits, areas, direction, table[_SIDES:])


@kernel
def compare_histograms(
    graph: Graph, sums: np.ndarray, scratch: tuple[np.ndarray, ...], table: np.ndarray
) -> None:
    """Differences across each border, then those after spreading through the weak borders.

    `scratch` is twice like the `sums`, then (n, 3), a row of the sums, and 2E.
    """
    (edges, lists, lengths, scores, areas), (nodes, width) = graph, sums.shape
    histograms, spare, centres, row, shares = scratch
    share_flows(lists, lengths, scores, areas, shares)
    for node in range(nodes):
        share = np.float32(1) / areas[node]
        for column in range(width):
            histograms[node, column] = sums[node, column] * share
    for steps, first in ((0, 0), (_DIFFUSION_STEPS, _DIFFUSION)):
        for _ in range(steps):
            diffuse(histograms, lists, shares, spare)
            histograms, spare = spare, histograms
        histogram_distances(histograms, edges, (spare, centres, row), table[first:])
