"""Threshold, part and measure bright objects."""

import numpy as np

from ncutws.scipy import ndimage
from ncutws.skimage import data, feature, filters, measure, segmentation


def analyse(image):
    smooth = filters.gaussian(image, sigma=2)
    mask = ndimage.binary_fill_holes(smooth > filters.threshold_otsu(smooth))
    distance = ndimage.distance_transform_edt(mask)
    peaks = feature.peak_local_max(distance, min_distance=7, labels=mask)
    markers = np.zeros(image.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    labels = segmentation.clear_border(segmentation.watershed(-distance, markers, mask=mask))
    columns = "label", "area", "centroid", "eccentricity", "perimeter", "intensity_mean"
    return labels, measure.regionprops_table(labels, image, columns)


if __name__ == "__main__":
    result, table = analyse(data.coins())
    print(len(table["label"]), "objects")
