"""Cutting out one object: fitted combiners decide, in rounds, which pieces of a tree are in it."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core import checks
from ncutws._core.checks import ChannelAxis, Spacing, frozen
from ncutws._core.grouping import relabel
from ncutws._core.image import Image, ImageLike, as_image
from ncutws._core.threads import serial_blas, using_workers
from ncutws.cutout.cues import Evidence
from ncutws.cutout.pieces import pieces_of
from ncutws.cutout.prompts import OBJECT, Prompt, as_prompt
from ncutws.features import gradient
from ncutws.graph import components
from ncutws.hierarchy import Hierarchy, check_tree
from ncutws.markers import watershed
from ncutws.methods import Request
from ncutws.methods.default.combiner import load_table
from ncutws.pipeline import run_method

TABLE = Path(__file__).with_name("combiners.npz")
_ISLAND, _HOLE = 0.1, 0.005  # shares of the object; smaller ones go, unless they are marked
_LIKELY = 0.42  # the best overlap lies at a chance of about half that overlap
_MARGIN = 0.75  # of a box's sides: the background that is looked at round it


def cut_out(
    image: ImageLike,
    scribbles: ArrayLike | None = None,
    box: ArrayLike | None = None,
    points: ArrayLike | None = None,
    *,
    tree: Hierarchy | None = None,
    method: str = "default",
    detail: float | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Spacing = None,
    workers: int | None = None,
    **parameters: Any,
) -> np.ndarray:
    """The object that scribbles, a box or clicks point to, or any mix of them.

    Parameters
    ----------
    image : (H, W[, C]) array
    scribbles : (H, W) array, optional
        1 on the object, 2 on the background, and 0 elsewhere. Background strokes are not needed.
    box : (top, left, bottom, right), optional
        A little wider than the object. Its last row and column are ``bottom - 1`` and
        ``right - 1``. Nothing outside it is chosen, unless it is marked.
    points : sequence of (row, column) or of (row, column, mark), optional
        Clicks on the object, or with the marks of `scribbles`.
    tree : Hierarchy, optional
        The image's own, from `build_hierarchy`. Each prompt then takes milliseconds.
    method, detail, mask, channel_axis, spacing, workers, **parameters
        As in `segment`.

    Returns
    -------
    mask : (H, W) bool array
        Every marked pixel is as it was marked.

    Examples
    --------
    >>> image = np.random.default_rng(0).normal(0.3, 0.03, (96, 96))
    >>> image[24:72, 24:72] += 0.4
    >>> round(cut_out(image, points=[(50, 50)]).sum() / 48**2, 1)
    np.float64(1.0)
    """
    request = Request(method, detail=detail, rng=0, parameters=parameters)
    with using_workers(workers):
        source = as_image(image, channel_axis, mask, spacing)
        if len(source.shape) != 2:
            raise ValueError(
                f"cut_out takes one picture, not a volume of shape {source.shape}: pass a slice, "
                "or grow markers through the volume with watershed"
            )
        prompt = as_prompt(scribbles, box, points, source.shape)
        _check_within(prompt, source.mask)
        if tree is not None:
            _check_given(tree, source, request)
            result = _cut(tree, source, prompt)
        else:
            result, window = np.zeros(source.shape, bool), _window(prompt, source.shape)
            part = source.cropped(window)
            result[window] = _cut(run_method(part, request), part, prompt.shifted(window))
        return result if source.mask is None else result & source.mask


def _check_within(prompt: Prompt, mask: np.ndarray | None) -> None:
    if mask is None:
        return
    top, left, bottom, right = prompt.box or (0, 0, 0, 0)
    marked = mask[prompt.rows, prompt.columns][prompt.marks == OBJECT]
    if not marked.any() and not mask[top:bottom, left:right].any():
        raise ValueError("the object is marked outside the mask, or where the image is transparent")


def _check_given(tree: Hierarchy, image: Image, request: Request) -> None:
    check_tree(tree)
    checks.check_shape(tree.shape, image.shape, "tree")
    if request != Request(rng=0):
        raise ValueError("a tree replaces a method: leave out method, detail and parameters")


def _window(prompt: Prompt, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """Round a small box, the tree is built on a part of the image, and so in more detail."""
    if prompt.box is None:
        return slice(0, shape[0]), slice(0, shape[1])
    top, left, bottom, right = prompt.box
    margin = max(int(_MARGIN * max(bottom - top, right - left)), 32)
    rows, columns = (
        slice(max(marks.min(initial=start) - margin, 0), marks.max(initial=stop) + margin)
        for marks, start, stop in ((prompt.rows, top, bottom), (prompt.columns, left, right))
    )
    return rows, columns


def weigh(tree: Hierarchy, image: Image, prompt: Prompt) -> Evidence:
    pieces = pieces_of(tree)
    hit = pieces.table[tree.basins[prompt.rows, prompt.columns]]
    return Evidence(pieces, pieces.colours(image), prompt, hit)


def _cut(tree: Hierarchy, image: Image, prompt: Prompt) -> np.ndarray:
    with serial_blas():
        evidence, chances = weigh(tree, image, prompt), None
        for combiner in load_table(TABLE)["pieces"]:
            chances = evidence.settled(combiner(evidence.cues(chances)))
    assert chances is not None
    pieces, chosen = evidence.pieces, _tidied(chances, evidence, _ISLAND if prompt.box else np.inf)
    result = relabel(tree.basins, np.append(chosen, False)[pieces.table])
    for piece in np.flatnonzero(evidence.on_object & evidence.on_background).tolist():
        _divide(piece, evidence, tree, image, prompt, result)
    if prompt.box is not None:
        top, left, bottom, right = prompt.box
        rows, columns = (each[prompt.marks == OBJECT] for each in prompt[:2])
        result[: rows.min(initial=top)] = result[rows.max(initial=bottom - 1) + 1 :] = False
        result[:, : columns.min(initial=left)] = False
        result[:, columns.max(initial=right - 1) + 1 :] = False
    result[prompt.rows, prompt.columns] = prompt.marks == OBJECT
    return result


def _tidied(chances: np.ndarray, evidence: Evidence, island: float) -> np.ndarray:
    """The likelier pieces, without stray islands and pinholes. Only a box admits unmarked ones."""
    pieces, chosen = evidence.pieces, chances > min(_LIKELY, chances.max() / 2)
    for value, share, marked in (
        (True, island, evidence.on_object),
        (False, _HOLE, evidence.is_ruled_out),
    ):
        parts, _ = components(pieces.edges[np.equal(*chosen[pieces.edges.T])], pieces.count)
        areas = np.bincount(parts, pieces.areas)[parts]
        is_stray = (areas < share * areas[chosen].max(initial=0)) & (chosen == value)
        chosen ^= is_stray & ~np.isin(parts, parts[marked])
    return chosen


def _divide(
    piece: int,
    evidence: Evidence,
    tree: Hierarchy,
    image: Image,
    prompt: Prompt,
    result: np.ndarray,
) -> None:
    """A piece with both marks in it is flooded from them."""
    pieces, own = evidence.pieces, evidence.hit == piece
    top, left, bottom, right = pieces.boxes[piece]
    window = slice(top, bottom), slice(left, right)
    within = pieces.table[tree.basins[window]] == piece
    markers = np.zeros(within.shape, np.int32)
    markers[prompt.rows[own] - top, prompt.columns[own] - left] = prompt.marks[own]
    relief = gradient(image.cropped(window).in_own_range())
    result[window][within] = watershed(frozen(relief), markers, mask=within)[within] == OBJECT
