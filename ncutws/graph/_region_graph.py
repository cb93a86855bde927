"""The graph of the regions of a label image."""

import dataclasses
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import checks
from ncutws._core.checks import ChannelAxis, Periodic, Spacing, frozen
from ncutws._core.device import beside, on_either_device, on_host, to_host
from ncutws._core.grid import Grid
from ncutws._core.image import Image, as_image, picture_under
from ncutws._core.labels import compact_labels
from ncutws._core.threads import copied, map_bands, using_workers
from ncutws.basins import Borders, find_borders, measure_regions, measure_shapes, without_gaps
from ncutws.graph._edges import edges_within, neighbour_lists
from ncutws.graph._table import centroids_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False, repr=False)
class RegionGraph:
    """Regions and their contacts, as read-only arrays. Node i is the region labelled i + 1.

    Attributes
    ----------
    labels : (H, W) or (D, H, W) int32 array
        Renumbered 1..n, if the given labels had gaps.
    edges : (E, 2) int32 array
        Nodes that touch, the lower one first, in sorted order.
    lengths : (E,) int32 array
        Pixel faces along each border; 0 where two regions meet only at a corner.
    areas : (n,) int64 array
        Pixels in each region.
    centroids : (n, 2) or (n, 3) array
        In pixels, times `spacing`.
    means : (n, C) array
        Mean of each channel, with integers scaled by their type's range.
    passes, strengths : (E,) array or None
        With a relief, the height at which water first crosses each border, and its mean height.
    values : (n,) array
        The value that each node had in the given labels, rising.
    contact_areas : (E,) array
        The summed areas of the pixel faces along each border, in the units of `spacing`.
    """

    labels: np.ndarray
    edges: np.ndarray
    lengths: np.ndarray
    areas: np.ndarray
    centroids: np.ndarray
    means: np.ndarray
    passes: np.ndarray | None = None
    strengths: np.ndarray | None = None
    values: np.ndarray | None = None
    contact_areas: np.ndarray | None = None

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if (array := getattr(self, field.name)) is not None:
                object.__setattr__(self, field.name, frozen(array))
        checks.check_edges(self.edges, self.n_nodes, "edges")
        if not len(self.centroids) == len(self.means) == self.n_nodes:
            raise ValueError("areas, centroids and means must have one row for each node")

    def __repr__(self) -> str:
        return f"<RegionGraph: {self.n_nodes} regions, {len(self.edges)} edges>"

    @property
    def n_nodes(self) -> int:
        return len(self.areas)

    def to_host(self) -> "RegionGraph":
        """The graph in NumPy arrays, if it is on a GPU."""
        return on_host(self)

    def adjacency(self, order: int = 1) -> "csr_array":
        """Symmetric boolean matrix of the nodes that at most `order` edges join."""
        from scipy.sparse import csr_array

        pairs = edges_within(
            to_host(self.edges), self.n_nodes, checks.check_integer(order, "order")
        )
        starts, neighbours, _ = neighbour_lists(pairs, self.n_nodes)
        return csr_array((np.ones(len(neighbours), bool), neighbours, starts), (self.n_nodes,) * 2)


@on_either_device("basins", "image", "relief", "mask")
def region_graph(
    basins: ArrayLike,
    image: ArrayLike | None = None,
    *,
    relief: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    connectivity: int | None = None,
    spacing: Spacing = None,
    periodic: Periodic = False,
    workers: int | None = None,
) -> RegionGraph:
    """Find which regions touch, with their areas, centroids and mean colours.

    Parameters
    ----------
    basins : (H, W) or (D, H, W) integer array
        Any values, with or without gaps. Pixels labelled 0 are left out, and may be NaN in `image`.
    image : array, optional
        Shaped like `basins`, with or without a last axis of any number of channels.
    relief : array, optional
        Heights, to measure along each border.
    mask : array of bool, optional
        Pixels that count.
    channel_axis : int, None or "auto"
        By default, the last axis if `image` has one more than `basins`.
    connectivity : int, optional
        How many axes a contact may cross. By default all, so that corners count.
    spacing : sequence of float, optional
        Distance between pixels along each axis; scales the centroids and the contact areas.
    periodic : bool or sequence of bool
        Whether the box wraps round, along all axes or along each.
    workers : int, optional
        Threads to use.

    Returns
    -------
    graph : RegionGraph

    Examples
    --------
    >>> graph = region_graph([[1, 1, 2, 3]], [[0.0, 0.5, 1.0, 0.5]])
    >>> graph.edges.tolist(), graph.areas.tolist(), graph.means[:, 0].tolist()
    ([[0, 1], [1, 2]], [2, 1, 1], [0.25, 1.0, 0.5])
    """
    with using_workers(workers):
        basins = checks.as_numbers(basins, "basins")
        labels, values = compact_labels(basins, "basins")
        if (inside := checks.as_mask(mask, labels.shape)) is not None:
            labels = frozen(labels * inside)
        elif np.may_share_memory(labels, basins):
            labels = frozen(copied(labels))  # the caller may go on to edit its own
        grid = Grid.of(labels.shape, connectivity, spacing, periodic)
        inside = None if checks.ends_of(labels)[0] > 0 else labels != 0
        if inside is not None and not inside.any():
            raise ValueError("basins holds no region: every label is 0")
        source = heights = None
        if image is not None:
            picture = picture_under(image, labels.shape, channel_axis, measured=True)
            source = as_image(picture.samples, -1, inside, fill=False)
        if relief is not None:
            checks.check_shape(np.shape(relief), labels.shape, "relief")
            heights, _ = checks.as_relief(relief, inside)
        graph = build_graph(labels, source, heights, grid, values[1:])
        return dataclasses.replace(
            graph, contact_areas=contact_areas(graph.labels, graph.n_nodes, graph, grid)
        )


def build_graph(
    labels: np.ndarray,
    image: Image | None,
    relief: np.ndarray | None,
    grid: Grid,
    values: np.ndarray | None = None,
) -> RegionGraph:
    """`region_graph` of validated arrays, without contact areas. Labels with gaps need `values`."""
    areas, centroids, means = measure_regions(labels, image)
    if values is not None and not areas.all():
        labels, values = without_gaps(labels, values)
        centroids, means, areas = centroids[areas > 0], means[areas > 0], areas[areas > 0]
    if grid.periodic:
        centroids = centroids_of(measure_shapes(labels, len(areas), grid), grid)
    if grid.spacing and set(grid.spacing) != {1}:
        centroids *= beside(centroids, grid.spacing)
    edges, lengths, saddles, strengths = find_borders(labels, len(areas), relief, grid)
    return RegionGraph(labels, edges, lengths, areas, centroids, means, saddles, strengths, values)


def contact_areas(
    labels: np.ndarray, count: int, borders: RegionGraph | Borders, grid: Grid
) -> np.ndarray:
    """Only faces of other than the usual area need to be counted again."""
    steps = grid.spacing or (1.0,) * len(grid.shape)
    usual, volume = sorted(steps)[len(steps) // 2], math.prod(steps)
    areas = map_bands(lambda part: part * (volume / usual), borders.lengths)
    for axis, step in enumerate(steps):
        if step != usual:
            edges, faces, _, _ = find_borders(labels, count, None, grid.along(axis))
            keys, own = (
                each[:, 0].astype(np.int64) << 32 | each[:, 1] for each in (borders.edges, edges)
            )
            rows = keys.searchsorted(own)
            areas[rows] += faces * (volume / step - volume / usual)
    return areas
