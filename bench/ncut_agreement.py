"""How far the drop-in's `cut_normalized` agrees with scikit-image's, and why it ever does not.

    python -m bench.ncut_agreement PHOTO... [--sigma 255] [--segments 400]

scikit-image is run with three seeds, so that its agreement with itself can stand beside ours.
Each part that its first run examines is then put to our code, and the two decisions are compared.
"""

import argparse
import collections
from unittest import mock

import numpy as np
import skimage
from scipy.sparse.linalg import ArpackError
from skimage.graph import _graph_cut

from ncutws._core.threads import serial_blas
from ncutws.skimage import graph
from ncutws.skimage.graph._normalized import _best_side, _Part

THRESH, STEPS, SEEDS = 0.001, 10, 3


def rand_index(first, second):
    """The share of the pairs of pixels that both put together, or both apart."""
    table = skimage.metrics.contingency_table(first, second, normalize=True).toarray()
    squares = [(table.sum(axis) ** 2).sum() for axis in (0, 1)]
    return 1 - sum(squares) + 2 * (table**2).sum()


def explain(vector, degrees, weights, side, cost):
    """Compare one decision of scikit-image with ours."""
    matrix = weights.toarray()
    edges = np.argwhere(np.triu(matrix, 1)).astype(np.int32)
    part = _Part(np.arange(len(matrix)), edges, matrix[tuple(edges.T)])
    ours = _best_side(part, THRESH, np.arange(STEPS), 1.0)

    def same(side, cost):
        if ours is None or cost >= THRESH:
            return ours is None and cost >= THRESH
        return len(set(side == ours)) == 1

    if same(side, cost):
        return "the same"
    if same(*get_min_ncut(-vector, degrees, weights, STEPS)):
        return "the same, had ARPACK returned the other sign"
    root = np.sqrt(matrix.sum(axis=0))
    values = np.linalg.eigvalsh(np.eye(len(matrix)) - matrix / root / root[:, None])
    if np.diff(values[:3]).min() < 1e-13:
        return "eigenvalues closer than 1e-13"
    return "other"


get_min_ncut = _graph_cut.get_min_ncut


def compare(image, segments, sigma, decisions):
    labels = skimage.segmentation.slic(image, n_segments=segments, compactness=30)
    rag = graph.rag_mean_color(image, labels, mode="similarity", sigma=sigma)
    ours = graph.cut_normalized(labels, rag, in_place=False)

    def watched(vector, degrees, weights, steps):
        decision = get_min_ncut(vector, degrees, weights, steps)
        decisions[explain(vector, degrees, weights, *decision)] += 1
        return decision

    theirs = []
    for seed in range(SEEDS):
        with mock.patch.object(_graph_cut, "get_min_ncut", get_min_ncut if seed else watched):
            theirs.append(skimage.graph.cut_normalized(labels, rag, in_place=False, rng=seed))
    pairs = list(zip(theirs, theirs[1:] + theirs[:1], strict=True))
    return (
        np.mean([np.array_equal(ours, other) for other in theirs]),
        np.mean([np.array_equal(*pair) for pair in pairs]),
        np.mean([rand_index(ours, other) for other in theirs]),
        np.mean([rand_index(*pair) for pair in pairs]),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", nargs="+")
    parser.add_argument("--sigma", type=float, default=255)
    parser.add_argument("--segments", type=int, default=400)
    options = parser.parse_args()
    rows, decisions = [], collections.Counter()
    for path in options.photos:
        try:
            with serial_blas():
                image = skimage.io.imread(path)
                rows.append(compare(image, options.segments, options.sigma, decisions))
        except ArpackError:
            print(f"{path}: scikit-image failed")
    rows = np.array(rows)
    steady = rows[:, 1] == 1
    print(f"{len(rows)} photographs        ours : theirs   theirs : theirs")
    print("identical              {:13.1%} {:17.1%}".format(*rows[:, :2].mean(axis=0)))
    print("mean Rand index        {:13.4f} {:17.4f}".format(*rows[:, 2:].mean(axis=0)))
    print(
        f"identical on {(rows[steady, 0] == 1).sum()} of the {steady.sum()} where all seeds agree"
    )
    for kind, count in decisions.most_common():
        print(f"{count:6} decisions ({count / decisions.total():.1%}): {kind}")


if __name__ == "__main__":
    main()
