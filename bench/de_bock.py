"""The two experiments of De Bock, De Smet and Philips: python -m bench.de_bock BSDS500_FOLDER"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import graph

import ncutws
from bench.harness import seconds
from ncutws._core.image import as_image
from ncutws.methods.ncut import basin_graph

NOISE_TEST = {"sigma_i": 0.047, "sigma_x": 33, "order": 6}
PHOTOGRAPH = {"sigma_i": 0.022, "sigma_x": 3, "order": 2, "max_ncut": 0.001}
VASE_SIGMA = 0.85  # gives about the paper's 12,983 basins
SEEDS = range(5)


def shapes():
    y, x = np.mgrid[-128:128, -128:128]
    return {
        "star": np.hypot(y, x) < 70 + 20 * np.sin(5 * np.arctan2(y, x)),
        "disc": np.hypot(y, x) < 70,
        "small disc": np.hypot(y + 30, x + 30) < 30,
        "box": (abs(y) < 50) & (abs(x) < 70),
        "triangle": (y < 70) & (abs(x) < 0.6 * (y + 70)),
        "bar": (abs(y) < 15) & (abs(x) < 90),
        "half": x > 0,
    }


def noisy(shape, variance, seed):
    return (1 + shape) / 3 + np.random.default_rng(seed).normal(0, variance**0.5, shape.shape)


def noise_test(output):
    print("| variance | sigma | worst | mean |\n|---|---|---|---|")
    columns = []
    for variance, sigma in ((0.005, 1), (0.02, 1), (0.038, 1), (0.06, 1), (0.2, 2)):
        options = {"sigma": sigma, "max_depth": 1, **NOISE_TEST}
        shares = []
        for shape in shapes().values():
            for seed in SEEDS:
                labels = ncutws.segment_ncut(noisy(shape, variance, seed), **options)
                shares.append(0.5 + abs(np.mean((labels == 1) == shape) - 0.5))
        print(f"| {variance} | {sigma} | {min(shares):.2%} | {np.mean(shares):.2%} |")
        image = noisy(shapes()["star"], variance, 0)
        basins = basin_graph(as_image(image), sigma, NOISE_TEST["sigma_i"])
        vector = np.uint8(255 * ncutws.eigenvector_image(basins, **NOISE_TEST))
        outlined = ncutws.draw.outlines(image.clip(0, 1), ncutws.segment_ncut(image, **options))
        columns.append(np.vstack([outlined, np.dstack([vector] * 3)]))
    Image.fromarray(np.hstack(columns)).save(output / "noise.png")


def vase(path, output, with_peer):
    colour = np.asarray(Image.open(path))
    grey = np.asarray(Image.open(path).convert("L"))
    basins = ncutws.rainfall(ncutws.gradient(grey, VASE_SIGMA))
    labels = ncutws.segment_ncut(grey, sigma=VASE_SIGMA, **PHOTOGRAPH)
    pictures = ncutws.draw.mean_colors(colour, basins), ncutws.draw.outlines(colour, labels)
    Image.fromarray(np.hstack(pictures)).save(output / "vase.png")
    ours = seconds(lambda: ncutws.segment_ncut(grey, sigma=VASE_SIGMA, **PHOTOGRAPH))
    print(f"vase: {basins.max():,} basins, {labels.max()} regions, {1000 * ours:.0f} ms")
    if with_peer:
        rag = graph.rag_mean_color(colour, basins, mode="similarity")
        dropin = seconds(
            lambda: ncutws.skimage.graph.cut_normalized(basins, rag, in_place=False), 3
        )
        theirs = seconds(lambda: graph.cut_normalized(basins, rag, rng=0))
        print(f"scikit-image cut_normalized on those basins: {theirs:.1f} s, {theirs / ours:.0f}x")
        print(f"the drop-in on scikit-image's graph: {dropin:.2f} s, {theirs / dropin:.0f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds500", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("out"))
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    arguments.output.mkdir(exist_ok=True)
    noise_test(arguments.output)
    images, _ = ncutws.metrics.bsds500(arguments.bsds500, "val")
    vase(images["227092"], arguments.output, not arguments.no_peers)


if __name__ == "__main__":
    main()
