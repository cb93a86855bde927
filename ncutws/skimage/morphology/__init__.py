"""`skimage.morphology`, with faster extrema and reconstruction."""

from ncutws._core.dropin import fall_back

__getattr__, __dir__, __all__ = fall_back(
    __name__,
    h_maxima="._extrema",
    h_minima="._extrema",
    local_maxima="._extrema",
    local_minima="._extrema",
    reconstruction="._extrema",
    label="..measure._pieces",
    extrema="",
)
