"""The default segmenter's sums, cues and changes of size."""

import numpy as np

from naive import core


def soft_histogram(places, weights, bins):
    """Each place gives its weight to the two nearest bins, around a circle."""
    distance = np.abs(places[:, None] - np.arange(bins))
    return weights @ np.maximum(0, 1 - np.minimum(distance, bins - distance))


def histograms(region, lab, lights):
    def squash(values, middle):
        return values / (np.abs(values) + middle)

    ones = np.ones(region.sum())
    light, a, b = lab[region].T
    colours = [15 * light, 7.5 + 9 * squash(a, 0.2), 7.5 + 9 * squash(b, 0.3)]
    directions, slopes = [], []
    for plane, gain in zip(lights, (1, 1.5), strict=False):
        padded = np.pad(plane, 1, "edge")
        dy, dx = padded[2:, 1:-1] - padded[:-2, 1:-1], padded[1:-1, 2:] - padded[1:-1, :-2]
        dy, dx = dy[region], dx[region]
        slope = gain * np.hypot(dy, dx)
        turn = 4 - 4 * np.where(dy >= 0, dx, -dx) / (abs(dx) + abs(dy) + 1e-9)
        directions.append(soft_histogram(turn, squash(slope, 0.02), 8))
        slopes.append(soft_histogram(np.minimum(7.7 * squash(slope, 0.12) ** 0.5, 7), ones / 2, 8))
    spots = [
        soft_histogram(3.5 + 3.5 * squash((lights[i] - lights[i + 1])[region], middle), ones / 2, 8)
        for i, middle in enumerate((0.025, 0.02))
    ]
    colours = [soft_histogram(places.clip(0, 15), ones, 16) for places in colours]
    return np.concatenate(colours + directions + slopes + spots)


def border_sums(labels, values):
    """{(node, node): (cracks, summed step in `values` from the lower label to the higher)}"""
    sums = {}
    for y, x in np.ndindex(labels.shape):
        for other in ((y + 1, x), (y, x + 1), (y - 1, x), (y, x - 1)):
            inside = 0 <= other[0] < labels.shape[0] and 0 <= other[1] < labels.shape[1]
            if inside and 0 < labels[y, x] < labels[other]:
                key = (labels[y, x] - 1, labels[other] - 1)
                sums[key] = sums.get(key, 0) + np.array([1, values[other] - values[y, x]])
    return sums


def continuations(edges, scores):
    score = {frozenset(edge): value for edge, value in zip(edges.tolist(), scores, strict=True)}
    result = []
    for a, b in edges.tolist():
        branches = [
            (score[frozenset((a, c))], score[frozenset((b, c))])
            for c in np.unique(edges).tolist()
            if {frozenset((a, c)), frozenset((b, c))} <= score.keys()
        ]
        stronger = [max(pair) for pair in branches]
        imbalance = max((abs(first - second) for first, second in branches), default=0)
        result.append((min(stronger, default=1), max(stronger, default=0), imbalance))
    return np.reshape(result, (-1, 3)).T


def box_means(pixels, shape):
    height, width = pixels.shape[:2]
    fine = pixels.repeat(shape[0], axis=0).repeat(shape[1], axis=1)
    return fine.reshape(shape[0], height, shape[1], width, -1).mean(axis=(1, 3))


def open_diagonals(relief):
    relief = relief.copy()
    for y, x in np.ndindex(max(0, len(relief) - 2), max(0, relief.shape[1] - 2)):
        block = relief[y : y + 3, x : x + 3]
        row, column = min([(2, 2), (2, 0), (0, 2), (0, 0)], key=block.__getitem__)
        if block[row, column] < block[1, 1] == min(*block[1], *block[:, 1]):
            way = min([(row, 1), (1, column)], key=block.__getitem__)
            block[way] = (block[1, 1] + block[row, column]) / 2
    return relief


def traits(region, lab, soft, slope, outline):
    """Shape, colour and texture, but for the grain's direction. `outline` is (length, score)."""
    y, x = np.nonzero(region)
    frame = region.sum() - region[1:-1, 1:-1].sum()
    narrow, broad = np.linalg.eigvalsh(np.cov([y, x], bias=True))
    inner, extent = outline[0] + 1, narrow + broad + 1
    shape = [*np.log([len(y), inner + frame, extent]), inner / (inner + frame)]
    shape += [(broad - narrow) / extent, outline[1] / inner]
    light, a, b = lab[region].astype(float).T
    rough = [light.var(), a.var() + b.var(), slope[region].mean(), abs(light - soft[region]).mean()]
    return [*shape, light.mean(), a.mean(), b.mean(), *np.log(np.add(rough, 3e-4))]


def histogram_cues(histograms, edges):
    first, second = (histograms[end].reshape(-1, 6, 16) for end in edges.T)
    shifts = ((first - second)[:, :3] @ np.arange(16)) ** 2
    hellinger = ((np.sqrt(first) - np.sqrt(second)) ** 2).sum(axis=-1)
    return np.log(np.column_stack([hellinger, shifts[:, 0], shifts[:, 1:].sum(axis=1)]).T + 1e-3)


def diffused(histograms, edges, openings, areas):
    flows = np.zeros((len(areas), len(areas)))
    flows[tuple(edges.T)] = flows[tuple(edges.T[::-1])] = openings
    flows = flows * np.sqrt(areas) + np.diag(0.6 * areas)
    return np.linalg.matrix_power(flows / flows.sum(axis=1, keepdims=True), 3) @ histograms


def link_by_average(edges, weights, lengths, groups):
    """Each merge of average linkage from `groups`: the groups after it, and its level."""
    groups, steps = np.array(groups), []
    while means := core.group_means(edges, weights, lengths, groups):
        pair = min(means, key=means.get)
        groups = np.where(groups == max(pair), min(pair), groups)
        steps.append((groups, means[pair]))
    return steps


def merge_in_stages(edges, lengths, nodes, score, regions_left):
    """The later stages on the basins' own edges: the merges of their blend.

    `score` gives each edge a score from the stage and the groups.
    """
    groups, opinions, partitions = np.arange(nodes), [], []
    for stage, left in enumerate(regions_left):
        is_open = groups[edges[:, 0]] != groups[edges[:, 1]]
        if not is_open.any():
            break
        scores = score(stage, groups)
        steps = link_by_average(edges, scores, lengths, groups)
        meets = [next(level for g, level in steps if g[a] == g[b]) for a, b in edges]
        opinions.append((scores, np.array(meets), is_open))
        made = len(set(groups)) - max(left, 1)
        groups = steps[made - 1][0] if made > 0 else groups
        partitions.append(groups)
    later, latest = opinions[1:], np.zeros(len(edges))
    for _, meets, is_open in later:
        latest[is_open] = meets[is_open]
    mean = np.mean([meets * is_open for _, meets, is_open in later], axis=0)
    blend = 0.25 * later[0][0] + 0.25 * latest + 0.5 * mean
    return link_by_average(edges, blend, lengths, partitions[0])
