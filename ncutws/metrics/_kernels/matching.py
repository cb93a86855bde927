"""Maximum-weight bipartite matching, kept optimal while nodes come and go.

Every node has a dual of at least 0. The matching is optimal when no edge gains more than the
duals of its ends, matched edges gain exactly that, and unmatched nodes have dual 0. A change
breaks only the last rule, and one shortest-path search from the node concerned restores it.

Drawn (ground-truth) pixels are the nodes 0..n-1, and the detected pixels near them follow.
"""

import numpy as np

from ncutws._core.jit import inline, kernel

# Columns of the node table.
DUAL, MATE, FLOOR, DISTANCE, VIA, FIRST, END, PIXEL = range(8)
# Gains are in units this much finer than the costs, which leaves room for FLOOR: a tiny reward,
# different for each detected pixel, for staying unmatched. It makes the set of matched pixels
# unique, so that it does not depend on the thresholds that came before.
TIE_BITS = 32
ABSENT = 1 << 60  # the dual of a pixel that is off: no edge to it is ever tight
_UNSEEN = 1 << 62


@kernel
def list_pairs(
    grid: np.ndarray, drawn: np.ndarray, disc: np.ndarray, starts: np.ndarray, edges: np.ndarray
) -> int:
    """For each drawn pixel, rows (detected pixel, gain); those that do not fit are only counted.

    `grid` holds the number of each detected pixel, or -1; `disc` has rows (offset, gain).
    """
    count = 0
    spare = len(edges) - 1
    for node in range(len(drawn)):
        starts[node] = count
        for step in range(len(disc)):
            pixel = grid[np.uintp(drawn[node] + disc[step, 0])]
            slot = np.uintp(min(count, spare))
            edges[slot, 0], edges[slot, 1] = pixel, disc[step, 1]
            count += int(pixel >= 0)
    starts[len(drawn)] = count
    return count


@kernel
def link_nodes(
    starts: np.ndarray, edges: np.ndarray, node_of: np.ndarray, nodes: np.ndarray
) -> int:
    """Make nodes of the detected pixels that are listed, and append the reverse of each edge."""
    drawn = len(starts) - 1
    count, pairs = drawn, starts[drawn]
    for edge in range(pairs):
        pixel = np.uintp(edges[edge, 0])
        if node_of[pixel] < 0:
            node_of[pixel], nodes[count, PIXEL] = count, pixel
            count += 1
        edges[edge, 0] = node_of[pixel]
        nodes[np.uintp(node_of[pixel]), END] += 1
    for node in range(drawn, count):
        degree = nodes[node, END]
        nodes[node, FIRST] = nodes[node, END] = pairs
        nodes[node, DUAL] = ABSENT
        pairs += degree
    for node in range(drawn):
        nodes[node, FIRST], nodes[node, END] = starts[node], starts[node + 1]
        for edge in range(starts[node], starts[node + 1]):
            other = np.uintp(edges[edge, 0])
            slot = np.uintp(nodes[other, END])
            edges[slot, 0], edges[slot, 1] = node, edges[edge, 1]
            nodes[other, END] += 1
    for node in range(count):
        nodes[node, MATE], nodes[node, DISTANCE] = -1, _UNSEEN
    return count


@inline
def _gain(edges: np.ndarray, edge: int) -> int:
    return np.int64(edges[np.uintp(edge), 1]) << TIE_BITS  # type: ignore[return-value]


@inline
def _augment(nodes: np.ndarray, source: int, end: int) -> None:
    """Flip the path from `source` to `end`, a node of the other side."""
    while True:
        node = nodes[np.uintp(end), VIA]
        previous = nodes[np.uintp(node), MATE]
        nodes[np.uintp(node), MATE], nodes[np.uintp(end), MATE] = end, node
        if node == source:
            return
        end = previous


