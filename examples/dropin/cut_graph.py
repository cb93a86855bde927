"""Group superpixels by a threshold on their colours, and by normalized cuts."""

import matplotlib.pyplot as plt
import numpy as np

from ncutws.skimage import color, data, graph, segmentation

image = data.chelsea()[::2, ::2]
superpixels = segmentation.slic(image, n_segments=150, compactness=30)
distances = graph.rag_mean_color(image, superpixels)
similarities = graph.rag_mean_color(image, superpixels, mode="similarity")

_, panels = plt.subplots(1, 3)
graph.show_rag(superpixels, distances, image, ax=panels[0])
result = np.stack(
    [
        graph.cut_threshold(superpixels, distances, 12),
        graph.cut_normalized(superpixels, similarities, thresh=0.01, rng=0),
    ]
)
for axes, labels in zip(panels[1:], result, strict=True):
    axes.imshow(color.label2rgb(labels, image, kind="avg", bg_label=-1))
plt.show()
