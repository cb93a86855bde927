"""What a region is like, from its sums."""

from typing import Any

import numpy as np

from ncutws._core.jit import float_inline, float_kernel
from ncutws.methods.default._kernels.features import (
    AREA,
    BINS,
    CHROMA_A,
    CHROMA_B,
    CHROMA_SQUARED,
    COLUMN,
    COLUMN_SQUARED,
    FRAME,
    GRAIN,
    LIGHT,
    LIGHT_SQUARED,
    ROW,
    ROW_COLUMN,
    ROW_SQUARED,
    SLOPE,
)

SHAPE, COLOUR, TEXTURE = 6, 3, 5  # traits of each kind, in this order
TRAITS = SHAPE + COLOUR + TEXTURE
_SOFT_DIRECTIONS = 3 * BINS + 8  # where the eight bins of direction at the larger scale start
_COSINES, _SINES = (turn(np.arange(8) * np.pi / 4) for turn in (np.cos, np.sin))


@float_inline
def _variance(sums: np.ndarray, product: int, first: int, second: int) -> Any:
    return (sums[product] - sums[first] * sums[second] / sums[AREA]) / sums[AREA]


@float_kernel
def roughness(sums: np.ndarray) -> tuple[Any, ...]:
    """Variance of lightness and of chroma, mean slope and mean grain."""
    light = _variance(sums, LIGHT_SQUARED, LIGHT, LIGHT)
    chroma = (
        _variance(sums, CHROMA_SQUARED, CHROMA_A, CHROMA_A) - (sums[CHROMA_B] / sums[AREA]) ** 2
    )
    return abs(light), abs(chroma), sums[SLOPE] / sums[AREA], sums[GRAIN] / sums[AREA]


@float_inline
def region_traits(
    moments: np.ndarray,
    histograms: np.ndarray,
    outlines: tuple[np.ndarray, np.ndarray],
    traits: np.ndarray,
) -> None:
    """The `TRAITS` of each region, then the two components of its grain's direction.

    `outlines` has the length of each region's borders, and their score summed along it.
    """
    for node in range(len(moments)):
        sums, row, inner = moments[node], traits[node], outlines[0][node] + 1
        tall = _variance(sums, ROW_SQUARED, ROW, ROW)
        wide = _variance(sums, COLUMN_SQUARED, COLUMN, COLUMN)
        slant = _variance(sums, ROW_COLUMN, ROW, COLUMN)
        perimeter, extent = inner + sums[FRAME], tall + wide + 1
        for index, size in enumerate((sums[AREA], perimeter, extent)):
            row[index] = np.log(np.float32(size))
        row[3], row[4] = inner / perimeter, np.sqrt((tall - wide) ** 2 + 4 * slant**2) / extent
        row[5] = outlines[1][node] / inner
        for channel in range(COLOUR):
            row[SHAPE + channel] = sums[LIGHT + channel] / sums[AREA]
        for index, value in enumerate(roughness(sums)):
            row[SHAPE + COLOUR + index] = np.log(np.float32(value + 3e-4))
        across, down, votes = 0.0, 0.0, 0.05 * sums[AREA]
        for turn in range(8):
            vote = histograms[node, _SOFT_DIRECTIONS + turn]
            across, down, votes = (
                across + _COSINES[turn] * vote,
                down + _SINES[turn] * vote,
                votes + vote,
            )
        row[TRAITS - 1] = np.sqrt(across**2 + down**2) / votes
        row[TRAITS], row[TRAITS + 1] = across / votes, down / votes


@float_inline
def side_traits(
    edges: np.ndarray,
    traits: np.ndarray,
    areas: np.ndarray,
    direction: np.ndarray,
    result: np.ndarray,
) -> None:
    """Each trait of a border's smaller side and of its larger; then their grain along it."""
    for edge in range(len(edges)):
        swap = int(areas[np.uintp(edges[edge, 0])] > areas[np.uintp(edges[edge, 1])])
        for side in range(2):
            row = traits[np.uintp(edges[edge, np.uintp(side ^ swap)])]
            for trait in range(TRAITS):
                result[2 * trait + side, edge] = row[trait]
            along = row[TRAITS] * direction[0, edge] + row[TRAITS + 1] * direction[1, edge]
            result[2 * TRAITS + side, edge] = along
