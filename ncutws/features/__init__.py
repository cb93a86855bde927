"""Filters, colour, ranges and smaller copies: half of the interface to the pixels."""

from ncutws.features._colour import quantise, to_lab, unit_scaling
from ncutws.features._gaussian import MAX_SIGMA, gaussian_taps, gradient, smooth
from ncutws.features._intensity import (
    LEVELS_HALO,
    Excerpt,
    Levels,
    apply_levels,
    bulk_range,
    find_levels,
    standardize,
    without_specks,
)
from ncutws.features._pyramid import pyramid
from ncutws.features._slices import SLICE_REACH, relief_of

__all__ = [
    "LEVELS_HALO",
    "MAX_SIGMA",
    "SLICE_REACH",
    "Excerpt",
    "Levels",
    "apply_levels",
    "bulk_range",
    "find_levels",
    "gaussian_taps",
    "gradient",
    "pyramid",
    "quantise",
    "relief_of",
    "smooth",
    "standardize",
    "to_lab",
    "unit_scaling",
    "without_specks",
]
