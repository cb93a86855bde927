"""`regionprops_table`, from the sums of `region_table`."""

import math
from typing import Any

import numpy as np
from skimage import measure

from ncutws._core.checks import ends_of
from ncutws._core.dropin import accelerates, for_each_axis, need, plain_array
from ncutws._core.threads import bands, parallel_map

_OLD_NAMES = {
    "bbox_area": "area_bbox",
    "equivalent_diameter": "equivalent_diameter_area",
    "local_centroid": "centroid_local",
    **{f"{name}_axis_length": f"axis_{name}_length" for name in ("major", "minor")},
    **{f"{name}_intensity": f"intensity_{name}" for name in ("mean", "min", "max", "std")},
}
_SHAPES = {
    *("label", "area", "area_bbox", "bbox", "centroid", "centroid_local", "extent", "num_pixels"),
    *("axis_major_length", "axis_minor_length", "equivalent_diameter_area"),
    *("inertia_tensor", "inertia_tensor_eigvals"),
}
_VALUES = {f"intensity_{name}" for name in ("mean", "min", "max", "std")}


@accelerates(measure.regionprops_table)
def regionprops_table(
    label_image: Any,
    intensity_image: Any,
    properties: Any,
    cache: Any,
    separator: Any,
    spacing: Any,
) -> dict[str, np.ndarray]:
    labels, pixels = plain_array(label_image, "iu"), None
    steps = np.array(for_each_axis(1 if spacing is None else spacing, labels.ndim), float)
    need(isinstance(properties, list | tuple), isinstance(separator, str), steps.min() > 0)
    need(all(isinstance(name, str) for name in properties))
    covered = _SHAPES | ({"eccentricity", "orientation"} if labels.ndim == 2 else set())
    if labels.ndim == 2 and steps[0] == steps[1]:
        covered |= {"perimeter"}
    if intensity_image is not None:
        pixels, covered = (
            plain_array(intensity_image, ndim=(labels.ndim, labels.ndim + 1)),
            covered | _VALUES,
        )
        need(pixels.shape[: labels.ndim] == labels.shape)
    ours = {name: new for name in properties if (new := _OLD_NAMES.get(name, name)) in covered}
    low, high = ends_of(labels)
    need(ours, low >= 0, 0 < high < 1 << 26)

    def theirs(labels: np.ndarray, names: list[str]) -> dict[str, np.ndarray]:
        options = {"cache": cache, "separator": separator, "spacing": spacing}
        return measure.regionprops_table(labels, intensity_image, names, **options)

    found = _properties(
        labels, pixels if _VALUES & set(ours.values()) else None, steps, set(ours.values())
    )
    if "orientation" in ours and (is_round := np.isnan(found["orientation"])).any():
        doubtful = np.where(np.isin(labels, found["label"][is_round]), labels, 0)
        found["orientation"][is_round] = theirs(doubtful, ["orientation"])["orientation"]
    rest = [name for name in properties if name not in ours]
    others = theirs(labels, rest) if rest else {}
    table: dict[str, np.ndarray] = {}
    for name in properties:
        if name not in ours:
            table |= {
                k: column
                for k, column in others.items()
                if k == name or _is_part(k, name, separator)
            }
            continue
        values = found[ours[name]]
        for index in np.ndindex(values.shape[1:]):
            table[separator.join(map(str, (name, *index)))] = values[:, *index].copy()
    return table


def _is_part(column: str, name: str, separator: str) -> bool:
    return column.startswith(name + separator) and column[len(name + separator) :][:1].isdigit()


