"""Weighted graphs from an image and its labels."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core.checks import check_choice, frozen
from ncutws.skimage.graph._arrays import GraphArrays, number_nodes
from ncutws.skimage.graph._lazy_rag import RAG, integer_labels
from ncutws.skimage.graph._scan import Coded, boundary_pairs, neighbour_pairs, sum_colours

_COMPILED_TYPES = (np.uint8, np.uint16, np.float32, np.float64)


def rag_mean_color(
    image: ArrayLike,
    labels: ArrayLike,
    connectivity: int = 2,
    mode: str = "distance",
    sigma: float = 255.0,
) -> RAG:
    """The graph of the regions that touch, weighted by the difference of their mean colours.

    Parameters
    ----------
    image : (M, N, ...) or (M, N, ..., C) array
        Any number of channels. Grey counts as three equal ones. Values are not rescaled.
    labels : (M, N, ...) array of int
        Label 0 is a region like any other.
    connectivity : int, optional
        How many axes a contact may cross.
    mode : {"distance", "similarity"}, optional
        The weight: the Euclidean distance d, or ``exp(-d**2 / sigma)``.
    sigma : float, optional

    Returns
    -------
    rag : RAG
        Nodes have ``labels``, ``pixel count``, ``total color`` and ``mean color``.

    Examples
    --------
    >>> rag = rag_mean_color([[[0, 0, 0], [3, 4, 0]]], [[1, 2]])
    >>> float(rag[1][2]["weight"])
    5.0
    """
    check_choice(mode, "mode", ("distance", "similarity"))
    given, labels = np.asarray(labels), np.atleast_1d(integer_labels(labels))
    if given.dtype.kind == "f" and (given != labels).any():
        raise KeyError("labels must hold whole numbers")
    pixels = _pixels_under(np.asarray(image), labels.shape)
    if labels.size == 0:
        return RAG()
    coded = Coded.of(labels)
    codes, edges = _number_regions(coded, neighbour_pairs(coded, connectivity))
    counts, totals = (column[codes] for column in sum_colours(coded, pixels))
    if totals.shape[1] == 1:
        totals = totals.repeat(3, axis=1)
    means = totals / counts[:, None]
    differences = means.take(edges[:, 0], 0) - means.take(edges[:, 1], 0)
    # These two steps round as scikit-image's do, so that ties stay ties.
    weights = np.sqrt(np.vecdot(differences, differences))
    if mode == "similarity":
        weights = np.power(math.e, -(weights**2) / sigma)
    columns = {"pixel count": counts, "total color": totals, "mean color": means}
    return RAG()._adopt(GraphArrays(coded.labels[codes], edges, True, columns, {"weight": weights}))


def rag_boundary(labels: ArrayLike, edge_map: ArrayLike, connectivity: int = 2) -> RAG:
    """The graph of the regions that touch, weighted by the mean of an edge map between them.

    As in scikit-image, a pixel is paired only with the least and the greatest label around it.

    Parameters
    ----------
    labels : (M, N, ...) array of int
        Not negative. Label 0 is a region like any other.
    edge_map : (M, N, ...) array
    connectivity : int, optional
        How many axes a contact may cross.

    Returns
    -------
    rag : RAG
        Nodes have ``labels``; edges have ``weight`` and ``count``, their number of pixels.

    Examples
    --------
    >>> edge = rag_boundary([[1, 1, 2]], [[0.0, 0.25, 0.75]])[1][2]
    >>> float(edge["weight"]), int(edge["count"])
    (0.5, 2)
    """
    labels, strengths = np.atleast_1d(labels, edge_map)
    if labels.dtype.kind == "f":
        raise TypeError(f"labels must be an array of integers, not of dtype {labels.dtype}")
    if strengths.shape != labels.shape:
        error = ValueError if strengths.shape[: labels.ndim] == labels.shape else IndexError
        raise error(f"edge_map has shape {strengths.shape}, but labels has {labels.shape}")
    if labels.size == 0:
        raise ValueError(f"labels is empty: its shape is {labels.shape}")
    coded = Coded.of(integer_labels(labels))
    if coded.labels[0] < 0:
        raise ValueError(f"labels must not be negative, but holds {coded.labels[0]}")
    strengths = _real_numbers(strengths, "edge_map")
    pairs, counts, totals = boundary_pairs(coded, connectivity, strengths)
    codes, edges = _number_regions(coded, pairs)
    weights = (totals / counts).astype(np.float32 if strengths.dtype == np.float32 else float)
    columns = {"weight": weights, "count": counts}
    return RAG()._adopt(GraphArrays(coded.labels[codes], edges, True, {}, columns))


def _number_regions(coded: Coded, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`number_nodes`, which would miss the one region of an image without edges."""
    return number_nodes(pairs, len(coded.labels)) if len(pairs) else (coded.rows[0, :1], pairs)


def _pixels_under(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The part of the image that the labels cover: scikit-image ignores the rest."""
    covered = image[tuple(map(slice, shape[: image.ndim]))]
    if covered.shape[: len(shape)] != shape:
        raise IndexError(f"image has shape {image.shape}, which does not cover labels of {shape}")
    if image.ndim > len(shape) + 1 or 0 in image.shape[len(shape) :]:
        raise ValueError(f"image must have shape {shape} and channels, not {image.shape}")
    return _real_numbers(covered, "image")


def _real_numbers(array: np.ndarray, name: str) -> np.ndarray:
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be an array of real numbers, not of dtype {array.dtype}")
    native = array.dtype.newbyteorder("=")
    return frozen(array, native if native in _COMPILED_TYPES else np.float64)
