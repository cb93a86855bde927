"""`skimage.filters`, with a faster Gaussian and Otsu's threshold."""

from ncutws._core.dropin import fall_back

__getattr__, __dir__, __all__ = fall_back(__name__, gaussian="._smoothing", threshold_otsu="._otsu")
