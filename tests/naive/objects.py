"""Distances, measures, periodic boxes and the network, pixel by pixel."""

import itertools

import numpy as np
from scipy import ndimage, sparse

from ncutws.objects.network import WEIGHTS


def distances(mask, spacing, periodic):
    pixels = np.indices(mask.shape).reshape(mask.ndim, -1).T
    gaps = np.abs(pixels[:, None] - pixels[~mask.ravel()])
    gaps = np.where(periodic, np.minimum(gaps, mask.shape - gaps), gaps)
    return np.linalg.norm(gaps * spacing, axis=2).min(axis=1, initial=np.inf).reshape(mask.shape)


def step_from(pixel, step, shape, periodic):
    other = tuple(np.where(periodic, np.add(pixel, step) % shape, np.add(pixel, step)).tolist())
    return other if all(0 <= at < side for at, side in zip(other, shape, strict=True)) else None


def neighbours(pixel, shape, periodic, connectivity):
    steps = itertools.product((-1, 0, 1), repeat=len(shape))
    steps = (step for step in steps if 0 < np.count_nonzero(step) <= connectivity)
    return [other for step in steps if (other := step_from(pixel, step, shape, periodic))]


def periodic_basins(relief, mask, periodic, connectivity):
    """Each pixel drains to its first lowest neighbour, and pits that touch are one."""
    index = np.arange(relief.size).reshape(relief.shape)
    around = {
        pixel: [o for o in neighbours(pixel, relief.shape, periodic, connectivity) if mask[o]]
        for pixel in np.ndindex(relief.shape)
        if mask[pixel]
    }
    lowest = {pixel: min([pixel, *near], key=relief.__getitem__) for pixel, near in around.items()}
    links = sparse.lil_array((relief.size,) * 2)
    for pixel, near in around.items():
        pits = [other for other in near if lowest[other] == other and lowest[pixel] == pixel]
        for other in [lowest[pixel], *pits]:
            links[index[pixel], index[other]] = 1
    return (sparse.csgraph.connected_components(links, False)[1][index] + 1) * mask


def contact_areas(labels, spacing, periodic, connectivity):
    found = {}
    for pixel in np.ndindex(labels.shape):
        for step in itertools.product((-1, 0, 1), repeat=labels.ndim):
            other = step_from(pixel, step, labels.shape, periodic)
            crossed = np.flatnonzero(step)
            if other and len(crossed) <= connectivity and 0 < labels[pixel] < labels[other]:
                face = np.prod(spacing) / spacing[crossed[0]] * (len(crossed) == 1)
                pair = labels[pixel], labels[other]
                found[pair] = found.get(pair, 0) + face
    return found


def exits(labels, label, step, periodic):
    ends = (step_from(p, step, labels.shape, periodic) for p in np.argwhere(labels == label))
    return sum(end is None or labels[end] != label for end in ends)


def corner_means(values, periodic):
    for axis, wraps in enumerate(periodic):
        later = values.take(
            range(1, values.shape[axis] + 1), axis, mode="wrap" if wraps else "clip"
        )
        values = (values + later) / 2
    return values


def resampled(pixels, wanted, steps):
    for axis, (run, step) in enumerate(zip(wanted, steps, strict=True)):
        padded = np.pad(np.moveaxis(pixels, axis, 0), [(200, 200), (0, 0), (0, 0)], "symmetric")
        offsets = np.arange(len(padded)) - 200 + 0.5 - (np.array(run)[:, None] + 0.5) * step
        weights = np.maximum(1 - abs(offsets) / max(step, 1), 0)
        pixels = np.moveaxis(np.tensordot(weights / weights.sum(1)[:, None], padded, 1), 0, axis)
    return pixels


def network(kind, planes):
    with np.load(WEIGHTS) as arrays:
        weights = {name: arrays[name].astype(float) for name in arrays}

    def layer(name, values, stride=1):
        taps = weights[f"{kind}.{name}.taps"]
        margin = (len(taps) - 1) // 2
        padded = np.pad(values, [(margin, margin + (len(taps) == 2))] * 2 + [(0, 0)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, taps.shape[:2], (0, 1))
        sums = np.einsum("yxcij,ijco->yxo", windows[::stride, ::stride], taps)
        sums += weights[f"{kind}.{name}.bias"]
        return sums if len(taps) == 1 else sums.clip(0)

    def level(values, depth):
        values = layer(f"first{depth}", layer(f"down{depth}", values, 2))
        if depth < 3:
            coarse = layer(f"up{depth + 1}", level(values, depth + 1))
            values = values + coarse.repeat(2, 0).repeat(2, 1)[: len(values), : values.shape[1]]
        return layer(f"second{depth}", values)

    cells = layer("out", level(planes.clip(-0.5, 2), 0))[..., :12]
    cells = cells.reshape(*cells.shape[:2], 3, 2, 2).transpose(0, 3, 1, 4, 2)
    return cells.reshape(*planes.shape[:2], 3)


def pieces(mask):
    return ndimage.label(mask, np.ones((3,) * mask.ndim))[0]
