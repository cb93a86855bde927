"""The steps along a TIFF's axes, as its writer recorded them."""

import re
from typing import Any, NamedTuple

import tifffile

from ncutws.io._units import converted

_RESOLUTION_UNITS = {3: "cm", 4: "mm", 5: "micron"}
_FINEST_PRINT = 10  # microns: a finer resolution describes the scene, and not a sheet of paper


class Calibration(NamedTuple):
    steps: dict[str, float | None]  # for the letters of "TZYX"
    unit: str | None = None
    time_unit: str | None = None


def read_calibration(tiff: Any, series: Any) -> Calibration:
    if series.kind == "ome":
        images = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
        images = images if isinstance(images, list) else [images]
        return _from_ome(images[tiff.series.index(series)]["Pixels"])
    if tiff.is_lsm:
        scan = tiff.lsm_metadata
        steps = {name: converted(scan[f"VoxelSize{name}"], "m", "micron") for name in "ZYX"}
        return Calibration(steps | {"T": scan.get("TimeIntervall") or None}, "micron", "sec")
    if size := re.match(r"(?s)Aperio .*?\bMPP = ([\d.]+)", tiff.pages.first.description):
        return Calibration(dict.fromkeys("YX", float(size[1])), "micron")
    if tiff.is_micromanager:
        summary = tiff.micromanager_metadata.get("Summary", {})
        frame = tiff.pages.first.tags.valueof("MicroManagerMetadata", {})
        if pixel := frame.get("PixelSizeUm") or summary.get("PixelSize_um"):
            steps = {"Z": abs(summary.get("z-step_um", 0)), "T": summary.get("Interval_ms") or None}
            return Calibration(steps | dict.fromkeys("YX", float(pixel)), "micron", "ms")
    return _from_tags(series.keyframe, tiff.imagej_metadata or {})


def _from_ome(pixels: dict[str, Any]) -> Calibration:
    steps = {"T": pixels.get("TimeIncrement")}
    for name in "ZYX":
        size, unit = (pixels.get(f"PhysicalSize{name}{end}") for end in ("", "Unit"))
        steps[name] = size and converted(float(size), unit or "µm", "micron")
    return Calibration(steps, "micron", pixels.get("TimeIncrementUnit", "sec"))


def _from_tags(page: Any, imagej: dict[str, Any]) -> Calibration:
    steps: dict[str, Any] = {}
    for name in "YX":
        count, length = page.tags.valueof(f"{name}Resolution", (0, 0))
        steps[name] = length / count if count else 0
    own_unit = _RESOLUTION_UNITS.get(page.tags.valueof("ResolutionUnit"))
    imagej = {key: _unescaped(value) for key, value in imagej.items()}
    time, time_unit = {"T": imagej.get("finterval")}, imagej.get("tunit", "sec")
    if "unit" in imagej or "spacing" in imagej:
        unit = imagej.get("unit")
        steps["Z"] = abs(float(imagej.get("spacing", 1)))  # ImageJ leaves out a spacing of 1
        units = {"Z": imagej.get("zunit"), "Y": own_unit or imagej.get("yunit"), "X": own_unit}
        steps = {name: converted(step, units[name], unit) or step for name, step in steps.items()}
        return Calibration(steps | time, unit, time_unit)
    microns = {name: converted(step, own_unit, "micron") for name, step in steps.items()}
    if all(step and step < _FINEST_PRINT for step in microns.values()):
        return Calibration(microns | time, "micron", time_unit)
    return Calibration(time | (steps if steps["Y"] != steps["X"] else {}), None, time_unit)


def _unescaped(value: Any) -> Any:
    """ImageJ spells a letter such as µ by its number."""
    if not isinstance(value, str):
        return value
    return re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), value)
