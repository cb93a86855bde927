"""The normalized cut of Shi and Malik, on basins as in De Bock, De Smet and Philips.

See Shi and Malik, "Normalized cuts and image segmentation" (2000).
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core.checks import check_integer, check_number, frozen
from ncutws._core.device import is_on_device
from ncutws._core.grouping import label_table, relabel
from ncutws._core.progress import progress_bar
from ncutws._core.threads import serial_blas, using_workers
from ncutws.graph import RegionGraph
from ncutws.hierarchy import Hierarchy
from ncutws.ncut.affinity import Affinities, given_weights, weigh
from ncutws.ncut.recursion import USUAL_NODES, Recursion, pieces_of, usual_min_size, usual_ncut
from ncutws.spectral import smallest_eigenvectors


def normalized_cut(
    graph: RegionGraph,
    *,
    weights: ArrayLike | None = None,
    sigma_i: float | None = None,
    sigma_x: float | None = None,
    order: int | None = None,
    max_ncut: float | None = None,
    max_depth: int | None = None,
    min_size: int | None = None,
    n_regions: int | None = None,
    max_nodes: int | None = USUAL_NODES,
    workers: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """Cut a region graph in two, then each side again.

    Parameters
    ----------
    graph : RegionGraph
    weights : (E,) array, optional
        How alike the two regions of each row of ``graph.edges`` are: 0 or more, on any scale. They
        take the place of the paper's weights, and so of the next three parameters.
    sigma_i : float, optional
        Difference of mean intensity (root mean square over the channels) at which a weight falls
        to 1/e. By default it follows the image's contrast and noise.
    sigma_x : float, optional
        The same for the distance between centroids. By default it follows the basins' spacing,
        and a basin that is a large flat area gets a self-loop, so that it can stand alone.
    order : int, optional
        Basins up to this many steps apart are linked. By default 2.
    max_ncut : float, optional
        A cut with a greater Ncut is not made. By default it falls with the number of basins, so
        that a larger image is not cut more; with `max_depth` or `n_regions`, there is no limit.
    max_depth : int, optional
        The most cuts on the way to any region.
    min_size : int, optional
        A side of fewer pixels is glued to a neighbour and the cut is sought again. By default
        0.4% of the image.
    n_regions : int, optional
        Stop at this many regions.
    max_nodes : int or None
        Strongly linked basins are first contracted, down to about this many nodes. None solves
        on every basin, as the paper does.
    workers : int, optional
        Threads to use.
    progress : bool
        Show a progress bar.

    Returns
    -------
    tree : Hierarchy
        ``tree.cut()`` gives the regions where the recursion stopped, and any smaller number
        undoes the last cuts. A cut stands at level 1 / (1 + sqrt(1000 Ncut)), or at the level of
        an earlier one where that is lower.

    Examples
    --------
    >>> import ncutws
    >>> graph = ncutws.region_graph([[1, 2, 3, 4]], [[0.1, 0.1, 0.9, 0.9]])
    >>> normalized_cut(graph, sigma_i=0.1, max_depth=1).cut()
    array([[1, 1, 2, 2]], dtype=int32)
    """
    check_options(sigma_i, sigma_x, order, max_ncut, max_depth, min_size, n_regions, max_nodes)
    _check_graph(graph)
    usual = usual_ncut(graph)
    if max_ncut is None:
        max_ncut = usual if max_depth is None and n_regions is None else math.inf
    if min_size is None:
        min_size = usual_min_size(graph, n_regions)
    recursion = Recursion(max_ncut, max_depth, min_size, n_regions)
    with using_workers(workers), serial_blas():
        whole = _affinities(graph, weights, sigma_i, sigma_x, order)
        node_limit = len(whole) if max_nodes is None else max(max_nodes, 5 * (n_regions or 0))
        whole = recursion.coarsen(whole, node_limit, usual if max_ncut > 2 else max_ncut)
        finished = []
        with progress_bar(progress, "Cutting", int(graph.areas.sum())) as bar:
            for part in recursion.run(pieces_of(whole)):
                finished.append(part)
                bar.update(int(part.areas.sum()))
        regions, (merges, levels) = recursion.regions(finished, graph.n_nodes), recursion.cuts()
        labels = relabel(graph.labels, label_table(regions))
        return Hierarchy(frozen(labels), regions[merges], levels, default_level=0)


def eigenvector_image(
    graph: RegionGraph,
    *,
    weights: ArrayLike | None = None,
    sigma_i: float | None = None,
    sigma_x: float | None = None,
    order: int | None = None,
    n_vectors: int = 1,
    workers: int | None = None,
) -> np.ndarray:
    """The second eigenvector of the whole graph, or `n_vectors` from there on, on its basins.

    The other parameters are those of `normalized_cut`. No basins are contracted.

    Returns
    -------
    image : float32 array, shaped like ``graph.labels``
        Rescaled to [0, 1]; 0 outside a mask. Several vectors give a last axis of red, green and
        blue: up to three have one each, and more have hues evenly spread.

    Examples
    --------
    >>> import ncutws
    >>> graph = ncutws.region_graph([[1, 2, 3, 4]], [[0.1, 0.1, 0.9, 0.9]])
    >>> eigenvector_image(graph, sigma_i=0.1).round(3)
    array([[0., 0., 1., 1.]], dtype=float32)
    """
    check_options(sigma_i, sigma_x, order)
    _check_graph(graph)
    count = min(check_integer(n_vectors, "n_vectors"), graph.n_nodes - 1)
    table = np.zeros((graph.n_nodes + 1, 1 if n_vectors == 1 else 3), np.float32)
    with using_workers(workers):
        whole = _affinities(graph, weights, sigma_i, sigma_x, order)
        if count:
            # Below the solver's accuracy, a node's entry would be noise divided by its mass.
            masses = np.maximum(whole.volumes, 1e-8 * (whole.degrees.max() or 1))
            vectors = smallest_eigenvectors(whole.edges, whole.weights, masses, count)[1]
            vectors = _stretched(vectors * np.where(vectors[-1] < vectors[0], -1, 1))
            turns = np.subtract.outer(
                np.arange(count) / max(count, 3), np.arange(table.shape[1]) / 3
            )
            table[1:] = _stretched(vectors @ (np.cos(2 * np.pi * turns) + 0.5).round(6).clip(0))
        channels = [relabel(graph.labels, column) for column in table.T]
        return channels[0] if n_vectors == 1 else np.stack(channels, axis=-1)


def _stretched(columns: np.ndarray) -> np.ndarray:
    spans = np.ptp(columns, axis=0)
    return (columns - columns.min(axis=0)) / np.where(spans > 0, spans, 1)


def _affinities(
    graph: RegionGraph,
    weights: ArrayLike | None,
    sigma_i: float | None,
    sigma_x: float | None,
    order: int | None,
) -> Affinities:
    if weights is None:
        return weigh(graph, sigma_i, sigma_x, order or 2)
    if (sigma_i, sigma_x, order) != (None, None, None):
        raise ValueError("weights replaces the paper's: leave out sigma_i, sigma_x and order")
    return given_weights(graph, weights)


def check_options(
    sigma_i: float | None = None,
    sigma_x: float | None = None,
    order: int | None = None,
    max_ncut: float | None = None,
    max_depth: int | None = None,
    min_size: int | None = None,
    n_regions: int | None = None,
    max_nodes: int | None = None,
) -> None:
    for name, sigma in (("sigma_i", sigma_i), ("sigma_x", sigma_x)):
        if sigma is not None:
            check_number(sigma, name, positive=True)
    if max_ncut is not None and max_ncut != math.inf:
        check_number(max_ncut, "max_ncut")
    for name, count, least in (
        ("order", order, 1),
        ("max_depth", max_depth, 0),
        ("min_size", min_size, 0),
        ("n_regions", n_regions, 1),
        ("max_nodes", max_nodes, 2),
    ):
        if count is not None:
            check_integer(count, name, least)


def _check_graph(graph: RegionGraph) -> None:
    if not isinstance(graph, RegionGraph):
        raise TypeError(f"graph must come from region_graph, not be a {type(graph).__name__}")
    if is_on_device(graph.labels):
        raise TypeError("graph is on a GPU, where this cannot work: pass graph.to_host()")
