"""Score a fitted method on BSDS500 val: python -m bench.quality BSDS500_FOLDER [--method deep]"""

import argparse
import functools
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

import ncutws
from bench import fit
from bench.harness import seconds
from bench.training_images import jpeg, noisy
from ncutws import metrics
from ncutws._core.image import as_image
from ncutws._core.threads import parallel_map, serial_blas
from ncutws.methods import Request, default
from ncutws.methods.default.combiner import KINDS

CONDITIONS = {
    "as shipped": lambda image: image,
    "grey": lambda image: np.asarray(Image.fromarray(image).convert("L")),
    "noise of 10 grey levels": lambda image: noisy(image, 10, np.random.default_rng(0)),
    "JPEG quality 50": lambda image: jpeg(image, 50),
}
ABLATIONS = {
    "nothing": (),
    "gradients": ("gradient",),
    "histograms": ("histograms", "diffusion"),
    "their diffusion": ("diffusion",),
    "region traits": ("shape", "colour", "texture", "alignment"),
    "contour continuity": ("continuity", "border"),
    "stochastic watershed": ("stochastic",),
    "that and the outlook": ("stochastic", "outlook"),
}


def read_split(folder, split="val"):
    images, truths = metrics.bsds500(folder, split)
    return (
        [ncutws.io.read_image(path) for path in images.values()],
        [metrics.read_truth(path) for path in truths.values()],
    )


def print_scores(name, trees, truths):
    scores = metrics.evaluate(trees, truths)
    boundaries, covering = scores.boundaries, scores.regions.covering
    cuts = [tree.cut() for tree in trees]
    figures = boundaries.ods, boundaries.ois, covering.ods
    figures += (metrics.region_scores(cuts, truths).covering.ods,)
    levels = f"{boundaries.threshold:.2f}, {covering.threshold:.2f}"
    regions = f"{np.median([cut.max() for cut in cuts]):.0f}"
    cells = name, *(f"{figure:.4f}" for figure in figures), levels, regions
    print("|", " | ".join(cells), "|", flush=True)


def border_accuracy(noise, method):
    """Regions found in a 12 MP drawing of 7, and the share of their border within a pixel."""
    canvas = Image.new("L", (4000, 3000))
    angles = np.linspace(0, 2 * np.pi, 4000)
    for label in range(1, 7):
        radii = 380 + 20 * label * np.sin((label + 1) * angles)
        x, y = 700 + 1300 * (label % 3), 750 + 1500 * (label % 2)
        outline = np.column_stack([x + radii * np.cos(angles), y + radii * np.sin(angles)])
        ImageDraw.Draw(canvas).polygon(outline.ravel().tolist(), label)
    truth, rng = np.asarray(canvas), np.random.default_rng(0)
    colours = np.array([(128, 128, 128), *(128 + 50 * np.vstack([np.eye(3), -np.eye(3)]))])
    labels = ncutws.segment(noisy(colours[truth], noise, rng), method=method)
    found, true = (ndimage.morphological_gradient(each, 2) > 0 for each in (labels, truth))
    return labels.max(), np.mean(ndimage.distance_transform_edt(~true)[found] <= 1)


def cut_on_fitted_weights(image, method):
    tree = ncutws.build_hierarchy(image, method=method)
    graph = ncutws.region_graph(tree.basins, image, relief=tree.contour_map())
    weights = graph.lengths * np.exp(-graph.strengths / 0.04)
    return ncutws.normalized_cut(graph, weights=weights, n_regions=40, min_size=200)


def crop_stability(image, method):
    """The covering of a result by the one that 8 fewer rows and columns give."""
    whole, cropped = (ncutws.segment(each, method=method) for each in (image, image[8:, 8:]))
    return metrics.region_scores([cropped], [[whole[8:, 8:]]]).covering.ods


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds500", type=Path)
    parser.add_argument("--ablate", action="store_true", help="refit without each group of cues")
    parser.add_argument("--method", default="default")
    parser.add_argument("--ncut", action="store_true", help="cut on its levels as weights")
    parser.add_argument("--photos", type=Path, help="also try the large JPEGs in this folder")
    arguments = parser.parse_args()
    images, truths = read_split(arguments.bsds500)
    print("| | ODS | OIS | covering | of segment(image) | best levels | median regions |")
    print("|---" * 7 + "|")
    if arguments.ablate:
        examples = fit.read_examples(arguments.bsds500, variants=2, kind="colour")
        for name, without in ABLATIONS.items():
            with serial_blas():
                table = dict.fromkeys(KINDS, fit.fit([each.fresh() for each in examples], without))
            trees = parallel_map(
                lambda image, table=table: default.hierarchy(
                    as_image(image), Request(), default.Recipe(table)
                ),
                images,
            )
            print_scores(f"without {name}", trees, truths)
        return
    if arguments.ncut:
        cut = functools.partial(cut_on_fitted_weights, method=arguments.method)
        print_scores("normalized cut", parallel_map(cut, images), truths)
        return
    build = functools.partial(ncutws.build_hierarchy, method=arguments.method)
    for name, alter in CONDITIONS.items():
        trees = parallel_map(build, map(alter, images))
        print_scores(name, trees, truths)
    for noise in (10, 25):
        regions, share = border_accuracy(noise, arguments.method)
        print(f"12 MP drawing, noise {noise}: {regions} regions, {share:.1%} within a pixel")
    for path in sorted(arguments.photos.glob("*.jpg")) if arguments.photos else ():
        image = ncutws.io.read_image(path)
        time = seconds(functools.partial(ncutws.segment, image, method=arguments.method), 2)
        covering = crop_stability(image, arguments.method)
        print(f"{path.name}, {image.size / 3e6:.1f} MP: {time:.2f} s, {covering:.3f} after a crop")


if __name__ == "__main__":
    main()
