"""The small U-shaped network (Ronneberger, Fischer and Brox, 2015) that sees nuclei.

For each pixel it tells whether that lies in a nucleus, how deep, and how large the nucleus is.
`bench.fit_nuclei` fits it.
"""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ncutws._core import memory
from ncutws._core._kernels.lanes import LANES
from ncutws._core.checks import frozen
from ncutws._core.threads import bands, parallel_map
from ncutws.objects._kernels import GROUP, add_doubled, convolve

WEIGHTS = Path(__file__).with_name("networks.npz")
CELL = 16  # pixels in one of the coarsest level: parts of an image start on multiples of it
SIGHT = 80  # pixels that an output depends on, to either side

_LEVELS = 4


class _Layer(NamedTuple):
    taps: np.ndarray  # as `convolve` takes them
    bias: np.ndarray
    side: int


class _Planes(NamedTuple):
    """Activations inside a frame of zeros, with room on the right for a whole group."""

    framed: np.ndarray
    shape: tuple[int, int]

    @classmethod
    def empty(cls, shape: tuple[int, int], channels: int) -> "_Planes":
        framed = memory.empty((shape[0] + 2, shape[1] + 2 + 2 * GROUP, channels), np.float32)
        framed[0] = framed[-1] = framed[:, 0] = 0
        return cls(framed, shape)

    @property
    def inner(self) -> np.ndarray:
        return self.framed[1:-1, 1 : 1 + self.shape[1]]

    def close(self) -> "_Planes":
        self.framed[:, 1 + self.shape[1] :] = 0
        return self


@functools.cache
def load_network(kind: str) -> dict[str, _Layer]:
    layers = {}
    with np.load(WEIGHTS) as arrays:
        for key in arrays:
            if key.startswith(kind) and key.endswith(".taps"):
                taps, bias = arrays[key], arrays[key.replace(".taps", ".bias")]
                blocks = np.moveaxis(taps.reshape(*taps.shape[:3], -1, LANES), 3, 0)
                blocks = frozen(blocks.reshape(len(blocks), len(taps), -1), np.float32)
                layers[key.split(".")[1]] = _Layer(blocks, frozen(bias, np.float32), len(taps))
    return layers


def predict(kind: str, planes: np.ndarray) -> np.ndarray:
    """(H, W, 3) maps of (H, W, C) planes: the odds of a nucleus, the depth in it, and its size.

    H and W are even. The odds are a quarter of their logarithm, the depth runs from 0 to 1,
    and the size is the log2 of the diameter over 16 pixels.
    """
    height, width, channels = planes.shape
    layers, source = load_network(kind), _Planes.empty((height, width), channels)
    np.clip(planes, -0.5, 2, out=source.inner)
    cells = _apply(layers["out"], _level(layers, source.close(), 0), floor=-np.inf).inner
    maps = memory.empty((height, width, 3), np.float32)
    for index, (channel, y, x) in enumerate(np.ndindex(3, 2, 2)):
        maps[y::2, x::2, channel] = cells[..., index]
    return maps


def _level(layers: dict[str, _Layer], values: _Planes, level: int) -> _Planes:
    values = _apply(layers[f"first{level}"], _apply(layers[f"down{level}"], values, stride=2))
    if level + 1 < _LEVELS:
        coarse = _apply(layers[f"up{level + 1}"], _level(layers, values, level + 1), floor=-np.inf)
        parallel_map(
            lambda rows: add_doubled(
                coarse.framed, rows.start, rows.stop, values.shape[1], values.framed
            ),
            bands(*values.shape, 1 << 14),
        )
    return _apply(layers[f"second{level}"], values)


def _apply(layer: _Layer, source: _Planes, stride: int = 1, floor: float = 0) -> _Planes:
    height, width = (-(-side // stride) for side in source.shape)
    target, skipped = _Planes.empty((height, width), len(layer.bias)), int(layer.side < 3)
    (pitch, pixel, _), (below, beside, _) = (
        np.floor_divide(each.framed.strides, 4).tolist() for each in (source, target)
    )

    def run(rows: slice) -> None:
        start = (stride * rows.start + skipped) * pitch + skipped * pixel
        reading, writing = (
            (start, stride * pitch, stride * pixel, pitch),
            ((rows.start + 1) * below + beside, below, beside),
        )
        arrays = source.framed.reshape(-1), reading, layer.taps, layer.bias, float(floor)
        convolve(*arrays, target.framed.reshape(-1), writing, (rows.stop - rows.start, width))

    parallel_map(run, bands(height, width * layer.taps.size, 1 << 24))
    return target.close()
