"""Labelled nuclei, and their score."""

from pathlib import Path

import numpy as np

import ncutws


def read_set(folder):
    """Pairs of an image and its labels, from `images` and `labels` with matching stems."""
    labels = {path.stem: path for path in Path(folder, "labels").iterdir()}
    return [
        (ncutws.io.read_image(path), np.asarray(ncutws.io.read_image(labels[path.stem]), np.int32))
        for path in sorted(Path(folder, "images").iterdir())
    ]


def average_precision(labels, truth):
    """TP / (TP + FP + FN), where a match has an intersection over union above one half."""
    (first, second), shared = np.unique([labels.ravel(), truth.ravel()], axis=1, return_counts=True)
    found, true = np.bincount(first, shared), np.bincount(second, shared)
    matches = (3 * shared > found[first] + true[second]) & (first > 0) & (second > 0)
    objects = np.count_nonzero(found[1:]) + np.count_nonzero(true[1:]) - matches.sum()
    return matches.sum() / objects if objects else 1.0
