"""Contour detectors: the morphological gradient, Pb, gPb and its ultrametric contour map."""

from ncutws.contours._morphological import morphological_gradient
from ncutws.contours._pb import multiscale_pb, pb

__all__ = ["morphological_gradient", "multiscale_pb", "pb"]
