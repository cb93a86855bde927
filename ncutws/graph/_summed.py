"""Graphs whose nodes and edges carry sums, so that merging is adding."""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from ncutws._core import memory
from ncutws._core.checks import frozen
from ncutws._core.grouping import distinct_edges, sum_by
from ncutws.graph._kernels.edges import index_merged, regroup

Columns = dict[str, np.ndarray]


@dataclass
class SummedGraph:
    """A subclass adds fields with a row for each node or edge, and names them in the two lists."""

    NODE_SUMS: ClassVar[tuple[str, ...]] = ()
    EDGE_SUMS: ClassVar[tuple[str, ...]] = ()

    members: np.ndarray  # for each node, one of the original nodes that it holds
    edges: np.ndarray

    def __len__(self) -> int:
        return len(self.members)

    def contract(self, groups: np.ndarray, count: int) -> tuple[Self, np.ndarray]:
        """The graph with one node for each group, and the index in it of each present edge.

        An edge within group g gets an index past the last: the number of edges plus g.
        """
        edges, groups = frozen(self.edges, np.int32), frozen(groups, np.int32)
        between, indices = memory.empty(edges.shape, np.int32), memory.empty(len(edges), np.int32)
        edges, merged = distinct_edges(
            between[: regroup(edges, groups, int(count), between, indices)], count
        )
        index_merged(indices, int(count), merged, len(edges))
        del between, merged  # lowers the peak memory
        members = np.empty(count, np.int32)
        members[groups] = self.members
        columns = {name: sum_by(groups, getattr(self, name), count) for name in self.NODE_SUMS}
        for name in self.EDGE_SUMS:
            sums = sum_by(indices, getattr(self, name), len(edges) + count)
            columns[name] = sums[: len(edges)]
            self._absorb(columns, name, sums[len(edges) :])
        return type(self)(members, edges, **columns), indices

    def _absorb(self, columns: Columns, name: str, inside: np.ndarray) -> None:
        """A subclass may keep the sums over the edges within each group."""

    def split(self, groups: np.ndarray, count: int) -> list[Self]:
        """The subgraph of each group."""
        nodes, node_starts = _sort_into_groups(groups, count)
        numbers = np.empty(len(groups), np.int32)
        numbers[nodes] = np.arange(len(groups)) - np.take(node_starts, groups.take(nodes))
        first, second = groups.take(self.edges).T
        kept, edge_starts = _sort_into_groups(np.where(first == second, first, count), count)
        on_nodes = {name: getattr(self, name)[nodes] for name in ("members", *self.NODE_SUMS)}
        on_edges = {name: getattr(self, name)[kept] for name in self.EDGE_SUMS}
        on_edges["edges"] = numbers.take(self.edges.take(kept, axis=0))
        return [
            type(self)(
                **{name: column[start:stop] for name, column in on_nodes.items()},
                **{name: column[low:high] for name, column in on_edges.items()},
            )
            for (start, stop), (low, high) in zip(
                pairwise(node_starts), pairwise(edge_starts), strict=True
            )
        ]


@dataclass
class BorderGraph(SummedGraph):
    """Borders with a length and a mean strength."""

    EDGE_SUMS = ("lengths", "totals")

    lengths: np.ndarray
    totals: np.ndarray  # the strength times the length

    @classmethod
    def of(cls, edges: np.ndarray, strengths: np.ndarray, lengths: np.ndarray, nodes: int) -> Self:
        return cls(np.arange(nodes, dtype=np.int32), edges, lengths, lengths * strengths)

    @property
    def strengths(self) -> np.ndarray:
        return self.totals / self.lengths


def _sort_into_groups(groups: np.ndarray, count: int) -> tuple[np.ndarray, list[int]]:
    """The members of the groups below `count`, in their order, and where each group starts."""
    order = groups.argsort(kind="stable")
    starts = groups.take(order).searchsorted(np.arange(count + 1)).tolist()
    return order[: starts[-1]], starts
