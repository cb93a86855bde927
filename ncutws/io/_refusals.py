"""Files that are not read, and errors that name them."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from ncutws._core.files import PathLike

MAX_PIXELS = 500_000_000

# Each format's signatures, with their offsets, and a call that reads it.
_OTHER_FORMATS = {
    ("NIfTI", "nibabel.load(path).get_fdata()"): [(344, b"n+1\0"), (344, b"ni1\0"), (4, b"n+2\0")],
    ("DICOM", "pydicom.dcmread(path).pixel_array"): [(128, b"DICM")],
    ("MRC", "mrcfile.read(path)"): [(208, b"MAP ")],
    ("Zeiss CZI", "czifile.imread(path)"): [(0, b"ZISRAWFILE")],
    ("Nikon ND2", "nd2.imread(path)"): [(0, b"\xda\xce\xbe\x0a")],
    ("Leica LIF", "liffile.imread(path)"): [(0, b"\x70\0\0\0")],
    ("NRRD", "nrrd.read(path)[0]"): [(0, b"NRRD")],
    ("FITS", "astropy.io.fits.getdata(path)"): [(0, b"SIMPLE  =")],
    ("HDF5", "h5py.File(path)[name][...]"): [(0, b"\x89HDF")],
    ("NumPy", "numpy.load(path)"): [(0, b"\x93NUMPY")],
}


class TooLargeError(ValueError):
    """A file's header announces more pixels than may be read into memory."""


class UnsuitableError(ValueError):
    """A sound file that does not hold one image."""


def check_size(shape: tuple[int, ...], channels: int, max_pixels: int) -> None:
    """Up to four channels count as one pixel."""
    if math.prod(shape) * max(channels, 4) > 4 * max_pixels:
        each = f" of {channels} channels" if channels > 4 else ""
        raise TooLargeError(
            f"too large: {' x '.join(map(str, shape))} pixels{each}, and the limit in memory is "
            f"{max_pixels:,}; larger images go through Dask (ncutws.dask, or --dask)"
        )


def check_series(series: int | None, count: int) -> int:
    if (series or 0) >= count:
        raise UnsuitableError(f"series is {series}, but the file holds {count}")
    return series or 0


def several_images(shapes: Sequence[tuple[int, tuple[int, ...]]]) -> UnsuitableError:
    listed = ", ".join(f"{index}: {shape}" for index, shape in shapes[:6])
    return UnsuitableError(
        f"holds {len(shapes)} separate images ({listed}); choose one with series= or --series"
    )


def unknown_format(file: BinaryIO) -> UnsuitableError:
    import zlib

    file.seek(0)
    head = file.read(1 << 12)
    with contextlib.suppress(zlib.error):
        head = zlib.decompressobj(wbits=31).decompress(head, 1 << 12)  # as in .nii.gz
    for (name, call), signatures in _OTHER_FORMATS.items():
        if any(head.startswith(signature, offset) for offset, signature in signatures):
            return UnsuitableError(
                f"{name} files are not read here: load the array in Python, as with {call}, "
                "and pass it to ncutws.segment with its spacing"
            )
    return UnsuitableError("not an image in a known format, or its header is damaged")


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
