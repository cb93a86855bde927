"""What the pages of a TIFF mean: one image, its axes, its colours and its spacing."""

import dataclasses
import math
import re
import struct
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ncutws.io._picture import Picture, UnsuitableError, from_samples, upright

_CHANNEL_AXES = "CES"  # channel, wavelength, sample
_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_RGBA = PHOTOMETRIC.RGB, 4
_SIDE_PICTURES = ("thumbnail", "label", "macro", "overview")
_MICRONS = {"nm": 1e-3, "µm": 1, "um": 1, "micron": 1, "mm": 1e3, "cm": 1e4, "m": 1e6}
_DNG_VERSION, _CR2_SLICES = 50706, 50752
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.APERIO_JP2000_YCBC)


def open_tiff(file: BinaryIO, series: int | None) -> "Stack | None":
    try:
        tiff = tifffile.TiffFile(file)
    except (tifffile.TiffFileError, struct.error):
        return None
    _check_complete(tiff)
    _refuse_raw(tiff)
    if series is None:
        return Stack(tiff, _main_series(tiff))
    if series >= len(tiff.series):
        raise UnsuitableError(f"series is {series}, but the file holds {len(tiff.series)}")
    return Stack(tiff, [tiff.series[series]])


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
    """The series that make up the image: several where a stack was saved slice by slice."""
    named = [each for each in tiff.series if each.name.lower() not in _SIDE_PICTURES]
    largest = max(named or tiff.series, key=lambda each: _area(each.keyframe))
    kept = [each for each in named if not _is_preview(each, largest)] or [largest]
    alike = len({(each.shape, each.dtype, each.keyframe.photometric) for each in kept}) == 1
    if len(kept) > 1 and not (alike and largest.kind in ("shaped", "generic")):
        shapes = ", ".join(f"{tiff.series.index(each)}: {each.shape}" for each in kept[:6])
        raise UnsuitableError(
            f"holds {len(kept)} separate images ({shapes}); choose one with series= or --series"
        )
    return kept


def _area(page: Any) -> int:
    return page.imagelength * page.imagewidth


def _is_preview(series: Any, largest: Any) -> bool:
    """Marked as reduced, or at most half the size and in the same proportions."""
    small, large = series.keyframe, largest.keyframe
    if _area(small) >= _area(large):
        return False
    scale = small.imagewidth / large.imagewidth
    similar = abs(small.imagelength - scale * large.imagelength) <= 1 + scale
    return small.is_reduced or (similar and 2 * (small.imagewidth - 1) < large.imagewidth)


