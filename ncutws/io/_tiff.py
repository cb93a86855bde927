"""What the pages of a TIFF mean: its images, their axes, their colours and their masks."""

import dataclasses
import math
import struct
from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ncutws._core.describe import arrange, is_alpha, may_be_channels, without_missing
from ncutws._core.picture import Picture
from ncutws.io._calibration import read_calibration
from ncutws.io._geotiff import read_place
from ncutws.io._orientation import upright
from ncutws.io._refusals import UnsuitableError, check_series, several_images

# tifffile's letters for axes. Wavelengths and lifetimes are channels; any other axis is depth.
_AXES = dict(zip("TCEHSYX", "TCCCSYX", strict=True))
_POSITION_AXES = "RMPJKA"  # stage positions, tiles of a mosaic, views
_SIDE_PICTURES = ("thumbnail", "label", "macro", "overview")
_UNDESCRIBED = ("shaped", "generic", "uniform")
# In these, a palette or "white is zero" is how the data was last displayed.
_INSTRUMENTS = {"imagej", "ome", "lsm", "stk", "fluoview", "micromanager", "geotiff", "gdal", "nih"}
_DNG_VERSION, _CR2_SLICES = 50706, 50752
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
_FROM_YCBCR = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]], np.float32)


def open_tiff(file: BinaryIO, series: int | None) -> "Stack | None":
    try:
        tiff = tifffile.TiffFile(file)
    except (tifffile.TiffFileError, struct.error):
        return None
    _check_complete(tiff)
    _refuse_raw(tiff)
    images = [
        Stack(tiff, [each], position)
        for each in tiff.series
        for position in np.ndindex(*_lengths(each, _POSITION_AXES))
    ]
    if series is not None:
        return images[check_series(series, len(images))]
    parts = _main_series(tiff)
    kinds = {(each.shape, each.dtype, each.keyframe.photometric) for each in parts}
    if len(parts) > 1 and len(kinds) == 1 and parts[0].kind in _UNDESCRIBED:
        return Stack(tiff, parts)  # saved slice by slice
    kept = [index for index, image in enumerate(images) if image.parts[0] in parts]
    if len(kept) > 1:
        raise several_images([(index, images[index].shape) for index in kept])
    return images[kept[0]]


def _lengths(series: Any, letters: str) -> list[int]:
    return [n for axis, n in zip(series.axes, series.shape, strict=True) if axis in letters]


def _check_complete(tiff: Any) -> None:
    """tifffile only logs that the chain of pages breaks off, and goes on with fewer."""
    handle, layout = tiff.filehandle, tiff.tiff
    if len(tiff.pages) == 0:
        raise ValueError("no page")
    handle.seek(tiff.pages.next_page_offset)
    pointer = handle.read(layout.offsetsize)
    if len(pointer) < layout.offsetsize or (
        struct.unpack(layout.offsetformat, pointer)[0] + layout.tagnosize > handle.size
    ):
        raise ValueError(f"the file ends after page {len(tiff.pages)}")
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    if tiff.series[0].kind == "generic" and promised > len(tiff.pages):
        raise ValueError(f"{len(tiff.pages)} of {promised} pages are there")


def _refuse_raw(tiff: Any) -> None:
    """These would pass for their preview."""
    for series in tiff.series:
        page = series.keyframe
        if page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW) or (
            _DNG_VERSION in page.tags or _CR2_SLICES in page.tags
        ):
            raise UnsuitableError("a raw camera file: develop it to TIFF or JPEG first")


def _main_series(tiff: Any) -> list[Any]:
    """The series that are neither masks nor previews."""
    shown = [each for each in tiff.series if not each.keyframe.is_mask] or tiff.series
    named = [each for each in shown if each.name.lower() not in _SIDE_PICTURES] or shown
    largest = max(named, key=lambda each: _area(each.keyframe))
    return [each for each in named if not _is_preview(each, largest)]


def _area(page: Any) -> int:
    return page.imagelength * page.imagewidth


def _is_preview(series: Any, largest: Any) -> bool:
    """Marked as reduced; or at most half the size, in the same proportions, and no deeper."""
    small, large = series.keyframe, largest.keyframe
    if _area(small) >= _area(large):
        return False
    if small.is_reduced or series.kind == "lsm":
        return True
    scale = small.imagewidth / large.imagewidth
    similar = abs(small.imagelength - scale * large.imagelength) <= 1 + scale
    alike = series.kind != "ome" and len(series) in (1, len(largest))
    return alike and similar and 2 * (small.imagewidth - 1) < large.imagewidth


