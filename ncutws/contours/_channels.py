"""An image as the bytes that Pb makes histograms of: brightness, colour and textons."""

import functools
from collections.abc import Iterator

import numpy as np
import scipy.linalg  # noqa: F401  (first: two threads that reach it indirectly can deadlock)
from scipy.special import dawsn

from ncutws._checks import Image, frozen
from ncutws._kernels.oriented import TAP_GROUP
from ncutws._kernels.textons import CHUNK, label_textons, nearest_centres, split_channels, to_lab
from ncutws._threads import bands, parallel_map, serial_blas
from ncutws.contours._tiles import Tile, along_and_across, flat_taps, mirrored, padded, tiles

_SIGMA, _REACH = 2.0, 6
_SAMPLES = 8 * CHUNK
_ITERATIONS = 10
_FAINT = 0.03  # of a filter's largest tap
_GREY = (0.29894, 0.58704, 0.11402)
_LEAST_SPAN = 0.25  # of its type's range; an image that uses less is stretched


def unit_range(pixels: np.ndarray, image: Image) -> np.ndarray:
    """Some of an image's pixels as float32 planes in [0, 1], one for each channel."""
    low, high = image.low * image.unit, image.high * image.unit
    if low >= 0 and high <= 1 and high - low >= _LEAST_SPAN:
        offset, gain = 0.0, 2 * image.unit
    else:
        offset, gain = image.low / 2, 1 / max(image.high / 2 - image.low / 2, 1e-307)
    planes = np.empty((image.channels, *pixels.shape[:-1]), np.float32)
    split_channels(frozen(pixels).ravel(), offset, gain, planes.reshape(image.channels, -1))
    return planes


def quantise(image: Image) -> np.ndarray:
    """Byte planes: L, a and b of a colour image, or else each channel; then grey."""
    planes = np.empty((image.channels + 1, *image.shape), np.uint8)

    def convert(rows: slice) -> None:
        values = unit_range(image.pixels[rows], image)
        shares = _GREY if image.channels == 3 else [1 / image.channels] * image.channels
        planes[-1, rows] = (
            sum(255 * share * v for share, v in zip(shares, values, strict=True)) + 0.5
        )
        if image.channels == 3:
            to_lab(values.reshape(3, -1))
        planes[:-1, rows] = np.clip(255 * values + 0.5, 0, 255)

    parallel_map(convert, bands(image.shape[0], image.shape[1], 1 << 15))
    return planes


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
    places = rng.integers(grey.size if mask is None else np.count_nonzero(mask), size=_SAMPLES)
    rows, columns = np.divmod(
        places if mask is None else np.flatnonzero(mask)[places], grey.shape[1]
    )
    reach = np.arange(-_REACH, _REACH + 1)
    rows = mirrored(rows[:, None] + reach, grey.shape[0]) * grey.shape[1]
    columns = mirrored(columns[:, None] + reach, grey.shape[1])
    patches = grey.ravel().take(rows[:, :, None] + columns[:, None]).reshape(_SAMPLES, -1)
    bank = filter_bank()
    with serial_blas():
        responses = patches.astype(np.float32) @ bank.reshape(len(bank), -1).T
    return np.pad(responses, ((0, 0), (0, -len(bank) % TAP_GROUP)))


def _cluster(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """K-means, started from the first points that differ by more than rounding."""
    first = np.unique(np.rint(points[: 8 * count]) + 0, axis=0, return_index=True)[1]
    centres = points[np.sort(first)[:count]], np.arange(points.shape[1]) * CHUNK
    chunks = points.reshape(-1, CHUNK, points.shape[1]).transpose(0, 2, 1).copy()
    labels, scratch = np.empty((len(chunks), CHUNK), np.uint8), np.empty((3, CHUNK), np.float32)
    for _ in range(_ITERATIONS):
        for chunk, nearest in zip(chunks, labels, strict=True):
            nearest_centres(chunk.ravel(), centres, scratch, nearest)
        members = labels.ravel().astype(np.intp)
        counts = np.bincount(members)
        sums = np.column_stack([np.bincount(members, values) for values in points.T])
        used = np.flatnonzero(counts)
        centres[0][used] = sums[used] / counts[used, None]
    return centres


def textons(grey: np.ndarray, mask: np.ndarray | None, count: int) -> np.ndarray:
    """Each pixel's cluster, out of `count`, of filter responses."""
    centres = _cluster(_sample_responses(grey, mask, np.random.default_rng(0)), count)
    result = np.empty(grey.shape, np.uint8)

    def label(tile: Tile) -> None:
        source = padded(grey, tile, _REACH).astype(np.float32)
        labels = np.empty((tile.height, source.shape[1]), np.uint8)
        buffers = np.zeros(len(centres[1]) * CHUNK, np.float32), np.empty((3, CHUNK), np.float32)
        bank = _flat_bank(source.shape[1])
        label_textons(source.ravel(), bank, centres, buffers, labels.ravel()[: -2 * _REACH])
        result[tile.slices] = labels[:, : tile.width]

    parallel_map(label, tiles(grey.shape, (84, 500)))
    return result
