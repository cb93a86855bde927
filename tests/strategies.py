"""Small inputs, rich in ties and plateaus."""

import numpy as np
from hypothesis import strategies as st

seeds = st.integers(0, 2**32 - 1)
planes = st.tuples(st.integers(1, 12), st.integers(1, 12))
volumes = st.tuples(st.integers(1, 5), st.integers(1, 6), st.integers(1, 6))
grids = planes | volumes


@st.composite
def reliefs(draw, shapes=grids, dtypes=(np.float32,)):
    shape = draw(shapes)
    rng = np.random.default_rng(draw(seeds))
    heights = rng.integers(0, draw(st.sampled_from([1, 2, 3, 5, 100])), shape)
    if draw(st.booleans()):
        heights = heights[np.ix_(*(np.arange(size) // 2 for size in shape))]
    return heights.astype(draw(st.sampled_from(dtypes)))


@st.composite
def masks(draw, shape):
    """None, or a mask with at least one pixel."""
    if draw(st.booleans()):
        return None
    rng = np.random.default_rng(draw(seeds))
    mask = rng.random(shape) < draw(st.sampled_from([0.4, 0.8]))
    mask.flat[rng.integers(mask.size)] = True
    return mask


@st.composite
def masked_reliefs(draw, shapes=grids, dtypes=(np.float32,)):
    relief = draw(reliefs(shapes, dtypes))
    return relief, draw(masks(relief.shape))
