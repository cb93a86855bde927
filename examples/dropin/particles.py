"""Part and measure the particles of a scan."""

import numpy as np

from ncutws.scipy import ndimage
from ncutws.skimage import measure, morphology, segmentation


def analyse(mask):
    distance = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 1)
    markers = measure.label(morphology.h_maxima(distance, 1))
    labels = segmentation.watershed(-distance, markers, mask=mask)
    columns = "label", "area", "centroid", "bbox", "equivalent_diameter_area"
    return labels, measure.regionprops_table(labels, properties=columns)


if __name__ == "__main__":
    centres = np.random.default_rng(0).random((48, 48, 48)) < 3e-4
    result, table = analyse(ndimage.distance_transform_edt(~centres) < 6)
    print(len(table["label"]), "particles")
