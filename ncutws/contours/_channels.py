"""An image as the bytes that Pb makes histograms of: brightness, colour and textons."""

import functools
from collections.abc import Iterator

import numpy as np
import scipy.linalg  # noqa: F401  (first: two threads that reach it indirectly can deadlock)
from numpy.typing import ArrayLike
from scipy.special import dawsn

from ncutws._core import memory
from ncutws._core.checks import ChannelAxis
from ncutws._core.grid import mirrored
from ncutws._core.image import Image, ImageLike, as_image
from ncutws._core.threads import parallel_map, serial_blas
from ncutws.contours._kernels.textons import (
    CHUNK,
    FILTERS,
    gather_patches,
    label_textons,
    move_centres,
)
from ncutws.contours._tiles import Tile, along_and_across, flat_taps, padded, tiles
from ncutws.features import standardize

_SIGMA, _REACH = 2.0, 6
_SAMPLES = 4096
_ITERATIONS = 10
_FAINT = 0.03  # of a filter's largest tap


def as_plane(image: ImageLike, channel_axis: ChannelAxis, mask: ArrayLike | None) -> Image:
    """A standardized 2-D image. The detectors' discs are round only on square pixels."""
    source = as_image(image, channel_axis, mask, ndim=(2,))
    if not source.has_square_pixels:
        raise ValueError(
            f"this method needs square pixels, but the spacing is {source.spacing}: "
            "use the default method, or pass an even spacing"
        )
    return standardize(source)


def _filters(sigma: float) -> Iterator[np.ndarray]:
    rows, columns = np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1]
    for orientation in range(8):
        along, across = along_and_across(rows, columns, orientation)
        envelope, u = np.exp(-0.5 * (along / sigma) ** 2), 3 * across / (sigma * np.sqrt(2))
        yield envelope * (2 * u**2 - 1) * np.exp(-(u**2))
        yield envelope * ((2 * u**2 - 1) * dawsn(u) - u)  # its Hilbert transform
    bell = np.exp(-0.5 * (rows**2 + columns**2) / sigma**2)
    yield bell - 2 * bell**2


@functools.cache
def filter_bank() -> np.ndarray:
    """Even, odd and centre-surround filters without their faint taps: zero mean, unit L1 norm."""
    bank = np.array(list(_filters(_SIGMA)))
    for taps in bank:
        taps[np.abs(taps) < _FAINT * np.abs(taps).max()] = 0
        for side in (taps > 0, taps < 0):
            taps[side] /= 2 * np.abs(taps[side].sum())
    return bank.astype(np.float32)


@functools.lru_cache(16)
def _flat_bank(pitch: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    offsets, weights = zip(*(flat_taps(taps, pitch) for taps in filter_bank()), strict=True)
    return np.cumsum([0, *map(len, offsets)]), np.concatenate(offsets), np.concatenate(weights)


def _sample_responses(
    grey: np.ndarray, mask: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    indices = rng.integers(grey.size if mask is None else np.count_nonzero(mask), size=_SAMPLES)
    rows, columns = np.divmod(
        indices if mask is None else np.flatnonzero(mask)[indices], grey.shape[1]
    )
    reach, (height, width) = np.arange(-_REACH, _REACH + 1), grey.shape
    patches = memory.empty((_SAMPLES, len(reach), len(reach)), np.float32)
    rows, columns = (
        mirrored(rows[:, None] + reach, height),
        mirrored(columns[:, None] + reach, width),
    )
    gather_patches(grey, rows, columns, patches)
    with serial_blas():
        return patches.reshape(_SAMPLES, -1) @ filter_bank().reshape(FILTERS, -1).T


def _cluster(points: np.ndarray, count: int) -> np.ndarray:
    """K-means, started from the first points that differ by more than rounding."""
    rounded = np.rint(points[: 8 * count]) + 0
    first = np.unique(rounded.view(f"V{rounded[0].nbytes}"), return_index=True)[1]
    centres = points[np.sort(first)[:count]]
    chunks = points.reshape(-1, CHUNK, FILTERS).transpose(0, 2, 1).reshape(-1, FILTERS * CHUNK)
    scratch, labels = np.empty((3, CHUNK), np.float32), np.empty(CHUNK, np.uint8)
    for _ in range(_ITERATIONS):
        move_centres(chunks, centres, scratch, labels, np.zeros((len(centres), FILTERS + 1)))
    return centres


def textons(grey: np.ndarray, mask: np.ndarray | None, count: int) -> np.ndarray:
    """Each pixel's cluster, out of `count`, of filter responses."""
    centres = _cluster(_sample_responses(grey, mask, np.random.default_rng(0)), count)
    result = np.empty(grey.shape, np.uint8)

    def label(tile: Tile) -> None:
        source = padded(grey, tile, _REACH).astype(np.float32)
        labels = np.empty((tile.height, source.shape[1]), np.uint8)
        buffers = np.zeros(FILTERS * CHUNK, np.float32), np.empty((3, CHUNK), np.float32)
        bank = _flat_bank(source.shape[1])
        label_textons(source.ravel(), bank, centres, buffers, labels.ravel()[: -2 * _REACH])
        result[tile.slices] = labels[:, : tile.width]

    parallel_map(label, tiles(grey.shape, (84, 500)))
    return result
