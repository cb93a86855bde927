"""A drop-in for SciPy: replace ``scipy`` with ``ncutws.scipy`` to import a faster `ndimage`."""

from ncutws._core.dropin import fall_back

__getattr__, __dir__, __all__ = fall_back(__name__, ndimage="")
