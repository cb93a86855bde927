"""Hypothesis strategies for small inputs that are rich in ties and plateaus."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ncutws._core.extras import require

st = require("hypothesis.strategies", "testing")

seeds = st.integers(0, 2**32 - 1)
planes = st.tuples(st.integers(1, 12), st.integers(1, 12))
volumes = st.tuples(st.integers(1, 5), st.integers(1, 6), st.integers(1, 6))
grids = planes | volumes


@st.composite
def reliefs(draw: Any, shapes: Any = grids, dtypes: Sequence[Any] = (np.float32,)) -> np.ndarray:
    """Whole heights from 0, of few distinct values, and often in blocks."""
    shape, rng = draw(shapes), np.random.default_rng(draw(seeds))
    heights = rng.integers(0, draw(st.sampled_from([1, 2, 3, 5, 100])), shape)
    if draw(st.booleans()):
        heights = heights[np.ix_(*(np.arange(size) // 2 for size in shape))]
    return heights.astype(draw(st.sampled_from(dtypes)))


@st.composite
def masks(draw: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    """None, or a mask with at least one pixel."""
    if draw(st.booleans()):
        return None
    rng = np.random.default_rng(draw(seeds))
    mask = rng.random(shape) < draw(st.sampled_from([0.4, 0.8]))
    mask.flat[rng.integers(mask.size)] = True
    return mask


@st.composite
def masked_reliefs(draw: Any, shapes: Any = grids, dtypes: Sequence[Any] = (np.float32,)) -> Any:
    """A relief, and one of `masks` for it."""
    relief = draw(reliefs(shapes, dtypes))
    return relief, draw(masks(relief.shape))


@st.composite
def markers(draw: Any, shape: tuple[int, ...], mask: np.ndarray | None = None) -> np.ndarray:
    """Markers that may touch and repeat. At least one lies inside the mask."""
    rng = np.random.default_rng(draw(seeds))
    share, count = draw(st.sampled_from([0.03, 0.15, 0.5])), draw(st.integers(1, 5))
    found = rng.integers(1, count + 1, shape, np.int32) * (rng.random(shape) < share)
    found.flat[rng.choice(found.size if mask is None else np.flatnonzero(mask))] = count
    return found


@st.composite
def label_images(draw: Any, shapes: Any = grids) -> np.ndarray:
    """int32 labels 1..n without gaps. A region need not be connected."""
    relief = draw(reliefs(shapes))
    return np.unique(relief, return_inverse=True)[1].reshape(relief.shape).astype(np.int32) + 1
