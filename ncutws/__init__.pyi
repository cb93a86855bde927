from . import dask as dask
from . import draw as draw
from . import io as io
from . import metrics as metrics
from . import skimage as skimage
from .basins import rainfall as rainfall
from .contours import gpb as gpb
from .contours import pb as pb
from .features import gradient as gradient
from .graph import RegionGraph as RegionGraph
from .graph import region_graph as region_graph
from .hierarchy import Hierarchy as Hierarchy
from .markers import watershed as watershed
from .ncut import normalized_cut as normalized_cut
from .pipeline import build_hierarchy as build_hierarchy
from .pipeline import segment as segment
from .pipeline import segment_ncut as segment_ncut
from .stochastic import bagging_watershed as bagging_watershed
from .stochastic import stochastic_watershed as stochastic_watershed

__version__: str
