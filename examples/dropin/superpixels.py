"""Superpixels from a grid of markers: the more compactness, the more regular they are."""

import matplotlib.pyplot as plt
import numpy as np

import ncutws.skimage as ski

image = ski.data.astronaut()[::2, ::2]
relief = ski.filters.sobel(ski.color.rgb2gray(image))
result = np.stack(
    [ski.segmentation.watershed(relief, 200, compactness=c) for c in (0, 1 / 512, 1 / 64)]
)

for axes, labels in zip(plt.subplots(1, 3)[1], result, strict=True):
    axes.imshow(ski.segmentation.mark_boundaries(image, labels))
plt.show()
