"""Stochastic watersheds: how likely each pixel is to lie on a contour, given random markers."""

from ncutws.stochastic._bagging import bagging_watershed, spectral_bagging_watershed
from ncutws.stochastic._improved import improved_watershed
from ncutws.stochastic._plain import stochastic_watershed

__all__ = [
    "bagging_watershed",
    "improved_watershed",
    "spectral_bagging_watershed",
    "stochastic_watershed",
]
