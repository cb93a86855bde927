"""The graph of the regions of a label image."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ncutws import _checks
from ncutws._checks import ChannelAxis, Spacing, frozen
from ncutws._grid import as_slices, neighbour_steps
from ncutws._image import Image, as_image, picture_under
from ncutws._kernels.adjacency import (
    RECENT_BITS,
    Scratch,
    label_ranges,
    record_contacts,
    sum_regions,
    tally_labels,
)
from ncutws._threads import bands, parallel_map, using_workers, worker_count
from ncutws.edges import distinct_edges, edges_within, minimum_by, neighbour_lists, sum_by

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False, repr=False)
class RegionGraph:
    """Regions and their contacts, as read-only arrays. Node i is the region labelled i + 1.

    Attributes
    ----------
    labels : (H, W) or (D, H, W) int32 array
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
    """

    labels: np.ndarray
    edges: np.ndarray
    lengths: np.ndarray
    areas: np.ndarray
    centroids: np.ndarray
    means: np.ndarray
    passes: np.ndarray | None = None
    strengths: np.ndarray | None = None

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if (array := getattr(self, field.name)) is not None:
                object.__setattr__(self, field.name, frozen(array))
        _checks.check_edges(self.edges, self.n_nodes, "edges")
        if not len(self.centroids) == len(self.means) == self.n_nodes:
            raise ValueError("areas, centroids and means must have one row for each node")

    def __repr__(self) -> str:
        return f"<RegionGraph: {self.n_nodes} regions, {len(self.edges)} edges>"

    @property
    def n_nodes(self) -> int:
        return len(self.areas)

    def adjacency(self, order: int = 1) -> "csr_array":
        """Symmetric boolean matrix of the nodes that at most `order` edges join."""
        from scipy.sparse import csr_array

        pairs = edges_within(self.edges, self.n_nodes, _checks.check_integer(order, "order"))
        starts, neighbours, _ = neighbour_lists(pairs, self.n_nodes)
        return csr_array((np.ones(len(neighbours), bool), neighbours, starts), (self.n_nodes,) * 2)


def region_graph(
    basins: ArrayLike,
    image: ArrayLike | None = None,
    *,
    relief: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    connectivity: int | None = None,
    spacing: Spacing = None,
    workers: int | None = None,
) -> RegionGraph:
    """Find which regions touch, with their areas, centroids and mean colours.

    Parameters
    ----------
    basins : (H, W) or (D, H, W) integer array
        Labels 1..n without gaps. Pixels labelled 0 are left out, and may be NaN in `image`.
    image : array, optional
        Shaped like `basins`, with or without a last axis of any number of channels.
    relief : array, optional
        Heights, to measure along each border.
    mask : array of bool, optional
        Pixels that count. Every region must keep at least one.
    channel_axis : int, None or "auto"
        By default, the last axis if `image` has one more than `basins`.
    connectivity : int, optional
        How many axes a contact may cross. By default all, so that corners count.
    spacing : sequence of float, optional
        Distance between pixels along each axis; scales the centroids.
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
        labels = _checks.as_labels(basins, "basins")
        if (inside := _checks.as_mask(mask, labels.shape)) is not None:
            labels = frozen(labels * inside)
        elif np.may_share_memory(labels, basins):
            labels = frozen(labels.copy())  # the caller may go on to edit its own
        connectivity = _checks.check_connectivity(connectivity, labels.ndim)
        steps = _checks.check_spacing(spacing, labels.ndim)
        inside = None if labels.min() > 0 else labels != 0
        if inside is not None and not inside.any():
            raise ValueError("basins holds no region: every label is 0")
        source = heights = None
        if image is not None:
            picture = picture_under(image, labels.shape, channel_axis, measured=True)
            source = as_image(picture.samples, -1, inside, fill=False)
        if relief is not None:
            _checks.check_shape(np.shape(relief), labels.shape, "relief")
            heights, _ = _checks.as_relief(relief, inside)
        return build_graph(labels, source, heights, connectivity, steps)


def build_graph(
    labels: np.ndarray,
    image: Image | None,
    relief: np.ndarray | None,
    connectivity: int,
    spacing: tuple[float, ...],
) -> RegionGraph:
    """`region_graph` of validated arrays."""
    areas, centroids, means = measure_regions(labels, image)
    if not areas.all():
        raise ValueError(
            f"basins must be labelled 1..n without gaps, but {areas.argmin() + 1} is missing"
        )
    if set(spacing) != {1}:
        centroids *= spacing
    edges, lengths, passes, strengths = find_borders(labels, len(areas), connectivity, relief)
    return RegionGraph(labels, edges, lengths, areas, centroids, means, passes, strengths)