class Stack:
    """One image of a TIFF, not yet decoded: some series of one shape, at one position."""

    def __init__(self, tiff: Any, parts: list[Any], position: tuple[int, ...] = ()) -> None:
        self.tiff, self.parts, self.page, first = tiff, parts, parts[0].keyframe, parts[0]
        indices = iter(position)
        self.key = tuple(
            next(indices) if axis in _POSITION_AXES and position else slice(None)
            for axis in first.axes
        )
        kept = [axis for axis, index in enumerate(self.key) if isinstance(index, slice)]
        letters, self.stored = "".join(first.axes[i] for i in kept), [first.shape[i] for i in kept]
        if letters == "YXQ" or (letters[-3:] == "QYX" and may_be_channels(self.stored)):
            letters = letters[:-3] + "YXC"  # an array's channels, which tifffile took for columns
        self.axes = "".join(_AXES.get(letter, "Z") for letter in letters)
        if len(parts) > 1:
            self.axes, self.stored = "Z" + self.axes, [len(parts), *self.stored]
        blank = arrange(np.broadcast_to(0, self.stored), self.axes, has_alpha=lambda _: False)
        self.shape, self.channels = blank.shape, blank.samples.shape[-1]
        self.shows_table = not tiff.flags & _INSTRUMENTS

    @property
    def shows_palette(self) -> bool:
        return self.shows_table and self.page.photometric == PHOTOMETRIC.PALETTE

    @property
    def mask_series(self) -> Any:
        """GDAL's internal mask."""
        masks = (each for each in self.tiff.series if each.keyframe.is_mask)
        return next((m for m in masks if m.shape == self.shape and m not in self.parts), None)

    @property
    def needs_libtiff(self) -> bool:
        """tifffile decodes subsampled chroma only as part of a JPEG."""
        page = self.page
        is_raw = page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEG
        return is_raw and page.subsampling not in (None, (1, 1))

    def check_data(self) -> None:
        for part in self.parts:
            if part.dataoffset is not None:
                complete = part.dataoffset + part.nbytes <= part[0].parent.filehandle.size
            else:
                complete = all(page is not None and _lies_in_file(page) for page in part)
            if not complete:
                raise ValueError("some of its pixel data is missing")

    def decode(self, indices: bool = False) -> Picture:
        """With `indices`, a palette is left aside."""
        self.check_data()
        self.shows_table &= not (indices and self.shows_palette)
        mask = self.mask_series
        picture = self.interpret(
            list(map(self._read, self.parts)), None if mask is None else mask.asarray()
        )
        return dataclasses.replace(picture, pixels=np.ascontiguousarray(picture.pixels))

    def _read(self, part: Any) -> np.ndarray:
        if self.needs_libtiff:
            import imagecodecs

            part.parent.filehandle.seek(0)
            data = part.parent.filehandle.read()
            decoded = [imagecodecs.tiff_decode(data, page.index, asrgb=True) for page in part]
            return np.stack(decoded)[..., :3].reshape(self.stored[-len(self.key) :])
        leading = next(n for n in range(part.ndim + 1) if math.prod(part.shape[:n]) >= len(part))
        pages = np.arange(len(part)).reshape(part.shape[:leading])[self.key[:leading]]
        if pages.size == len(part) and part[0].parent is part.parent:
            return part.asarray(maxworkers=1)[self.key]
        # Page by page, since tifffile reads a contiguous series from the file that was opened.
        planes = part.asarray(key=pages.ravel().tolist(), maxworkers=1)
        return planes.reshape(pages.shape + part.shape[leading:])[..., *self.key[leading:]]

    def interpret(self, parts: list[Any], mask: Any) -> Picture:
        """The meaning of the NumPy or Dask arrays of the parts, and of the mask."""
        stored = parts[0] if len(parts) == 1 else np.stack(parts)
        located = read_place(self.page)
        steps, unit, time_unit = (
            located[1] if located else read_calibration(self.tiff, self.parts[0])
        )
        # GDAL shows a georeferenced image as it is stored.
        orientation = None if located else self.page.tags.valueof("Orientation")
        if orientation in (5, 6, 7, 8):
            steps = steps | {"Y": steps.get("X"), "X": steps.get("Y")}
        plane = self.axes.index("Y"), self.axes.index("X")
        picture = arrange(
            upright(stored, orientation, plane),
            self.axes,
            [steps.get(axis) for axis in self.axes],
            unit=unit,
            time_unit=time_unit,
            has_alpha=self._has_alpha,
        )
        if mask is not None:
            picture = picture.within(upright(mask, orientation, (0, 1)) != 0)
        nodata = self.page.tags.valueof("GDAL_NODATA")
        picture = without_missing(picture, float(nodata.replace(",", ".")) if nodata else None)
        pixels = self._colours(picture.pixels)
        return dataclasses.replace(
            picture,
            pixels=pixels,
            channel_axis=-1 if pixels.ndim > len(self.shape) else None,
            place=located and located[0],
        )

    def _has_alpha(self, samples: Any) -> bool:
        page, extra = self.page, self.page.extrasamples
        if "S" not in self.axes or self.channels != page.samplesperpixel:
            return False
        marked = bool(extra) and extra[-1] in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
        if (page.photometric, self.channels) != (PHOTOMETRIC.RGB, 4):
            return marked
        if extra and extra[-1] != EXTRASAMPLE.UNASSALPHA:
            return marked
        if self.parts[0].kind == "shaped" and self.axes.endswith("SYX"):
            return False  # tifffile calls any (4, H, W) array RGBA
        # tifffile and GDAL call any fourth sample alpha, and OpenCV says nothing of it.
        by_default = not extra or "tifffile" in page.software or "SampleFormat" in page.tags
        return is_alpha(samples) if by_default or not self.shows_table else True

    def _colours(self, pixels: Any) -> Any:
        page, kind = self.page, self.page.photometric
        top = 2**page.bitspersample - 1 if pixels.dtype.kind == "u" else 1
        if kind == PHOTOMETRIC.MINISWHITE and self.shows_table and pixels.dtype.kind in "bu":
            return ~pixels if pixels.dtype.kind == "b" else top - pixels
        if self.shows_palette and self.channels == 1:
            return pixels if page.colormap is None else _from_palette(pixels, page.colormap)
        if kind == PHOTOMETRIC.SEPARATED and self.channels >= 4:
            white = (top - pixels[..., 3:4]) / np.float32(top)
            return ((top - pixels[..., :3]) * white + 0.5 * (top > 1)).astype(pixels.dtype)
        if self._decodes_to_ycbcr() and pixels.dtype.kind == "u" and pixels.shape[-1] == 3:
            centred = pixels - np.array([0, 1, 1], np.float32) * ((top + 1) // 2)
            return (centred @ _FROM_YCBCR + 0.5).clip(0, top).astype(pixels.dtype)
        return _from_lab(pixels) if kind == PHOTOMETRIC.CIELAB else pixels

    def _decodes_to_ycbcr(self) -> bool:
        page = self.page
        if page.compression != COMPRESSION.APERIO_JP2000_YCBC:
            is_raw = page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEG
            return is_raw and not self.needs_libtiff
        # The codec converts a subsampled codestream, and one that went through its own transform.
        handle = page.parent.filehandle
        handle.seek(
            next(at for at, n in zip(page.dataoffsets, page.databytecounts, strict=True) if n)
        )
        head = handle.read(1 << 10)
        style = head.find(b"\xff\x52")
        return head[:4] == b"\xff\x4f\xff\x51" and head[46:48] == b"\1\1" and not head[style + 8]


def _from_palette(indices: Any, colormap: np.ndarray) -> Any:
    # Some writers store 8-bit colours in the 16-bit table.
    table = (colormap >> (8 if colormap.max() > 255 else 0)).astype(np.uint8)
    if isinstance(indices, np.ndarray):
        return np.take(table.T, indices, axis=0)
    return np.stack([indices.map_blocks(row.take, dtype=np.uint8) for row in table], axis=-1)


def _from_lab(pixels: Any) -> np.ndarray:
    from PIL import Image

    if not isinstance(pixels, np.ndarray) or pixels.dtype != np.uint8 or pixels.shape[-1] != 3:
        raise UnsuitableError("Lab is read at 8 bits, in memory; save it as RGB")
    size = pixels.shape[-2], math.prod(pixels.shape[:-2])
    converted = Image.frombytes("LAB", size, pixels.tobytes()).convert("RGB")
    return np.array(converted).reshape(pixels.shape)


def _lies_in_file(page: Any) -> bool:
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
    return max(ends, default=math.inf) <= page.parent.filehandle.size
