"""The path from an image to its regions."""

import tempfile
from pathlib import Path

import bioimage_cpp
import cv2
import diplib as dip
import higra as hg
import numpy as np
from scipy import ndimage
from skimage import segmentation

import ncutws
from bench.harness import Case

SMALL = 2_000_000  # pixels; above this, the slowest peers are left out


def cases(data):
    image, small = data.image, data.pixels < SMALL
    relief = ncutws.gradient(image)
    basins = ncutws.rainfall(relief)
    planes = [image] if data.is_volume else np.moveaxis(image, -1, 0)

    def slopes():
        return sum(bioimage_cpp.filters.gaussian_gradient_magnitude(each, 1.0) for each in planes)

    yield Case(
        "gradient", lambda: ncutws.gradient(image), gradient_peers(data) | {"bioimage-cpp": slopes}
    )

    def diplib_watershed():
        heights = dip.Image(relief, None)
        return dip.Watershed(
            heights, connectivity=relief.ndim, maxDepth=0, flags={"fast", "labels"}
        )

    flood = {
        "scikit-image watershed": lambda: segmentation.watershed(relief, connectivity=relief.ndim)
    }
    peers = {"DIPlib": diplib_watershed} | (flood if small else {})
    yield Case("rainfall", lambda: ncutws.rainfall(relief), peers)

    peers = {"bioimage-cpp": lambda: bioimage_cpp.graph.region_adjacency_graph(basins)}
    if not data.is_volume:
        peers["Higra"] = lambda: hg.make_region_adjacency_graph_from_labelisation(
            hg.get_4_adjacency_graph(basins.shape), basins
        )
    yield Case("region_graph", lambda: ncutws.region_graph(basins, image), peers)
    if small:
        graph = ncutws.region_graph(basins, image)
        yield Case("RegionGraph.adjacency", lambda: graph.adjacency(2))
        yield Case("normalized_cut", lambda: ncutws.normalized_cut(graph))
        yield Case("eigenvector_image", lambda: ncutws.eigenvector_image(graph))
    yield Case("segment_ncut", lambda: ncutws.segment_ncut(image), {} if small else flood)

    peers = {}
    if not data.is_volume:
        segmenter = cv2.ximgproc.segmentation.createGraphSegmentation(0.8, 300, 100)
        peers["OpenCV graph"] = lambda: segmenter.processImage(image)
        if small:
            peers["felzenszwalb"] = lambda: segmentation.felzenszwalb(image, 300, 0.8, 100)
    yield Case("segment", lambda: ncutws.segment(image), peers)
    yield Case(
        "segment, unfitted",
        lambda: ncutws.segment(image, method="unfitted"),
        peers if small else {},
    )
    yield Case("build_hierarchy, contours=", lambda: ncutws.build_hierarchy(image, relief))

    yield from hierarchy_cases(ncutws.build_hierarchy(image))


def hierarchy_cases(tree):
    for call in [tree.cut, tree.contour_map, tree.to_linkage] + [tree.ucm] * (len(tree.shape) == 2):
        yield Case(f"Hierarchy.{call.__name__}", call)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tree.npz")
        tree.save(path)
        yield Case("Hierarchy.save", lambda: tree.save(path))
        yield Case("Hierarchy.load", lambda: ncutws.Hierarchy.load(path))


def gradient_peers(data):
    def opencv():
        blurred = cv2.GaussianBlur(data.image.astype(np.float32), (9, 9), 1)
        dx, dy = (cv2.Sobel(blurred, cv2.CV_32F, x, 1 - x, ksize=1) for x in (0, 1))
        return cv2.sqrt(cv2.transform(dx * dx + dy * dy, np.ones((1, 3))))

    def scipy():
        return ndimage.gaussian_gradient_magnitude(data.image, 1, output=np.float32)

    return {"SciPy": scipy} if data.is_volume else {"OpenCV": opencv}
