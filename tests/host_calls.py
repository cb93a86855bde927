"""One small call of every public function, for test_hosts.py and the processes that it starts."""

import functools
import hashlib
import tempfile

import numpy as np

import ncutws
from ncutws.methods import METHODS


@functools.cache
def scene(height=48, width=64):
    y, x = np.ogrid[:height, :width]
    image = np.random.default_rng(0).normal(70, 6, (height, width, 3))
    image[np.hypot(y / height - 0.5, x / width - 0.4) < 0.3] += (120, 60, 0)
    return image.astype(np.uint8)


def large():
    """Enough pixels to be shared out between threads."""
    return scene(400, 420)


def markers(shape):
    result = np.zeros(shape, np.int32)
    result[::23, ::31].flat = np.arange(1, result.size)
    return result


def watershed():
    return ncutws.watershed(ncutws.gradient(large()), markers(large().shape[:2]), lines=True)


def graph():
    return ncutws.region_graph(ncutws.rainfall(ncutws.gradient(large())), large()).means


def pictures():
    tree = ncutws.build_hierarchy(large(), method="unfitted")
    drawn = (draw(large(), tree.cut()) for draw in (ncutws.draw.outlines, ncutws.draw.mean_colors))
    return np.dstack([*drawn, ncutws.draw.ucm(tree)])


def files():
    tree = ncutws.build_hierarchy(scene(), method="unfitted")
    with tempfile.TemporaryDirectory() as folder:
        tree.save(f"{folder}/tree.npz")
        ncutws.io.write_labels(f"{folder}/a.tif", ncutws.Hierarchy.load(f"{folder}/tree.npz").cut())
        ncutws.io.write_image(f"{folder}/a.jpg", scene())
        labels, image = (ncutws.io.read_image(f"{folder}/a.{kind}") for kind in ("tif", "jpg"))
        ncutws.io.write_geojson(f"{folder}/a.geojson", labels)
    return ncutws.io.region_table(labels, image)["mean_0"]


def scores():
    tree = ncutws.build_hierarchy(scene(), method="unfitted")
    result = ncutws.metrics.evaluate([tree] * 2, [[tree.cut(3)]] * 2, thresholds=5)
    return np.array([result.boundaries.ods, result.regions.covering.ods])


def drop_in():
    from ncutws.skimage import graph, segmentation

    labels = segmentation.watershed(ncutws.gradient(scene()), 30)
    return graph.cut_normalized(
        labels, graph.rag_mean_color(scene(), labels, mode="similarity"), rng=0
    )


def objects():
    labels = ncutws.segment_nuclei(large()[..., 0]) + ncutws.split_objects(large()[..., 0] > 99)
    return ncutws.region_table(labels, large())["perimeter"]


def chunked():
    import dask.array as da

    return ncutws.dask.region_graph(ncutws.dask.rainfall(da.from_array(scene()[..., 0], 32))).edges


def by_method(method):
    return ncutws.segment(scene(), method=method, rng=0)


CALLS = {
    "segment": lambda: ncutws.segment(large()),
    "volume": lambda: ncutws.segment(large().reshape(30, 120, 140)),
    "segment_ncut": lambda: ncutws.segment_ncut(scene()),
    **{method: functools.partial(by_method, method) for method in METHODS if method != "deep"},
    **{call.__name__: call for call in (watershed, graph, pictures, files, scores, objects)},
}
EXTRA_CALLS = {"skimage": drop_in, "dask": chunked}


def digest(name):
    return hashlib.sha256((CALLS | EXTRA_CALLS)[name]().tobytes()).hexdigest()
