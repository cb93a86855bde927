"""What a combiner sees of each border: a (cues, edges) table, with named groups of rows."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from ncutws._core.threads import side_by_side
from ncutws.graph import neighbour_lists, sum_around
from ncutws.methods.default._kernels import cues as kernels
from ncutws.methods.default._kernels import traits
from ncutws.methods.default._kernels.cues import Lists
from ncutws.methods.default._kernels.features import GRAIN, HISTOGRAMS
from ncutws.methods.default.features import CREST, DIRECTION, SCORES, STEPS, Regions

_DIFFUSION_STEPS = 3
_MARKER_AREAS = np.array([[[1000]], [[10_000]]], np.float32)  # pixels for each random marker
_PARALLEL_EDGES = 3000


@dataclass(frozen=True)
class Outlook:
    """Where the two sides of each border would have met, had the last stage merged to the end."""

    levels: np.ndarray
    sides: np.ndarray  # (2, E) areas of the two regions then


@functools.cache
def cue_rows(stage: int) -> dict[str, slice]:
    """The rows of each group of cues."""
    sizes = {"histograms": HISTOGRAMS + 2, "diffusion": HISTOGRAMS + 2, "gradient": 8}
    sizes |= {"border": 3, "continuity": 3, "scene": 5}
    sizes |= {"shape": 2 * traits.SHAPE, "colour": 2 * traits.COLOUR, "texture": 2 * traits.TEXTURE}
    sizes |= {"alignment": 2}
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
    return np.log(numbers + 0.002)[:, np.newaxis]


def describe_borders(regions: Regions, scene: np.ndarray, outlook: Outlook | None) -> np.ndarray:
    means = np.divide(regions.borders.T, regions.lengths, order="C")
    scores = means[CREST] / (means[CREST] + 0.03) if outlook is None else means[-1]
    lists = neighbour_lists(regions.edges, len(regions))
    rows = cue_rows(len(means[SCORES]))
    table = np.empty((next(reversed(rows.values())).stop, len(scores)), np.float32)

    def histogram_cues() -> None:
        _compare_histograms(regions, scores, lists, table[: rows["diffusion"].stop])

    def local_cues() -> None:
        direction = means[DIRECTION]
        np.log(means[STEPS] + 0.001, out=table[rows["gradient"]])
        straightness = np.sqrt(direction[0] ** 2 + direction[1] ** 2)
        table[rows["border"]] = np.log(regions.lengths), straightness, direction[0]
        marks = np.full(len(regions), -1, np.float32)
        kernels.continuations(lists, scores, marks, table[rows["continuity"]])
        table[rows["scene"]] = scene
        _compare_sides(regions, scores, direction, table[rows["shape"].start :])
        if outlook is not None:
            table[rows["scores"]] = *means[SCORES], np.log(scores + 0.003), np.log(1.003 - scores)
            table[rows["outlook"]] = outlook.levels, *np.log(outlook.sides)
            # The stochastic watershed's closed form: the chance of a marker on either side.
            marked = 1 - np.exp(outlook.sides / -_MARKER_AREAS)
            np.multiply(marked[:, 0], marked[:, 1], out=table[rows["stochastic"]])

    side_by_side(histogram_cues, local_cues, worthwhile=len(scores) > _PARALLEL_EDGES)
    return table


def _compare_sides(
    regions: Regions, scores: np.ndarray, direction: np.ndarray, result: np.ndarray
) -> None:
    nodes, edges, lengths = len(regions), regions.edges, regions.lengths
    outlines = sum_around(edges, lengths, nodes), sum_around(edges, lengths * scores, nodes)
    found = np.empty((nodes, traits.TRAITS + 2), np.float32)
    traits.region_traits(regions.moments, regions.histograms, outlines, found)
    traits.side_traits(edges, found, regions.areas, direction, result)


def _compare_histograms(
    regions: Regions, scores: np.ndarray, lists: Lists, result: np.ndarray
) -> None:
    """Differences across each border, then those after spreading through the weak borders."""
    shares = np.empty(2 * len(scores), np.float32)
    kernels.share_flows(lists, regions.lengths, scores, regions.areas, shares)
    histograms = regions.histograms * (1 / regions.areas)[:, np.newaxis]
    spare = np.empty_like(histograms)
    scratch = np.empty((len(regions), 3), np.float32), np.empty(spare.shape[1], np.float32)
    kernels.histogram_distances(histograms, regions.edges, (spare, *scratch), result)
    for _ in range(_DIFFUSION_STEPS):
        kernels.diffuse(histograms, lists, shares, spare)
        histograms, spare = spare, histograms
    diffused = result[len(result) // 2 :]
    kernels.histogram_distances(histograms, regions.edges, (spare, *scratch), diffused)
    result += 1e-3
    np.log(result, out=result)
