"""What the network sees in any part of an image.

The result at a pixel does not depend on how the image is cut into parts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.grid import Grid, mirrored
from ncutws._core.image import Image, as_pixel_type
from ncutws._core.threads import spread_if_many
from ncutws.features import (
    LEVELS_HALO,
    Excerpt,
    Levels,
    apply_levels,
    gaussian_taps,
    resample,
    smooth,
)
from ncutws.objects._kernels import blend_maps, clear_haze
from ncutws.objects.network import CELL, SIGHT, predict
from ncutws.objects.peaks import PeakRule
from ncutws.objects.stains import Stain

LEAST_DIAMETER = 3  # pixels

# These were chosen on the validation images, and for stacks on generated ones.
_SURE = {2: 0.07, 3: 0.2}  # by dimensions: the least odds, as the network gives them, in a nucleus
_RULES = {"fluorescent": PeakRule(0.16, alone=0.87), "stained": PeakRule(0.26, alone=0.85)}
_STACK_RULE = PeakRule(0.1, alone=0.7)
_Z_SMOOTHING = 0.07  # of the diameter
# Light from out of focus looks like a dim nucleus in its own slice, but not within so many
# diameters along z. In a stack that deep, neither does light under this share of the range.
_HAZE_REACH, _FAINT = 1, 0.025


@dataclass(frozen=True)
class Sighting:
    """What holds for a whole image."""

    grid: Grid
    levels: Levels
    stain: Stain
    ground: np.ndarray  # stands in for the pixels outside a mask
    diameter: float  # in steps along the finer of the last two axes
    step: float = 1  # of the network's grid, in the same steps

    @property
    def steps(self) -> list[float]:
        """The pixels in one of the network's, down and across."""
        spacing = self.grid.relative_spacing[-2:]
        return [self.step * min(spacing) / each for each in spacing]

    @property
    def sides(self) -> list[int]:
        """Of the network's grid, whose first layer takes pixels in pairs."""
        return [
            2 * math.ceil(n / s / 2) for n, s in zip(self.grid.shape[-2:], self.steps, strict=True)
        ]

    @property
    def reach(self) -> list[int]:
        """How far beyond a part its `landscape` looks, along each axis."""
        in_plane = (math.ceil((SIGHT + CELL + 4) * step) + 2 + LEVELS_HALO for step in self.steps)
        return [len(self._z_taps()) - 1 + self._haze_reach for _ in self.grid.shape[:-2]] + list(
            in_plane
        )

    @property
    def _haze_reach(self) -> int:
        depth, down, across = self.grid.relative_spacing
        return int(_HAZE_REACH * self.diameter * min(down, across) / depth)

    @property
    def rule(self) -> PeakRule:
        return _STACK_RULE if len(self.grid.shape) == 3 else _RULES[self.stain.kind]

    def landscape(self, part: Excerpt) -> tuple[np.ndarray, np.ndarray]:
        """For the part's own box: a relief with a pit in each nucleus, and where the nuclei are."""
        sides = [each.stop - each.start for each in part.own]
        wanted = [range(at, at + side) for at, side in zip(part.corner, sides, strict=True)]
        origin = [at - each.start for at, each in zip(part.corner, part.own, strict=True)]
        seen = list(map(_seen, wanted[-2:], self.steps, self.sides))
        back, corner = [1 / step for step in self.steps], [run.start for run in seen]

        def planes(*z: int) -> np.ndarray:
            mask = None if part.mask is None else part.mask[z]
            return self.planes(part.pixels[z], mask, origin[-2:], seen)

        if len(sides) == 2:
            sections: Any = [self._section(planes())]
        else:  # neighbouring slices lessen the noise of the input, and then that of the output
            near = self._around(wanted[0])
            lit = self._around(near, self._haze_reach)
            read_from = self._around(lit)
            inputs = spread_if_many(planes, [z - origin[0] for z in read_from])
            lights = np.stack(
                spread_if_many(lambda z: _light(self._mixed(inputs, read_from, z)), list(lit))
            )

            ground = self.stain.planes(np.zeros((1, 1, len(self.ground)), np.float32), self.ground)
            levels = float(ground.mean()), _FAINT * (self.grid.shape[0] > self._haze_reach) - 1e-6

            def section(z: int) -> np.ndarray:
                maps = self._section(self._mixed(inputs, read_from, z))
                clear_haze(
                    lights.reshape(len(lit), -1),
                    z - lit.start,
                    self._haze_reach,
                    levels,
                    maps.reshape(2, -1),
                )
                return maps

            found = spread_if_many(section, list(near))
            del inputs
            sections = (self._mixed(found, near, z) for z in wanted[0])
        relief, inside = np.empty(sides, np.float32), np.empty(sides, bool)
        for index, maps in zip(np.ndindex(*sides[:-2]), sections, strict=True):
            odds, heights = (resample(each, corner, wanted[-2:], back)[..., 0] for each in maps)
            np.greater(odds, _SURE[len(sides)], out=inside[index])
            np.negative(heights, out=relief[index])
        return relief, inside if part.mask is None else inside & part.mask[part.own]

    def planes(
        self,
        pixels: Any,
        mask: Any,
        origin: Sequence[int],
        seen: Sequence[range],
        fetch: Any = np.asarray,
    ) -> np.ndarray:
        """The network's input on some of its grid, from a slice that starts at `origin`."""
        key, corner = [], []
        for run, step, start, side in zip(seen, self.steps, origin, pixels.shape, strict=False):
            margin = math.ceil(step) + 1 + LEVELS_HALO
            first = max(min(int(run.start * step) - start, side - 3 * margin) - margin, 0)
            key.append(slice(first, math.ceil(run.stop * step) - start + margin))
            corner.append(start + first)
        plane, inside = read(pixels, mask, tuple(key), fetch)
        plane = apply_levels(self.levels, self.filled(plane, inside), inside)
        removed = self.ground * (plane.itemsize == 8)  # float32 would lose nuclei on a large offset
        plane = plane - removed if removed.any() else plane
        return self.stain.planes(resample(plane, corner, seen, self.steps), removed)

    def filled(self, pixels: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        return pixels if mask is None else np.where(mask[..., np.newaxis], pixels, self.ground)

    def _z_taps(self) -> np.ndarray:
        depth, down, across = self.grid.relative_spacing
        half = gaussian_taps(_Z_SMOOTHING * self.diameter * min(down, across), depth)[0]
        half = half[half > 0.01]
        return np.append(half[:0:-1], half) / (2 * half.sum() - half[0])

    def _around(self, slices: range, reach: int | None = None) -> range:
        reach = len(self._z_taps()) // 2 if reach is None else reach
        return range(max(slices.start - reach, 0), min(slices.stop + reach, self.grid.shape[0]))

    def _mixed(self, arrays: list[np.ndarray], slices: range, z: int) -> Any:
        taps = self._z_taps()
        around = mirrored(np.arange(len(taps)) + z - len(taps) // 2, self.grid.shape[0])
        return sum(tap * arrays[at - slices.start] for tap, at in zip(taps, around, strict=True))

    def _section(self, planes: np.ndarray) -> np.ndarray:
        """(2, H, W, 1) odds and heights."""
        maps = predict(self.stain.kind, planes)
        blended = np.empty((2, *maps.shape[:2], 1), np.float32)
        sizes = (math.log2(size / 16 / self.step) for size in (LEAST_DIAMETER, self.diameter))
        blend_maps(maps.reshape(-1, 3), *sizes, len(self.grid.shape) == 3, blended.reshape(2, -1))
        return blended


def _light(planes: np.ndarray) -> np.ndarray:
    """The dye in the network's input, without its grain."""
    return smooth(Image(frozen(planes.mean(axis=-1, keepdims=True)), 1, 0, 1, None), 2).pixels


def read(pixels: Any, mask: Any, key: tuple[slice, ...], fetch: Any) -> tuple[np.ndarray, Any]:
    return as_pixel_type(fetch(pixels[key])), None if mask is None else fetch(mask[key])


def _seen(wanted: range, step: float, side: int) -> range:
    """What the network must see of its grid, in whole cells, to be right on some pixels."""
    margin = SIGHT + (0 if step == 1 else math.ceil(1 / step) + 1)
    first = (int(wanted.start / step) - margin) // CELL * CELL
    last = CELL * math.ceil((wanted.stop / step + margin) / CELL)
    return range(max(first, 0), min(last, side))