def count_pixels(labels: np.ndarray, count: int) -> np.ndarray:
    """The areas of the labels 1..count."""
    areas = np.zeros(count + 1, np.int64)
    tally_labels(frozen(labels).reshape(-1), areas)
    return areas[1:]


def measure_regions(
    labels: np.ndarray, image: Image | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Areas, centroids and means of the labels 1..max. Missing labels get zeros."""
    rows = frozen(labels).reshape(-1, labels.shape[-1])
    ranges = np.empty((len(rows), 2), np.int32)
    runs = bands(len(rows), rows.shape[1], 1 << 19)
    parallel_map(lambda run: label_ranges(rows[run], ranges[run]), runs)
    count = int(ranges[:, 1].max())
    if count > labels.size:
        raise ValueError(f"basins must be labelled 1..n without gaps, but reaches {count}")
    pixels = frozen(np.empty((*labels.shape, 0), np.uint8)) if image is None else image.pixels
    areas, centroids = np.empty(count, np.int64), np.empty((count, labels.ndim))
    means = np.empty((count, pixels.shape[-1]))
    axes = slice(1, 4, 2 if labels.ndim == 2 else 1)

    def measure(nodes: slice) -> None:
        sums = np.zeros((nodes.stop - nodes.start, 4 + pixels.shape[-1]))
        sum_regions(rows, as_slices(pixels, 1), ranges, nodes.start + 1, sums)
        areas[nodes] = sums[:, 0]
        divisor = np.maximum(sums[:, :1], 1)
        np.divide(sums[:, axes], divisor, out=centroids[nodes])
        if image is not None:
            np.divide(sums[:, 4:], divisor / image.unit, out=means[nodes])

    parts = worker_count() if labels.size > 1 << 16 else 1
    parallel_map(measure, bands(count, 1, max(1, -(-count // parts))))
    return areas, centroids, means


class Borders(NamedTuple):
    """The edge arrays of a `RegionGraph`."""

    edges: np.ndarray
    lengths: np.ndarray
    passes: np.ndarray | None
    strengths: np.ndarray | None


def contact_scratch(width: int) -> Scratch:
    words = np.empty(width // 8 + 9, np.int64)
    return words.view(np.uint8), words, np.empty(width, np.int32)


def unpack_pairs(pairs: np.ndarray) -> np.ndarray:
    """(E, 2) nodes from ``high << 32 | low``."""
    return pairs.astype("<i8", copy=False).view("<i4").reshape(-1, 2)


def find_borders(
    labels: np.ndarray, count: int, connectivity: int, relief: np.ndarray | None = None
) -> Borders:
    """The borders between the labels 1..count of validated arrays."""
    steps = neighbour_steps(labels.ndim, connectivity)
    later, shape = steps[len(steps) // 2 :], as_slices(labels).shape
    flat = frozen(labels).reshape(-1)
    heights = None if relief is None else frozen(relief).reshape(-1)
    room = min(1 << 16, labels.size // 2) + len(later) * shape[2] + 1
    measured = 0 if relief is None else room

    def record(rows: slice) -> list[list[np.ndarray]]:
        parts, row = [], rows.start
        listed, places = contact_scratch(shape[2]), np.empty(shape[2], np.int32)
        while row < rows.stop:
            records = (
                np.empty(room, np.int64),
                np.zeros(room, np.int32),
                np.full(measured, np.inf),
                np.zeros(measured),
            )
            scratch = listed, places, np.zeros((1 << RECENT_BITS, 2), np.int64)
            used, row = record_contacts(
                flat, heights, shape, (row, rows.stop), later, records, scratch
            )
            parts.append([column[:used].copy() for column in records])
        return parts

    band_size = max(1 << 16, min(1 << 19, labels.size // 2 + 1))
    recorded = parallel_map(record, bands(shape[0] * shape[1], shape[2], band_size))
    pairs, faces, lowest, totals = (
        np.concatenate(column)
        for column in zip(*(part for parts in recorded for part in parts), strict=True)
    )
    del recorded
    edges, places = distinct_edges(unpack_pairs(pairs), count)
    lengths = sum_by(places, faces, len(edges))
    if relief is None:
        return Borders(edges, lengths, None, None)
    passes = minimum_by(places, lowest, len(edges))
    totals = sum_by(places, totals, len(edges))
    return Borders(
        edges, lengths, passes, np.divide(totals, lengths, out=passes.copy(), where=lengths > 0)
    )
