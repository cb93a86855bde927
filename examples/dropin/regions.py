"""Group the superpixels of a photograph by colour, and paint the regions."""

from ncutws.skimage import color, data, graph, segmentation


def analyse(image):
    superpixels = segmentation.slic(image, n_segments=400, compactness=30)
    labels = graph.cut_threshold(superpixels, graph.rag_mean_color(image, superpixels), 20)
    painted = color.label2rgb(labels, image, kind="avg", bg_label=-1)
    return labels, {"picture": segmentation.mark_boundaries(painted, labels)}


if __name__ == "__main__":
    result, _ = analyse(data.coffee())
    print(result.max() + 1, "regions")
