"""The layers of a small network, on float32 (H, W, C) arrays whose C are multiples of `LANES`."""

import numpy as np

from ncutws._core._kernels.lanes import LANES, add, add_product, load, maximum, repeat, store
from ncutws._core.jit import kernel

_HAZE, _GRAIN, _STRUCK = 0.35, 0.03, -0.3  # a share of the peak; of the range; the odds of haze
GROUP = 8  # pixels whose sums stay in registers


@kernel
def convolve(
    source: np.ndarray,
    reading: tuple[int, int, int, int],
    taps: np.ndarray,
    bias: np.ndarray,
    floor: float,
    target: np.ndarray,
    writing: tuple[int, int, int],
    shape: tuple[int, int],
) -> None:
    """Fill `shape` pixels of a flat `target`, in whole groups along a row. No sum is below `floor`.

    `reading` and `writing` give the first index, the step to the next row and that to the next
    pixel; `reading` then that between the rows under the taps.
    `taps` is (outputs / LANES, rows, columns * inputs * LANES).
    """
    (start, down, along, pitch), (first, below, beside), least = (
        reading,
        writing,
        repeat(np.float32(floor)),
    )
    for y in range(shape[0]):
        for x in range(0, shape[1], GROUP):
            for block in range(len(taps)):
                a = b = c = d = e = f = g = h = load(bias, block * LANES)
                for row in range(taps.shape[1]):
                    weights, at = taps[block, row], start + y * down + row * pitch + x * along
                    for tap in range(len(weights) // LANES):
                        weight, here = load(weights, tap * LANES), at + tap
                        a = add_product(repeat(source[np.uintp(here)]), weight, a)
                        b = add_product(repeat(source[np.uintp(here + along)]), weight, b)
                        c = add_product(repeat(source[np.uintp(here + 2 * along)]), weight, c)
                        d = add_product(repeat(source[np.uintp(here + 3 * along)]), weight, d)
                        e = add_product(repeat(source[np.uintp(here + 4 * along)]), weight, e)
                        f = add_product(repeat(source[np.uintp(here + 5 * along)]), weight, f)
                        g = add_product(repeat(source[np.uintp(here + 6 * along)]), weight, g)
                        h = add_product(repeat(source[np.uintp(here + 7 * along)]), weight, h)
                to = first + y * below + x * beside + block * LANES
                for total in (a, b, c, d, e, f, g, h):
                    store(target, to, maximum(total, least))
                    to += beside


@kernel
def add_doubled(coarse: np.ndarray, first: int, last: int, width: int, fine: np.ndarray) -> None:
    """Add each coarse pixel to the four under it, for some rows. Both arrays have a frame."""
    for y in range(first, last):
        for x in range(width):
            source, target = coarse[y // 2 + 1, x // 2 + 1], fine[y + 1, x + 1]
            for channel in range(0, len(source), LANES):
                store(target, channel, add(load(target, channel), load(source, channel)))


@kernel
def blend_maps(
    maps: np.ndarray, least: float, usual: float, is_section: bool, blended: np.ndarray
) -> None:
    """From the network's (n, 3) maps to (2, n) odds and heights. Sizes are in its terms too.

    A peak is high where it is deep and sure. In a stack, the depth grows with the section's size,
    so that a nucleus peaks in its middle slice.
    """
    odds, heights = blended[0], blended[1]
    for index in range(len(maps)):
        sure, depth, size = min(max(maps[index, 0], -1.5), 1.5), maps[index, 1], maps[index, 2]
        sure = sure if size >= least else min(sure, 0)
        depth = min(max(depth, 0), 1.5)
        if is_section:
            depth *= max(1 + 0.7 * min(size - usual, 0.7), 0.1)
        odds[index], heights[index] = sure, depth + 0.5 * min(sure, 1)


@kernel
def clear_haze(
    lights: np.ndarray, z: int, reach: int, levels: tuple[float, float], maps: np.ndarray
) -> None:
    """Strike haze from the (2, n) maps of one slice of the (D, n) `lights`.

    Within `reach`, light counts from the darkest of its column or else from the ground. Haze has
    only a share of the peak that it rises to without a gap, or is faint. `levels` are the ground,
    and what is faint.
    """
    (ground, faint), first, last = levels, max(z - reach, 0), min(z + reach, len(lights) - 1)
    for index in range(maps.shape[1]):
        if maps[0, index] > _STRUCK:
            own, floor, peak = lights[z, index], ground, lights[z, index]
            for at in range(first, last + 1):
                floor = min(floor, lights[at, index])
            for way, end in ((-1, first), (1, last)):
                at = z
                while at != end and lights[at + way, index] >= (own + floor) / 2 - _GRAIN:
                    at += way
                    peak = max(peak, lights[at, index])
            is_faint = own < min(ground + faint, floor + 4 * faint)
            if is_faint or own < min(floor + _HAZE * (peak - floor), 0.6 * peak):
                maps[0, index], maps[1, index] = _STRUCK, min(maps[1, index], 0)