class Stack:
    """One image of a TIFF, not yet decoded."""

    def __init__(self, tiff: Any, parts: list[Any]) -> None:
        self.tiff, self.parts, self.page = tiff, parts, parts[0].keyframe
        self.axes, self.stored = "I" + parts[0].axes, (len(parts), *parts[0].shape)
        # Axes of length one go, but for the two of the plane.
        self.grid = [
            axis
            for axis, name in enumerate(self.axes)
            if name not in _CHANNEL_AXES and (self.stored[axis] > 1 or name in "YX")
        ]
        self.shape = tuple(self.stored[axis] for axis in self.grid)
        self.channels = math.prod(self.stored) // math.prod(self.shape)

    def check_data(self) -> None:
        for part in self.parts:
            if part.dataoffset is not None:
                complete = part.dataoffset + part.nbytes <= part.parent.filehandle.size
            else:
                complete = all(page is not None and _lies_in_file(page) for page in part)
            if not complete:
                raise ValueError("some of its pixel data is missing")

    def decode(self) -> Picture:
        self.check_data()
        arrays = [part.asarray(maxworkers=1) for part in self.parts]
        picture = self.interpret(arrays[0][np.newaxis] if len(arrays) == 1 else np.stack(arrays))
        return dataclasses.replace(picture, pixels=np.ascontiguousarray(picture.pixels))

    def interpret(self, stored: Any) -> Picture:
        """The meaning of a NumPy or Dask array of the `stored` shape."""
        others = [axis for axis in range(len(self.axes)) if axis not in self.grid]
        samples = stored.transpose(*self.grid, *others).reshape(*self.shape, self.channels)
        # OpenCV writes RGBA without saying what the fourth sample is.
        extra, unnamed = self.page.extrasamples, (self.page.photometric, self.channels) == _RGBA
        has_alpha = extra[-1] in _ALPHA if extra else unnamed
        has_alpha &= self.channels == self.page.samplesperpixel
        # tifffile calls any (4, H, W) array RGBA, which would drop a microscope's fourth channel.
        has_alpha &= not (self.parts[0].kind == "shaped" and self.axes.endswith("SYX"))
        orientation = self.page.tags.valueof("Orientation")
        spacing, unit = self._calibration()
        if spacing is not None and orientation in (5, 6, 7, 8):
            spacing = (*spacing[:-2], spacing[-1], spacing[-2])
        picture = from_samples(upright(samples, orientation), has_alpha, spacing=spacing, unit=unit)
        pixels = self._colours(picture.pixels)
        channel_axis = -1 if pixels.ndim > len(self.shape) else None
        first = next((axis for axis in others if self.stored[axis] > 1), len(self.axes))
        place = sum(axis < first for axis in self.grid)
        return dataclasses.replace(
            picture, pixels=pixels, channel_axis=channel_axis, stored_channel_axis=place
        )

    def _colours(self, pixels: Any) -> Any:
        page, kind = self.page, self.page.photometric
        top = 2**page.bitspersample - 1 if pixels.dtype.kind == "u" else 1
        if kind == PHOTOMETRIC.MINISWHITE and pixels.dtype.kind in "bu":
            return ~pixels if pixels.dtype.kind == "b" else top - pixels
        if kind == PHOTOMETRIC.PALETTE and page.colormap is not None and self.channels == 1:
            # Some writers store 8-bit colours in the 16-bit table.
            table = (page.colormap >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)
            if isinstance(pixels, np.ndarray):
                return np.take(table.T, pixels, axis=0)
            return np.stack([pixels.map_blocks(row.take, dtype=np.uint8) for row in table], axis=-1)
        if kind == PHOTOMETRIC.SEPARATED and self.channels >= 4:
            white = (top - pixels[..., 3:4]) / np.float32(top)
            return ((top - pixels[..., :3]) * white + 0.5 * (top > 1)).astype(pixels.dtype)
        if kind in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.YCBCR) and page.compression not in _JPEG:
            return self._from_luminance(pixels)
        return pixels

    def _from_luminance(self, pixels: Any) -> np.ndarray:
        from PIL import Image

        if not isinstance(pixels, np.ndarray) or pixels.dtype != np.uint8 or pixels.shape[-1] != 3:
            raise UnsuitableError("Lab and YCbCr are read at 8 bits, in memory; save it as RGB")
        mode = "LAB" if self.page.photometric == PHOTOMETRIC.CIELAB else "YCbCr"
        size = pixels.shape[-2], math.prod(pixels.shape[:-2])
        converted = Image.frombytes(mode, size, pixels.tobytes()).convert("RGB")
        return np.array(converted).reshape(pixels.shape)

    def _calibration(self) -> tuple[tuple[float, ...] | None, str | None]:
        steps: dict[str, float] = {}
        unit = None
        if self.parts[0].kind == "ome":
            index = self.tiff.series.index(self.parts[0])
            pixels = ElementTree.fromstring(self.tiff.ome_metadata).findall("{*}Image/{*}Pixels")
            sizes, unit = pixels[index].attrib, "micron"
            for name in "ZYX":
                factor = _MICRONS.get(sizes.get(f"PhysicalSize{name}Unit", "µm"), 0)
                steps[name] = float(sizes.get(f"PhysicalSize{name}", 0)) * factor
        else:
            for name in "YX":
                count, length = self.page.tags.valueof(f"{name}Resolution", (0, 0))
                steps[name] = length / count if count else 0
            imagej = {key: _unescaped(v) for key, v in (self.tiff.imagej_metadata or {}).items()}
            if "unit" in imagej or "spacing" in imagej:
                # ImageJ leaves out a spacing of 1.
                steps["Z"], unit = abs(float(imagej.get("spacing", 1))), imagej.get("unit")
                if (own := imagej.get("zunit")) in _MICRONS and unit in _MICRONS:
                    steps["Z"] *= _MICRONS[own] / _MICRONS[unit]
            elif steps["Y"] == steps["X"]:  # dots per inch say nothing about the scene
                return None, None
        spacing = tuple(steps.get(self.axes[axis], 0) for axis in self.grid)
        return (spacing, unit) if all(0 < step < math.inf for step in spacing) else (None, None)


def _unescaped(value: Any) -> Any:
    """ImageJ spells a letter such as µ by its number."""
    if not isinstance(value, str):
        return value
    return re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), value)


def _lies_in_file(page: Any) -> bool:
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
    return max(ends, default=math.inf) <= page.parent.filehandle.size
