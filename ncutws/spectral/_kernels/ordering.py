"""An order of elimination that keeps a Laplacian's factor sparse: approximate minimum degree.

An eliminated node stands for the clique of its remaining neighbours, so a node's list holds
nodes and cliques, and never grows (Amestoy, Davis and Duff, 1996).
"""

import numpy as np

from ncutws._core.jit import inline, kernel

SCRATCH_ROWS = 7


@inline
def _file(lists: tuple[np.ndarray, ...], node: int, degree: int) -> None:
    """Put a node first in the list of its degree. The lists end in the spare last entry."""
    degrees, heads, after, before = lists
    following = heads[np.uintp(degree)]
    degrees[node], after[node], before[node] = degree, following, -1
    before[np.uintp(following)], heads[np.uintp(degree)] = node, node


@inline
def _unfile(lists: tuple[np.ndarray, ...], node: int) -> None:
    degrees, heads, after, before = lists
    before[np.uintp(after[node])] = before[node]
    if before[node] < 0:
        heads[np.uintp(degrees[node])] = after[node]
    else:
        after[np.uintp(before[node])] = after[node]


@inline
def _enlist(members: np.ndarray, used: int, sizes: np.ndarray, node: int) -> int:
    """Append a node unless it is there already, which its size of 0 tells."""
    members[np.uintp(used)] = node
    used += sizes[np.uintp(node)]
    sizes[np.uintp(node)] = 0
    return used


@kernel
def order_by_degree(
    starts: np.ndarray,
    links: np.ndarray,
    ranks: np.ndarray,
    columns: tuple[np.ndarray, np.ndarray],
    scratch: np.ndarray,
    most_work: int,
) -> bool:
    """Fill `ranks`, and list the nodes in each column of the factor. `links` is used up.

    Gives up when the columns outgrow their array, or their squared lengths exceed `most_work`.
    `scratch` is (SCRATCH_ROWS, n + 1).
    """
    nodes = len(ranks)
    firsts, members = columns
    ends, sizes, is_clique = scratch[0], scratch[1], scratch[2]
    lists = scratch[3], scratch[4], scratch[5], scratch[6]
    heads = lists[1]
    for node in range(nodes):
        ends[node], sizes[node], is_clique[node], heads[node] = starts[node + 1], 1, 0, nodes
    for node in range(nodes):
        _file(lists, node, min(np.int64(starts[node + 1] - starts[node]), nodes - 1))
    used, least, firsts[0] = 0, 0, 0
    for rank in range(nodes):
        if used + nodes - rank > len(members):
            return False
        while heads[least] == nodes:
            least += 1
        pivot = np.int64(heads[least])
        _unfile(lists, pivot)
        ranks[pivot], sizes[pivot] = rank, 0
        for link in links[starts[pivot] : ends[pivot]]:
            if is_clique[np.uintp(link)]:
                for member in members[firsts[ranks[link]] : firsts[ranks[link] + 1]]:
                    used = _enlist(members, used, sizes, member)
                sizes[np.uintp(link)] = 0
            else:
                used = _enlist(members, used, sizes, link)
        firsts[rank + 1] = used
        clique = members[firsts[rank] : used]
        most_work -= len(clique) ** 2
        if most_work < len(clique) ** 3 // 3:  # what the clique itself will cost
            return False

        # For now, each size counts only what lies outside the new clique.
        for member in clique:
            for index in range(starts[np.uintp(member)], ends[np.uintp(member)]):
                other = np.uintp(links[np.uintp(index)])
                sizes[other] -= is_clique[other]
        for member in clique:
            kept, degree = np.int64(starts[np.uintp(member)]), len(clique) - 1
            for index in range(kept, ends[np.uintp(member)]):
                link = links[np.uintp(index)]
                links[np.uintp(kept)] = link
                kept += int(sizes[np.uintp(link)] > 0)
                degree += max(sizes[np.uintp(link)], 0)
            links[np.uintp(kept)], ends[np.uintp(member)] = pivot, kept + 1
            degree = min(degree, nodes - 1)
            least = min(least, degree)
            _unfile(lists, np.int64(member))
            _file(lists, np.int64(member), degree)
        for member in clique:
            sizes[np.uintp(member)] = 1
            for index in range(starts[np.uintp(member)], ends[np.uintp(member)] - 1):
                other = np.uintp(links[np.uintp(index)])
                sizes[other] += is_clique[other]
        sizes[pivot], is_clique[pivot] = len(clique), 1
    return True
