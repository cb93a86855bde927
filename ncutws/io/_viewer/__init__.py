"""A hierarchy and its image as one HTML page."""

import base64
import html
import json
import math
import string
import zlib
from importlib import resources
from pathlib import PurePath

import numpy as np

from ncutws._core.checks import ChannelAxis, frozen
from ncutws._core.files import PathLike, atomic_write
from ncutws._core.grouping import find_indices
from ncutws._core.image import Image, ImageLike, picture_under
from ncutws._core.threads import side_by_side
from ncutws.basins import measure_regions
from ncutws.draw import as_shown
from ncutws.hierarchy import Hierarchy, check_cut, check_tree
from ncutws.io._refusals import TooLargeError
from ncutws.io._writing import encode_image

_MOST_PIXELS, _LONGEST_SIDE = 64_000_000, 16_384  # what browsers' canvases hold
_MOST_BASINS = 2_000_000
_LOSSLESS_PIXELS = 1_000_000


class Page(str):
    """The text of an HTML file, which a notebook shows in a frame."""

    def __repr__(self) -> str:
        return f"<Page of {len(self):,} characters>"

    def _repr_html_(self) -> str:
        return (
            f'<iframe srcdoc="{html.escape(self)}" sandbox="allow-scripts allow-downloads" '
            'title="Regions" style="width: 100%; height: 640px; border: 0"></iframe>'
        )


def to_html(
    tree: Hierarchy,
    image: ImageLike,
    *,
    title: str = "Regions",
    n_regions: int | None = None,
    level: float | None = None,
    channel_axis: ChannelAxis = "auto",
) -> Page:
    """A viewer of every level of a hierarchy, which needs no server and no network.

    As the last line of a notebook's cell, it is shown there.

    Parameters
    ----------
    tree : Hierarchy
        Of one picture, with at most 64 million pixels, 16,384 to a side, and 2 million basins.
    image : (H, W[, C]) array
        The page holds its pixels, and none of its file's metadata.
    title : str
        Also names the downloads.
    n_regions, level : optional
        The cut that is shown first.
    channel_axis : int, None or "auto"
        By default the last axis, if `image` has three.
    """
    check_tree(tree)
    check_cut(n_regions, level)
    check_viewable(tree.shape)
    if tree.n_basins > _MOST_BASINS:
        raise TooLargeError(f"the viewer takes {_MOST_BASINS:,} basins, not {tree.n_basins:,}")
    picture = picture_under(image, tree.shape, channel_axis)
    level = tree.default_level if level is None else float(level)
    title, shown = str(title).encode(errors="replace").decode(), as_shown(picture)
    is_large = tree.basins.size > _LOSSLESS_PIXELS
    parts = side_by_side(lambda: _image(shown, is_large), lambda: _regions(tree, shown))
    data = parts[0] | parts[1] | dict(zip(("height", "width"), tree.shape, strict=True))
    data |= {"merges": tree.tree.merges_made(n_regions, level), "stem": PurePath(title).stem}
    data |= {"level": None if n_regions else level, "unit": picture.spacing and picture.unit}
    data |= {"pixelArea": math.prod(picture.spacing or ())}
    page, script = (
        resources.files(__name__).joinpath(name).read_text("utf-8")
        for name in ("page.html", "viewer.js")
    )
    safe = json.dumps(data).replace("<", "\\u003c")  # so that no text can end its element
    return Page(
        string.Template(page).substitute(title=html.escape(title), data=safe, script=script)
    )


def write_html(
    path: PathLike,
    tree: Hierarchy,
    image: ImageLike,
    *,
    title: str | None = None,
    n_regions: int | None = None,
    level: float | None = None,
    channel_axis: ChannelAxis = "auto",
) -> None:
    """Write `to_html`, whole or not at all. The title is the file's stem, unless it is given."""
    if PurePath(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"the viewer is written as HTML, but {path} does not end in .html")
    title = PurePath(path).stem if title is None else title
    page = to_html(
        tree, image, title=title, n_regions=n_regions, level=level, channel_axis=channel_axis
    )
    with atomic_write(path) as file:
        file.write(page.encode())


def check_viewable(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"the viewer shows one picture, not a volume or a time-lapse of shape {shape}: view "
            "one slice or frame, or open the labels in napari or Fiji"
        )
    if math.prod(shape) > _MOST_PIXELS or max(shape) > _LONGEST_SIDE:
        raise TooLargeError(
            f"the viewer takes {_MOST_PIXELS:,} pixels, and {_LONGEST_SIDE:,} to a side, not "
            f"{shape[0]:,} by {shape[1]:,}: crop or shrink the image"
        )


def _image(shown: np.ndarray, is_large: bool) -> dict[str, str]:
    kind = "jpeg" if is_large else "png"
    encoded = base64.b64encode(encode_image(shown, f".{kind}", quality=95)).decode()
    return {"image": f"data:image/{kind};base64,{encoded}"}


def _regions(tree: Hierarchy, shown: np.ndarray) -> dict[str, str]:
    """Arrays over the nodes, behind one for the outside of a mask; and the basins as runs."""
    nodes, flat = tree.nodes, tree.basins.reshape(-1)
    areas, _, means = measure_regions(tree.basins, Image(frozen(shown), 1, 0, 255, None))
    sums = nodes.summed(np.rint(means * areas[:, np.newaxis]))
    areas = nodes.summed(areas)
    colours = np.pad(np.rint(sums / areas.clip(1)[:, np.newaxis]), [(1, 0), (0, 1)])
    colours[1:, 3] = 255
    ends = find_indices(lambda run: flat[:-1][run] != flat[1:][run], flat[1:])
    ends = np.append(ends, flat.size - 1)
    arrays = {
        "parents": np.append(0, nodes.parents + 1).astype("<i4"),
        "levels": tree.levels.astype("<f8"),
        "areas": np.append(0, areas).astype("<i4"),
        "colours": colours.astype(np.uint8),
        "runLabels": flat[ends].astype("<i4"),
        "runLengths": np.diff(ends, prepend=-1).astype("<i4"),
    }
    return {
        name: base64.b64encode(zlib.compress(array.tobytes(), 1)).decode()
        for name, array in arrays.items()
    }
