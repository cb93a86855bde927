"""The twin of hanging a graph's nodes, on a GPU: all roots at once, round after round."""

from typing import Any

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.device import launch
from ncutws._core.gpu import cupy
from ncutws.graph._kernels import cuda as kernels
from ncutws.graph._kernels.hanging import NO_EDGE, Hung

_FEW_EDGES = 1 << 12  # take the host less time than a round
_LEAST_PROGRESS = 0.05  # ties can hold the rounds up


def hang_nodes(edges: Any, weights: Any, nodes: int, is_seed: Any) -> tuple[Hung, Any]:
    through, chosen = (cupy.full(nodes, NO_EDGE, np.int32) for _ in range(2))
    hung = Hung(cupy.arange(nodes, dtype=np.int32), through, cupy.full(nodes, np.inf))
    if is_seed is None:
        choices = kernels.Choices(chosen, cupy.zeros(0, bool), cupy.zeros(nodes, bool))
    else:
        choices = kernels.Choices(chosen, cupy.zeros(nodes, bool), is_seed)
    live, ends, weights = (
        cupy.arange(len(edges), dtype=np.int32),
        edges.copy(),
        frozen(weights, float),
    )
    while (count := len(live)) > _FEW_EDGES:
        launch(kernels.offer_weights, count, live, ends, weights, hung, choices)
        launch(kernels.offer_edges, count, live, ends, weights, hung, choices)
        launch(kernels.hang_roots, count, live, ends, hung, choices)
        launch(
            kernels.move_to_roots,
            count,
            live,
            ends,
            hung,
            choices,
            lasts := cupy.empty(count, bool),
        )
        if len(live := live[lasts]) > (1 - _LEAST_PROGRESS) * count:
            break
    return hung, live
