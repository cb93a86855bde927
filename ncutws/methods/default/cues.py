"""What a combiner sees of each border: a (cues, edges) table, with named groups of rows."""

import functools
import itertools

import numpy as np

from ncutws._core import memory
from ncutws._core.checks import frozen
from ncutws._core.threads import side_by_side
from ncutws.graph import neighbour_lists
from ncutws.methods.default._kernels import tables, traits
from ncutws.methods.default._kernels.features import GRAIN, SCORES
from ncutws.methods.default.features import Regions

_PARALLEL_EDGES = 3000


@functools.cache
def cue_rows(stage: int) -> dict[str, slice]:
    """The rows of each group of cues."""
    sizes = dict(tables.FIRST_CUES)
    if stage:
        sizes |= {"scores": stage + 2, "outlook": 3, "stochastic": 2}
    ends = itertools.accumulate(sizes.values())
    return {name: slice(end - sizes[name], end) for name, end in zip(sizes, ends, strict=True)}


def describe_scene(regions: Regions) -> np.ndarray:
    """Contrast, grain, noise and colourfulness of the whole image."""
    light, chroma, slope, grain = traits.roughness(regions.moments.sum(axis=0))
    grains = regions.moments[:, GRAIN] / regions.areas
    noise = np.partition(grains, len(grains) // 20)[len(grains) // 20]
    numbers = np.array([slope, grain, noise, light**0.5, chroma**0.5], np.float32)
    return np.log(numbers + 0.002)


def describe_borders(regions: Regions, scene: np.ndarray, outlook: np.ndarray) -> np.ndarray:
    """`outlook` has the level and the areas at which the last stage would have merged each."""
    edges, rows = frozen(regions.edges), cue_rows(regions.borders.shape[1] - SCORES)
    table = memory.empty((next(reversed(rows.values())).stop, len(edges)), np.float32)
    lists, scores = neighbour_lists(edges, len(regions)), np.empty(len(edges), np.float32)
    tables.own_cues(regions.borders, regions.lengths, scene, outlook, scores, table)
    graph = edges, lists, regions.lengths, scores, regions.areas
    (nodes, width), count = regions.histograms.shape, len(edges)

    def compare_histograms() -> None:
        scratch = _floats((nodes, width), (nodes, width), (nodes, 3), width, 2 * count)
        tables.compare_histograms(graph, regions.histograms, scratch, table)

    def compare_sides() -> None:
        scratch = _floats((3, nodes), (2, count), (nodes, traits.TRAITS + 2))
        tables.compare_sides(
            graph, regions.moments, regions.histograms, regions.borders, scratch, table
        )

    side_by_side(compare_histograms, compare_sides, worthwhile=count > _PARALLEL_EDGES)
    logged = table[: rows["border"].start + 1]
    np.log(logged, out=logged)
    return table


def _floats(*shapes: memory.Shape) -> tuple[np.ndarray, ...]:
    return tuple(memory.empty(shape, np.float32) for shape in shapes)
