"""Table 1 of Franchi and Angulo beside our figures: python -m bench.table1 BSDS500

Every method runs with its default arguments. Half (a) thresholds each contour map; half (b)
scores the closed regions of its h-reconstruction watershed, for h = 0.01, ..., 0.99.
"""

import argparse
import functools
from pathlib import Path

from ncutws import contours, metrics, stochastic
from ncutws._core.progress import Bar
from ncutws._core.threads import parallel_map
from ncutws.contrast import contrast_hierarchy
from ncutws.io import read_image

METHODS = {
    "Pb": contours.pb,
    "gPb": contours.gpb,
    "G": contours.morphological_gradient,
    "SW": lambda image: stochastic.stochastic_watershed(contours.pb(image)),
    "ISW": lambda image: stochastic.improved_watershed(contours.pb(image), rng=0),
    "BSW": lambda image: stochastic.bagging_watershed(contours.pb(image), rng=0),
    "SBSW": lambda image: stochastic.spectral_bagging_watershed(image, rng=0),
}
# The paper's ODS and OIS, and in (b) its mean C-measure.
PAPER_A = {
    "Pb": (0.64, 0.66),
    "gPb": (0.69, 0.70),
    "G": (0.25, 0.26),
    "SW": (0.59, 0.62),
    "ISW": (0.66, 0.69),
    "BSW": (0.63, 0.64),
    "SBSW": (0.65, 0.67),
}
PAPER_B = {
    "Pb": (0.62, 0.65, 0.19),
    "gPb": (0.66, 0.70, 0.071),
    "SW": (0.57, 0.58, 0.54),
    "ISW": (0.63, 0.67, 0.19),
    "BSW": (0.62, 0.65, 0.39),
    "SBSW": (0.63, 0.66, 0.01),
}


def print_half(title, scores, paper, rows):
    print(f"\n{title}: ours (the paper's)\n")
    print("| |", " | ".join(scores), "|\n" + "|---" * (len(scores) + 1) + "|")
    for index, (label, attribute) in enumerate(rows.items()):
        cells = (
            f"{getattr(s, attribute):.3f} ({paper[name][index]:0<4})" for name, s in scores.items()
        )
        print(f"| {label} |", " | ".join(cells), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds500", type=Path, help="the folder with data/ and, if at hand, ucm2/")
    parser.add_argument("--split", default="val", choices=["train", "val", "test"])
    parser.add_argument("--plot", type=Path, help="save the precision-recall curves of half (a)")
    arguments = parser.parse_args()
    paths, truth_paths = metrics.bsds500(arguments.bsds500, arguments.split)
    images = parallel_map(read_image, paths.values())
    truths = parallel_map(metrics.read_truth, truth_paths.values())

    open_scores, closed_scores = {}, {}
    for name, method in Bar(METHODS.items(), unit="method"):
        maps = parallel_map(method, images)
        open_scores[name] = metrics.boundary_scores(maps, truths)
        if name in PAPER_B:
            trees = [functools.partial(contrast_hierarchy, density) for density in maps]
            closed_scores[name] = metrics.boundary_scores(trees, truths)

    print(f"BSDS500 {arguments.split}, {len(images)} images")
    rows = {"ODS": "ods", "OIS": "ois"}
    print_half("(a) Thresholded maps", open_scores, PAPER_A, rows)
    print_half("(b) Closed regions", closed_scores, PAPER_B, rows | {"C-measure": "c_measure"})

    ours = [functools.partial(contours.gpb_owt_ucm, image) for image in images]
    ucms = {"gPb-owt-ucm, ours": metrics.evaluate(ours, truths)}
    if (published := arguments.bsds500 / "ucm2" / arguments.split).is_dir():
        ucms["gPb-owt-ucm, published"] = metrics.evaluate(published, truth_paths)
    print(f"\n{metrics.format_table(ucms)}")
    if arguments.plot:
        metrics.plot_precision_recall(open_scores | ucms, arguments.plot)


if __name__ == "__main__":
    main()
