"""`skimage.morphology.extrema`, under which older scripts import these functions."""

from ncutws._core.dropin import fall_back

_OURS = "h_maxima", "h_minima", "local_maxima", "local_minima"
__getattr__, __dir__, __all__ = fall_back(
    __name__, **dict.fromkeys(_OURS, f"{__package__}._extrema")
)
