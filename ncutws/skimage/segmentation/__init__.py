"""`skimage.segmentation`, with faster watersheds, superpixels and boundaries."""

from ncutws._core.dropin import fall_back

__getattr__, __dir__, __all__ = fall_back(
    __name__,
    watershed="._watershed",
    slic="._superpixels",
    clear_border="._borders",
    find_boundaries="._borders",
    mark_boundaries="._borders",
)
