"""A histogram, drawn with Pillow: Matplotlib takes longer to import than most runs take."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_SIZE, _LEFT, _TOP, _RIGHT, _BOTTOM = (800, 480), 80, 50, 760, 410


def histogram(values: np.ndarray, title: str) -> np.ndarray:
    """Of positive values, from 0. The last bar also holds the few that are far above the rest."""
    picture = Image.new("RGB", _SIZE, "white")
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(16)

    def text(x: float, y: float, words: str, anchor: str) -> None:
        pen.text((x, y), words, "black", font, anchor)

    sizes = _ticks(min(values.max(), 2 * np.quantile(values, 0.99)) if len(values) else 1)
    bars = (len(sizes) - 1) * (4 if len(values) < 500 else 10)
    counts = np.histogram(np.minimum(values, sizes[-1]), bars, (0, sizes[-1]))[0]
    heights, edges = _ticks(max(counts.max(), 5)), np.linspace(_LEFT, _RIGHT, bars + 1)
    for height, y in zip(heights, np.linspace(_BOTTOM, _TOP, len(heights)), strict=True):
        pen.line((_LEFT, y, _RIGHT, y), "#dddddd" if height else "black")
        text(_LEFT - 8, y, f"{height:,.0f}", "rm")
    for size, x in zip(sizes, np.linspace(_LEFT, _RIGHT, len(sizes)), strict=True):
        pen.line((x, _BOTTOM, x, _BOTTOM + 5), "black")
        text(
            x,
            _BOTTOM + 10,
            f"{size:g}" + "+" * int(size == sizes[-1] < values.max(initial=0)),
            "mt",
        )
    for bar in np.flatnonzero(counts):
        top = _BOTTOM - max((_BOTTOM - _TOP) * counts[bar] / heights[-1], 2)
        pen.rectangle((edges[bar] + 1, top, edges[bar + 1] - 1, _BOTTOM - 1), "#3b75af")
    median = f", with a median of {np.median(values):.4g}" if len(values) else ""
    text(_LEFT, _TOP - 25, f"{len(values):,} object{'s' * (len(values) != 1)}{median}", "lm")
    text((_LEFT + _RIGHT) / 2, _BOTTOM + 45, title, "mm")
    return np.asarray(picture)


def _ticks(top: float) -> np.ndarray:
    """At most 8 round steps, from 0 to `top` or beyond."""
    power = 10.0 ** math.floor(math.log10(top / 8))
    step = next(power * factor for factor in (1, 2, 5, 10) if 8 * power * factor >= top)
    return step * np.arange(math.ceil(top / step) + 1)
