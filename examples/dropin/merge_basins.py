"""Merge the basins of a watershed across their weakest borders."""

import matplotlib.pyplot as plt

from ncutws.skimage import color, data, filters
from ncutws.skimage.graph import merge_hierarchical, rag_boundary
from ncutws.skimage.segmentation import mark_boundaries, watershed


def pool_borders(rag, src, dst, neighbour):
    borders = [rag[neighbour][end] for end in (src, dst) if end in rag[neighbour]]
    count = sum(border["count"] for border in borders)
    total = sum(border["count"] * border["weight"] for border in borders)
    return {"count": count, "weight": total / count}


image = data.coffee()[::2, ::2]
relief = filters.sobel(filters.gaussian(color.rgb2gray(image), 1.5))
basins = watershed(relief)
rag = rag_boundary(basins, relief)
result = merge_hierarchical(basins, rag, 0.04, False, True, lambda *_: None, pool_borders)

plt.imshow(mark_boundaries(image, result))
plt.show()
