"""Counting and measuring, on generated particles and nuclei of the input's shape."""

import bioimage_cpp
import cv2
import diplib as dip
import edt
import numpy as np
from scipy import ndimage
from skimage import feature, filters, measure, segmentation

import ncutws
from bench.harness import Case
from bench.particles import nuclei, touching_balls
from ncutws._core.threads import worker_count

FEATURES = ["Size", "Center", "Minimum", "Maximum", "Inertia", "Statistics", "MinVal", "MaxVal"]


def cases(data):
    shape, threads = data.image.shape[: 3 if data.is_volume else 2], worker_count()
    truth = touching_balls(shape, (8, 24))
    mask, small = truth > 0, data.pixels < 2_000_000
    binary, as_bytes = dip.Image(mask, None), mask.view(np.uint8)

    def diplib_distance():
        return dip.EuclideanDistanceTransform(binary, "object", "separable")

    peers = {
        "DIPlib": diplib_distance,
        "edt": lambda: edt.edt(mask, parallel=threads),
        "bioimage-cpp": lambda: bioimage_cpp.distance.distance_transform(
            as_bytes, number_of_threads=threads
        ),
    }
    if not data.is_volume:
        peers["OpenCV"] = lambda: cv2.distanceTransform(as_bytes, cv2.DIST_L2, 0)
    yield Case("distance_transform", lambda: ncutws.distance_transform(mask), peers)

    def diplib_split():
        flags = {"high first", "labels"}
        return dip.Watershed(diplib_distance(), binary, len(shape), maxDepth=1, flags=flags)

    yield Case("split_objects", lambda: ncutws.split_objects(mask), {"DIPlib": diplib_split})

    image = nuclei(shape, 12)[0]
    images = dip.Image(truth.view(np.uint32), None), dip.Image(image, None)
    columns = [*FEATURES, "SurfaceArea" if data.is_volume else "Perimeter"]
    peers = {"DIPlib": lambda: dip.MeasurementTool.Measure(*images, columns)}
    if small:
        names = "area", "centroid", "bbox", "axis_major_length", "intensity_mean", "intensity_std"
        peers["scikit-image"] = lambda: measure.regionprops_table(truth, image, names)
    yield Case("region_table", lambda: ncutws.region_table(truth, image), peers)
    peers = {"scikit-image": lambda: otsu_and_watershed(image)} if data.pixels < 5e6 else {}
    yield Case("segment_nuclei", lambda: ncutws.segment_nuclei(image), peers)


def otsu_and_watershed(image):
    mask = image > filters.threshold_otsu(image)
    depth = ndimage.distance_transform_edt(mask)
    peaks = feature.peak_local_max(depth, min_distance=7, exclude_border=False)
    markers = np.zeros(image.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-depth, markers, mask=mask)
