"""The spectral gradient: where the eigenvectors of the contour affinities change.

The eigenproblem is posed on basins rather than pixels, so its size does not grow with the image.
"""

import numpy as np

from ncutws._core.grid import Grid
from ncutws._core.grouping import label_table, relabel
from ncutws._core.threads import parallel_map
from ncutws.basins import find_basins, find_borders, sum_pixels
from ncutws.contours._kernels.arcs import paint_jumps
from ncutws.contours._kernels.oriented import correlate
from ncutws.contours._pb import Strongest
from ncutws.contours._tiles import Tile, flat_taps, padded, tiles
from ncutws.graph import BorderGraph, average_linkage, components
from ncutws.spectral import smallest_eigenvectors

EIGENVECTORS = 16
_NODES = 1400
_AFFINITY_SCALE = 0.155  # of the square root of mPb; fitted on BSDS500 train
_BELL = np.array([1, 5, 10, 10, 5, 1]) / 32  # from corners to pixel centres, sigma about 1


def _near_crests(local: Strongest) -> np.ndarray:
    """Root of the strength beside crests: a border that only runs up a slope is no barrier."""
    near = local.crests()
    for view in (near, near.T):
        view[1:] |= view[:-1]
        view[:-1] |= view[1:]
    return np.sqrt(local.strength) * near


def _graph(local: Strongest) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Labels of the basins, merged down to `_NODES`, with their edges and affinities."""
    basins, count = find_basins(local.strength, None, Grid(local.strength.shape, 2))
    edges, lengths, _, strengths = find_borders(basins, count, _near_crests(local))
    assert strengths is not None
    merges, _ = average_linkage(edges, strengths, lengths, count, until=_NODES)
    groups, left = components(edges[merges], count)
    graph, _ = BorderGraph.of(edges, strengths, lengths, count).contract(groups, left)
    affinities = graph.lengths * np.exp(-graph.strengths / _AFFINITY_SCALE)
    return relabel(basins, label_table(groups)), graph.edges, affinities


def spectral_gradient(local: Strongest, mask: np.ndarray | None) -> np.ndarray:
    """The mean gradient of the eigenvectors, each scaled to [0, 1] and weighed by 1 / sqrt(λ)."""
    labels, edges, affinities = _graph(local)
    result = np.zeros(labels.shape, np.float32)
    if len(edges) == 0:
        return result
    count = int(edges.max()) + 1
    areas = sum_pixels(labels, count)
    if mask is not None:  # the outside holds the graph together, but attracts no eigenvector
        areas = sum_pixels(labels * mask, count) + 1e-3 * areas
    values, vectors = smallest_eigenvectors(
        edges, affinities, areas, min(EIGENVECTORS, count - 1), tolerance=0.05
    )
    shares = 1 / np.sqrt(values + 1e-4 * values[-1])
    table = np.zeros((count + 1, len(values)), np.float32)
    table[1:] = vectors / np.ptp(vectors, axis=0) * (shares / shares.sum())

    def paint(tile: Tile) -> None:
        around = padded(labels, tile, len(_BELL) // 2)
        jumps, down, smooth = np.zeros((3, *around.shape), np.float32)
        paint_jumps(around, table, jumps)
        pitch = around.shape[1]
        length = tile.height * pitch
        correlate(jumps.ravel(), *flat_taps(_BELL[:, None], pitch), down.ravel()[:length])
        correlate(down.ravel(), *flat_taps(_BELL[None], pitch), smooth.ravel()[:length])
        result[tile.slices] = smooth[: tile.height, : tile.width]

    parallel_map(paint, tiles(labels.shape, (128, 512)))
    return result
