"""Rainfalling in one chunk, within a halo of two pixels."""

import itertools

import numpy as np

from ncutws._core.checks import as_relief, frozen
from ncutws._core.grid import Grid, as_slices, walled
from ncutws._core.grouping import relabel
from ncutws.basins._kernels.rainfall import drain, join_pits
from ncutws.basins._kernels.windows import find_roots, list_runs, look_up_box, number_pits
from ncutws.basins._rainfall import link_downhill

HALO = 2

Step = tuple[int, ...]  # to a neighbouring chunk


class Window:
    """A chunk and its halo, drained. Sink 0 is outside the mask; exits follow the pits."""

    def __init__(
        self, own: tuple[slice, ...], relief: np.ndarray, mask: np.ndarray | None, grid: Grid
    ) -> None:
        if mask is not None and not mask.any():
            relief = np.zeros(relief.shape, relief.dtype)
        relief, _ = as_relief(relief, mask if mask is not None and mask.any() else None)
        self.relief = relief
        inside = frozen(np.zeros(0, bool) if mask is None else mask).reshape(-1)
        relief = walled(relief, mask)
        self.own, self.size, self.shape = own, relief.size, as_slices(relief).shape
        self.box = own if relief.ndim == 3 else (own[0], slice(0, 1), own[1])
        self.rings = layers(own, relief.shape, 1)
        self.links = links = np.empty(2 * self.size + 2, np.uint32)
        columns = np.empty(self.shape[2] + 1, np.int64)
        self.pixels = links[: self.size].reshape(relief.shape)

        link_downhill(as_slices(relief), 0, self.shape[0], grid.steps, links)
        for axis, part in enumerate(own):  # the outer ring has not seen all its neighbours
            along = np.moveaxis(self.pixels, axis, 0)
            along[: max(part.start - 1, 0)] = along[part.stop + 1 :] = self.size
        self.count = join_pits(links, self.size, self.shape, grid.rows, inside, columns)

    def number(self, following: np.ndarray, known: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Each sink's number and first row. `following` moves on past the pits of each row."""
        exits = sum(self.pixels[ring].size for ring in self.rings.values())
        sinks = np.zeros((2, self.count + exits), np.int64)
        sinks[0, known] = numbers
        own = tuple(end for part in self.box for end in (part.start, part.stop))
        number_pits(self.links, self.shape, own, following.reshape(-1), sinks)
        return sinks

    def open_exits(self) -> None:
        """Make every ring pixel that flows on a sink of its own."""
        end = self.size + self.count
        for ring in self.rings.values():
            flows = self.pixels[ring] < self.size
            exits = np.arange(end, end := end + int(np.count_nonzero(flows)), dtype=np.uint32)
            self.pixels[ring][flows] = self.links[end - len(exits) : end] = exits

    def sinks_of(self, part: tuple[slice, ...]) -> np.ndarray:
        """The sinks of a few pixels."""
        nodes = self.pixels[part].flatten()
        find_roots(self.links, nodes)
        return (nodes - np.uint32(self.size)).view(np.int32)

    def labels(self, following: np.ndarray, shared: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The chunk's own labels, given each row's first and those of the sinks that it shares."""
        table = self.number(following.copy(), shared, known)[0].astype(known.dtype)
        self.open_exits()
        sinks, result = (
            np.empty(self.shape, np.int32),
            np.empty(self.relief[self.own].shape, known.dtype),
        )
        drain(self.links, self.size, 0, self.count, sinks.reshape(-1))
        look_up_box(sinks, tuple(part.start for part in self.box), table, as_slices(result))
        return result


def layers(own: tuple[slice, ...], shape: Step, outward: int) -> dict[Step, tuple[slice, ...]]:
    """For the step to each neighbour, the own pixels that face it, moved `outward`."""
    choices = []
    for part, length in zip(own, shape, strict=True):
        options = {0: part}
        if part.start > 0:
            options[-1] = slice(part.start - outward, part.start - outward + 1)
        if part.stop < length:
            options[1] = slice(part.stop - 1 + outward, part.stop + outward)
        choices.append(options.items())
    pairs = (zip(*choice, strict=True) for choice in itertools.product(*choices))
    return {step: layer for step, layer in pairs if any(step)}


def local_labels(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A window's labels renumbered 1..k in their own order, and the k labels. 0 stays 0."""
    rows = frozen(labels).reshape(-1, labels.shape[-1])
    runs, found = np.empty(labels.shape, np.int32), np.empty(labels.size + 2, rows.dtype)
    values, numbers = np.unique(
        found[: list_runs(rows, runs.reshape(rows.shape), found)], return_inverse=True
    )
    zero = int(values.searchsorted(0))
    numbers = (numbers + (numbers < zero)) * (numbers != zero)
    kind = values.dtype if values.itemsize == 8 else np.int64
    return relabel(runs, numbers.astype(np.int32)), np.delete(values, zero).astype(kind)
