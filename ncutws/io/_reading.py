"""Opening a file by its content, whatever its name says."""

import contextlib
import dataclasses
import importlib
import math
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import Image

from ncutws._core.checks import check_integer
from ncutws._core.describe import pillow_samples, without_missing
from ncutws._core.extras import require
from ncutws._core.files import PathLike
from ncutws._core.picture import Picture, Time, described, from_samples
from ncutws.io._orientation import upright
from ncutws.io._refusals import (
    MAX_PIXELS,
    check_series,
    check_size,
    naming,
    several_images,
    unknown_format,
)

# Pillow's readers are called by name, because Image.open has a process-wide size limit below a
# phone's 200 MP, takes a JPEG's gain map for a second frame, and starts Ghostscript for EPS.
_PILLOW_FORMATS = ("Jpeg", "Png", "Gif", "Bmp", "WebP", "Jpeg2K", "Ppm")
_ORIENTATION = 274
_HEIF_BRANDS = (b"hei", b"hev", b"mif1", b"msf1")


class Opened(NamedTuple):
    """A file of which only the header has been read."""

    shape: tuple[int, ...]  # without channels, and before turning upright
    channels: int
    decode: Callable[[bool], Picture]  # if told so, with a palette's indices for pixels
    profile: bytes | None = None  # of its colours


def read_image(
    path: PathLike, *, series: int | None = None, max_pixels: int = MAX_PIXELS
) -> np.ndarray:
    """Read an image or a stack: upright, in RGB order, at its full bit depth.

    The format is told from the content: JPEG, PNG, TIFF (ImageJ and OME too), WebP, AVIF, HEIF,
    GIF, BMP, JPEG 2000 or PNM. Palettes are expanded and CMYK is converted.

    Parameters
    ----------
    path : path
    series : int, optional
        Which image to read, from 0, of a file that holds several unrelated ones.
    max_pixels : int
        Larger files are refused from their header.

    Returns
    -------
    image : ([T,] [D,] H, W[, C]) array
        Pages come first and channels last. Alpha, if any, is the last channel. The array
        remembers what its file says of its axes, mask, spacing and place.

    See Also
    --------
    read_picture : the same, with that description in the open.

    Examples
    --------
    >>> import tempfile
    >>> from ncutws.io import write_image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_image(f"{folder}/black.png", np.zeros((4, 6, 3), np.uint8))
    ...     read_image(f"{folder}/black.png").shape
    (4, 6, 3)
    """
    picture = read_picture(path, series=series, max_pixels=max_pixels)
    array = np.ascontiguousarray(picture.with_alpha())
    extras = picture.alpha, picture.spacing, picture.valid, picture.time, picture.place
    is_grey = picture.channel_axis is None and (array.ndim == 2 or min(array.shape) > 16)
    if (is_grey or picture.samples.shape[-1] == 3) and all(each is None for each in extras):
        return array  # its shape says it all
    return described(picture, array)


def read_picture(
    path: PathLike, *, series: int | None = None, max_pixels: int = MAX_PIXELS
) -> Picture:
    """Like `read_image`, as a `Picture`: with the file's axes, mask, spacing and place.

    Returns
    -------
    picture : Picture
        Every function that takes an image takes it.

    Examples
    --------
    >>> import tempfile
    >>> from ncutws.io import write_labels
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_labels(f"{folder}/stack.tif", np.ones((3, 4, 5), int), spacing=(2, 0.5, 0.5))
    ...     read_picture(f"{folder}/stack.tif").options
    {'mask': None, 'channel_axis': None, 'spacing': (2.0, 0.5, 0.5)}
    """
    max_pixels = check_integer(max_pixels, "max_pixels")
    with open_image(path, series) as opened:
        check_size(opened.shape, opened.channels, max_pixels)
        return with_described_frames(opened.decode(False))


def with_described_frames(picture: Picture) -> Picture:
    """`Picture.options` cannot say that the first axis is time, so the pixels do."""
    if picture.time is None:
        return picture
    return dataclasses.replace(picture, pixels=described(dataclasses.replace(picture, alpha=None)))


def read_indices(
    path: PathLike, max_pixels: int = MAX_PIXELS, series: int | None = None
) -> Picture:
    """With a palette's indices for pixels."""
    with open_image(path, series) as opened:
        check_size(opened.shape, opened.channels, max_pixels)
        return opened.decode(True)


def read_label_picture(
    path: PathLike, max_pixels: int = MAX_PIXELS, series: int | None = None
) -> Picture:
    """A mask or a label image. A palette's indices count, but what it shows as black is 0."""
    stored = read_indices(path, max_pixels, series)
    if stored.channel_axis is not None or stored.pixels.dtype != np.uint8:
        return stored
    shown = read_picture(path, series=series, max_pixels=max_pixels)
    is_shown = shown.within(shown.samples.any(axis=-1)).mask
    if is_shown.all():
        return stored
    shift = np.int16(not stored.pixels[is_shown].all())
    return stored.of_labels((stored.pixels + shift) * is_shown)


@contextlib.contextmanager
def open_image(path: PathLike, series: int | None = None) -> Iterator[Opened]:
    """Read a header. Whatever goes wrong inside becomes an error that names the file."""
    if series is not None:
        check_integer(series, "series", 0)
    with open(os.fspath(path), "rb") as file, naming(path):
        for reader in (_open_with_pillow, _open_tiff, _open_avif, _open_heif):
            file.seek(0)
            if (opened := reader(file, series)) is not None:
                yield opened
                return
        raise unknown_format(file)


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def _open_tiff(file: BinaryIO, series: int | None) -> Opened | None:
    from ncutws.io._tiff import open_tiff

    stack = open_tiff(file, series)
    return None if stack is None else Opened(stack.shape, stack.channels, stack.decode)


