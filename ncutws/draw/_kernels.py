"""Lines along the borders of regions."""

import numpy as np

from ncutws._core.jit import inline, kernel


@inline
def _add_borders(labels: np.ndarray, y: int, thickness: int, flags: np.ndarray) -> None:
    """Shift in a bit along a row: whether a line this thick, centred on the borders, passes."""
    height, width = labels.shape
    before, after = thickness // 2, thickness - thickness // 2
    row, above, below = labels[y], labels[max(y - before, 0)], labels[min(y + after, height - 1)]
    inner = max(width - thickness, 0)
    left, here, right = row, row[before:], row[thickness:]
    up, down, target = above[before:], below[before:], flags[before:]
    for x in range(inner):
        own = here[x]
        crossed = (left[x] != own) | (right[x] != own) | (up[x] != own) | (down[x] != own)
        target[x] += target[x] + crossed
    for index in range(width - inner):
        x = index if index < before else index + inner
        own, first, last = row[x], row[max(x - before, 0)], row[min(x + after, width - 1)]
        crossed = (first != own) | (last != own) | (above[x] != own) | (below[x] != own)
        flags[x] += flags[x] + crossed


@kernel
def draw_borders(
    labels: np.ndarray,
    first: int,
    thickness: tuple[int, int],
    colour: tuple[int, int, int],
    flags: np.ndarray,
    picture: np.ndarray,
) -> None:
    """Draw on the RGB rows from `first` on: a line, over a wider one that darkens."""
    for y in range(len(picture)):
        for x in range(len(flags)):
            flags[x] = 0
        for index in range(2):
            _add_borders(labels, first + y, thickness[index], flags)
        row = picture[y]
        for x in range(len(flags)):
            if flags[x] != 0:
                for channel in range(3):
                    row[x, channel] = colour[channel] if flags[x] > 1 else row[x, channel] >> 1