def _properties(
    labels: np.ndarray, pixels: Any, steps: np.ndarray, wanted: set[str]
) -> dict[str, np.ndarray]:
    from ncutws._core.grid import Grid
    from ncutws.graph import measure_labels

    grid, ndim = Grid(labels.shape), labels.ndim
    samples = None if pixels is None else pixels.reshape(*labels.shape, -1)
    values, measures = measure_labels(labels, grid, samples)
    counts, axes = measures.counts, grid.solid_axes
    starts, stops, centres = (
        each[:, axes] for each in (measures.starts, measures.stops, measures.centres)
    )
    area, box = counts * steps.prod(), (stops - starts).prod(axis=1) * steps.prod()
    spread = measures.covariances(axes, steps)
    inertia = np.trace(spread, axis1=1, axis2=2)[:, None, None] * np.eye(ndim) - spread
    found = {
        "label": values.astype(int),
        "num_pixels": counts,
        "area": area,
        "area_bbox": box,
        "extent": area / box,
        "bbox": np.hstack([starts, stops]),
        "centroid": centres * steps,
        "centroid_local": (centres - starts) * steps,
        "equivalent_diameter_area": (2 * ndim * area / math.pi) ** (1 / ndim),
        "inertia_tensor": inertia,
    }
    if pixels is not None:
        deviations = measures.deviations
        columns = {
            "mean": measures.means,
            "std": deviations,
            "min": measures.least,
            "max": measures.greatest,
        }
        need(np.isfinite(deviations).all())
        found |= {
            f"intensity_{name}": c.reshape(-1, *pixels.shape[ndim:]) for name, c in columns.items()
        }
    if "perimeter" in wanted:
        found["perimeter"] = _perimeters(labels, values) * steps[0]
    if "orientation" in wanted:
        is_exact = (centres % 0.5 == 0).all(axis=1) & (steps == 1).all()
        found["orientation"] = _orientations(spread, is_exact)
    if wanted - found.keys():
        variances = np.linalg.eigvalsh(spread).clip(0)
        found["inertia_tensor_eigvals"] = variances.sum(axis=1, keepdims=True) - variances
        found["axis_minor_length"], found["axis_major_length"] = 2 * np.sqrt(
            (ndim + 2) * variances.T[[0, -1]]
        )
        ratios = np.divide(
            variances[:, 0], variances[:, -1], out=np.ones(len(counts)), where=counts > 1
        )
        found["eccentricity"] = np.sqrt(1 - ratios)
    return found


def _orientations(spread: np.ndarray, is_exact: np.ndarray) -> np.ndarray:
    """NaN where the original's own rounding decides: on round regions, and at the angle's jump."""
    (down, mixed), (_, across) = spread.transpose(1, 2, 0)
    excess, slack = down - across, 1e-6 * (down + across)
    angles = np.arctan2(2 * mixed + 0.0, excess) / 2
    angles[(excess == 0) & (mixed == 0)] = -math.pi / 4
    return np.where((np.abs(mixed) <= slack) & (excess <= slack) & ~is_exact, np.nan, angles)


def _perimeters(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each pixel of a rim counts by how many of its neighbours across faces and corners are too."""
    weights, (height, width) = np.zeros((5, 5)), labels.shape
    weights[2:4, :3], weights[1, 1:3] = 1, (1 + math.sqrt(2)) / 2
    weights[0, 2] = weights[1, 3] = math.sqrt(2)
    pitch, kind = width + 1, np.min_scalar_type(values[-1])

    def add_up(rows: slice) -> tuple[np.ndarray, Any]:
        first, last = max(rows.start - 2, 0), min(rows.stop + 2, height)
        framed = np.zeros((rows.stop - rows.start + 6, pitch), kind)
        framed[first - rows.start + 3 :][: last - first, :width] = labels[first:last]
        flat, inner = framed.reshape(-1), slice(pitch, -pitch)
        is_rim = np.zeros(flat.size, bool)
        for jump in 1, -1, pitch, -pitch:
            is_rim[inner] |= flat[inner] != flat[pitch + jump : flat.size - pitch + jump]
        flat *= is_rim
        pixels = np.flatnonzero(flat[3 * pitch : -3 * pitch] != 0) + 3 * pitch
        own = flat.take(pixels)
        faces, corners = (
            sum((flat.take(pixels + jump) == own).view(np.uint8) for jump in (a, -a, b, -b))
            for a, b in ((1, pitch), (pitch - 1, pitch + 1))
        )
        return own, weights.take(5 * faces + corners)

    owners, lengths = map(
        np.concatenate, zip(*parallel_map(add_up, bands(height, width, 1 << 18)), strict=True)
    )
    return np.bincount(owners, lengths)[values]
