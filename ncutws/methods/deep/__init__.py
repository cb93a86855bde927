"""The default method's stages, with more cues from a frozen DINOv2 and a small fitted head.

See Oquab et al., "DINOv2: Learning robust visual features without supervision" (2023).
"""

import functools
from pathlib import Path

from ncutws._core.extras import require
from ncutws._core.image import Image
from ncutws.hierarchy import Hierarchy
from ncutws.methods import Request, default
from ncutws.methods.deep.cues import extract_deep_features
from ncutws.methods.default.combiner import load_table

TABLE = Path(__file__).with_name("combiners.npz")
DEFAULT_LEVEL = 0.4  # about the best covering on BSDS500 val
_SPECK = 130  # working pixels; slivers lie within the network's thick edges


def hierarchy(image: Image, request: Request) -> Hierarchy:
    require("torch", "deep")
    require("transformers", "deep")
    from ncutws.methods.deep.network import load_network

    network = load_network(request.parameters.get("model"), request.parameters.get("device"))
    extract = functools.partial(extract_deep_features, network)
    recipe = default.Recipe(load_table(TABLE), extract, DEFAULT_LEVEL, _SPECK)
    return default.hierarchy(image, request, recipe)
