"""Opening a file by its content, whatever its name says."""

import contextlib
import importlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import Image
from PIL.ImageMode import getmode

from ncutws._checks import check_integer
from ncutws._files import PathLike
from ncutws._threads import bands
from ncutws.io._picture import (
    MAX_PIXELS,
    Picture,
    TooLargeError,
    UnsuitableError,
    check_size,
    from_samples,
    tagged,
    upright,
)

# Pillow's readers are called by name, because Image.open has a process-wide size limit below a
# phone's 200 MP, takes a JPEG's gain map for a second frame, and starts Ghostscript for EPS.
_PILLOW_FORMATS = ("Jpeg", "Png", "Gif", "Bmp", "WebP", "Jpeg2K", "Ppm")
_ORIENTATION = 274
_KEPT_MODES = ("L", "LA", "RGB", "RGBA", "I", "I;16", "I;16B", "I;16L", "F")


class Opened(NamedTuple):
    """A file of which only the header has been read."""

    shape: tuple[int, ...]  # without channels, and before turning upright
    channels: int
    decode: Callable[[], Picture]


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
        Which image to read, from 0, of a TIFF that holds several unrelated ones.
    max_pixels : int
        Larger files are refused from their header.

    Returns
    -------
    image : ([T,] [D,] H, W[, C]) array
        Pages come first and channels last. Alpha is the last of two or four channels.

    See Also
    --------
    read_picture : also gives the spacing of a calibrated stack.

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
    pixels = np.ascontiguousarray(picture.pixels) if picture.alpha is None else picture.pixels
    channels = 1 if picture.channel_axis is None else pixels.shape[-1]
    if picture.alpha is not None and channels in (1, 3):
        parts = pixels.reshape(*picture.shape, channels), picture.alpha[..., np.newaxis]
        joined = np.concatenate(parts, axis=-1)
        return joined if channels == 3 else tagged(joined, "grey+alpha")
    if channels == 3 or (channels == 1 and (pixels.ndim == 2 or pixels.shape[-1] > 4)):
        return pixels
    return tagged(pixels, picture.channel_axis)


