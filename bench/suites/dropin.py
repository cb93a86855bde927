"""The drop-in beside scikit-image. Each cut leaves its graph as it was."""

import copy
import functools

import numpy as np
import skimage

import ncutws
from bench.harness import Case
from ncutws import skimage as dropin

MARKERS = 500
NODES = 400
SLOW_PIXELS = 1 << 20  # scikit-image's `rag_mean_color` takes seconds for each megapixel


def cases(data):
    relief = ncutws.gradient(data.image)
    yield from watersheds(relief)
    yield from graphs(data, relief)


def both(name, call, with_peer=True):
    """A case from a function of the package."""
    peers = {"scikit-image": lambda: call(skimage)} if with_peer else {}
    return Case(f"skimage.{name}", lambda: call(dropin), peers)


def watersheds(relief):
    count = min(MARKERS, relief.size // 200 + 2)
    markers = np.zeros(relief.shape, np.int32)
    places = np.random.default_rng(0).choice(relief.size, count, replace=False)
    markers.flat[places] = np.arange(1, count + 1)
    rounded = (relief * (255 / max(relief.max(), 1e-30))).astype(np.uint8)
    modes = {
        "": (relief, markers, {}),
        ", lines": (relief, markers, {"watershed_line": True}),
        ", compact": (relief, markers, {"compactness": 0.01 * float(relief.mean())}),
        ", uint8 (tied markers)": (rounded, markers, {}),
        ", minima": (relief, None, {}),
    }
    for name, (heights, seeds, options) in modes.items():
        yield both(
            f"watershed{name}",
            lambda ski, h=heights, s=seeds, o=options: ski.segmentation.watershed(h, s, **o),
            with_peer=relief.size < 13_000_000 or not name,
        )


def graphs(data, relief):
    top = float(data.image.max())
    image = data.image if data.image.dtype == np.uint8 else data.image * (255 / max(top, 1e-30))
    grid = dropin.segmentation.watershed(
        relief, min(NODES, relief.size // 40), compactness=0.1 * float(relief.mean())
    )
    small = data.pixels < SLOW_PIXELS
    yield both("rag_mean_color", lambda ski: ski.graph.rag_mean_color(image, grid), small)
    yield both("rag_boundary", lambda ski: ski.graph.rag_boundary(grid, relief))

    def prepared(labels, mode):
        """Each package's own kind of graph. Ours is copied, so that each call finds it fresh."""
        ours = dropin.graph.rag_mean_color(image, labels, mode=mode)
        theirs = skimage.graph.RAG(data=copy.copy(ours))
        return lambda ski: copy.copy(ours) if ski is dropin else theirs

    distances = prepared(grid, "distance")
    yield both(
        "cut_threshold", lambda ski: ski.graph.cut_threshold(grid, distances(ski), 20, False)
    )
    yield both(
        "merge_hierarchical",
        lambda ski: ski.graph.merge_hierarchical(
            grid, distances(ski), 35, True, True, add_colours, colour_distance
        ),
    )

    def cut_normalized(labels, graphs, ski):
        return ski.graph.cut_normalized(labels, graphs(ski), in_place=False, rng=0)

    call = functools.partial(cut_normalized, grid, prepared(grid, "similarity"))
    yield both("cut_normalized, superpixels", call)
    if data.pixels < 200_000 and not data.is_volume:
        basins = ncutws.rainfall(relief)
        call = functools.partial(cut_normalized, basins, prepared(basins, "similarity"))
        yield both("cut_normalized, basins", call, with_peer=basins.max() < 2000)


def add_colours(rag, src, dst):
    source, target = rag.nodes[src], rag.nodes[dst]
    target["total color"] = target["total color"] + source["total color"]
    target["pixel count"] += source["pixel count"]
    target["mean color"] = target["total color"] / target["pixel count"]


def colour_distance(rag, src, dst, n):
    return {"weight": np.linalg.norm(rag.nodes[dst]["mean color"] - rag.nodes[n]["mean color"])}
