"""An image's range, taken from the bulk of its pixels, and what becomes of those beyond it.

Isolated outliers are faults, and take the value of their neighbours. Larger ones are objects, and
are clipped, unless they are all there is to see. Bands are scaled so that their units do not count.
"""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ncutws._core import memory
from ncutws._core.checks import finite_range, frozen
from ncutws._core.device import bands_of, launch, namespace, pick, to_host
from ncutws._core.image import Image, fill_outside
from ncutws._core.threads import parallel_map
from ncutws.features._kernels.outliers import PEAK, SPECK, judge_outliers, list_samples

LEVELS_HALO = 4  # pixels between the two of a pair that tells structure from noise

_SAMPLES = 20_000
_TAIL = 0.002  # of the values at each end: twice the share that must not matter, for a sample
_FENCE = 0.5  # spans beyond the range, past which a value is an outlier
_RELIEF_FENCE = 8  # ridges are rare and high by nature
_BLANK = 0.05  # a channel with a smaller share of its variance in structure is noise
_LEAST_WEIGHT = 0.25  # of a band of pure noise
_UNLIKE_UNITS = 8  # three channels whose ranges differ by more are not colours
# A dead column is a speck, except on a blank ground, where a thin line may be the picture.
_MOST_ALIKE, _MOST_ALIKE_ON_BLANK = 6, 3


class Excerpt(NamedTuple):
    """Some (*shape, channels) pixels and their mask, of which a box counts."""

    pixels: np.ndarray
    mask: np.ndarray | None
    own: tuple[slice, ...]
    corner: tuple[int, ...]  # of that box in the whole image

    @classmethod
    def whole(cls, pixels: np.ndarray, mask: np.ndarray | None) -> "Excerpt":
        shape = pixels.shape[:-1]
        return cls(pixels, mask, tuple(slice(0, side) for side in shape), (0,) * len(shape))


Scan = Callable[[Callable[[Excerpt], Any]], list[Any]]  # a function's results on every window


@dataclass(frozen=True)
class Levels:
    """What holds for each channel of an image."""

    low: np.ndarray  # the range of the bulk
    high: np.ndarray
    most_alike: np.ndarray
    black: np.ndarray  # that range, widened to hold the objects on a blank ground
    white: np.ndarray
    noise: float = 0  # the median difference between nearby pixels, once they are scaled
    gains: np.ndarray | None = None  # where each band is scaled by itself

    @property
    def is_sparse(self) -> bool:
        return bool((self.black < self.low).any() or (self.white > self.high).any())


def standardize(image: Image, *, keep_units: bool = False) -> Image:
    """The image as the methods see it. Most photographs keep their pixels."""
    if image.is_standard:
        return image
    levels = levels_of(image, keep_units=keep_units, with_noise=not image.has_square_pixels)
    pixels = apply_levels(levels, image.pixels, image.mask, (image.low, image.high))
    if pixels is not image.pixels:
        pixels = frozen(pixels if image.mask is None else fill_outside(pixels, image.mask))
    image = replace(
        image, pixels=pixels, is_standard=True, is_sparse=levels.is_sparse, noise=levels.noise
    )
    if levels.gains is not None:
        return replace(image, unit=1.0, low=0.0, high=1.0)
    return replace(image, low=float(levels.black.min()), high=float(levels.white.max()))


def levels_of(image: Image, **options: bool) -> Levels:
    window = Excerpt.whole(image.pixels, image.mask)
    count = math.prod(image.shape) if image.mask is None else int(np.count_nonzero(image.mask))
    extremes = image.low, image.high
    return find_levels(lambda f: [f(window)], image.shape, count, extremes, **options)


