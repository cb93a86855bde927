"""Rainfall, borders and sums with a thread for each pixel or part. Kernels are portable.

Arrays over the pixels are flat unless a docstring says otherwise.
"""

from typing import Any

import numpy as np

from ncutws._core._kernels.grouping import end_of_run
from ncutws._core._kernels.machine import greater
from ncutws._core._kernels.neighbours import Neighbours, position
from ncutws._core._kernels.portable import Run, each, lower
from ncutws._core._kernels.union_find import join
from ncutws._core.jit import inline, kernel
from ncutws.basins._kernels.measures import Sums, add_run

LONGEST_RUN = 64  # pixels of a row


@kernel
def link_pixels(
    run: Run,
    relief: np.ndarray,
    mask: np.ndarray,
    grid: Neighbours,
    links: np.ndarray,
    is_pit: np.ndarray,
) -> None:
    """Link each pixel downhill. Pixel i is node i + 1, and node 0 the outside of a `mask`."""
    for pixel in each(run):
        faces, lowest, height = position(grid, pixel), pixel, relief[pixel]
        for step in range(grid.jumps.shape[1]):
            other = pixel + grid.jumps[faces, step]
            if relief[other] < height and (len(mask) == 0 or mask[other]):
                lowest, height = other, relief[other]
        is_inside = len(mask) == 0 or mask[pixel]
        links[pixel + 1], is_pit[pixel] = (
            lowest + 1 if is_inside else 0,
            is_inside and lowest == pixel,
        )


