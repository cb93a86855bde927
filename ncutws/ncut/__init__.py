"""The normalized cut of Shi and Malik, on basins as in De Bock, De Smet and Philips."""

from ncutws.ncut.recursion import eigenvector_image, normalized_cut

__all__ = ["eigenvector_image", "normalized_cut"]
