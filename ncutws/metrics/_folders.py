"""BSDS500's files, folders of results, and pairing results with their ground truth."""

import os
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import ncutws
from ncutws._core.files import PathLike
from ncutws.io._reading import read_label_picture
from ncutws.metrics._inputs import fills_areas

# Where a folder holds several kinds of result, the first of these is scored.
RESULT_SUFFIXES = (".hierarchy.npz", ".mat", ".labels.tif", ".contours.png", ".png")
TRUTH_SUFFIXES = (".mat", ".labels.tif", ".tif", ".png")
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff")


def _load_mat(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    with open(path, "rb") as file:
        try:
            return loadmat(file)
        except (
            MatReadError,
            NotImplementedError,
            OSError,
            ValueError,
            TypeError,
            IndexError,
            zlib.error,
        ) as error:
            raise ValueError(f"{path} cannot be read as a MATLAB file: {error}") from error


def read_truth(path: PathLike) -> list[np.ndarray]:
    """Read one image's ground truth: a BSDS500 ``.mat`` file, or a label image.

    Returns
    -------
    list of (H, W) ndarray
        One label image for each annotator.
    """
    path = Path(path)
    if path.suffix.lower() != ".mat":
        return [_grey(read_label_picture(path).pixels, path)]
    content = _load_mat(path)
    try:
        return [np.asarray(cell["Segmentation"][0, 0]) for cell in content["groundTruth"].flat]
    except (KeyError, IndexError, ValueError):
        raise ValueError(f"{path} holds no groundTruth with a Segmentation") from None


def read_result(path: PathLike) -> Any:
    """Read one image's result, in a form that the scoring functions take.

    Parameters
    ----------
    path : path
        A ``.mat`` file with ``ucm2`` or ``segs``, a saved hierarchy (``.npz``), a label image
        (``.tif``) or a PNG, which holds labels if its values fill areas, and otherwise contours.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return ncutws.Hierarchy.load(path)
    if suffix == ".mat":
        content = _load_mat(path)
        if "ucm2" in content:
            return np.ascontiguousarray(content["ucm2"], float)
        if "segs" in content:
            return list(content["segs"].flat)
        raise ValueError(f"{path} holds neither ucm2 nor segs")
    pixels = _grey(read_label_picture(path).pixels, path)
    if pixels.dtype.kind == "f":
        return pixels
    if suffix in (".tif", ".tiff") or (not path.stem.endswith(".contours") and fills_areas(pixels)):
        return [pixels]
    pixels = _grey(ncutws.io.read_picture(path).pixels, path)
    return pixels / (np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1)


def _grey(pixels: np.ndarray, path: Path) -> np.ndarray:
    if pixels.ndim == 3 and pixels.shape[-1] == 3 and (pixels == pixels[..., :1]).all():
        pixels = pixels[..., 0]
    if pixels.ndim != 2:
        raise ValueError(f"{path} is not a grey contour map or label image: shape {pixels.shape}")
    return pixels


def list_files(
    folder: PathLike, suffixes: tuple[str, ...], *, mixed: bool = False
) -> dict[str, Path]:
    """Files by stem, in the order of their names: those of the first suffix found, or of all."""
    paths = sorted(path for path in Path(folder).iterdir() if not path.name.startswith("."))
    found: dict[str, Path] = {}
    for suffix in suffixes:
        for path in paths:
            if path.name.lower().endswith(suffix):
                other = found.setdefault(path.name[: -len(suffix)], path)
                if other != path:
                    raise ValueError(f"{other} and {path} are named after the same image")
        if found and not mixed:
            break
    if not found:
        inner = [path.name for path in paths if path.is_dir()]
        hint = f"; choose one of its folders: {_some(inner)}" if inner else ""
        raise ValueError(f"{folder} is empty of {', '.join(suffixes)} files{hint}")
    return found


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def pair_files(
    files: dict[str, Path], truths: dict[str, Path], what: str
) -> tuple[dict[str, Path], dict[str, Path]]:
    """Both in the same order, after checking that they cover the same images."""
    folder, truth_folder = (next(iter(group.values())).parent for group in (files, truths))
    problems = []
    if missing := [name for name in truths if name not in files]:
        problems.append(f"{folder} is missing the {what} for {_some(missing)}")
    if extra := [path.name for name, path in files.items() if name not in truths]:
        problems.append(f"{truth_folder} has no ground truth for the extra {what} {_some(extra)}")
    if problems:
        raise ValueError("; ".join(problems))
    return {name: files[name] for name in truths}, truths


def bsds500(root: PathLike, split: str = "val") -> tuple[dict[str, Path], dict[str, Path]]:
    """Find the images of a BSDS500 split and their ground truth.

    Parameters
    ----------
    root : path
        The folder that holds ``images`` and ``groundTruth``, or one above it in the archive
        (``BSR/BSDS500/data``).
    split : {"train", "val", "test"}
        Ignored where ``groundTruth`` has no folders, as in the benchmark's samples.

    Returns
    -------
    images, truths : dict of str to Path
        By image name, in the same order.
    """
    truths = truth_folder(root, split)
    data = truths.parent if truths.name == "groundTruth" else truths.parent.parent
    images = data / "images" / ("" if truths.name == "groundTruth" else truths.name)
    if not images.is_dir():
        raise ValueError(f"{root} is not laid out like BSDS500: there is no {images}")
    files = list_files(images, IMAGE_SUFFIXES, mixed=True)
    return pair_files(files, list_files(truths, TRUTH_SUFFIXES), "image")


def truth_folder(root: PathLike, split: str) -> Path:
    """The folder of ground-truth files: `root` itself, or its place in BSDS500's layout."""
    for inner in ("", "data", "BSDS500/data", "BSR/BSDS500/data"):
        if (found := Path(root, inner, "groundTruth")).is_dir():
            return split_folder(found, split)
    return split_folder(root, split)


def split_folder(folder: PathLike, split: str) -> Path:
    return Path(folder, split) if Path(folder, split).is_dir() else Path(folder)


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def pair_up(results: Any, truths: Any) -> list[tuple[str, Any, Any]]:
    """Name, result and ground truth of each image."""
    if is_path(truths):
        truths = list_files(truths, TRUTH_SUFFIXES)
        if is_path(results):
            files = list_files(results, RESULT_SUFFIXES)
            results, truths = pair_files(files, truths, "result")
    elif is_path(results):
        results = list_files(results, RESULT_SUFFIXES)
    for name, group in (("results", results), ("truths", truths)):
        if not isinstance(group, Iterable) or (isinstance(group, np.ndarray) and group.ndim == 2):
            raise TypeError(
                f"{name} must have one entry for each image: put a single one in a list"
            )
    if isinstance(results, Mapping) and isinstance(truths, Mapping):
        if odd := sorted(map(str, results.keys() ^ truths.keys())):
            raise ValueError(f"a result or its ground truth is missing for {', '.join(odd[:5])}")
        results = {name: results[name] for name in truths}
    keys = next((list(group) for group in (truths, results) if isinstance(group, Mapping)), None)
    results, truths = (list(g.values() if isinstance(g, Mapping) else g) for g in (results, truths))
    if len(results) != len(truths):
        raise ValueError(
            f"there are {len(results)} results, but ground truth for {len(truths)} images"
        )
    if not results:
        raise ValueError("there is nothing to score: results and truths are empty")
    return list(zip(map(str, keys or range(len(results))), results, truths, strict=True))
