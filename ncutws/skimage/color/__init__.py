"""`skimage.color`, with a faster `label2rgb`."""

from ncutws._core.dropin import fall_back

__getattr__, __dir__, __all__ = fall_back(__name__, label2rgb="._painting")