def _try_pillow(name: str, file: BinaryIO) -> Any:
    reader = getattr(importlib.import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")
    file.seek(0)
    # Two of them would read a file of any size before they look at it.
    if name in ("WebP", "Avif"):
        if Image.OPEN[name.upper()][1](file.read(16)) is not True:  # type: ignore[misc]
            return None
        file.seek(0)
    try:
        return reader(file)
    except SyntaxError:  # Pillow's word for another format
        return None


def _open_with_pillow(file: BinaryIO, series: int | None) -> Opened | None:
    image = next(filter(None, (_try_pillow(name, file) for name in _PILLOW_FORMATS)), None)
    if image is None:
        return None
    check_series(series, 1)
    frames = getattr(image, "n_frames", 1)

    def decode(indices: bool) -> Picture:
        if frames > 1:
            samples = _decode_frames(image, frames)
        elif indices and image.mode == "P":
            samples = np.asarray(image)[..., np.newaxis]
        else:
            samples = _stored_samples(image, file)
        return _finish(samples, _orientation(image))

    return Opened(_stacked(frames, image.size), 4, decode, image.info.get("icc_profile"))


def _stored_samples(image: Any, file: BinaryIO) -> np.ndarray:
    """Pillow would cut deep colour to 8 bits, and stretch other depths to 8 or 16."""
    if image.format == "PPM" and image.mode in ("L", "I", "RGB") and image.tile[0][0] != "raw":
        codec, _, offset, (*_, top) = image.tile[0]
        shape, dtype = (*image.size[::-1], len(image.mode)), np.dtype(">u2" if top > 255 else "u1")
        file.seek(offset)
        if codec == "ppm":
            return np.frombuffer(file.read(), dtype, math.prod(shape)).reshape(shape)
        numbers = re.sub(rb"#.*", b"", file.read()).split()[: math.prod(shape)]
        return np.array(numbers).astype(dtype).reshape(shape)
    deep_png = image.format == "PNG" and image.tile[0].args in ("LA;16B", "RGB;16B", "RGBA;16B")
    if deep_png or (image.format == "JPEG2000" and image.mode not in ("P", "PA", "CMYK")):
        import imagecodecs

        file.seek(0)
        decode = imagecodecs.png_decode if deep_png else imagecodecs.jpeg2k_decode
        return np.atleast_3d(decode(file.read()))
    samples = pillow_samples(image)
    return samples.astype(np.uint16) if image.format == "PPM" and image.mode == "I" else samples


def _decode_frames(image: Any, count: int) -> np.ndarray:
    frames = []
    for index in range(count):
        image.seek(index)
        frames.append(pillow_samples(image))
    if len({frame.shape for frame in frames}) > 1:  # transparency may begin in a later frame
        for index in range(count):
            image.seek(index)
            frames[index] = np.asarray(image.convert("RGBA"))
    return np.stack(frames)


def _orientation(image: Any) -> Any:
    try:
        return image.getexif().get(_ORIENTATION)
    except (SyntaxError, ValueError):  # viewers show a picture with garbled EXIF as it is stored
        return None


def _open_avif(file: BinaryIO, series: int | None) -> Opened | None:
    if (image := _try_pillow("Avif", file)) is None:
        return None
    check_series(series, 1)

    def decode(_: bool) -> Picture:
        import imagecodecs

        file.seek(0)
        samples = imagecodecs.avif_decode(file.read(), numthreads=1)  # keeps 10 and 12 bits
        if samples.ndim == 2 + (image.n_frames > 1):
            samples = samples[..., np.newaxis]
        return _finish(samples, _orientation(image))

    return Opened(_stacked(image.n_frames, image.size), 4, decode, image.info.get("icc_profile"))


def _open_heif(file: BinaryIO, series: int | None) -> Opened | None:
    head = file.read(12)
    if head[4:8] != b"ftyp" or not head[8:].startswith(_HEIF_BRANDS):
        return None
    content = require("pillow_heif", "heif").open_heif(file, convert_hdr_to_8bit=False)
    if series is None and len(content) > 1:
        raise several_images([(index, still.size[::-1]) for index, still in enumerate(content)])
    still = content[check_series(series, len(content))]
    # libheif has already turned it upright.
    shape, profile = still.size[::-1], still.info.get("icc_profile")
    return Opened(shape, 4, lambda _: _finish(np.atleast_3d(np.asarray(still)), None), profile)


def _stacked(frames: int, size: tuple[int, int]) -> tuple[int, ...]:
    return size[::-1] if frames == 1 else (frames, *size[::-1])


def _finish(samples: np.ndarray, orientation: Any) -> Picture:
    samples = np.ascontiguousarray(samples, samples.dtype.newbyteorder("="))
    whole = samples.view(f"V{samples.itemsize * samples.shape[-1]}")  # copies twice as fast
    samples = np.require(upright(whole, orientation), requirements=["C", "W"]).view(samples.dtype)
    time = Time() if samples.ndim == 4 else None  # an animation
    return without_missing(from_samples(samples, samples.shape[-1] in (2, 4), time=time))
