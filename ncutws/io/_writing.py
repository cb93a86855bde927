"""Writing label images and pictures."""

import io
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import checks
from ncutws._core.checks import Spacing
from ncutws._core.describe import label_picture
from ncutws._core.files import PathLike, atomic_write

MAX_JPEG_SIDE = 65500
_MAX_PNG_SIDE = 1_000_000  # libpng's limit


def write_labels(
    path: PathLike,
    labels: ArrayLike,
    *,
    like: Any = None,
    spacing: Spacing = None,
    unit: str | None = None,
) -> None:
    """Write labels without loss, as a compressed TIFF that Fiji and napari open.

    The file has 16 bits where that is enough, and otherwise 32. It appears whole or not at all.

    Parameters
    ----------
    path : path
        Ends in ``.tif`` or ``.tiff``.
    labels : ([T,] [D,] H, W) integer array
    like : Picture, xarray or array from `read_image`, optional
        The image that was segmented. The labels get its axes, calibration and georeference.
    spacing : sequence of float, optional
        Distance between pixels along each axis, stored as ImageJ's calibration.
    unit : str, optional
        What `spacing` is measured in, such as "micron".

    Examples
    --------
    >>> import tempfile
    >>> from ncutws.io import read_image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_labels(f"{folder}/labels.tif", [[1, 70000]])
    ...     read_image(f"{folder}/labels.tif").tolist()
    [[1, 70000]]
    """
    import tifffile

    from ncutws.io._geotiff import place_tags

    if Path(path).suffix.lower() not in (".tif", ".tiff"):
        raise ValueError(f"labels are written as TIFF, but {path} does not end in .tif")
    array = checks.as_numbers(labels, "labels")
    picture = label_picture(labels, array, like, spacing, unit)
    checks.check_grid(picture.frame_shape, "labels", (2, 3))
    if array.dtype.kind not in "biu":
        raise TypeError(f"labels must be integers, not of dtype {array.dtype}")
    low, high = map(int, checks.finite_range(array, "labels"))
    fitting = (np.uint16, np.int32, np.uint32, np.int64, np.uint64)
    dtype = next(t for t in fitting if np.iinfo(t).min <= low and high <= np.iinfo(t).max)
    steps = checks.check_spacing(picture.spacing, len(picture.frame_shape))
    for step in steps[-2:]:  # TIFF stores their inverses as fractions of 32 bits
        checks.check_number(step, "spacing within a slice", 1e-9, 1e9)
    metadata: dict[str, Any] = {"min": low, "max": high}
    if picture.spacing is not None:
        metadata["unit"] = _escaped(picture.unit or "pixel")
        if len(steps) == 3:
            metadata["spacing"] = steps[0]
    if picture.time is not None and picture.time.interval:
        metadata |= {
            "finterval": picture.time.interval,
            "tunit": _escaped(picture.time.unit or "sec"),
        }
    tags = []
    if picture.place is not None:
        tags = [*place_tags(picture.place), ("GDAL_NODATA", "s", 0, "0", True)]
    encoded = io.BytesIO()
    tifffile.imwrite(
        encoded,
        array.astype(dtype, copy=False),
        photometric="minisblack",
        compression="zlib",
        compressionargs={"level": 1},
        # Not imagej=True, which refuses the 32-bit integers that ImageJ reads.
        description=tifffile.imagej_description(array.shape, picture.axes, **metadata),
        metadata=None,
        resolution=(1 / steps[-1], 1 / steps[-2]),
        resolutionunit="none",
        extratags=tags,
        maxworkers=1,
    )
    with atomic_write(path) as file:
        file.write(encoded.getbuffer())


def _escaped(unit: str) -> str:
    """As ImageJ spells it."""
    return "".join(c if " " <= c <= "~" else f"\\u{ord(c):04X}" for c in unit)


def write_image(path: PathLike, picture: ArrayLike) -> None:
    """Write a picture, such as one from `ncutws.draw`, whole or not at all.

    Parameters
    ----------
    path : path
        Ends in ``.png``, ``.jpg`` or ``.jpeg``.
    picture : (H, W) or (H, W, 3) uint8 array
        PNG also takes uint16, and alpha.
    """
    if Path(path).suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise ValueError(f"pictures are written as .png or .jpg, but the path is {path}")
    encoded = encode_image(picture, Path(path).suffix)
    with atomic_write(path) as file:
        file.write(encoded)


def encode_image(picture: ArrayLike, suffix: str, quality: int = 88) -> bytes:
    import imagecodecs

    array, png = checks.as_numbers(picture, "picture"), suffix.lower() == ".png"
    if array.dtype.name not in (("uint8", "uint16") if png else ("uint8",)):
        raise TypeError(f"picture must be uint8{' or uint16' * png}, not {array.dtype}")
    if array.ndim < 2 or array.shape[2:] not in ([(), (2,), (3,), (4,)] if png else [(), (3,)]):
        raise ValueError(f"picture must be one grey or RGB image, but has shape {array.shape}")
    if max(array.shape) > (_MAX_PNG_SIDE if png else MAX_JPEG_SIDE):
        raise ValueError(
            f"picture has shape {array.shape}, but a JPEG has at most {MAX_JPEG_SIDE} pixels a "
            f"side, and a PNG {_MAX_PNG_SIDE}"
        )
    array = checks.frozen(array)
    if png:
        return bytes(imagecodecs.png_encode(array, level=1, filter=imagecodecs.PNG.FILTER.UP))
    return bytes(imagecodecs.jpeg8_encode(array, level=quality))


def with_profile(png: bytes, profile: bytes | None) -> bytes:
    """An RGB PNG with the colour profile of the photograph that it was taken from."""
    if not profile or profile[16:20] != b"RGB ":
        return png
    chunk, header = b"iCCPprofile\0\0" + zlib.compress(profile), 33
    framed = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    return png[:header] + framed + png[header:]
