"""What a combiner sees of each border: named groups of (cues, edges) rows."""

from dataclasses import dataclass

import numpy as np

from ncutws._kernels import survey as columns
from ncutws._kernels.cues import continuations, diffuse, group_distances
from ncutws._threads import parallel_map
from ncutws.edges import neighbour_lists, sum_around, sum_by
from ncutws.fitted.survey import CREST, DIRECTION, SCORES, STEPS, Regions

Cues = dict[str, np.ndarray]

_DIFFUSION_STEPS = 3
_MARKER_AREAS = np.array([[[1000]], [[10_000]]], np.float32)  # pixels for each random marker
_ANGLES = np.array([np.cos(np.arange(8) * np.pi / 4), np.sin(np.arange(8) * np.pi / 4)], "f4")
_SOFT_DIRECTIONS = slice(3 * columns.BINS + 8, 4 * columns.BINS)
_BIN_CENTRES = np.kron(np.eye(3), np.arange(columns.BINS)).astype(np.float32)
_PARALLEL_EDGES = 3000


@dataclass(frozen=True)
class Outlook:
    """Where the two sides of each border would have met, had the last stage merged to the end."""

    levels: np.ndarray
    sides: np.ndarray  # (2, E) areas of the two regions then


def describe_scene(regions: Regions) -> np.ndarray:
    """Contrast, grain, noise and colourfulness of the whole image."""
    mean = regions.moments.sum(axis=0) / regions.moments[:, columns.AREA].sum()
    grains = regions.moments[:, columns.GRAIN] / regions.areas
    noise = np.partition(grains, len(grains) // 20)[len(grains) // 20]
    numbers = [mean[columns.SLOPE], mean[columns.GRAIN], noise, *np.sqrt(_variances(mean))]
    return np.log(np.array(numbers, np.float32) + 0.002)[:, np.newaxis]


def describe_borders(regions: Regions, scene: np.ndarray, outlook: Outlook | None) -> Cues:
    means = np.divide(regions.borders.T, regions.lengths, order="C")
    scores = means[CREST] / (means[CREST] + 0.03) if outlook is None else means[-1]
    lists = neighbour_lists(regions.edges, len(regions))

    def local_cues() -> Cues:
        direction = means[DIRECTION]
        straightness = np.sqrt(direction[0] ** 2 + direction[1] ** 2)
        junctions = np.empty((3, len(scores)), np.float32)
        continuations(*lists, scores, np.full(len(regions), -1, np.float32), junctions)
        cues = {
            "gradient": np.log(means[STEPS] + 0.001),
            "border": np.array([np.log(regions.lengths), straightness, direction[0]]),
            "continuity": junctions,
            "scene": np.broadcast_to(scene, (len(scene), len(scores))),
            **_region_cues(regions, scores, direction),
        }
        if outlook is not None:
            odds = np.log([scores + 0.003, 1.003 - scores])
            cues["scores"] = np.concatenate([means[SCORES], odds])
            cues |= _outlook_cues(outlook)
        return cues

    jobs = [lambda: _histogram_cues(regions, scores, lists), local_cues]
    if len(scores) < _PARALLEL_EDGES:
        return jobs[0]() | jobs[1]()
    histogram_cues, cues = parallel_map(lambda job: job(), jobs)
    return histogram_cues | cues


def _variances(means: np.ndarray) -> np.ndarray:
    """Of lightness and of chroma, from mean moments along the first axis."""
    light = means[columns.LIGHT_SQUARED] - means[columns.LIGHT] ** 2
    chroma = means[columns.CHROMA_SQUARED] - means[columns.CHROMA_A] ** 2
    return np.abs([light, chroma - means[columns.CHROMA_B] ** 2])


def _region_cues(regions: Regions, scores: np.ndarray, direction: np.ndarray) -> Cues:
    """Traits of the smaller side, then of the larger."""
    areas = regions.areas
    means = np.divide(regions.moments.T, areas, order="C")
    inner = sum_around(regions.edges, regions.lengths, len(areas)) + 1
    perimeter = inner + regions.moments[:, columns.FRAME]
    tall = means[columns.ROW_SQUARED] - means[columns.ROW] ** 2
    wide = means[columns.COLUMN_SQUARED] - means[columns.COLUMN] ** 2
    slant = means[columns.ROW_COLUMN] - means[columns.ROW] * means[columns.COLUMN]
    extent = tall + wide + 1
    elongation = np.sqrt((tall - wide) ** 2 + 4 * slant**2) / extent
    rim = sum_around(regions.edges, regions.lengths * scores, len(areas)) / inner
    directions = regions.histograms[:, _SOFT_DIRECTIONS].T
    grain = _ANGLES @ directions / (np.ones(8, np.float32) @ directions + 0.05 * areas)
    roughness = np.concatenate([_variances(means), means[[columns.SLOPE, columns.GRAIN]]])
    traits = {
        "shape": [*np.log([areas, perimeter, extent]), inner / perimeter, elongation, rim],
        "colour": means[columns.LIGHT : columns.CHROMA_B + 1],
        "texture": [*np.log(roughness + 3e-4), np.sqrt(grain[0] ** 2 + grain[1] ** 2)],
    }

    first, second = regions.edges.T.astype(np.intp, order="C")
    swap = (areas[first] > areas[second]) * (second - first)
    sides = np.array([first + swap, second - swap])
    cues = {
        name: np.asarray(rows, np.float32).take(sides, axis=1).reshape(-1, len(scores))
        for name, rows in traits.items()
    }
    cues["alignment"] = grain[0].take(sides) * direction[0] + grain[1].take(sides) * direction[1]
    return cues


def _histogram_cues(regions: Regions, scores: np.ndarray, lists: tuple[np.ndarray, ...]) -> Cues:
    """Differences across each border, also after spreading through the weak borders around."""
    starts, neighbours, through = lists
    areas = regions.areas
    owners = np.repeat(np.arange(len(regions), dtype=np.int32), np.diff(starts))
    openings = regions.lengths * ((1 - scores) ** 2 + 0.02)
    flows = openings.take(through) * np.sqrt(areas).take(neighbours)
    shares = flows / (sum_by(owners, flows, len(regions)) + 0.6 * areas).take(owners)

    histograms = regions.histograms * (1 / areas)[:, np.newaxis]
    spare = np.empty_like(histograms)
    own = _histogram_distances(histograms, regions.edges, spare)
    for _ in range(_DIFFUSION_STEPS):
        diffuse(histograms, starts, neighbours, shares, spare)
        histograms, spare = spare, histograms
    return {"histograms": own, "diffusion": _histogram_distances(histograms, regions.edges, spare)}


def _histogram_distances(
    histograms: np.ndarray, edges: np.ndarray, spare: np.ndarray
) -> np.ndarray:
    """Hellinger's distance for each histogram, then the shifts of the three colour ones."""
    distances = np.empty((columns.HISTOGRAMS + 2, len(edges)), np.float32)
    np.sqrt(np.abs(histograms, out=spare), out=spare)
    group_distances(spare.reshape(len(spare), columns.HISTOGRAMS, -1), edges, distances)
    centres = _BIN_CENTRES @ histograms[:, : 3 * columns.BINS].T
    shifts = (centres.take(edges[:, 0], axis=1) - centres.take(edges[:, 1], axis=1)) ** 2
    distances[-2:] = shifts[0], shifts[1] + shifts[2]
    distances += 1e-3
    return np.log(distances, out=distances)


def _outlook_cues(outlook: Outlook) -> Cues:
    # The stochastic watershed's closed form: the chance of a marker on either side.
    separated = (1 - np.exp(-outlook.sides / _MARKER_AREAS)).prod(axis=1)
    return {"outlook": np.array([outlook.levels, *np.log(outlook.sides)]), "stochastic": separated}
