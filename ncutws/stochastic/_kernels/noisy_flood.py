"""Flooding a noisy relief from a queue for each level.

Noise makes a basin of every few pixels, which is where their graph stops paying. Arrays are flat
and have a wall all round. `state` is 0 on walls, ``-1 - level`` before the flood, then the label.
"""

import numpy as np

from ncutws._core._kernels.machine import prefetch
from ncutws._core.jit import inline, kernel

LEVELS = 4096
WALL = 0xFFFF
_AHEAD = 12


@kernel
def add_noise(
    levels: np.ndarray, noise: np.ndarray, amplitude: int, state: np.ndarray, counts: np.ndarray
) -> None:
    """Start a trial, and count the pixels of each level. `noise` is uniform over uint16."""
    for pixel in range(len(levels)):
        noisy = np.int32(levels[pixel]) + (np.int32(noise[pixel]) * np.int32(amplitude) >> 16)
        state[pixel] = 0 if levels[pixel] == WALL else -1 - noisy
    for pixel in range(len(levels)):
        counts[np.uintp(-state[pixel])] += 1


@inline
def _spread(
    state: np.ndarray,
    pixel: int,
    jumps: tuple[int, ...],
    level: int,
    queues: tuple[np.ndarray, ...],
) -> None:
    queue, tails = queues
    label = state[np.uintp(pixel)]
    for jump in jumps:
        # No branch could be predicted, so masks choose: `x >> 63` is all ones if x is negative.
        other = np.uintp(pixel + jump)
        found = np.int64(state[other])
        if_dry, own_level = found >> 63, -1 - found
        if_under_water = (own_level - level - 1) >> 63
        bucket = np.uintp(own_level + ((LEVELS - own_level) & if_under_water))
        queue[np.uintp(tails[bucket])] = other  # always written, but counted only if it was dry
        tails[bucket] -= if_dry
        state[other] = (label & if_dry) | (found & ~if_dry)


@kernel
def flood(
    state: np.ndarray, jumps: tuple[int, ...], starts: np.ndarray, queues: tuple[np.ndarray, ...]
) -> None:
    """Each level's queue has its pixels and a spare slot; the last takes what lies under water."""
    queue, tails = queues
    for level in range(LEVELS):
        for bucket in (level, LEVELS):
            head = starts[bucket]
            while head < tails[bucket]:
                upcoming = int(queue[np.uintp(head + _AHEAD)])
                for jump in jumps[1:]:
                    prefetch(state, upcoming + jump)
                _spread(state, np.intp(queue[np.uintp(head)]), jumps, level, queues)
                head += 1
        tails[LEVELS] = starts[LEVELS]


@kernel
def mark_lines(
    state: np.ndarray, levels: np.ndarray, jumps: tuple[int, ...], lines: np.ndarray
) -> None:
    """Flag the higher of each two neighbours with different labels, the earlier on a tie."""
    margin = max(jumps)
    count = len(state) - 2 * margin
    here, height, flags = state[margin:], levels[margin:], lines[margin:]
    for x in range(count):
        flags[x] = 0
    for jump in jumps:
        there, beside = state[margin + jump :], levels[margin + jump :]
        slack = np.int32(jump > 0)
        for x in range(count):
            apart = (here[x] != there[x]) & (min(here[x], there[x]) > 0)
            flags[x] |= apart & (np.int32(height[x]) + slack > np.int32(beside[x]))
