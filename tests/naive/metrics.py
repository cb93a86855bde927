"""The BSDS500 protocol, one pixel and one threshold at a time."""

import itertools
import math
from collections import Counter

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

RING = [(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)]


def thin(binary):
    image = np.pad(binary.astype(bool), 1)
    while True:
        before = image.copy()
        for first in (True, False):
            source = image.copy()
            for r, c in np.argwhere(source):
                x = [None, *(bool(source[r + dr, c + dc]) for dr, dc in RING + RING[:1])]
                odd = (1, 3, 5, 7)
                pieces = sum(not x[k] and (x[k + 1] or x[k + 2]) for k in odd)
                fewest = min(sum(x[k + d] or x[k + d + 1] for k in odd) for d in (0, 1))
                if first:
                    shielded = (x[2] or x[3] or not x[8]) and x[1]
                else:
                    shielded = (x[6] or x[7] or not x[4]) and x[5]
                if pieces == 1 and 2 <= fewest <= 3 and not shielded:
                    image[r, c] = False
        if (image == before).all():
            return image[1:-1, 1:-1]


def boundaries(labels):
    edges = np.zeros(labels.shape, bool)
    for r, c in np.ndindex(labels.shape):
        edges[r, c] = len(np.unique(labels[r : r + 2, c : c + 2])) > 1
    return thin(edges)


def best_matching(detected, drawn, radius):
    """The number of pairs, and their total distance in hundredths."""
    distance = cdist(np.argwhere(detected), np.argwhere(drawn))
    cost = np.where(distance <= radius, np.rint(100 * distance), 1e7)
    chosen = cost[linear_sum_assignment(cost)]
    return int((chosen < 1e7).sum()), int(chosen[chosen < 1e7].sum())


def partition(ucm, level):
    return ndimage.label(ucm <= level, np.ones((3, 3)))[0][1::2, 1::2]


def entropy(items):
    return -sum(n / len(items) * math.log2(n / len(items)) for n in Counter(items).values())


def region_measures(labels, truths):
    """Covering, PRI and VI."""
    rows = []
    ours = labels.ravel().tolist()
    for truth in truths:
        theirs = truth.ravel().tolist()
        covered = 0
        for region in (truth == value for value in set(theirs)):
            others = (labels == value for value in set(ours))
            covered += region.sum() * max((region & o).sum() / (region | o).sum() for o in others)
        pairs = itertools.combinations(range(len(ours)), 2)
        agree = [(ours[i] == ours[j]) == (theirs[i] == theirs[j]) for i, j in pairs]
        joint = entropy(list(zip(ours, theirs, strict=True)))
        vi = 2 * joint - entropy(ours) - entropy(theirs)
        rows.append([covered / len(ours), np.mean(agree or [1]), vi])
    return np.mean(rows, axis=0)
