"""The BSDS500 benchmark: boundary and region scores against human segmentations.

After Arbeláez, Maire, Fowlkes and Malik, "Contour detection and hierarchical image segmentation"
(2011).
"""

from ncutws.metrics._boundaries import BoundaryScores, boundary_map
from ncutws.metrics._folders import bsds500, read_result, read_truth
from ncutws.metrics._regions import RegionScore, RegionScores
from ncutws.metrics._report import format_table, plot_precision_recall, write_csv
from ncutws.metrics._scoring import Evaluation, boundary_scores, evaluate, region_scores

__all__ = [
    "BoundaryScores",
    "Evaluation",
    "RegionScore",
    "RegionScores",
    "boundary_map",
    "boundary_scores",
    "bsds500",
    "evaluate",
    "format_table",
    "plot_precision_recall",
    "read_result",
    "read_truth",
    "region_scores",
    "write_csv",
]
