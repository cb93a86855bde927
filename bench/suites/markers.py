"""The marker watershed, from 500 markers or, on a small input, one for every 200 pixels."""

import bioimage_cpp
import cv2
import diplib as dip
import numpy as np
from skimage import segmentation

import ncutws
from bench.harness import Case

SMALL = 2_000_000  # pixels; above this, the slowest peer is left out


def cases(data):
    relief = ncutws.gradient(data.image)
    count = min(500, data.pixels // 200)
    markers = np.zeros(relief.shape, np.int32)
    markers.flat[np.random.default_rng(0).choice(relief.size, count, False)] = range(1, count + 1)
    seeds = markers.astype(np.uint32)
    as_bytes = (relief * (255 / (relief.max() or 1))).astype(np.uint8)

    for name, heights in (("watershed", relief), ("watershed, uint8 relief", as_bytes)):
        peers = {
            "scikit-image": lambda heights=heights: segmentation.watershed(heights, markers),
            "DIPlib": lambda heights=heights: dip.SeededWatershed(
                dip.Image(heights, None),
                dip.Image(seeds, None),
                maxDepth=-1,
                flags={"labels", "no gaps"},
            ),
            "bioimage-cpp": lambda heights=heights: bioimage_cpp.segmentation.watershed(
                heights.astype(np.float32, copy=False), seeds
            ),
        }
        if data.pixels > SMALL:
            del peers["scikit-image"]
        if data.image.dtype == np.uint8 and not data.is_volume:
            # OpenCV takes the image, and writes into its markers.
            peers["OpenCV"] = lambda: cv2.watershed(data.image, markers.copy())
        yield Case(name, lambda heights=heights: ncutws.watershed(heights, markers), peers)
    yield Case("watershed, lines", lambda: ncutws.watershed(relief, markers, lines=True))
    yield Case("watershed, minima", lambda: ncutws.watershed(relief))
