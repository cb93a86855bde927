"""A drop-in for scikit-image: replace ``skimage`` with ``ncutws.skimage`` in an import.

`segmentation.watershed` and the region graphs of `graph` are accelerated. Every other name, and
every other submodule, is scikit-image's own.

Examples
--------
>>> from ncutws.skimage import data, filters, segmentation
>>> labels = segmentation.watershed(filters.sobel(data.coins()), markers=100)
>>> labels.shape
(303, 384)
"""

import importlib
from typing import Any

import scipy.linalg  # noqa: F401  (first: two threads that reach it indirectly can deadlock)

from ncutws.skimage._fallback import fall_back, install_aliases

install_aliases()
_inherited, __dir__, __all__ = fall_back(__name__)


def __getattr__(name: str) -> Any:
    if name in ("graph", "segmentation"):
        return importlib.import_module(f"{__name__}.{name}")
    return _inherited(name)
