"""Build the usual kernels ahead of time, for containers and clusters."""

import argparse
import importlib.util
import time
from typing import Any

import ncutws
from ncutws.cli._console import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", choices=_PARTS, metavar="PART", help=", ".join(_PARTS))
    parser.add_argument(
        "--types",
        nargs="+",
        choices=_TYPES,
        default=_TYPES,
        metavar="TYPE",
        help="of pixels: " + ", ".join(_TYPES),
    )
    parser.epilog = "Kernels suit one kind of processor. NUMBA_CACHE_DIR names their folder."


def run(arguments: argparse.Namespace) -> int:
    from ncutws._core._kernels.union_find import union_pairs

    if not (hasattr(union_pairs, "stats") and union_pairs.stats.cache_path):
        raise ValueError("kernels cannot be kept: set NUMBA_CACHE_DIR to a folder that is writable")
    has_skimage = importlib.util.find_spec("skimage") is not None
    for name in arguments.only or [name for name in _PARTS if has_skimage or name != "drop-in"]:
        start = time.perf_counter()
        for dtype in arguments.types:
            for image in _samples(dtype):
                _PARTS[name](image)
        if name == "regions":
            _large_graphs()
        say(f"{name}: {time.perf_counter() - start:.0f} s")
    return 0


def _samples(dtype: str) -> list[Any]:
    """A colour image, a grey one and a volume, large enough to take the paths of large ones."""
    import numpy as np

    z, y, x = np.ogrid[:24, :600, :900]
    rng, spots = np.random.default_rng(0), np.cos(y / 5) + np.cos(x / 5)
    volume = (spots[:, :70, :70] + np.cos(z / 5) - 1).clip(0, 1)
    scale = 1 if dtype.startswith("float") else 200
    grey, volume = (
        0.1 + each + rng.random(each.shape) / 10 for each in (spots[0].clip(0, 1), volume)
    )
    return [
        (scale * each).astype(dtype)
        for each in (np.dstack([grey, grey**2, grey[::-1]]), grey, volume)
    ]


def _regions(image: Any) -> None:
    labels = ncutws.segment(image)
    ncutws.draw.outlines(image, labels)
    ncutws.region_table(labels, image)
    ncutws.superpixels(image, 100)
    if labels.ndim == 2:
        ncutws.draw.cutout(image, ncutws.cut_out(image, box=(100, 100, 400, 400)))
    relief = ncutws.gradient(image)
    ncutws.watershed(relief, labels * (relief < relief.mean()))
    ncutws.region_graph(ncutws.rainfall(relief), image)


def _large_graphs() -> None:
    """These have kernels of their own, and more on many cores than this machine may have."""
    import numpy as np

    noise = np.random.default_rng(0).random((1400, 1400), np.float32)
    for workers in 1, 4:
        ncutws.segment(noise, method="unfitted", workers=workers)
        ncutws.segment(noise, 50, workers=workers)
        ncutws.watershed(noise, (noise * 2000 - 1990).astype(int).clip(0), workers=workers)
        ncutws.split_objects(noise > 0.3, workers=workers)


def _objects(image: Any) -> None:
    if image.shape[-1] != 3:
        labels = ncutws.segment_nuclei(image)
        ncutws.draw.outlines(image, labels)
        ncutws.region_table(labels, image)
        ncutws.io.to_geojson(labels)
        ncutws.region_table(ncutws.split_objects(image > image.mean()))


def _drop_in(image: Any) -> None:
    from ncutws.scipy import ndimage
    from ncutws.skimage import color, feature, filters, graph, measure, morphology, segmentation

    if image.shape[-1] == 3:
        labels = segmentation.slic(image, sigma=1)
        labels = graph.cut_threshold(labels, graph.rag_mean_color(image, labels), 0.1)
        segmentation.mark_boundaries(color.label2rgb(labels, image, kind="avg"), labels)
        return
    smooth = filters.gaussian(ndimage.gaussian_filter(image, 1))
    mask = ndimage.binary_fill_holes(smooth > filters.threshold_otsu(smooth))
    depth = ndimage.distance_transform_edt(mask)
    for values in depth, image:
        for labels in None, mask, measure.label(mask):
            feature.peak_local_max(values, 3, labels=labels)
        morphology.local_maxima(values)
        morphology.reconstruction(values - values, values)
    markers = measure.label(morphology.h_maxima(depth, 1))
    for relief in -depth, smooth, image:
        labels = segmentation.clear_border(segmentation.watershed(relief, markers, mask=mask))
    measure.regionprops_table(labels, image, ["intensity_mean"])
    measure.regionprops_table(labels)
    color.label2rgb(labels)


_PARTS = {"regions": _regions, "objects": _objects, "drop-in": _drop_in}
_TYPES = "uint8", "uint16", "float32", "float64"
