"""The k-means of SLIC, and the step that makes its clusters connected."""

import math

import numpy as np
from skimage.util import regular_grid

from ncutws._core.dropin import need
from ncutws._core.threads import bands, map_bands, parallel_map, worker_count
from ncutws.skimage.segmentation._kernels.clusters import assign_rows, grow_pieces, sum_clusters


def cluster(
    values: np.ndarray,
    weight: float,
    lines: list[np.ndarray],
    stride: int,
    spacing: np.ndarray,
    rounds: int,
) -> np.ndarray:
    """Of (D, H, W, C) values, from centres where the `lines` cross. Labels start at 0."""
    shape, real = values.shape[:3], values.dtype
    rows = values.reshape(-1, *values.shape[2:])
    planes = map_bands(
        lambda part: np.ascontiguousarray((part * weight).swapaxes(1, 2), real), rows
    )
    centres = np.zeros((math.prod(map(len, lines)), 3 + values.shape[3]), real)
    centres[:, :3] = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, 3)
    reach = np.array([2 * int(part.step or 1) for part in regular_grid(shape, len(centres))], real)
    factors = np.append(spacing, 1 / float(stride) ** 2).astype(real)
    labels, ranges = (
        np.full((len(rows), shape[2]), -1, np.int32),
        np.empty((len(rows), 2), np.int32),
    )
    counts = np.empty(len(centres), np.int64)
    runs = bands(len(rows), shape[2], 1 << 14)
    shares = bands(
        len(centres), labels.size // len(centres), max(1 << 16, labels.size // worker_count() + 1)
    )

    def assign(run: slice) -> None:
        scratch = np.empty((run.stop - run.start + 2, shape[2]), real)
        assign_rows(
            planes,
            (run.start, run.stop, shape[1]),
            centres,
            windows,
            factors,
            scratch,
            labels,
            ranges,
        )

    def add_up(run: slice) -> None:
        sum_clusters(planes, shape[1], labels, ranges, (run.start, run.stop), centres, counts)

    for done in range(1, rounds + 1):
        ends = centres[:, :3] - reach, centres[:, :3] + reach + 1
        windows = np.nan_to_num(np.stack(ends, axis=1)).clip(0, shape).astype(np.int64)
        parallel_map(assign, runs)
        need(ranges.min() >= 0)
        if done < rounds:
            centres[:], counts[:] = 0, 0
            parallel_map(add_up, shares)
            with np.errstate(invalid="ignore"):  # an empty cluster has no window from now on
                centres /= counts.astype(real)[:, np.newaxis]
    return labels.reshape(shape)


def connect(labels: np.ndarray, least: int, most: int) -> np.ndarray:
    walls = [(int(side > 1),) * 2 for side in labels.shape]
    framed = np.pad(labels, walls, constant_values=-1)
    strides = [step // 4 * wall for step, (wall, _) in zip(framed.strides, walls, strict=True)]
    jumps = np.array([sign * step for step in strides[::-1] if step for sign in (1, -1)], np.int64)
    need(framed.size < 2**31)
    pieces, queue = np.full_like(framed, -1), np.empty(min(most, labels.size) + 1, np.int32)
    grow_pieces(framed.reshape(-1), jumps, (least, most), queue, pieces.reshape(-1))
    return pieces[tuple(slice(wall, -wall or None) for wall, _ in walls)]
