"""`skimage.segmentation`, with a faster `watershed`."""

from ncutws.skimage._fallback import fall_back
from ncutws.skimage.segmentation._watershed import watershed as watershed

__getattr__, __dir__, __all__ = fall_back(__name__)
