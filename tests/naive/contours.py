"""Pb's steps on whole images, without tiles."""

import numpy as np
from scipy import ndimage
from scipy.interpolate import BSpline


def lab(rgb):
    matrix = [
        [0.412453, 0.35758, 0.180423],
        [0.212671, 0.71516, 0.072169],
        [0.019334, 0.119193, 0.950227],
    ]
    xyz = rgb**2.5 @ np.transpose(matrix) / [0.950456, 1, 1.088754]
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116), -1, 0)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def morphological_gradient(image):
    planes = lab(image) / 100 if image.ndim == 3 else [image]
    ranges = [ndimage.morphological_gradient(plane, 3) for plane in planes]
    return np.minimum(1, np.linalg.norm(ranges, axis=0))


def memberships(channel, bin_width):
    if bin_width is None:
        return np.array([channel == value for value in np.unique(channel)], float)
    bell = BSpline.basis_element([-2, -1, 0, 1, 2], extrapolate=False)
    return np.nan_to_num([bell(channel / bin_width - k) for k in range(-2, 16)])


def first_half(row, column, orientation):
    """Whether a pixel centre, seen from the disc's, lies on one side of the cut."""
    angle = np.arctan2(column, row)
    if abs(row) == abs(column):  # pixels on a diagonal are shared out evenly
        angle += 0.01 if abs(row) in (1.5, 2.5) else -0.01
    return (angle - orientation * np.pi / 8) % (2 * np.pi) < np.pi


def oriented_gradient(channel, bin_width, radius):
    """(8, H, W): chi-squared of half discs, smoothed, on cells that are then enlarged."""
    cell, margin = max(1, radius // 5), 10
    shape = [-(-length // cell) for length in channel.shape]
    pads = [
        (margin * cell, (margin + n) * cell - size)
        for n, size in zip(shape, channel.shape, strict=True)
    ]
    bins = memberships(np.pad(channel, pads, "symmetric"), bin_width)
    bins = bins.reshape(len(bins), -1, cell, bins.shape[2] // cell, cell).sum(axis=(2, 4))
    offsets = [(r + 0.5, c + 0.5) for r in range(-5, 5) for c in range(-5, 5)]
    disc = [(r, c) for r, c in offsets if np.hypot(r, c) <= min(radius, 5)]
    result = []
    for orientation in range(8):
        halves = np.zeros((2, *bins.shape))
        for r, c in disc:  # centred on each cell's top-left corner
            shifted = np.roll(bins, (int(0.5 - r), int(0.5 - c)), (1, 2))
            halves[int(first_half(r, c, orientation))] += shifted
        g, h = halves / halves.sum(axis=1, keepdims=True)
        corners = 0.5 * ((g - h) ** 2 / np.maximum(g + h, 1e-30)).sum(axis=0)

        cos, sin = np.cos(orientation * np.pi / 8), np.sin(orientation * np.pi / 8)
        window = [
            (r, c)
            for r, c in offsets
            if np.hypot((c * cos - r * sin) / 5, (r * cos + c * sin) / 2) <= 1
        ]
        samples = [
            np.roll(corners, (int(-0.5 - r), int(-0.5 - c)), (0, 1)).ravel() for r, c in window
        ]
        smooth = np.polyfit([c * cos - r * sin for r, c in window], samples, 2)[-1]
        plane = smooth.reshape(corners.shape)[margin:-margin, margin:-margin]
        for size in (2, 1):
            if size < cell:
                plane = ndimage.zoom(plane, 2, order=1, mode="nearest", grid_mode=True)
                plane = plane[: -(-channel.shape[0] // size), : -(-channel.shape[1] // size)]
        result.append(plane)
    return np.array(result)


def crests(strength, orientation):
    def rival(r, c, own):
        r, c = np.clip(r, 0, strength.shape[0] - 1), np.clip(c, 0, strength.shape[1] - 1)
        turn = abs(int(orientation[r, c]) - own)
        return strength[r, c] * np.cos(max(0, min(turn, 8 - turn) - 1) * np.pi / 8)

    found = np.zeros(strength.shape, bool)
    for r, c in np.ndindex(strength.shape):
        own = int(orientation[r, c])
        normal = np.round([-np.sin(own * np.pi / 8), np.cos(own * np.pi / 8)], 9)
        sides = []
        for step in (normal, -normal):
            diagonal = np.sign(step).astype(int)
            axial = diagonal * (np.arange(2) == np.argmax(abs(step)))
            share = abs(step).min() / abs(step).max()
            one, other = (rival(r + dr, c + dc, own) for dr, dc in (axial, diagonal))
            sides.append((1 - share) * one + share * other)
        found[r, c] = strength[r, c] > max(sides)
    return found


def corner_jumps(labels, vectors):
    values = vectors[labels]
    across, down = (abs(np.diff(values, axis=axis)).sum(axis=2) for axis in (1, 0))
    return np.hypot(across[1:] + across[:-1], down[:, 1:] + down[:, :-1]) / 2


def chord_cracks(labels, oriented, reach):
    """Each crack's two labels, and the strength in the direction of its arc's nearby chord."""
    cracks = [
        ((r, c), (r + dr, c + dc))
        for r, c in np.ndindex(labels.shape)
        for dr, dc in ((0, 1), (1, 0))
        if r + dr < labels.shape[0] and c + dc < labels.shape[1]
        if labels[r, c] != labels[r + dr, c + dc] and labels[r, c] and labels[r + dr, c + dc]
    ]
    result = []
    for p, q in cracks:
        pair, normal = sorted([labels[p], labels[q]]), np.zeros(2)
        for a, b in cracks:
            near = abs(np.array([a, b]) - np.add(p, q) / 2).max() <= reach
            if near and sorted([labels[a], labels[b]]) == pair:
                normal += np.subtract(b, a) * (1 if labels[a] == labels[p] else -1)
        normal = normal if normal.any() else np.subtract(q, p)
        angles = np.arange(8) * np.pi / 8
        own = np.argmin(abs(normal[0] * np.cos(angles) + normal[1] * np.sin(angles)))
        result.append((*pair, max(oriented[own][p], oriented[own][q])))
    return sorted(result)
