"""Filters, colour, ranges and smaller copies: half of the interface to the pixels."""

from ncutws.features._colour import quantise, to_lab, unit_scaling
from ncutws.features._correlation import correlate
from ncutws.features._distance import corner_means, distance_transform, find_distances
from ncutws.features._extremes import (
    extreme_along,
    extreme_around,
    regional_extremes,
    spaced,
    window_peaks,
)
from ncutws.features._gaussian import MAX_SIGMA, gaussian_taps, gradient, smooth
from ncutws.features._histogram import count_between
from ncutws.features._intensity import (
    LEVELS_HALO,
    Excerpt,
    Levels,
    apply_levels,
    bulk_range,
    find_levels,
    levels_of,
    standardize,
    without_specks,
)
from ncutws.features._pyramid import pyramid
from ncutws.features._resampling import decimate, resample
from ncutws.features._slices import SLICE_REACH, relief_of

__all__ = [
    "LEVELS_HALO",
    "MAX_SIGMA",
    "SLICE_REACH",
    "Excerpt",
    "Levels",
    "apply_levels",
    "bulk_range",
    "corner_means",
    "correlate",
    "count_between",
    "decimate",
    "distance_transform",
    "extreme_along",
    "extreme_around",
    "find_distances",
    "find_levels",
    "gaussian_taps",
    "gradient",
    "levels_of",
    "pyramid",
    "quantise",
    "regional_extremes",
    "relief_of",
    "resample",
    "smooth",
    "spaced",
    "standardize",
    "to_lab",
    "unit_scaling",
    "window_peaks",
    "without_specks",
]
