"""Nuclei: a small network makes the relief, and the watershed makes the objects."""

import itertools
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core.checks import ChannelAxis, Spacing, check_integer
from ncutws._core.describe import describe
from ncutws._core.grid import Grid
from ncutws._core.image import ImageLike, as_image, frame_by_frame
from ncutws._core.picture import Picture
from ncutws._core.progress import progress_bar
from ncutws._core.threads import bands, spread_if_many, using_workers
from ncutws.features import Excerpt, levels_of
from ncutws.objects.peaks import check_diameter, label_peaks
from ncutws.objects.scouting import scout
from ncutws.objects.sighting import LEAST_DIAMETER, Sighting

_TILE = 1500  # pixels of the network's grid along a side


@frame_by_frame
def segment_nuclei(
    image: ImageLike,
    diameter: float | None = None,
    *,
    channel: int | None = None,
    stained: bool | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Spacing = None,
    workers: int | None = None,
    progress: bool = False,
) -> np.ndarray:
    """Find fluorescent or stained nuclei, and part those that touch.

    Parameters
    ----------
    image : (H, W[, C]) or (D, H, W[, C]) array, xarray, Pillow image or `io.Picture`
        Bright nuclei on a dark ground, or dark ones on a bright ground, in grey or colour. Each
        frame of a time-lapse is segmented alone.
    diameter : float, optional
        Of the usual nucleus, in the units of `spacing`. By default it is estimated.
    channel : int, optional
        The channel with the nuclei, from 0. It is needed where channels show different dyes.
    stained : bool, optional
        Whether the nuclei are dark on a bright ground. By default that is judged from the image.
    mask, channel_axis, spacing, workers, progress
        As in `segment`.

    Returns
    -------
    labels : int32 array
        1..n on the nuclei, and 0 on the ground.

    Examples
    --------
    >>> y, x = np.ogrid[:64, :96]
    >>> int(segment_nuclei(np.clip(11 - np.hypot(y - 32, abs(x - 48) - 10), 0, 3)).max())
    2
    """
    with using_workers(workers):
        picture = with_channel(describe(image, channel_axis, spacing=spacing, mask=mask), channel)
        source = as_image(picture, mask=mask, fill=False)
        grid = Grid.of(source.shape, 1, source.spacing)
        size, levels = (
            check_diameter(diameter, grid, LEAST_DIAMETER),
            levels_of(source, keep_units=True),
        )
        sighting = scout(source.pixels, source.mask, grid, levels, size, stained)
        relief, inside = _landscape(sighting, source.pixels, source.mask, progress)
        return label_peaks(relief, inside, grid, sighting.rule)


def with_channel(picture: Picture, channel: int | None) -> Picture:
    if channel is None:
        return picture
    if check_integer(channel, "channel", 0) >= (count := picture.samples.shape[-1]):
        raise ValueError(
            f"channel is {channel}, but the image has only the channels 0 to {count - 1}"
        )
    return replace(picture, pixels=picture.samples[..., channel], channel_axis=None, in_doubt=False)


def _landscape(
    sighting: Sighting, pixels: np.ndarray, mask: np.ndarray | None, progress: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Tile by tile, which bounds the network's memory."""
    shape = pixels.shape[:-1]
    runs = [
        bands(side, 1, int(_TILE * step))
        for side, step in zip(shape[-2:], sighting.steps, strict=True)
    ]
    tiles = list(itertools.product(*([slice(0, depth)] for depth in shape[:-2]), *runs))
    if len(tiles) == 1:
        return sighting.landscape(Excerpt.whole(pixels, mask))
    relief, inside = np.empty(shape, np.float32), np.empty(shape, bool)

    def fill(tile: tuple[slice, ...]) -> None:
        corner = tuple(run.start for run in tile)
        relief[tile], inside[tile] = sighting.landscape(Excerpt(pixels, mask, tile, corner))
        bar.update()

    with progress_bar(progress, "nuclei", len(tiles)) as bar:
        spread_if_many(fill, tiles)
    return relief, inside
