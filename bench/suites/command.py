"""The command on a folder of JPEGs, and its parts: reading, drawing and writing."""

import tempfile
from pathlib import Path

import numpy as np
import skimage
from PIL import Image

import ncutws
from bench.harness import Case
from ncutws.cli import main

COPIES = 4


def cases(data):
    if data.is_volume:
        return
    image = data.image
    tree = ncutws.build_hierarchy(image)
    labels = tree.cut()
    yield Case(
        "draw.outlines",
        lambda: ncutws.draw.outlines(image, labels),
        {"skimage": lambda: skimage.segmentation.mark_boundaries(image, labels)},
    )
    yield Case(
        "draw.mean_colors",
        lambda: ncutws.draw.mean_colors(image, labels),
        {"skimage": lambda: skimage.color.label2rgb(labels, image, kind="avg")},
    )
    yield Case("draw.ucm", lambda: ncutws.draw.ucm(tree))
    measures = "label", "area", "centroid", "bbox", "intensity_mean"
    yield Case(
        "io.region_table",
        lambda: ncutws.io.region_table(labels, image),
        {"skimage": lambda: skimage.measure.regionprops_table(labels, image, measures)},
    )
    if image.dtype == np.uint8:
        yield folder_case(image)


def folder_case(image):
    """The target is at least half the speed of decoding and segmenting, which write nothing."""
    folder = tempfile.TemporaryDirectory()  # lives as long as the case
    paths = [Path(folder.name, f"{index}.jpg") for index in range(COPIES)]
    for path in paths:
        Image.fromarray(image).save(path, quality=92)

    def command():
        if main(["segment", folder.name, "-o", f"{folder.name}/out", "--force", "--quiet"]):
            raise RuntimeError("the command failed")

    def decode_and_segment():
        for path in paths:
            ncutws.segment(np.asarray(Image.open(path)))

    return Case(f"command, {COPIES} JPEGs", command, {"decode + segment": decode_and_segment})
