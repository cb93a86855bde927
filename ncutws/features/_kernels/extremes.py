"""Peaks and plateaus."""

from typing import Any

import numpy as np

from ncutws._core._kernels.neighbours import Neighbours, position
from ncutws._core.jit import inline, kernel


@kernel
def drop_shoulders(
    grid: Neighbours, values: np.ndarray, pixels: np.ndarray, stack: np.ndarray, marked: np.ndarray
) -> None:
    """Unmark each plateau that is not marked all over. `pixels` lists the marked ones."""
    for index in range(len(pixels)):
        pixel, is_shoulder = pixels[index], False
        faces = position(grid, pixel)
        for step in range(len(grid.steps)):
            other = np.uintp(pixel + grid.jumps[faces, step])
            is_shoulder |= (values[other] == values[pixel]) & (not marked[other])
        stack[0], count = pixel, int(is_shoulder & marked[pixel])
        marked[pixel] &= not is_shoulder
        while count:
            count -= 1
            pixel = stack[count]
            faces = position(grid, pixel)
            for step in range(len(grid.steps)):
                other = np.uintp(pixel + grid.jumps[faces, step])
                if marked[other]:  # of two marked neighbours, neither exceeds the other
                    marked[other], stack[count] = False, other
                    count += 1


@inline
def _exceeds(values: np.ndarray, labels: Any, other: int, pixel: int) -> bool:
    if labels is None:
        return values[np.uintp(other)] > values[np.uintp(pixel)]
    is_rival = labels[np.uintp(other)] == labels[np.uintp(pixel)]
    return is_rival & (values[np.uintp(other)] > values[np.uintp(pixel)])


@inline
def _lies_within(shape: Any, z: int, y: int, x: int) -> bool:
    return (0 <= z < shape[0]) & (0 <= y < shape[1]) & (0 <= x < shape[2])


@kernel
def mark_peaks(
    values: np.ndarray,
    labels: Any,
    shape: tuple[int, int, int],
    rows: tuple[int, int],
    steps: np.ndarray,
    ends: tuple[np.ndarray, float, Any],
    found: np.ndarray,
) -> None:
    """`steps` has rows of (z, y, x, flat). `ends` has their reach, the floor and the top value."""
    reach, floor, top = ends
    for row in range(rows[0], rows[1]):
        z, y = row // shape[1], row % shape[1]
        is_inner = reach[0] <= z < shape[0] - reach[0] and reach[1] <= y < shape[1] - reach[1]
        for x in range(shape[2]):
            pixel = row * shape[2] + x
            if labels is not None:  # noqa: SIM102  (Numba drops this branch only when it is alone)
                if labels[np.uintp(pixel)] <= 0:
                    continue
            if values[np.uintp(pixel)] <= floor:
                continue
            step, is_beaten = len(steps) if values[np.uintp(pixel)] == top else 0, False
            if is_inner and reach[2] <= x < shape[2] - reach[2]:
                while (
                    step + 4 <= len(steps) and not is_beaten
                ):  # in fours, since a branch is costly
                    for near in range(step, step + 4):
                        is_beaten |= _exceeds(
                            values, labels, pixel + steps[np.uintp(near), 3], pixel
                        )
                    step += 4
            while step < len(steps) and not is_beaten:
                if _lies_within(shape, z + steps[step, 0], y + steps[step, 1], x + steps[step, 2]):
                    is_beaten = _exceeds(values, labels, pixel + steps[step, 3], pixel)
                step += 1
            found[np.uintp(pixel)] = not is_beaten


@inline
def _stamp(blocked: np.ndarray, pixel: int, steps: np.ndarray, value: bool) -> None:
    row, x = pixel // blocked.shape[2], pixel % blocked.shape[2]
    z, y = row // blocked.shape[1], row % blocked.shape[1]
    for step in range(len(steps)):
        at = z + steps[step, 0], y + steps[step, 1], x + steps[step, 2]
        if _lies_within(blocked.shape, at[0], at[1], at[2]):
            blocked[at] = value


@kernel
def space_out(
    pixels: np.ndarray, groups: np.ndarray, steps: np.ndarray, blocked: np.ndarray, kept: np.ndarray
) -> None:
    (_, height, width), first = blocked.shape, 0
    for index in range(len(pixels)):
        if groups[index] != groups[first]:
            for earlier in range(first, index - 1):
                if kept[earlier]:
                    _stamp(blocked, pixels[earlier], steps, False)
            first = index
        row = pixels[index] // width
        kept[index] = not blocked[row // height, row % height, pixels[index] % width]
        if kept[index] and index + 1 < len(pixels) and groups[index + 1] == groups[index]:
            _stamp(blocked, pixels[index], steps, True)