@kernel
def join_pit_pixels(run: Run, is_pit: np.ndarray, grid: Neighbours, links: np.ndarray) -> None:
    for pixel in each(run):
        if is_pit[pixel]:
            faces = position(grid, pixel)
            for step in range(grid.jumps.shape[1] // 2):
                other = pixel + grid.jumps[faces, step]
                if other != pixel and is_pit[other]:
                    join(links, pixel + 1, other + 1)


@inline
def _bypasses(labels: np.ndarray, relief: np.ndarray, pixel: int, other: int, corner: int) -> Any:
    """Whether the regions of two diagonal neighbours also meet, no higher, round a corner."""
    is_theirs = labels[corner] == labels[pixel] or labels[corner] == labels[other]
    return is_theirs and (
        len(relief) == 0 or relief[corner] <= greater(relief[pixel], relief[other])
    )


@kernel
def flag_contacts(
    run: Run,
    labels: np.ndarray,
    relief: np.ndarray,
    grid: Neighbours,
    flags: np.ndarray,
    counts: np.ndarray,
) -> None:
    """A bit for each of the later steps that leads into another region. `relief` may be empty."""
    later = len(grid.steps) // 2
    for pixel in each(run):
        faces, bits, count = position(grid, pixel), 0, 0
        for step in range(later if labels[pixel] else 0):
            other = pixel + grid.jumps[faces, later + step]
            if labels[other] == labels[pixel] or labels[other] == 0:
                continue
            dy, dx = grid.steps[later + step, 1], grid.steps[later + step, 2]
            leg = dx if dx else dy * grid.shape[2]
            if abs(grid.steps[later + step, 0]) + abs(dy) + abs(dx) == 1 or not (
                _bypasses(labels, relief, pixel, other, pixel + leg)
                or _bypasses(labels, relief, pixel, other, other - leg)
            ):
                bits, count = bits | 1 << step, count + 1
        flags[pixel], counts[pixel] = bits, count


@kernel
def list_flagged(
    run: Run,
    labels: np.ndarray,
    flags: np.ndarray,
    stops: np.ndarray,
    jumps: np.ndarray,
    records: tuple[np.ndarray, np.ndarray],
) -> None:
    """Each contact's nodes as ``low << 32 | high``, and its ``pixel << 4 | step``."""
    pairs, contacts = records
    for pixel in each(run):
        index = stops[pixel]
        for step in range(len(jumps) if flags[pixel] else 0):
            if flags[pixel] >> step & 1:
                one, other, index = (
                    np.int64(labels[pixel]),
                    np.int64(labels[pixel + jumps[step]]),
                    index - 1,
                )
                pairs[index] = (min(one, other) - 1) << 32 | (max(one, other) - 1)
                contacts[index] = pixel << 4 | step


@kernel
def sum_contacts(
    run: Run,
    contacts: np.ndarray,
    starts: np.ndarray,
    relief: np.ndarray,
    steps: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Each part's faces, saddle and summed height. `steps` has each jump, and 1 through a face."""
    for part in each(run):
        faces, saddle, total = 0, np.inf, 0.0
        for index in range(starts[part], starts[part + 1]):
            pixel, step = contacts[index] >> 4, contacts[index] & 15
            faces += steps[step, 1]
            if len(relief):
                near, far = np.float64(relief[pixel]), np.float64(relief[pixel + steps[step, 0]])
                saddle, total = (
                    min(saddle, max(near, far)),
                    total + steps[step, 1] * 0.5 * (near + far),
                )
        rows[part, 0], rows[part, 1], rows[part, 2] = faces, saddle, total


@kernel
def flag_runs(run: Run, labels: np.ndarray, width: int, is_start: np.ndarray) -> None:
    for pixel in each(run):
        is_new = pixel % width % LONGEST_RUN == 0 or labels[pixel] != labels[pixel - 1]
        is_start[pixel] = is_new and labels[pixel] != 0


@inline
def _run_from(labels: np.ndarray, pixel: int) -> tuple[int, int, int, int]:
    """z, y, start and end of the run at a flat pixel of (D, H, W) labels."""
    _, height, width = labels.shape
    z, y, start = pixel // (height * width), pixel // width % height, pixel % width
    return (
        z,
        y,
        start,
        end_of_run(labels[z, y], start, min(start - start % LONGEST_RUN + LONGEST_RUN, width)),
    )


@kernel
def sum_parts(
    run: Run,
    labels: np.ndarray,
    pixels: np.ndarray,
    runs: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
) -> None:
    """`sum_regions` for each part of the runs of (D, H, W) labels. The rows start as zeros."""
    for part in each(run):
        sums = rows[part]
        for index in range(starts[part], starts[part + 1]):
            z, y, start, end = _run_from(labels, runs[index])
            sums[0] += end - start
            sums[1] += (end - start) * z
            sums[2] += (end - start) * y
            sums[3] += (end - start) * (start + end - 1) // 2
            for channel in range(pixels.shape[3]):
                total = sums[4 + channel]
                for x in range(start, end):
                    total += pixels[z, y, x, channel]
                sums[4 + channel] = total


@kernel
def measure_parts(
    run: Run,
    labels: np.ndarray,
    pixels: np.ndarray,
    runs: np.ndarray,
    starts: np.ndarray,
    wraps: np.ndarray,
    sums: Sums,
) -> None:
    """`measure_runs`, likewise."""
    for part in each(run):
        for index in range(starts[part], starts[part + 1]):
            z, y, start, end = _run_from(labels, runs[index])
            add_run(labels, pixels, (z, y, start, end), (z, y, start), wraps, sums, part)


@kernel
def lower_to_floors(run: Run, labels: np.ndarray, relief: np.ndarray, floors: np.ndarray) -> None:
    for pixel in each(run):
        if labels[pixel]:
            lower(floors, labels[pixel] - 1, np.float64(relief[pixel]))


@kernel
def flag_around(
    run: Run, basins: np.ndarray, is_chosen: np.ndarray, grid: Neighbours, flags: np.ndarray
) -> None:
    """Flag the pixels of the chosen basins, and their neighbours."""
    for pixel in each(run):
        if is_chosen[basins[pixel]]:
            faces, flags[pixel] = position(grid, pixel), True
            for step in range(grid.jumps.shape[1]):
                flags[pixel + grid.jumps[faces, step]] = True


@kernel
def list_neighbours(run: Run, pixels: np.ndarray, grid: Neighbours, others: np.ndarray) -> None:
    for index in each(run):
        faces = position(grid, pixels[index])
        for step in range(grid.jumps.shape[1]):
            others[index, step] = pixels[index] + grid.jumps[faces, step]