def without_specks(relief: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """A relief whose isolated, extreme pixels have the height of their neighbours."""
    values = relief.reshape(-1)[:: (stride := _stride(relief.shape, relief.size))]
    if not len(values := values if mask is None else values[mask.reshape(-1)[::stride]]):
        return relief
    low, high = (np.array([end]) for end in bulk_range(values))
    if not _has_outliers(low, high, finite_range(relief, "relief", mask), _RELIEF_FENCE):
        return relief
    levels, pixels = Levels(low, high, np.array([_MOST_ALIKE_ON_BLANK]), low, high), relief.copy()
    _mend_specks(levels, relief[..., np.newaxis], mask, pixels, _RELIEF_FENCE)
    return frozen(pixels)


def bulk_range(values: np.ndarray) -> tuple[float, float]:
    """The range of all but the rarest values, which outliers do not shift."""
    ordered = np.sort(values, None, "stable" if values.itemsize == 1 else None)
    for _ in range(2):
        ignored = int(_TAIL * len(ordered))
        low, high = float(ordered[ignored]), float(ordered[-1 - ignored])
        margin = _FENCE * (high - low)
        if low - margin <= float(ordered[0]) and float(ordered[-1]) <= high + margin:
            break
        floor, ceiling = _fences(np.float64(low), np.float64(high), _FENCE, ordered.dtype)
        ordered = ordered[ordered.searchsorted(floor) : ordered.searchsorted(ceiling, "right")]
        if not len(ordered):  # rounding, in 64-bit integers
            break
    return low, high


def find_levels(
    scan: Scan,
    shape: tuple[int, ...],
    count: int,
    extremes: tuple[float, float] = (-math.inf, math.inf),
    *,
    keep_units: bool = False,
    with_noise: bool = False,
) -> Levels:
    """The same levels, however an image of `count` pixels inside its mask is cut into windows."""
    sample = functools.partial(_sample, shape, _stride(shape, count))
    values, partners, paired = map(np.concatenate, zip(*scan(sample), strict=True))
    if not len(values):  # a mask can fall between the samples
        sample = functools.partial(_sample, shape, 1)
        values, partners, paired = map(np.concatenate, zip(*scan(sample), strict=True))
    channels = values.shape[1]
    separate = channels > 1 and not keep_units and not _are_colours(values)
    groups = values.T if separate else [values]
    low, high = np.broadcast_to(np.array([bulk_range(each) for each in groups]).T, (2, channels))
    noise = np.zeros(channels)
    if with_noise and paired.any():
        noise = np.median(np.abs(values.astype(float) - partners)[paired], axis=0)
    levels = Levels(low, high, np.full(channels, _MOST_ALIKE), low, high, _root_mean_square(noise))
    if not separate and not _has_outliers(low, high, extremes):
        return levels

    structure = _structure(np.stack([values, partners]).compress(paired, axis=1), low, high)
    blank = (structure if separate else np.full(channels, structure.max())) < _BLANK
    levels = replace(levels, most_alike=np.where(blank, _MOST_ALIKE_ON_BLANK, _MOST_ALIKE))
    if blank.any():
        found = scan(functools.partial(_peaks, levels))
        owners, peaks = map(np.concatenate, zip(*found, strict=True))
        black, white = low.copy(), high.copy()
        for channel in np.flatnonzero(blank):
            own = peaks[owners == channel] if separate else peaks
            for ends, beyond in (black, own < low[channel]), (white, own > high[channel]):
                if beyond.any():
                    ends[channel] = np.quantile(own[beyond], 0.5, method="nearest")
        levels = replace(levels, black=black, white=white)
    if not separate:
        return levels
    holds_objects = (levels.black < low) | (levels.white > high)
    weights = np.where(holds_objects, 1, np.clip(2 * np.sqrt(structure), _LEAST_WEIGHT, 1))
    spans = levels.white - levels.black
    gains = np.divide(weights, spans, out=np.zeros(channels), where=spans > 0)
    return replace(levels, gains=gains, noise=_root_mean_square(noise * gains))


def _root_mean_square(values: np.ndarray) -> float:
    return math.hypot(*values) / math.sqrt(len(values))


def apply_levels(
    levels: Levels,
    pixels: np.ndarray,
    mask: np.ndarray | None,
    extremes: tuple[Any, Any] | None = None,
) -> np.ndarray:
    """(*shape, channels) pixels without specks, clipped a span beyond the range, and scaled."""
    if levels.gains is None:
        extremes = extremes or (pixels.min(), pixels.max())
        if not _has_outliers(levels.low, levels.high, extremes):
            return pixels
    result, xp = pixels.copy("C"), namespace(pixels)
    _mend_specks(levels, pixels, mask, result, _FENCE)
    width = pixels.shape[-2]
    rows, spans = result.reshape(-1, width * pixels.shape[-1]), levels.white - levels.black
    floor, ceiling = (
        xp.asarray(np.tile(end, width))
        for end in _fences(levels.black, levels.white, 1, pixels.dtype)
    )
    scaled = rows if levels.gains is None else xp.empty(rows.shape, np.float32)
    if levels.gains is not None:
        gains, middles = (
            xp.asarray(np.tile(each, width)) for each in (levels.gains, levels.black + spans / 2)
        )

    def convert(run: slice) -> None:
        np.clip(rows[run], floor, ceiling, out=rows[run])
        if levels.gains is not None:
            scaled[run] = (rows[run] - middles) * gains + 0.5

    parallel_map(convert, bands_of(rows, rows.shape[1]))
    return scaled.reshape(pixels.shape)


def _stride(shape: tuple[int, ...], count: int) -> int:
    """A prime that divides no side, so that samples favour no row or column."""
    if count < 2 * _SAMPLES:
        return 1
    return next(
        number
        for number in itertools.count(max(count // _SAMPLES, 3))
        if all(number % factor for factor in range(2, math.isqrt(number) + 1))
        and all(side % number for side in shape)
    )


def _sample(shape: tuple[int, ...], stride: int, window: Excerpt) -> tuple[np.ndarray, ...]:
    """Every `stride`th pixel of the whole image, a partner for each, and if that is another."""
    pixels, mask, own, corner = window
    starts, sides = [part.start for part in own], [part.stop - part.start for part in own]
    grids = np.array([[1], [0], [1], [0], [1]]).repeat(3, axis=1)
    grids[:, -len(shape) :] = shape, corner, pixels.shape[:-1], starts, sides
    room = math.prod(sides[:-1]) * -(-sides[-1] // stride)
    if mask is not None:
        mask = frozen(to_host(mask)).reshape(-1)
        room = min(room, np.count_nonzero(mask))
    indices = memory.empty((2, room), np.intp)
    first, second = indices[:, : list_samples(mask, grids, stride, LEVELS_HALO, indices)]
    flat = pixels.reshape(-1, pixels.shape[-1])
    return pick(flat, first), pick(flat, second), first != second


def _are_colours(values: np.ndarray) -> bool:
    if values.shape[1] != 3 or values.dtype == np.uint8:
        return values.shape[1] == 3
    low, high = np.array([bulk_range(channel) for channel in values.T]).T / 2
    return bool(
        (high.max() - low.min()) / _UNLIKE_UNITS <= min((high - low)[high > low], default=0)
    )


def _structure(pairs: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The share of each channel's variance that nearby pixels have in common."""
    if not pairs.size:
        return np.ones(len(low))
    shares = (pairs.clip(low, high) / 2 - low / 2) / np.where(high > low, high / 2 - low / 2, 1)
    # Whole numbers, so that sums do not depend on the order of the samples.
    first, second = np.rint(1024 * shares)
    variances = (first**2).mean(axis=0) - first.mean(axis=0) ** 2
    noise = ((first - second) ** 2).mean(axis=0) / 2
    return np.maximum(1 - noise / np.where(variances > 0, variances, 1), 0) * (variances > 0)


def _fences(low: Any, high: Any, spans: float, dtype: Any) -> tuple[Any, Any]:
    """Values of `dtype` that lie so many spans beyond a range."""
    is_float = dtype.kind == "f"
    limits: Any = np.finfo(dtype) if is_float else np.iinfo(dtype)
    with np.errstate(over="ignore"):
        margin = spans * (high - low) if is_float else np.ceil(spans * (high - low))
        top = limits.max if dtype.itemsize < 8 or is_float else np.nextafter(float(limits.max), 0)
        floor, ceiling = np.maximum(low - margin, limits.min), np.minimum(high + margin, top)
    return floor.astype(dtype), ceiling.astype(dtype)


def _has_outliers(
    low: np.ndarray, high: np.ndarray, extremes: tuple[Any, Any], spans: float = _FENCE
) -> bool:
    return math.isinf(extremes[0]) or not all(
        least - spans * (most - least) <= float(extremes[0])
        and float(extremes[1]) <= most + spans * (most - least)
        for least, most in zip(low.tolist(), high.tolist(), strict=True)
    )


def _judge(
    levels: Levels, pixels: np.ndarray, mask: np.ndarray | None, spans: float
) -> tuple[np.ndarray, ...]:
    """The flat indices of the outliers, their kinds, and the values that could stand in."""
    planes = frozen(pixels).reshape(-1, *pixels.shape[-3:])
    xp = namespace(pixels)
    inside = frozen(xp.empty((0, 0, 0), bool) if mask is None else mask.reshape(planes.shape[:-1]))
    rows = planes.reshape(-1, math.prod(planes.shape[-2:]))
    fences = _fences(levels.low, levels.high, spans, pixels.dtype)
    floor, ceiling = (xp.asarray(np.tile(end, planes.shape[-2])) for end in fences)
    tables = tuple(frozen(each, float) for each in (levels.low, levels.high, levels.most_alike))

    def judge(run: slice) -> tuple[np.ndarray, ...]:
        indices = np.flatnonzero((rows[run] < floor) | (rows[run] > ceiling))
        indices += run.start * rows.shape[1]
        if mask is not None:
            indices = indices[inside.reshape(-1)[indices // planes.shape[-1]]]
        kinds, stand_ins = xp.empty(len(indices), np.uint8), xp.empty(len(indices))
        if len(indices):
            launch(judge_outliers, len(indices), planes, inside, indices, tables, kinds, stand_ins)
        return indices, kinds, stand_ins

    found = parallel_map(judge, bands_of(rows, rows.shape[1], 1 << 19))
    return tuple(map(np.concatenate, zip(*found, strict=True)))


def _mend_specks(
    levels: Levels, pixels: np.ndarray, mask: np.ndarray | None, result: np.ndarray, spans: float
) -> None:
    indices, kinds, stand_ins = _judge(levels, pixels, mask, spans)
    values = stand_ins[kinds == SPECK]
    result.reshape(-1)[indices[kinds == SPECK]] = (
        values if result.dtype.kind == "f" else np.rint(values)
    )


def _peaks(levels: Levels, window: Excerpt) -> tuple[np.ndarray, np.ndarray]:
    """The channels and values of the local extremes of objects beyond the range."""
    indices, kinds, _ = _judge(levels, window.pixels, window.mask, _FENCE)
    indices = to_host(indices[kinds == PEAK])
    *where, channels = np.unravel_index(indices, window.pixels.shape)
    owned = [
        (part.start <= at) & (at < part.stop) for at, part in zip(where, window.own, strict=True)
    ]
    kept = np.all(owned, axis=0)
    return channels[kept], pick(window.pixels.reshape(-1), indices[kept]).astype(float)