@kernel
def _settle(nodes: np.ndarray, edges: np.ndarray, queue: np.ndarray, source: int) -> None:
    """Dijkstra's search from an unmatched node, for a free partner or for a node to give way.

    Contours are curves, so the frontier stays short and a scan of it beats a heap.
    """
    done = seen = 0
    node, distance = source, 0
    best, end, quitter = _UNSEEN, -1, -1
    while True:
        here = nodes[np.uintp(node)]
        base = distance + here[DUAL]
        if base - here[FLOOR] < best:
            best, end, quitter = base - here[FLOOR], -1, node
        for edge in range(here[FIRST], here[END]):
            other = edges[np.uintp(edge), 0]
            there = nodes[np.uintp(other)]
            reach = base + there[DUAL] - _gain(edges, edge)
            if reach < min(best, there[DISTANCE]):
                there[VIA] = node
                if there[MATE] < 0:
                    best, end = reach, other
                else:
                    queue[np.uintp(seen)] = other
                    seen += int(there[DISTANCE] == _UNSEEN)
                    there[DISTANCE] = reach
        nearest, distance = done, best
        for slot in range(done, seen):
            reach = nodes[np.uintp(queue[np.uintp(slot)]), DISTANCE]
            nearest = slot if reach < distance else nearest
            distance = min(distance, reach)
        if distance == best:
            break
        other = queue[np.uintp(nearest)]
        queue[np.uintp(nearest)], queue[np.uintp(done)] = queue[np.uintp(done)], other
        done += 1
        node = nodes[np.uintp(other), MATE]

    nodes[source, DUAL] -= best
    for slot in range(seen):
        there = nodes[np.uintp(queue[slot])]
        rise = max(best - there[DISTANCE], 0)
        there[DUAL] += rise
        there[DISTANCE] = _UNSEEN
        nodes[np.uintp(there[MATE]), DUAL] -= rise
    if end < 0 and quitter != source:
        end = nodes[quitter, MATE]
        nodes[quitter, MATE] = -1
    if end >= 0:
        _augment(nodes, source, end)


@inline
def _enter(nodes: np.ndarray, edges: np.ndarray, queue: np.ndarray, node: int) -> None:
    here = nodes[np.uintp(node)]
    dual = here[FLOOR]
    for edge in range(here[FIRST], here[END]):
        dual = max(dual, _gain(edges, edge) - nodes[np.uintp(edges[np.uintp(edge), 0]), DUAL])
    here[DUAL] = dual
    if dual > here[FLOOR]:
        _settle(nodes, edges, queue, node)


@kernel
def follow_changes(
    graph: tuple[np.ndarray, np.ndarray, np.ndarray, int],
    changes: tuple[np.ndarray, np.ndarray],
    queue: np.ndarray,
    pairs: np.ndarray,
    hits: np.ndarray,
) -> None:
    """After each run of toggled pixels, count the pairs and set the bits of the matched pixels."""
    nodes, edges, node_of, drawn = graph
    toggled, starts = changes
    for step in range(len(starts) - 1):
        run = toggled[starts[step] : starts[step + 1]]
        # Partners of pixels that leave keep their duals for now: a newcomer often takes them.
        for pixel in run:
            if pixel < 0 and node_of[np.uintp(~pixel)] >= 0:
                here = nodes[np.uintp(node_of[np.uintp(~pixel)])]
                if here[MATE] >= 0:
                    nodes[np.uintp(here[MATE]), MATE] = -1
                here[DUAL], here[MATE] = ABSENT, -1
        for pixel in run:
            if pixel >= 0 and node_of[np.uintp(pixel)] >= 0:
                _enter(nodes, edges, queue, np.intp(node_of[np.uintp(pixel)]))
        for node in range(drawn):
            if nodes[node, MATE] < 0 and nodes[node, DUAL] > 0:
                _settle(nodes, edges, queue, node)
        for node in range(drawn):
            if nodes[node, MATE] >= 0:
                pixel = nodes[np.uintp(nodes[node, MATE]), PIXEL]
                hits[step, np.uintp(pixel >> 3)] |= np.uint8(1 << (pixel & 7))
                pairs[step] += 1
