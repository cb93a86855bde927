"""Contour detectors and the BSDS500 scores. No peer has Pb, gPb or the boundary benchmark."""

import cv2
import numpy as np
import skimage
from scipy import ndimage

import ncutws
from bench.harness import Case, Input
from ncutws import contours, metrics

SMALL = 500_000  # pixels; above this, the slowest calls and peers are left out


def cases(data: Input):
    if data.is_volume:
        return
    image, small = data.image, data.pixels < SMALL

    def lab_range():
        ranges = ndimage.morphological_gradient(skimage.color.rgb2lab(image), (3, 3, 1))
        return np.linalg.norm(ranges, axis=-1)

    def opencv_lab_range():
        unit = 1 / np.iinfo(image.dtype).max if image.dtype.kind == "u" else 1
        lab = cv2.cvtColor(np.multiply(image, unit, dtype=np.float32), cv2.COLOR_RGB2Lab)
        ranges = cv2.morphologyEx(lab, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return cv2.sqrt(cv2.transform(ranges * ranges, np.ones((1, 3))))

    peers = {"OpenCV": opencv_lab_range} | ({"scikit-image + SciPy": lab_range} if small else {})
    yield Case("morphological_gradient", lambda: contours.morphological_gradient(image), peers)
    # These turn the image into bytes at once, and the last does the work of all the others.
    calls = [contours.pb, contours.gpb_owt_ucm] if small or image.dtype == np.uint8 else []
    for call in calls + [contours.multiscale_pb, contours.spectral_pb, contours.gpb] * small:
        yield Case(call.__name__, lambda call=call: call(image))
    if small:
        yield from scoring_cases(image)


def scoring_cases(image):
    tree = contours.gpb_owt_ucm(image)
    ucm, other = tree.ucm(), ncutws.build_hierarchy(image, method="pb")
    truths = [other.cut(min(count, other.n_basins)) for count in (5, 10, 20, 30, 50)]
    yield Case("boundary_scores, 99 levels", lambda: metrics.boundary_scores([ucm], [truths]))
    yield Case(
        "boundary_map",
        lambda: metrics.boundary_map(truths[-1]),
        {
            "scikit-image": lambda: skimage.morphology.thin(
                skimage.segmentation.find_boundaries(truths[-1])
            )
        },
    )

    cuts = [tree.cut(level=level) for level in np.arange(1, 10) / 10]
    yield Case(
        "region_scores, 9 levels",
        lambda: metrics.region_scores([ucm], [truths], thresholds=9),
        {
            "scikit-image, VI alone": lambda: [
                skimage.metrics.variation_of_information(truth, cut)
                for cut in cuts
                for truth in truths
            ]
        },
    )
