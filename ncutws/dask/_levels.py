"""The range of a chunked image."""

import functools
import math
from collections.abc import Callable
from typing import Any

from ncutws._core.checks import finite_range, frozen
from ncutws._core.image import as_pixel_type
from ncutws._core.picture import Picture
from ncutws.dask._blocks import Block, Tiling, compute
from ncutws.features import LEVELS_HALO, Excerpt, Levels, find_levels


def chunked_levels(picture: Picture, progress: bool, **options: Any) -> Levels:
    tiling = Tiling(
        picture.samples.chunks[:-1], *[[0] * (len(picture.shape) - 2) + [LEVELS_HALO] * 2] * 2
    )

    def scan(function: Callable[[Excerpt], Any]) -> list[Any]:
        lazy = tiling.gather(functools.partial(_levels, function), picture.samples, picture.valid)
        return list(compute(lazy, title="range", progress=progress)[0].flat)

    count = math.prod(picture.shape)
    if picture.valid is not None:
        (count,) = compute(picture.valid.sum(), title="mask", progress=progress)
    if not count:
        raise ValueError("mask is empty: it selects no pixel")
    return find_levels(scan, picture.shape, int(count), **options)


def _levels(function: Callable[[Excerpt], Any], block: Block, pixels: Any, mask: Any) -> Any:
    if mask is None or mask.any():
        finite_range(pixels, "image", mask)
    corner = tuple(part.start for part in block.place)
    return function(Excerpt(frozen(as_pixel_type(pixels)), mask, block.own, corner))
