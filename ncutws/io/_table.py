"""A table with one row for each region."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ncutws._core.files import PathLike, atomic_write
from ncutws._core.threads import bands

_FORMATS = {"f": "%.10g", "": ""}


def write_table(path: PathLike, table: Mapping[str, ArrayLike], *, file: str | None = None) -> None:
    """Write columns of numbers, such as those of `region_table`, as CSV.

    Parameters
    ----------
    path : path
    table : mapping of str to (n,) array
    file : str, optional
        Repeated in a first column, ``file``, so that the tables of many images can be joined.
        It gets a leading apostrophe where a spreadsheet would take it for a formula or a number.
    """
    write_tables(path, [({} if file is None else {"file": file}, table)])


def write_tables(
    path: PathLike, tables: Sequence[tuple[Mapping[str, str], Mapping[str, ArrayLike]]]
) -> None:
    """One under another, each behind its own cells of text. A column that one lacks stays blank."""
    names = [*tables[0][0], *dict.fromkeys(name for _, table in tables for name in table)]
    header = ",".join(name if name.isidentifier() else _text_cell(name) for name in map(str, names))
    # Excel takes a file for UTF-8 only after a byte order mark.
    is_plain = all(text.isascii() for texts, _ in tables for text in texts.values())
    mark = "" if is_plain and header.isascii() else "\ufeff"
    with atomic_write(path) as output:
        output.write(f"{mark}{header}\r\n".encode())
        for texts, table in tables:
            columns = {
                name: np.asarray(table[name]) for name in names[len(texts) :] if name in table
            }
            shapes = {column.shape for column in columns.values()}
            kinds = {name: column.dtype.kind for name, column in columns.items()}
            if list(map(len, shapes)) != [1] or set(kinds.values()) - set("buif"):
                raise ValueError("table must hold columns of numbers, all of the same length")
            cells = [
                text if name == "unit" and text.isalpha() else _text_cell(text).replace("%", "%%")
                for name, text in texts.items()
            ]
            cells += [_FORMATS.get(kinds.get(name, ""), "%d") for name in names[len(texts) :]]
            row = ",".join(cells) + "\r\n"
            for run in bands(*shapes.pop()):
                rows = zip(*(column[run].tolist() for column in columns.values()), strict=True)
                output.write("".join(row % each for each in rows).encode(errors="backslashreplace"))


def _text_cell(text: str) -> str:
    _, dot, extension = text.rpartition(".")
    plain = (text[:1].isalnum() or text[:1] == "_") and dot and extension[:1].isalpha()
    return '"' + ("" if plain else "'") + text.replace('"', '""') + '"'
