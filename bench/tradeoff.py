"""Plot quality against time on BSDS500 val: python -m bench.tradeoff BSDS500_FOLDER"""

import argparse
import functools
from pathlib import Path

import cv2
import higra as hg
import matplotlib.pyplot as plt
import numpy as np
from skimage import color, segmentation

import ncutws
from bench.harness import seconds
from bench.quality import read_split
from ncutws import metrics
from ncutws._core.threads import parallel_map

TIMED_IMAGES = 5
SCALES = (150, 300, 600)
METHODS = ("default", "unfitted", "ncut", "pb", "gpb", "sw", "isw", "bsw")


def felzenszwalb(image, scale):
    return segmentation.felzenszwalb(image, scale, 0.8, 100) + 1


def opencv_graph(image, scale):
    segmenter = cv2.ximgproc.segmentation.createGraphSegmentation(0.8, scale, 100)
    return segmenter.processImage(image) + 1


def higra_volumes(image, count):
    grid = hg.get_4_adjacency_graph(image.shape[:2])
    lab = cv2.GaussianBlur(color.rgb2lab(image), (0, 0), 1)
    tree, heights = hg.watershed_hierarchy_by_volume(
        grid, hg.weight_graph(grid, lab, hg.WeightFunction.L2)
    )
    return hg.labelisation_horizontal_cut_from_num_regions(tree, heights, count) + 1


PEERS = {
    "scikit-image felzenszwalb": (felzenszwalb, SCALES),
    "OpenCV graph": (opencv_graph, SCALES),
    "Higra watershed by volume": (higra_volumes, (15, 30, 60)),
}


def mean_seconds(call, images):
    call(images[0])
    return np.mean(
        [seconds(functools.partial(call, image), 0.15) for image in images[:TIMED_IMAGES]]
    )


def measure(images, truths):
    """Each name, its call for one segmentation, and its scores. Peers get three settings."""
    for method in METHODS:
        options = {"method": method, "rng": 0}
        trees = parallel_map(functools.partial(ncutws.build_hierarchy, **options), images)
        yield method, functools.partial(ncutws.segment, **options), metrics.evaluate(trees, truths)
    for name, (peer, settings) in PEERS.items():
        cuts = parallel_map(lambda image, p=peer, s=settings: [p(image, x) for x in s], images)
        yield name, lambda image, p=peer, s=settings: p(image, s[1]), metrics.evaluate(cuts, truths)


def plot(points, path):
    figure, axes = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
    for name, point in points.items():
        ours = name in METHODS
        axes.plot(*point, "o" if ours else "s", color="tab:blue" if ours else "tab:orange")
        axes.annotate(name, point, (6, -3), textcoords="offset points")
    axes.axhline(0.711, color="grey", linestyle=":", label="published gPb-owt-ucm (minutes)")
    axes.plot([], "o", color="tab:blue", label="ncutws methods")
    axes.plot([], "s", color="tab:orange", label="peers")
    axes.set(xscale="log", xlabel="milliseconds an image", ylabel="boundary ODS on BSDS500 val")
    axes.set_xlim(right=6 * max(time for time, _ in points.values()))
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds500", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("docs/images/tradeoff.png"))
    arguments = parser.parse_args()
    images, truths = read_split(arguments.bsds500)
    print("| method | ms | ODS | covering |\n|---|---|---|---|")
    points = {}
    for name, call, scores in measure(images, truths):
        time, ods = points[name] = 1000 * mean_seconds(call, images), scores.boundaries.ods
        print(f"| {name} | {time:.0f} | {ods:.3f} | {scores.regions.covering.ods:.3f} |")
    plot(points, arguments.output)


if __name__ == "__main__":
    main()
