"""What the network's edges and embedding tell about each border."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.grouping import sum_by
from ncutws._core.image import Image
from ncutws.basins import list_faces, measure_regions
from ncutws.methods.default.features import Regions, extract_features

PATCH = 14  # pixels along a side of what one token stands for
_RIDGE = 0.15  # half the height of a sure edge in the relief


@dataclass
class DeepRegions(Regions):
    NODE_SUMS = (*Regions.NODE_SUMS, "embeddings", "sketches")
    EDGE_SUMS = (*Regions.EDGE_SUMS, "contours")

    embeddings: np.ndarray  # (n, channels + 1): the last is the squared length
    sketches: np.ndarray  # likewise, of the backbone's own tokens, which nothing was fitted to
    contours: np.ndarray  # (E, 3): the chance of an edge, its logit, and the embedding's step

    def more_cues(self) -> list[np.ndarray]:
        chances, logits, steps = self.contours.T / self.lengths
        (cosines, *gaps), (plain_cosines, *plain_gaps) = map(
            self._compare, (self.embeddings, self.sketches)
        )
        positive = [chances, steps, *gaps, *plain_gaps]
        logarithms = np.log(np.add(positive, np.float32(0.01)))
        return [logits, cosines, plain_cosines, *positive, *logarithms]

    def _compare(self, sums: np.ndarray) -> list[np.ndarray]:
        """The cosine and the distance between the means of two sides, and their spreads."""
        means = sums / self.areas[:, np.newaxis]
        squares = np.einsum("ij,ij->i", means[:, :-1], means[:, :-1])
        spreads = np.sqrt(np.maximum(means[:, -1] - squares, 0)).take(self.edges).T
        first, second = (means.take(ends, axis=0)[:, :-1] for ends in self.edges.T)
        products, sides = np.einsum("ij,ij->i", first, second), squares.take(self.edges).T
        distances = np.sqrt(np.maximum(sides[0] + sides[1] - 2 * products, 0))
        cosines = products / (np.sqrt(sides[0] * sides[1]) + 1e-6)
        return [cosines, distances, np.minimum(*spreads), np.maximum(*spreads)]


def as_rgb(image: Image) -> np.ndarray:
    """(H, W, 3) float32, from black at 0 to white at 1."""
    values = ((image.pixels - np.float64(image.low)) / (image.high - image.low or 1)).clip(0, 1)
    return np.broadcast_to(values, (*image.shape, 3)).astype(np.float32)


def extract_deep_features(
    network: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], image: Image
) -> tuple[np.ndarray, np.ndarray, Regions]:
    """`network` gives, for each pixel, the logit of an edge and an embedding; and sketches."""
    maps, sketches = network(as_rgb(image))
    relief, basins, regions = extract_features(image, _RIDGE * (1 + np.tanh(maps[..., 0] / 2)))
    cracks, _, indices = list_faces(basins, len(regions))
    flat = maps.reshape(-1, maps.shape[-1])
    near, far = (flat.take(side, axis=0) for side in cracks.T)
    logits, gaps = (near[:, 0] + far[:, 0]) / 2, near[:, 1:] - far[:, 1:]
    along = [0.5 + 0.5 * np.tanh(logits / 2), logits, np.sqrt(np.einsum("ij,ij->i", gaps, gaps))]
    contours = sum_by(indices, np.stack(along, axis=1), len(regions.edges))
    maps[..., 0] = np.einsum("yxc,yxc->yx", maps[..., 1:], maps[..., 1:])
    areas, centres, means = measure_regions(basins, Image(frozen(maps), 1, 0, 1, None))
    embeddings = np.roll(means * areas[:, np.newaxis], -1, axis=1).astype(np.float32)
    under = sketches[tuple((centres // PATCH).astype(np.intp).T)] / np.float32(32)
    sketches = np.column_stack([under, np.einsum("ij,ij->i", under, under)])
    sketches *= areas[:, np.newaxis]
    sums = regions.moments, regions.histograms, regions.lengths, regions.borders
    return (
        relief,
        basins,
        DeepRegions(regions.members, regions.edges, *sums, embeddings, sketches, contours),
    )
