"""`scipy.ndimage`, with faster distances, labels, smoothing and filling of holes."""

from ncutws._core.dropin import fall_back

__getattr__, __dir__, __all__ = fall_back(
    __name__,
    gaussian_filter="._smoothing",
    binary_fill_holes="._masks",
    distance_transform_edt="._masks",
    label="._masks",
)
