"""Scores as a table, a CSV file and a precision-recall plot."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ncutws._core.extras import require
from ncutws._core.files import PathLike, atomic_write
from ncutws.metrics._boundaries import BoundaryScores
from ncutws.metrics._scoring import Evaluation

_POINT = "threshold", "recall", "precision", "f"
_REGIONS = "covering", "pri", "vi"


def _summary(scores: Evaluation) -> dict[str, float]:
    lines = scores.boundaries
    row = {"ODS": lines.ods, "OIS": lines.ois, "AP": lines.ap, "C": lines.c_measure}
    if (regions := scores.regions) is not None:
        for name, score in ("covering", regions.covering), ("PRI", regions.pri), ("VI", regions.vi):
            row |= {f"{name} ODS": score.ods, f"{name} OIS": score.ois}
    return row


def format_table(methods: Mapping[str, Evaluation]) -> str:
    """A plain-text table with one row for each method.

    Examples
    --------
    >>> from ncutws.metrics import evaluate
    >>> truth = np.repeat([[1, 1, 2, 2]], 4, axis=0)
    >>> print(format_table({"mine": evaluate([np.zeros((4, 4))], [[truth]])}))
    method  images     ODS     OIS      AP       C
    mine         1  0.0000  0.0000  0.0000  0.0000
    """
    summaries = [_summary(scores) for scores in methods.values()]
    columns = list(dict.fromkeys(key for summary in summaries for key in summary))
    rows = [["method", "images", *columns]]
    for (name, scores), summary in zip(methods.items(), summaries, strict=True):
        shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(name))
        figures = (f"{summary[key]:.4f}" if key in summary else "-" for key in columns)
        rows.append([shown, str(len(scores.names)), *figures])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )


def _as_text(name: str) -> str:
    """Spreadsheets run a cell that starts like a formula."""
    return (
        f"'{name}" if name.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")) else name
    )


def _csv_rows(scores: Evaluation) -> list[dict[str, Any]]:
    lines = scores.boundaries
    measures = {key: getattr(scores.regions, key) for key in _REGIONS if scores.regions}

    def point(kind: str, *values: float) -> dict[str, Any]:
        return {"row": kind, **dict(zip(_POINT, values, strict=True))}

    rows = [
        point("ods", lines.threshold, lines.ods_recall, lines.ods_precision, lines.ods)
        | {"ap": lines.ap, "c_measure": lines.c_measure}
        | {key: score.ods for key, score in measures.items()},
        {"row": "ois", "f": lines.ois} | {key: score.ois for key, score in measures.items()},
    ]
    for index, name in enumerate(scores.names):
        best = {k: (min if k == "vi" else max)(s.per_image[index]) for k, s in measures.items()}
        rows.append(point("image", *lines.per_image[index]) | {"image": _as_text(name)} | best)
    curves = zip(lines.thresholds, lines.recall, lines.precision, lines.f, strict=True)
    for index, values in enumerate(curves):
        rows.append(point("threshold", *values) | {k: s.curve[index] for k, s in measures.items()})
    return rows


def write_csv(methods: Mapping[str, Evaluation], path: PathLike) -> None:
    """Write every score to one CSV file.

    Its column ``row`` tells the rows of a method apart: ``ods`` and ``ois`` for the data set,
    ``image`` for each image at its best, and ``threshold`` for the curves.
    """
    text = io.StringIO()
    writer = csv.DictWriter(text, ["method", "row", "image", *_POINT, "ap", "c_measure", *_REGIONS])
    writer.writeheader()
    for name, scores in methods.items():
        for row in _csv_rows(scores):
            cells = {key: f"{v:.6g}" if isinstance(v, float) else v for key, v in row.items()}
            writer.writerow({"method": _as_text(str(name)), **cells})
    with atomic_write(path) as file:
        file.write(text.getvalue().encode(errors="backslashreplace"))


def plot_precision_recall(
    methods: Mapping[str, Evaluation | BoundaryScores], path: PathLike | None = None
) -> Any:
    """Draw each method's curve over lines of equal F, with a dot at its ODS.

    Needs the ``plot`` extra.

    Parameters
    ----------
    methods : dict of str to Evaluation or BoundaryScores
    path : path, optional
        Where to save the figure, in the format of its suffix.

    Returns
    -------
    matplotlib.figure.Figure
    """
    figure = require("matplotlib.figure", "plot").Figure(figsize=(6, 6), layout="constrained")
    axes = figure.subplots()
    grid = np.linspace(0.005, 1, 200)
    f = 2 * np.outer(grid, grid) / np.add.outer(grid, grid)
    iso = axes.contour(grid, grid, f, np.arange(1, 10) / 10, colors="0.8", linewidths=0.7)
    axes.clabel(iso, fontsize=7, colors="0.5")
    curves = {name: s.boundaries if isinstance(s, Evaluation) else s for name, s in methods.items()}
    handles, labels = [], []
    for name, scores in sorted(curves.items(), key=lambda item: -item[1].ods):
        found = scores.counts[..., 3].any(axis=0)  # an empty map has no precision
        (line,) = axes.plot(scores.recall[found], scores.precision[found])
        axes.plot(scores.ods_recall, scores.ods_precision, "o", color=line.get_color())
        handles.append(line)
        labels.append(f"[F = {scores.ods:.3f}] {name}")
    for text in axes.legend(handles, labels, loc="lower left").get_texts():
        text.set_parse_math(False)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Recall", ylabel="Precision", aspect="equal")
    if path is not None:
        with atomic_write(path) as file:
            figure.savefig(file, format=Path(path).suffix[1:].lower() or "png", dpi=150)
    return figure
