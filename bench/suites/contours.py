"""Contour detectors and the BSDS500 scores. No peer has Pb, gPb or the boundary benchmark."""

import numpy as np

import ncutws
from bench.harness import Case, Input
from ncutws import contours, metrics


def cases(data: Input):
    if data.is_volume:
        return
    from scipy import ndimage
    from skimage import color
    from skimage import metrics as skimage_metrics

    image = data.image

    def lab_range():
        ranges = ndimage.morphological_gradient(color.rgb2lab(image), (3, 3, 1))
        return np.linalg.norm(ranges, axis=-1)

    def opencv_lab_range():
        import cv2

        unit = 1 / np.iinfo(image.dtype).max if image.dtype.kind == "u" else 1
        lab = cv2.cvtColor(np.multiply(image, unit, dtype=np.float32), cv2.COLOR_RGB2Lab)
        ranges = cv2.morphologyEx(lab, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return cv2.sqrt(cv2.transform(ranges * ranges, np.ones((1, 3))))

    peers = {"scikit-image + SciPy": lab_range, "OpenCV": opencv_lab_range}
    yield Case("morphological_gradient", lambda: contours.morphological_gradient(image), peers)
    for call in (contours.pb, contours.multiscale_pb, contours.gpb, contours.gpb_owt_ucm):
        yield Case(call.__name__, lambda call=call: call(image))

    if data.pixels > 500_000:
        return
    tree = contours.gpb_owt_ucm(image)
    ucm, other = tree.ucm(), ncutws.build_hierarchy(image, method="pb")
    truths = [other.cut(min(count, other.n_basins)) for count in (5, 10, 20, 30, 50)]
    yield Case("boundary_scores, 99 levels", lambda: metrics.boundary_scores([ucm], [truths]))

    cuts = [tree.cut(level=level) for level in np.arange(1, 10) / 10]
    yield Case(
        "region_scores, 9 levels",
        lambda: metrics.region_scores([ucm], [truths], thresholds=9),
        {
            "scikit-image, VI alone": lambda: [
                skimage_metrics.variation_of_information(truth, cut)
                for cut in cuts
                for truth in truths
            ]
        },
    )
