"""The types of the options, and the outputs that they ask for."""

import argparse
import math
from collections.abc import Callable
from typing import Any


def _ranged(kind: type, wanted: str, accepts: Callable[[Any], bool]) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            if math.isfinite(value := kind(text)) and accepts(value):
                return value
        except (ValueError, OverflowError):
            pass
        raise argparse.ArgumentTypeError(f"must be {wanted}, not {text!r}")

    return parse


count = _ranged(int, "a whole number from 1", lambda value: value >= 1)
index = _ranged(int, "a whole number from 0", lambda value: value >= 0)
positive = _ranged(float, "a positive number", lambda value: value > 0)
not_negative = _ranged(float, "a number from 0", lambda value: value >= 0)
fraction = _ranged(float, "between 0 and 1", lambda value: 0 <= value <= 1)
_axis = _ranged(int, "an axis or 'none'", lambda value: -4 <= value < 4)
KINDS: dict[str, Callable[[str], Any]] = {
    "positive": positive,
    "not negative": not_negative,
    "count": count,
    "index": index,
    "count or all": lambda text: 2**31 if text == "all" else count(text),
    "text": str,
}
EXTRAS = {
    "contours": ("contours.png", "the method's contour map"),
    "hierarchy": ("hierarchy.npz", "every level, for ncutws.Hierarchy.load"),
    "table": ("regions.csv", "size, shape and colour, in the file's units"),
    "geojson": ("regions.geojson", "outlines for QuPath and GIS tools"),
    "html": ("viewer.html", "a page on which to explore every level"),
}


def channel_axis(text: str) -> int | str | None:
    return {"none": None, "auto": "auto"}[text] if text in ("none", "auto") else _axis(text)


def spacing(text: str) -> tuple[float, ...]:
    return tuple(map(positive, text.split(",")))


def place(text: str) -> tuple[float, ...]:
    if text.count(",") != 1:
        raise argparse.ArgumentTypeError(f"must be ROW,COLUMN, not {text!r}")
    return tuple(map(not_negative, text.split(",")))


def axes(text: str) -> str:
    if not text or set(text.lower()) - set("zyx"):
        raise argparse.ArgumentTypeError(f"must be some of the letters zyx, not {text!r}")
    return text.lower()
