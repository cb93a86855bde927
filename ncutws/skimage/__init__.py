"""A drop-in for scikit-image: replace ``skimage`` with ``ncutws.skimage`` in an import.

Watersheds, region graphs and the steps round them are accelerated. Every other name, and every
other submodule, is scikit-image's own.

Examples
--------
>>> from ncutws.skimage import data, filters, segmentation
>>> labels = segmentation.watershed(filters.sobel(data.coins()), markers=100)
>>> labels.shape
(303, 384)
"""

from ncutws._core.dropin import fall_back

_OURS = "color", "feature", "filters", "graph", "measure", "morphology", "segmentation"
__getattr__, __dir__, __all__ = fall_back(__name__, **dict.fromkeys(_OURS, ""))
