"""What the pixels tell: basins, with sums over each and along their borders."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ncutws._core import memory
from ncutws._core.checks import frozen
from ncutws._core.image import Image
from ncutws._core.threads import side_by_side
from ncutws.basins import face_basins, list_faces
from ncutws.features import gradient, smooth, to_lab
from ncutws.graph import SummedGraph
from ncutws.methods.default._kernels import features as kernels

CHROMA_GAIN = 1.6  # colour differences matter more than Lab's own scale says
_PARALLEL_PIXELS = 20_000


@dataclass
class Regions(SummedGraph):
    NODE_SUMS: ClassVar[tuple[str, ...]] = ("moments", "histograms")
    EDGE_SUMS: ClassVar[tuple[str, ...]] = ("lengths", "borders")

    moments: np.ndarray  # (n, MOMENTS), with the columns named in _kernels.features
    histograms: np.ndarray  # (n, HISTOGRAMS * BINS)
    lengths: np.ndarray
    borders: np.ndarray  # (E, columns), likewise

    def __post_init__(self) -> None:
        self.areas = self.moments[:, kernels.AREA].astype(np.float32)

    def more_cues(self) -> list[np.ndarray]:
        """Rows that a method adds to the usual cues."""
        return []

    @property
    def is_grey(self) -> bool:
        return bool(self.moments[:, kernels.CHROMA_SQUARED].sum() < 1e-6 * self.areas.sum())


def extract_features(
    image: Image, ridges: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, Regions]:
    """The relief, basins and graph of a grey or RGB image, at its own size.

    `ridges` are added to the relief.
    """
    sharp = calm_chroma(to_lab(image, CHROMA_GAIN))
    soft = smooth(sharp, 1)
    softer = smooth(soft, 3**0.5)
    blurs = sharp.pixels, soft.pixels, softer.pixels
    slopes = gradient(soft, 0), gradient(softer, 0)
    relief = np.add(*slopes, out=memory.empty(image.shape, np.float32))
    if ridges is not None:
        relief += ridges
    basins, count = face_basins(relief, image.mask)

    def sum_regions() -> tuple[np.ndarray, np.ndarray]:
        moments = memory.zeros((count + 1, kernels.MOMENTS))
        kernels.sum_moments(basins, blurs[0], blurs[1], slopes[0], moments)
        return moments[1:], _sum_histograms(basins, count, blurs)

    borders, regions = side_by_side(
        lambda: _sum_borders(basins, count, blurs, slopes),
        sum_regions,
        worthwhile=basins.size > _PARALLEL_PIXELS,
    )
    return (
        relief,
        basins,
        Regions(np.arange(count, dtype=np.int32), borders[0], *regions, *borders[1:]),
    )


def calm_chroma(lab: np.ndarray) -> Image:
    """Fine grain in the chroma is noise: cameras and JPEG record little true detail there."""
    bends = np.empty(((len(lab) + 3) // 4, (lab.shape[1] + 1) // 4, 2), np.float32)
    kernels.list_bends(lab, bends)
    noise = np.partition(bends.reshape(-1), bends.size // 2)[bends.size // 2] if bends.size else 0
    calm = smooth(Image(frozen(lab), 1, -1, 1, None), 1 + min(5 * float(noise), 1.5))
    kernels.copy_chroma(calm.pixels.reshape(-1, 3), lab.reshape(-1, 3))
    return Image(frozen(lab), 1, -1, 1, None)


def _sum_histograms(basins: np.ndarray, count: int, blurs: tuple[np.ndarray, ...]) -> np.ndarray:
    lights = memory.empty((len(blurs), len(basins) + 2, basins.shape[1] + 2), np.float32)
    kernels.pad_lights(blurs, lights)
    scratch = np.ones((2, kernels.VOTES, basins.shape[1]), np.float32)
    scratch[1, 5:] = 0.5  # two scales share these histograms
    histograms = memory.zeros((count + 1, kernels.HISTOGRAMS * kernels.BINS), np.float32)
    kernels.sum_histograms(basins, blurs[0], lights, scratch, histograms)
    return histograms[1:]


def _sum_borders(
    basins: np.ndarray, count: int, blurs: tuple[np.ndarray, ...], slopes: tuple[np.ndarray, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    width, (cracks, edges, indices) = basins.shape[1], list_faces(basins, count)
    sums = memory.zeros((len(edges), 14), np.float32)
    flat = tuple(blur.reshape(-1, 3) for blur in blurs), tuple(map(np.ravel, slopes))
    kernels.sum_cracks(*flat, width, cracks, indices, sums)
    lengths, borders = (
        np.empty(len(edges), np.float32),
        memory.empty((len(edges), kernels.SCORES), np.float32),
    )
    kernels.describe_cracks(sums, lengths, borders)
    return edges, lengths, borders
