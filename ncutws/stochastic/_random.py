"""Random numbers that do not depend on which thread draws them."""

import math
from collections.abc import Callable

import numpy as np

from ncutws._core.checks import Seed

MAX_MARKERS = 10**12
MAX_TRIALS = 10**7


def random_streams(rng: Seed) -> Callable[[int], np.random.Generator]:
    """An independent generator for each index."""
    root = int(np.random.default_rng(rng).integers(2**63))
    return lambda index: np.random.default_rng([root, index])


def random_uint16(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Uniform over the type, and several times quicker than `integers`."""
    count = math.prod(shape)
    return rng.bit_generator.random_raw(-(-count // 4)).view(np.uint16)[:count].reshape(shape)
