"""Objects in BSDS500's segmentations, and the prompts that a user might give for an object."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

import ncutws


def objects_in(truths):
    """Groups of segments that stand clear of the picture's frame, and that most people agree on."""
    found = [mask for truth in truths for mask in _groups(truth)]
    cells = np.array([mask[::4, ::4].ravel() for mask in found] or np.empty((0, 1)), np.float32)
    shared, areas = cells @ cells.T, cells.sum(axis=1)
    votes = (shared > 0.85 * (areas + areas[:, None] - shared)).sum(axis=1)
    return [mask for mask, count in zip(found, votes, strict=True) if count >= 0.55 * len(truths)]


def _groups(truth):
    areas = np.bincount(truth.ravel())
    frame = np.concatenate([truth[0], truth[:, 0], truth[:, -1], truth[-1, ::2]])
    contact = np.bincount(frame, minlength=len(areas)) / np.sqrt(areas + 1)
    groups, _ = ndimage.label((contact < 0.5)[truth])
    shares = np.bincount(groups.ravel()) / groups.size
    return [groups == label for label in np.flatnonzero((shares > 0.01) & (shares < 0.6)) if label]


def pasted(pixels, mask, ground, rng):
    """The object, turned and scaled, on another picture; and its mask there."""
    cut = Image.fromarray(np.dstack([pixels, np.uint8(255) * ndimage.binary_erosion(mask)]))
    cut = cut.rotate(rng.normal(0, 25), Image.Resampling.BICUBIC, expand=True)
    cut, ground = cut.crop(cut.getbbox()), Image.fromarray(ground)
    scale = min(np.divide(ground.size, cut.size).min() * rng.uniform(0.5, 0.97), 1.6)
    cut = cut.resize(np.ceil(np.multiply(cut.size, scale)).astype(int).tolist())
    corner = (np.subtract(ground.size, cut.size) * rng.random(2)).astype(int).tolist()
    alpha = Image.new("L", ground.size)
    ground.paste(cut, corner, cut)
    alpha.paste(cut.getchannel("A"), corner)
    return np.asarray(ground), np.asarray(alpha) > 127


def loose_box(mask, margins):
    rows, columns = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
    tight = np.array([rows[0], columns[0], rows[-1] + 1, columns[-1] + 1])
    return tuple((tight + np.multiply(margins, (-1, -1, 1, 1))).clip(0, mask.shape * 2).tolist())


def depth_in(mask):
    return ncutws.distance_transform(np.pad(mask, 1))[1:-1, 1:-1]


def _places(chances, count, rng):
    weights = np.cumsum(chances[::3, ::3], dtype=float)
    cells = weights.searchsorted(rng.random(count) * weights[-1])
    return 3 * np.column_stack(np.unravel_index(cells, chances[::3, ::3].shape))


def _stroke(room, chances, length, rng):
    """The longest of some straight strokes that stay in their room."""
    starts, ends = _places(chances, 12, rng), _places(chances, 12, rng)
    ends = (
        starts
        + (ends - starts) * np.minimum(length / (np.hypot(*(ends - starts).T) + 1), 1)[:, None]
    )
    paths = np.linspace(starts, ends, 24).astype(int)
    fits = room[paths[..., 0], paths[..., 1]].all(axis=0)
    best = (np.hypot(*(ends - starts).T) * fits).argmax()
    return [*starts[best, ::-1], *(ends if fits[best] else starts)[best, ::-1]]


def random_prompt(mask, rng):
    """Arguments of `cut_out`."""
    inside, outside = depth_in(mask), ncutws.distance_transform(~mask)
    size, kind, prompt = mask.sum() ** 0.5, rng.random(), {}
    around = (outside > 5) * np.exp(-outside / (size * rng.uniform(0.2, 2)))
    if kind < 0.4:
        prompt["box"] = loose_box(mask, rng.uniform(0, 2, 4) * rng.choice([3, 8, 8, 8, 14]))
    if 0.35 < kind < 0.78:
        canvas = Image.new("L", mask.shape[::-1])
        sides = (1, inside > 2, inside, [1, 1, 1, 2]), (2, outside > 4, around, [0, 1, 3, 3, 3, 4])
        for mark, room, chances, counts in sides:
            for _ in range(rng.choice(counts)):
                line = _stroke(room, chances, size * rng.uniform(0.3, 1.1), rng)
                ImageDraw.Draw(canvas).line(list(map(float, line)), mark, 4)
        strokes = np.asarray(canvas)
        prompt["scribbles"] = strokes * ((strokes == 1) == mask)
    if kind > 0.78 or not (prompt.get("box") or (prompt["scribbles"] == 1).any()):
        prompt["points"] = [next_click(mask, np.zeros_like(mask))]
        if rng.random() < 0.4:
            prompt["points"] = [
                (*place, 1) for place in _places(inside**2, rng.integers(1, 4), rng)
            ]
    return prompt


def next_click(truth, found, ignored=False):
    """The middle of the largest error, as in the usual benchmarks of clicks."""
    missed, extra = (
        depth_in(errors & ~np.asarray(ignored)) for errors in (truth & ~found, found & ~truth)
    )
    depth, mark = (missed, 1) if missed.max() >= extra.max() else (extra, 2)
    return (*map(int, np.unravel_index(depth.argmax(), depth.shape)), mark)
