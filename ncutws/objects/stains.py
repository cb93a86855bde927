"""Telling stained nuclei from fluorescent ones, and scaling either to what its network expects."""

from typing import Any, NamedTuple

import numpy as np

from ncutws.features import bulk_range

_BRIGHT_GROUND = 0.4  # of the highest value: a median above it may be the light of a lamp
_FAINT_CHANNEL = 0.15  # of the strongest channel's range: what JPEG leaks into the others
_ALIKE = 0.9  # the correlation of channels that show one dye


class Stain(NamedTuple):
    """``pixels @ gains + offsets`` is about 0 on the ground, and 1 on the strongest nuclei."""

    kind: str  # "fluorescent", with one such plane, or "stained", with three
    gains: np.ndarray  # (channels, planes)
    offsets: np.ndarray

    @classmethod
    def plain(cls, channels: int, ground: Any = (0,), gain: float = 1) -> "Stain":
        """The first channel, above a ground."""
        return cls("fluorescent", gain * np.eye(channels, 1), np.array([-gain * ground[0]]))

    def planes(self, pixels: np.ndarray, removed: np.ndarray) -> np.ndarray:
        """Of float32 pixels, from which a value for each channel was `removed`."""
        strongest = np.abs(self.gains).argmax(axis=0)  # each plane shows one channel
        if strongest.tolist() != list(range(pixels.shape[-1])):
            pixels = pixels.take(strongest, axis=-1)
        terms = self.gains.sum(axis=0), self.offsets + removed @ self.gains
        gains, offsets = np.tile(np.array(terms, np.float32), pixels.shape[1])
        return (pixels.reshape(len(pixels), -1) * gains + offsets).reshape(pixels.shape)


def find_stain(values: np.ndarray, black: float, white: float, stained: bool | None) -> Stain:
    """From an (n, channels) sample of a standardized image, and that image's range."""
    faint = _FAINT_CHANNEL if values.dtype == np.uint8 else 1e-9
    channels, values = values.shape[1], values.astype(float)
    ranges = np.array([bulk_range(channel) for channel in values.T])
    if channels in (1, 3) and (_is_stained(values) if stained is None else stained):
        lamp = np.where(ranges[:, 1] > 0, ranges[:, 1], 1)
        darkest = max(bulk_range(((ranges[:, 1] - values) / lamp).mean(axis=1))[1], 0.15)
        spread = np.eye(3) if channels == 3 else np.ones((1, 3))
        return Stain(
            "stained", -spread / (darkest * lamp[:, None]), ranges[:, 1] / lamp @ spread / darkest
        )
    spans = np.ptp(ranges, axis=1)
    lit = spans >= faint * spans.max()
    if channels not in (1, 3) or (spans.any() and np.min(np.corrcoef(values[:, lit].T)) < _ALIKE):
        raise ValueError(
            f"image has {channels} channels that show different things: choose the one with the "
            f"nuclei, from 0 to {channels - 1}, with channel= or --channel"
        )
    gains = np.eye(channels)[:, [spans.argmax()]]
    black = black if channels == 1 else ranges[spans.argmax(), 0]
    gain = 1 / (white - black or 1)
    return Stain("fluorescent", gain * gains, np.array([-gain * black]))


def _is_stained(values: np.ndarray) -> bool:
    """Stained nuclei are dark on a bright ground. Colour is enough to tell where it is dense."""
    light = values.mean(axis=1)
    (low, high), ground = bulk_range(light), np.median(light)
    darker, brighter = ground - low, high - ground
    is_coloured = values.shape[1] == 3 and np.ptp(values, axis=1).any()
    return ground > _BRIGHT_GROUND * high > 0 and darker > (0.5 if is_coloured else 2.5) * brighter
