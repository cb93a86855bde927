"""A hierarchy apart from its pixels: a parent array, as in Perret et al., Higra (2019)."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import checks
from ncutws._core.checks import frozen
from ncutws._core.grouping import label_table
from ncutws.graph import (
    SummedGraph,
    absorb_small,
    components,
    lowest_common_ancestors,
    merge_children,
    merge_roots,
    side_sums,
)


@dataclass
class Contacts(SummedGraph):
    """The sizes of basins or of their groups, which of them touch, and along how many faces."""

    NODE_SUMS, EDGE_SUMS = ("areas",), ("lengths",)

    areas: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, areas: np.ndarray, edges: np.ndarray, lengths: np.ndarray) -> Self:
        return cls(np.arange(len(areas), dtype=np.int32), edges, areas, lengths)


class Tree:
    """A forest of merges. Node i is the basin labelled i + 1, and merge i makes `n_leaves` + i.

    Attributes
    ----------
    n_leaves : int
    parents : (n_leaves + M,) int32 array
        A root is its own parent.
    merges, levels
        As in `Hierarchy`.
    """

    def __init__(self, n_leaves: int, merges: ArrayLike, levels: ArrayLike) -> None:
        pairs = np.array(merges) if np.size(merges) else np.empty((0, 2), np.int32)
        checks.check_edges(pairs, n_leaves, "merges")
        self.n_leaves, self.merges = n_leaves, frozen(pairs, np.int32)
        if components(self.merges, n_leaves)[1] != n_leaves - len(pairs):
            raise ValueError("merges must not join two regions that are already one")
        self.levels = frozen(np.array(levels, np.float64))
        checks.check_shape(self.levels.shape, (len(pairs),), "levels")
        rises = (self.levels[:-1] <= self.levels[1:]).all()
        if len(pairs) and not (rises and self.levels[0] >= 0 and self.levels[-1] <= 1):
            raise ValueError("levels must lie in [0, 1] and never fall")

    @functools.cached_property
    def parents(self) -> np.ndarray:
        parents = np.arange(self.n_leaves + len(self.merges), dtype=np.int32)
        children = merge_children(self.merges, self.n_leaves)
        parents[children] = parents[self.n_leaves :, np.newaxis].copy()
        return frozen(parents)

    def cut(self, n_regions: int | None, level: float) -> np.ndarray:
        """The label that each basin's label turns into: for `n_regions`, or else at `level`."""
        made = self.merges_made(n_regions, level)
        return label_table(components(self.merges[:made], self.n_leaves)[0])

    def merges_made(self, n_regions: int | None, level: float) -> int:
        made, pieces = (
            int(np.searchsorted(self.levels, level, "right")),
            self.n_leaves - len(self.merges),
        )
        if n_regions is not None:
            if n_regions > self.n_leaves:
                raise ValueError(
                    f"n_regions is {n_regions}, but there are only {self.n_leaves} basins"
                )
            if n_regions < pieces:
                raise ValueError(
                    f"n_regions is {n_regions}, but the mask has {pieces} separate pieces"
                )
            made = self.n_leaves - n_regions
        return made

    def cut_large(
        self, n_regions: int | None, level: float, min_size: int, contacts: Contacts
    ) -> np.ndarray:
        """`cut`, after which each small region joins the neighbour that it meets lowest.

        Of the merges that were not made, only those between two large sides then keep a border.
        """
        if n_regions is not None:
            sides = side_sums(merge_roots(self.merges, self.n_leaves), contacts.areas)
            lasting = np.flatnonzero(sides.min(axis=0) >= min_size)
            most = self.n_leaves - len(self.merges) + len(lasting)
            if n_regions > most:
                raise ValueError(
                    f"n_regions is {n_regions}, but only {most} regions can reach min_size"
                )
            if n_regions >= most - len(lasting):
                n_regions = self.n_leaves - np.append(lasting, len(self.merges))[most - n_regions]
        groups = self.cut(n_regions, level)[1:] - 1
        # A merge stands in for a contact where its two sides meet only at a corner.
        edges = np.concatenate([contacts.edges, self.merges])
        lengths = np.append(contacts.lengths, np.zeros(len(self.merges)))
        regions, meetings = self.contract(Contacts.of(contacts.areas, edges, lengths), groups)
        order = np.lexsort((-regions.lengths, meetings))
        borders = regions.edges[order[meetings[order] < len(self.merges)]]
        return label_table(absorb_small(borders, regions.areas, min_size)[groups])

    def contract(self, contacts: Contacts, groups: np.ndarray) -> tuple[Contacts, np.ndarray]:
        """The contacts between the regions of a cut, and the merge that removes each."""
        regions, _ = contacts.contract(groups, int(groups.max()) + 1)
        ends = regions.members[regions.edges]
        return regions, lowest_common_ancestors(self.merges, self.n_leaves, ends)

    def to_linkage(self) -> np.ndarray:
        pieces, _ = components(self.merges, self.n_leaves)
        others = np.unique(pieces, return_index=True)[1][1:]
        merges = np.concatenate([self.merges, np.stack([0 * others, others], axis=1)])
        children = merge_children(merges, self.n_leaves)
        sizes = side_sums(merge_roots(merges, self.n_leaves), np.ones(self.n_leaves)).sum(axis=0)
        return np.column_stack([children, np.append(self.levels, np.ones(len(others))), sizes])


def check_cut(n_regions: int | None, level: float | None, min_size: int | None = None) -> None:
    """Refuse an impossible cut, which callers can do before any work."""
    if n_regions is not None and level is not None:
        raise ValueError("pass n_regions or level, not both")
    if n_regions is not None:
        checks.check_integer(n_regions, "n_regions")
    if level is not None:
        checks.check_number(level, "level", 0, 1)
    if min_size is not None:
        checks.check_integer(min_size, "min_size", 0)
