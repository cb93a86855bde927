"""Score superpixels beside fast-slic: python -m bench.superpixels BSDS500 [LARGE_PHOTO ...]"""

import argparse
import functools
from pathlib import Path

import numpy as np

import ncutws
from bench.harness import seconds
from ncutws._core.threads import worker_count


def achievable_accuracy(labels, truths):
    """The share of pixels that is right if each superpixel takes its commonest true label."""
    shares = []
    for truth in truths:
        kinds = int(truth.max()) + 1
        pairs = labels.astype(np.int64) * kinds + truth
        counts = np.bincount(pairs.ravel(), minlength=(int(labels.max()) + 1) * kinds)
        shares.append(counts.reshape(-1, kinds).max(axis=1).sum() / labels.size)
    return np.mean(shares)


def unevenness(labels):
    sizes = np.unique(labels, return_counts=True)[1]
    return sizes.std() / sizes.mean()


def fast_slic(image, n):
    from fast_slic.avx2 import SlicAvx2

    return SlicAvx2(num_components=n, compactness=10, num_threads=worker_count()).iterate(image)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds", type=Path)
    parser.add_argument("photos", nargs="*", type=Path)
    arguments = parser.parse_args()
    val = sorted(arguments.bsds.glob("**/images/val/*.jpg"))
    for name, paths in ("val", val), *((path.name, [path]) for path in arguments.photos):
        for n in 200, 1000:
            rows = []
            for path in paths:
                image = np.array(ncutws.io.read_image(path))
                count = len(np.unique(fast_slic(image, n)))
                calls = (
                    functools.partial(ncutws.superpixels, image, count),
                    functools.partial(fast_slic, image, n),
                )
                mat = path.parents[2] / "groundTruth/val" / f"{path.stem}.mat"
                truths = ncutws.metrics.read_truth(mat) if name == "val" else [image[..., 0] * 0]
                budget = 3 / len(paths)
                rows.append(
                    [
                        [
                            achievable_accuracy(c(), truths),
                            unevenness(c()),
                            1000 * seconds(c, budget),
                        ]
                        for c in calls
                    ]
                )
            for who, (accuracy, spread, time) in zip(
                ("ours", "fast-slic"), np.mean(rows, axis=0), strict=True
            ):
                score = f"accuracy {accuracy:.4f}, " * (name == "val")
                print(f"{name}, {n}, {who}: {score}unevenness {spread:.2f}, {time:.3g} ms")


if __name__ == "__main__":
    main()
