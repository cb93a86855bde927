"""`skimage.feature`, with a faster `peak_local_max`."""

from ncutws._core.dropin import fall_back

__getattr__, __dir__, __all__ = fall_back(__name__, peak_local_max="._peaks")
