"""The command on a folder of JPEGs, and its parts: reading, drawing and writing."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import skimage
import tifffile
from PIL import Image

import ncutws
from bench.harness import Case
from ncutws import draw, io
from ncutws.cli import main

COPIES = 4
SMALL = 2_000_000  # pixels; above this, the slowest peers are left out


def cases(data):
    tree = ncutws.build_hierarchy(data.image)
    labels = tree.cut()
    yield from drawing_cases(data, tree, labels)
    with tempfile.TemporaryDirectory() as folder:
        yield from label_cases(data, labels, Path(folder))
        if data.is_volume:
            yield from stack_cases(data.image, Path(folder))
        elif data.image.dtype == np.uint8:
            yield from picture_cases(data.image, Path(folder))
            yield folder_case(data.image, Path(folder, "photographs"))


def drawing_cases(data, tree, labels):
    image, flat = data.image, not data.is_volume
    peers = {"scikit-image": lambda: skimage.segmentation.mark_boundaries(image, labels)}
    yield Case("draw.outlines", lambda: draw.outlines(image, labels), peers if flat else {})
    peers = {"scikit-image": lambda: skimage.color.label2rgb(labels, image, kind="avg")}
    peers = peers if flat and data.pixels < SMALL else {}
    yield Case("draw.mean_colors", lambda: draw.mean_colors(image, labels), peers)
    yield Case("draw.ucm", lambda: draw.ucm(tree))


def label_cases(data, labels, folder):
    image, path = data.image, folder / "labels.tif"
    measures = "label", "area", "centroid", "bbox", "intensity_mean"
    peers = {"scikit-image": lambda: skimage.measure.regionprops_table(labels, image, measures)}
    yield Case("io.region_table", lambda: io.region_table(labels, image), peers)
    table = io.region_table(labels, image)
    yield Case("io.write_table", lambda: io.write_table(folder / "table.csv", table))
    peers = {"tifffile": lambda: tifffile.imwrite(path, labels, compression="zlib")}
    yield Case("io.write_labels", lambda: io.write_labels(path, labels), peers)
    yield Case("io.write_geojson", lambda: io.write_geojson(folder / "labels.geojson", labels))


def stack_cases(image, folder):
    path = folder / "stack.tif"
    tifffile.imwrite(path, image, photometric="minisblack", compression="zlib")
    peers = {"tifffile": lambda: tifffile.imread(path)}
    yield Case("io.read_image, TIFF", lambda: io.read_image(path), peers)


def picture_cases(image, folder):
    """The peers call the same codecs as we do, so a draw is the aim."""
    for name, options in ("JPEG", [cv2.IMWRITE_JPEG_QUALITY, 88]), ("PNG", []):
        path = str(folder / f"picture.{name.lower()}")
        Image.fromarray(image).save(path, quality=92, compress_level=1)
        peers = {
            "OpenCV": lambda path=path: cv2.imread(path, cv2.IMREAD_COLOR_RGB),
            "Pillow": lambda path=path: np.array(Image.open(path)),
        }
        yield Case(f"io.read_image, {name}", lambda path=path: io.read_image(path), peers)
        peers = {"OpenCV": lambda path=path, options=options: cv2.imwrite(path, image, options)}
        yield Case(f"io.write_image, {name}", lambda path=path: io.write_image(path, image), peers)


def folder_case(image, folder):
    """The target is at least half the speed of decoding and segmenting, which write nothing."""
    folder.mkdir()
    paths = [folder / f"{index}.jpg" for index in range(COPIES)]
    for path in paths:
        Image.fromarray(image).save(path, quality=92)

    def command():
        if main(["segment", str(folder), "-o", str(folder / "out"), "--force", "--quiet"]):
            raise RuntimeError("the command failed")

    def decode_and_segment():
        for path in paths:
            ncutws.segment(np.asarray(Image.open(path)))

    return Case(f"command, {COPIES} JPEGs", command, {"decode + segment": decode_and_segment})
