"""The saved form of a hierarchy: a NumPy archive without pickles."""

import contextlib
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ncutws._core.checks import frozen
from ncutws._core.files import PathLike, atomic_write

FORMAT_VERSION = 1
_VERSION_KEY = "ncutws_hierarchy"


def write_archive(
    path: PathLike, hierarchy: Any, slabs: Iterable[np.ndarray], deflate: bool
) -> None:
    """`slabs` are the basins, in parts along their first axis."""
    members = {name: getattr(hierarchy, name) for name in ("merges", "levels", "default_level")}
    header = {"descr": "<i4", "fortran_order": False, "shape": tuple(map(int, hierarchy.shape))}
    method = zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED
    # np.savez_compressed has no setting for the quick level, which suits labels.
    with atomic_write(path) as file, zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        for name, value in {_VERSION_KEY: FORMAT_VERSION, **members}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, value, allow_pickle=False)
        with archive.open("basins.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array_header_1_0(member, header)
            for slab in slabs:
                member.write(frozen(slab, "<i4").data.cast("B"))


@contextlib.contextmanager
def reading_archive(path: PathLike, mapped: bool = False) -> Iterator[tuple[Any, ...]]:
    """The arguments of `Hierarchy`. If they are refused, the error names the file too.

    Basins that were saved uncompressed may be `mapped`, and so stay on the disk.
    """
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            if (version := int(_read(archive, _VERSION_KEY))) == FORMAT_VERSION:
                stays = mapped and archive.getinfo("basins.npy").compress_type == zipfile.ZIP_STORED
                basins = _map_basins(archive, file, path) if stays else _read(archive, "basins")
                level = float(_read(archive, "default_level"))
                yield basins, _read(archive, "merges"), _read(archive, "levels"), level
                return
        except KeyError as error:
            raise ValueError(f"{path} is not a saved ncutws hierarchy") from error
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise ValueError(
                f"{path} is truncated, damaged or not a saved ncutws hierarchy"
            ) from error
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path} holds a damaged hierarchy: {error}") from error
    raise ValueError(
        f"{path} has format version {version} and this ncutws reads version {FORMAT_VERSION}: "
        "it needs a newer ncutws"
    )


def _read(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """All of it is read first, so that its checksum is tested before its header is parsed."""
    return frozen(np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False))


def _map_basins(archive: zipfile.ZipFile, file: Any, path: PathLike) -> np.ndarray:
    with archive.open("basins.npy") as member:
        while member.read(1 << 24):  # tests the checksum, and ends behind the last pixel
            pass
        end = file.tell()
        member.seek(0)
        np.lib.format.read_magic(member)
        shape, by_columns, dtype = np.lib.format.read_array_header_1_0(member)
        start = end - (archive.getinfo("basins.npy").file_size - member.tell())
    return np.memmap(path, dtype, "r", start, shape, "F" if by_columns else "C")
