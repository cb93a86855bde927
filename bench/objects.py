"""Score nuclei, splitting and cells: python -m bench.objects NUCLEI_FOLDER MEMBRANES_FOLDER"""

import argparse
from pathlib import Path

import numpy as np
from skimage.metrics import variation_of_information
from skimage.transform import resize

import ncutws
from bench.nuclei_data import average_precision, read_set
from bench.particles import touching_balls


def scaled(image, labels, factor):
    shape = [int(side * factor) for side in labels.shape]
    pixels = np.rint(resize(np.asarray(image), shape, order=1, preserve_range=True))
    return pixels.astype(image.dtype), resize(labels, shape, order=0, anti_aliasing=False)


def nuclei_score(pairs, **options):
    return np.mean([average_precision(ncutws.segment_nuclei(a, **options), b) for a, b in pairs])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nuclei", type=Path)
    parser.add_argument("membranes", type=Path)
    arguments = parser.parse_args()
    for kind in "fluorescence", "stained":
        pairs = read_set(arguments.nuclei / kind / "val")
        for factor in 1, 0.5, 4:
            print(f"{kind} x{factor}: AP {nuclei_score(scaled(*p, factor) for p in pairs):.3f}")
    stack = read_set(arguments.nuclei / "stack")
    print(f"stack: AP {nuclei_score(stack, spacing=(0.284, 0.127, 0.127)):.3f}")
    for shape in (1500, 1500), (220, 220, 220):
        for overlap in 0.3, 0.5:
            truth = touching_balls(shape, (8, 24), overlap=overlap, seed=1)
            score = average_precision(ncutws.split_objects(truth > 0), truth)
            print(f"{truth.max()} balls in {shape}, overlap {overlap}: AP {score:.3f}")
    for (image, truth), is_dark in zip(read_set(arguments.membranes), (False, True), strict=True):
        labels = ncutws.build_hierarchy(image, 255 - image if is_dark else image).cut()
        score = variation_of_information(truth[truth > 0], labels[truth > 0]).sum()
        print(f"membranes {truth.shape}: variation of information {score:.2f}")


if __name__ == "__main__":
    main()
