"""The drop-in beside scikit-image. Each cut leaves its graph as it was.

Cases whose work does not depend on the image's type run on uint8 images only.
"""

import contextlib
import copy

import numpy as np
import skimage
from scipy.sparse.linalg import ArpackError

import ncutws
from bench.harness import Case
from ncutws import skimage as dropin

MARKERS = 500
NODES = 400
# Past these sizes scikit-image takes over ten seconds.
SLOW_FLOOD_PIXELS = 13_000_000
SLOW_VARIANT_PIXELS = 2_000_000
SLOW_GRAPH_PIXELS = 1_000_000
SLOW_NODES = 600


def cases(data):
    relief = ncutws.gradient(data.image)
    yield from watersheds(data, relief)
    grid = dropin.segmentation.watershed(
        relief, min(NODES, relief.size // 40), compactness=0.1 * float(relief.mean())
    )
    yield from builders(data, relief, grid)
    if data.image.dtype == np.uint8:
        yield from cuts(data, relief, grid)


def both(name, call, with_peer=True):
    """A case from a function of the package."""
    peers = {"scikit-image": lambda: call(skimage)} if with_peer else {}
    return Case(f"skimage.{name}", lambda: call(dropin), peers)


def converted(relief, dtype):
    """Integers fill their range."""
    if dtype.kind == "f":
        return relief.astype(dtype)
    return (relief / max(relief.max(), 1e-30) * np.iinfo(dtype).max).astype(dtype)


def watersheds(data, relief):
    count, dtype = min(MARKERS, relief.size // 200 + 2), data.image.dtype
    markers = np.zeros(relief.shape, np.int32)
    places = np.random.default_rng(0).choice(relief.size, count, replace=False)
    markers.flat[places] = np.arange(1, count + 1)

    def case(name, most_pixels, *arguments, **options):
        return both(
            f"watershed{name}",
            lambda ski: ski.segmentation.watershed(*arguments, **options),
            relief.size < most_pixels,
        )

    most = SLOW_FLOOD_PIXELS // (3 if data.is_volume else 1)
    yield case(f", {dtype} relief", most, converted(relief, dtype), markers)
    if dtype == np.uint8:
        yield case("", most, relief, markers)
        yield case(", lines", SLOW_VARIANT_PIXELS, relief, markers, watershed_line=True)
        compactness = 0.01 * float(relief.mean())
        yield case(", compact", SLOW_VARIANT_PIXELS, relief, markers, compactness=compactness)
        yield case(", minima", SLOW_VARIANT_PIXELS, relief)


def builders(data, relief, grid):
    small = data.pixels < SLOW_GRAPH_PIXELS
    yield both("rag_mean_color", lambda ski: ski.graph.rag_mean_color(data.image, grid), small)
    edge_map = relief.astype(np.result_type(data.image, relief))
    yield both("rag_boundary", lambda ski: ski.graph.rag_boundary(grid, edge_map))
    if data.image.dtype == np.uint8:
        yield both("RAG", lambda ski: ski.graph.RAG(grid), small)


def cuts(data, relief, grid):
    def prepared(labels, mode):
        """Each package's own kind of graph. Ours is copied, so that each call finds it fresh."""
        ours = dropin.graph.rag_mean_color(data.image, labels, mode=mode)
        theirs = skimage.graph.RAG(data=copy.copy(ours))
        return lambda ski: copy.copy(ours) if ski is dropin else theirs

    distances = prepared(grid, "distance")
    yield both(
        "cut_threshold", lambda ski: ski.graph.cut_threshold(grid, distances(ski), 20, False)
    )
    yield both(
        "cut_threshold, NetworkX graph",
        lambda ski: ski.graph.cut_threshold(grid, distances(skimage), 20, False),
    )
    yield both(
        "merge_hierarchical",
        lambda ski: ski.graph.merge_hierarchical(
            grid, distances(ski), 35, True, True, add_colours, colour_distance
        ),
    )

    def normalized(name, labels):
        similarities = prepared(labels, "similarity")

        def cut(ski):
            with contextlib.suppress(ArpackError):  # the peer's time is then a lower bound
                ski.graph.cut_normalized(labels, similarities(ski), in_place=False, rng=0)

        return both(f"cut_normalized, {name}", cut, len(similarities(dropin)) < SLOW_NODES)

    yield normalized("superpixels", grid)
    # The basins of noise come off one by one, with a solve for each.
    if data.pixels < (10_000 if data.name.startswith("noise") else 200_000) and not data.is_volume:
        yield normalized("basins", ncutws.rainfall(relief))


def add_colours(rag, src, dst):
    source, target = rag.nodes[src], rag.nodes[dst]
    target["total color"] = target["total color"] + source["total color"]
    target["pixel count"] += source["pixel count"]
    target["mean color"] = target["total color"] / target["pixel count"]


def colour_distance(rag, src, dst, n):
    return {"weight": np.linalg.norm(rag.nodes[dst]["mean color"] - rag.nodes[n]["mean color"])}
