"""Separate coins that touch, by flooding their distance from the background."""

import matplotlib.pyplot as plt
import numpy as np

from ncutws.scipy import ndimage
from ncutws.skimage import color, data, feature, filters, measure
from ncutws.skimage.segmentation import watershed

coins = data.coins()
hints = np.select([coins < 35, coins > 160], [1, 2])
found = ndimage.binary_fill_holes(watershed(filters.scharr(coins), hints) == 2)
touching = ndimage.binary_dilation(found, iterations=9)

distance = ndimage.distance_transform_edt(touching)
centres = np.zeros(coins.shape, bool)
centres[*feature.peak_local_max(distance, min_distance=18, exclude_border=False).T] = True
result = watershed(-distance, measure.label(centres), mask=touching, watershed_line=True)

plt.imshow(color.label2rgb(result, coins))
plt.show()