def read_picture(
    path: PathLike, *, series: int | None = None, max_pixels: int = MAX_PIXELS
) -> Picture:
    """Like `read_image`, with the file's channel axis, transparency and spacing.

    Returns
    -------
    picture : Picture
        Segment it with ``segment(picture.pixels, **picture.options)``.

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
        return opened.decode()


@contextlib.contextmanager
def open_image(path: PathLike, series: int | None = None) -> Iterator[Opened]:
    """Read a header. Whatever goes wrong inside becomes an error that names the file."""
    if series is not None:
        check_integer(series, "series", 0)
    with open(os.fspath(path), "rb") as file, naming(path):
        for reader in (_open_with_pillow, _open_tiff, _open_avif, _open_heif):
            file.seek(0)
            if (opened := reader(file, series)) is not None:
                if series and reader is not _open_tiff:
                    raise UnsuitableError(f"series is {series}, but the file holds one image")
                yield opened
                return
        raise UnsuitableError("not an image in a known format, or its header is damaged")


@contextlib.contextmanager
def naming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except TooLargeError as error:
        raise TooLargeError(f"{path}: {error}") from None
    except UnsuitableError as error:
        raise ValueError(f"{path}: {error}") from None
    except (MemoryError, ImportError):
        raise
    except Exception as error:  # on damaged data, decoders raise nearly anything
        cause = " ".join(str(error).split()) or type(error).__name__
        raise ValueError(f"{path}: truncated or damaged ({cause})") from error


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
    frames = getattr(image, "n_frames", 1)

    def decode() -> Picture:
        deep = _decode_deep_colour(image, file) if frames == 1 else None
        if frames > 1:
            samples = _decode_frames(image, frames)
        else:
            samples = _pillow_samples(image) if deep is None else deep
        return _finish(samples, _orientation(image))

    return Opened(_stacked(frames, image.size), 4, decode)


def _decode_deep_colour(image: Any, file: BinaryIO) -> np.ndarray | None:
    """Pillow would cut these to 8 bits."""
    deep_png = image.format == "PNG" and image.tile[0].args in ("LA;16B", "RGB;16B", "RGBA;16B")
    if not (deep_png or (image.format == "JPEG2000" and image.mode in ("LA", "RGB", "RGBA"))):
        return None
    import imagecodecs

    file.seek(0)
    return (imagecodecs.png_decode if deep_png else imagecodecs.jpeg2k_decode)(file.read())


def _decode_frames(image: Any, count: int) -> np.ndarray:
    frames = []
    for index in range(count):
        image.seek(index)
        frames.append(_pillow_samples(image))
    if len({frame.shape for frame in frames}) > 1:  # transparency may begin in a later frame
        for index in range(count):
            image.seek(index)
            frames[index] = np.asarray(image.convert("RGBA"))
    return np.stack(frames)


def _pillow_samples(image: Any) -> np.ndarray:
    """The (H, W, S) samples of the current frame, as grey or RGB, with or without alpha."""
    if image.mode.startswith("I") and "transparency" in image.info:
        grey = np.asarray(image)
        return np.dstack([grey, (grey != image.info["transparency"]) * np.uint16(65535)])
    if image.mode not in _KEPT_MODES or "transparency" in image.info:
        colour = "L" if image.mode in ("1", "L") else "RGB"
        image = image.convert(colour + "A" * image.has_transparency_data)
    width, height = image.size
    samples = np.empty((height, width, len(image.getbands())), getmode(image.mode).typestr)
    for rows in bands(height, width):  # Pillow copies thrice, which is cheap only in the cache
        band = Image.new(image.mode, (width, rows.stop - rows.start), None)
        band.paste(image, (0, -rows.start))  # crop would apply Pillow's size limit
        samples[rows] = np.atleast_3d(np.asarray(band))
    return samples.astype(np.uint16) if image.format == "PPM" and image.mode == "I" else samples


def _orientation(image: Any) -> Any:
    try:
        return image.getexif().get(_ORIENTATION)
    except (SyntaxError, ValueError):  # viewers show a picture with garbled EXIF as it is stored
        return None


def _open_avif(file: BinaryIO, series: int | None) -> Opened | None:
    if (image := _try_pillow("Avif", file)) is None:
        return None

    def decode() -> Picture:
        import imagecodecs

        file.seek(0)
        samples = imagecodecs.avif_decode(file.read(), numthreads=1)  # keeps 10 and 12 bits
        if samples.ndim == 2 + (image.n_frames > 1):
            samples = samples[..., np.newaxis]
        return _finish(samples, _orientation(image))

    return Opened(_stacked(image.n_frames, image.size), 4, decode)


def _open_heif(file: BinaryIO, series: int | None) -> Opened | None:
    import pillow_heif

    if not pillow_heif.is_supported(file):
        return None
    content = pillow_heif.open_heif(file, convert_hdr_to_8bit=False)
    # Images like the primary one are a burst; any others are its previews.
    frames = [
        frame for frame in content if (frame.size, frame.mode) == (content.size, content.mode)
    ]

    def decode() -> Picture:
        samples = [np.atleast_3d(np.asarray(frame)) for frame in frames]
        # libheif has already turned them upright.
        return _finish(samples[0] if len(samples) == 1 else np.stack(samples), None)

    return Opened(_stacked(len(frames), content.size), 4, decode)


def _stacked(frames: int, size: tuple[int, int]) -> tuple[int, ...]:
    return size[::-1] if frames == 1 else (frames, *size[::-1])


def _finish(samples: np.ndarray, orientation: Any) -> Picture:
    samples = np.ascontiguousarray(samples, samples.dtype.newbyteorder("="))
    whole = samples.view(f"V{samples.itemsize * samples.shape[-1]}")  # copies twice as fast
    samples = np.require(upright(whole, orientation), requirements=["C", "W"]).view(samples.dtype)
    return from_samples(samples, samples.shape[-1] in (2, 4))
