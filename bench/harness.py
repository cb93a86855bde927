"""Timing a call beside its peers, with its peak memory."""

import statistics
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ncutws._core import memory


@dataclass
class Input:
    name: str
    image: np.ndarray  # (H, W, 3) or, for a volume, (D, H, W)

    @property
    def is_volume(self):
        return self.image.shape[-1] != 3

    @property
    def pixels(self):
        return self.image.size // (1 if self.is_volume else 3)


@dataclass
class Case:
    """One of our calls and the peers' calls for the same job, with their arguments prepared."""

    name: str
    ours: Callable[[], object]
    peers: dict[str, Callable[[], object]] = field(default_factory=dict)


def seconds(call, budget=0.6):
    """Median of the calls after the first, or the first alone if that takes over three seconds."""
    times = []
    while (sum(times) <= budget and len(times) < 200) or (len(times) == 1 and times[0] < 3):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times)


def peak_bytes(call):
    """Peak of what Python, NumPy and Numba allocate during a call, its result included."""
    memory.release()  # or what is used again would not count
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
