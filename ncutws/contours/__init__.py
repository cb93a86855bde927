"""Contour detectors: the morphological gradient, Pb, gPb and its ultrametric contour map."""

from ncutws.contours._gpb import gpb, gpb_owt_ucm, spectral_pb
from ncutws.contours._morphological import morphological_gradient
from ncutws.contours._pb import multiscale_pb, pb

__all__ = ["gpb", "gpb_owt_ucm", "morphological_gradient", "multiscale_pb", "pb", "spectral_pb"]
