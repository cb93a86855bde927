"""`skimage.measure`, with faster labels and tables."""

from ncutws._core.dropin import fall_back

__getattr__, __dir__, __all__ = fall_back(__name__, label="._pieces", regionprops_table="._table")
