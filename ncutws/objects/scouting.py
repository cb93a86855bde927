"""A first look at an image: its stain, the size of its nuclei, and whether it holds only noise."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ncutws._core import memory
from ncutws._core.grid import Grid
from ncutws.features import Levels
from ncutws.objects.network import predict
from ncutws.objects.sighting import LEAST_DIAMETER, Sighting, read
from ncutws.objects.stains import Stain, find_stain

# The usual, the least and the greatest diameter in pixels: others are scaled to the first.
_DIAMETERS = {"fluorescent": (19, 10, 23), "stained": (28, 22, 40)}
_GLANCE = 256  # pixels along a side of the thumbnail, and of a probe
_PROBES, _SLICES = 3, 8
_HUSH = 0.02  # what is left of the contrast of a field that shows only noise


def scout(
    pixels: Any,
    mask: Any,
    grid: Grid,
    levels: Levels,
    diameter: float | None,
    stained: bool | None,
    fetch: Callable[[Any], np.ndarray] = np.asarray,
) -> Sighting:
    """Of (*shape, channels) pixels in any kind of array, of which `fetch` reads small parts."""
    stride = max(1, round(math.sqrt(math.prod(grid.shape[-2:])) / _GLANCE))
    layers = [slice(d // _SLICES // 2, None, -(-d // _SLICES)) for d in grid.shape[:-2]]
    thumbnail, inside = read(pixels, mask, (*layers, *[slice(None, None, stride)] * 2), fetch)
    values = thumbnail[inside] if inside is not None and inside.any() else thumbnail
    values = values.reshape(-1, thumbnail.shape[-1])
    values = np.nan_to_num(values[:: len(values) // 10_000 | 1])
    ground = np.sort(values, axis=0, kind="stable")[len(values) // 2]
    sighting = Sighting(
        grid, levels, Stain.plain(len(ground)), ground, _DIAMETERS["fluorescent"][0]
    )
    light = memory.empty(thumbnail.shape)
    sighting.filled(thumbnail, inside).clip(levels.black, levels.white, out=light)
    light -= ground
    light = light @ np.full(len(ground), 1 / (np.max(levels.white - levels.black) or 1))
    slices = itertools.product(
        *(range(d)[part] for d, part in zip(grid.shape, layers, strict=False))
    )
    lights = dict(zip(slices, light.reshape(-1, *light.shape[-2:]), strict=True))

    def probes(probe: Sighting) -> Iterator[np.ndarray]:
        for z, seen in _busiest(probe, lights, stride):
            yield probe.planes(pixels[z], None if mask is None else mask[z], (0, 0), seen, fetch)

    is_blank = not levels.is_sparse and all(map(_is_noise, lights.values()))
    if is_blank and stride > 1:  # nuclei may have fallen between the thumbnail's pixels
        is_blank = all(_is_noise(planes[..., 0]) for planes in probes(sighting))
    if is_blank:  # still, a rare nucleus may lie where nothing has looked
        return replace(
            sighting,
            stain=Stain.plain(
                len(ground), ground, _HUSH / (np.max(levels.white - levels.black) or 1)
            ),
        )
    sighting = replace(
        sighting, stain=find_stain(values, levels.black.min(), levels.white.max(), stained)
    )

    def look(step: float) -> float:
        found = [
            predict(sighting.stain.kind, each) for each in probes(replace(sighting, step=step))
        ]
        return _usual_size(found, step, max(grid.shape[-2:]))

    usual, least, greatest = _DIAMETERS[sighting.stain.kind]
    if diameter is None:  # the network tells sizes of 2 to 100 pixels, so one look mostly does
        diameter = look(4)
        if diameter > 4 * 60 or (not diameter and min(grid.shape[-2:]) > 4 * _GLANCE):
            diameter = look(16) or diameter
        if diameter <= 12:
            diameter = look(1) or diameter or usual
        elif sighting.stain.kind == "stained" and diameter > 24:
            # From afar a gland looks like a nucleus. From near, a large nucleus still looks large.
            diameter = near if 0 < (near := look(1)) < min(diameter / 2, 30) else diameter
    else:
        diameter /= min(grid.relative_spacing[-2:])
    step = 1 if least <= diameter <= greatest else max(diameter / usual, 0.25)
    return replace(sighting, diameter=diameter, step=step)


def _busiest(
    probe: Sighting, lights: dict[tuple[int, ...], np.ndarray], stride: int
) -> list[tuple[tuple[int, ...], tuple[range, ...]]]:
    """The slices, and the boxes of the network's grid, where the thumbnail shows most."""
    runs = [
        [range(side)[at : at + _GLANCE] for at in range(0, side, _GLANCE)] for side in probe.sides
    ]
    boxes = list(itertools.product(lights, itertools.product(*runs)))

    def variation(box: Any) -> float:
        ends = zip(box[1], np.divide(probe.steps, stride), strict=True)
        part = lights[box[0]][
            tuple(slice(int(r.start * s), math.ceil(r.stop * s)) for r, s in ends)
        ]
        return np.abs(part - part.mean()).sum() if part.size else 0

    return boxes if len(boxes) == 1 else sorted(boxes, key=variation, reverse=True)[:_PROBES]


def _usual_size(found: list[np.ndarray], step: float, side: int) -> float:
    """The median diameter in some maps, in the image's pixels; 0 if they show no nucleus."""
    sizes = np.concatenate([m[..., 2][(m[..., 0] > 0.1) & (m[..., 1] > 0.3)] for m in found])
    sizes = 16 * step * np.exp2(np.sort(sizes).clip(-9, 9))
    if not len(sizes := sizes[(sizes >= LEAST_DIAMETER) & (sizes < 0.7 * side)]):
        return 0
    votes = np.cumsum(1 / sizes)  # between a vote for each pixel and one for each nucleus
    return float(sizes[votes.searchsorted(votes[-1] / 2)])


def _is_noise(plane: np.ndarray) -> bool:
    """Whether the means of ever larger blocks stand out from their neighbours only by chance."""
    expected = None
    while min(plane.shape) >= 3:
        around = plane[:-2, 1:-1] + plane[2:, 1:-1] + plane[1:-1, :-2] + plane[1:-1, 2:]
        bumps = 4 * plane[1:-1, 1:-1] - around
        spread = math.sqrt(np.mean(bumps**2))
        if expected is None:
            expected = spread + 1e-6
        elif (
            spread > expected * (1.15 + 5 / math.sqrt(bumps.size))
            or abs(bumps).max() > 12 * expected
        ):
            return False
        plane = plane[:-1:2] + plane[1::2]
        plane = (plane[:, :-1:2] + plane[:, 1::2]) / 2  # which keeps the spread of noise
    return True
