"""Objects to count and measure: split from a mask, or found as nuclei."""

from ncutws.objects.nuclei import segment_nuclei
from ncutws.objects.splitting import split_objects

__all__ = ["segment_nuclei", "split_objects"]
