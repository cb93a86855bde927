import os
import signal
from itertools import pairwise

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import ncutws
from bench.particles import nuclei
from ncutws.cli import main
from ncutws.testing.strategies import masked_reliefs, seeds

da = pytest.importorskip("dask.array")
zarr = pytest.importorskip("zarr")
chunked = ncutws.dask
fewer = settings(max_examples=settings.default.max_examples // 3)


@st.composite
def chunkings(draw, shape, most=4):
    """Uneven chunks, down to one pixel."""
    cuts = (draw(st.sets(st.integers(0, length), max_size=most)) | {0, length} for length in shape)
    return tuple(tuple(np.diff(sorted(along)).tolist()) for along in cuts)


@st.composite
def cases(draw, dtypes=(np.float32,), most=4):
    relief, mask = draw(masked_reliefs(dtypes=dtypes))
    lazy = da.from_array(relief, draw(chunkings(relief.shape, most)))
    return relief, lazy, {"mask": mask, "connectivity": draw(st.integers(1, relief.ndim))}


def same(first, second):
    return np.array_equal(np.asarray(first), np.asarray(second))


def blobs(shape, seed=0):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return (128 + 120 * smooth / np.abs(smooth).max()).astype(np.uint8)


def spiral(size):
    """A corridor one pixel wide that winds inwards, numbered along its length; walls are -1."""
    grid, place, step, count = np.full((size, size), -1), np.zeros(2, int), np.array([0, 1]), 0
    for length in [size - 1, *np.arange(size - 1, 0, -2).repeat(2)]:
        for _ in range(length):
            grid[tuple(place)], place, count = count, place + step, count + 1
        step = np.array([step[1], -step[0]])
    return grid


@given(cases(), st.data())
def test_a_halo_stops_at_the_edge(case, choices):
    relief, lazy, _ = case
    reaches = (st.integers(0, min(sizes)) for sizes in lazy.chunks)
    halo = [choices.draw(st.tuples(reach, reach)) for reach in reaches]
    places = []
    for sizes, (before, after) in zip(lazy.chunks, halo, strict=True):
        along, spans = np.arange(sum(sizes)), pairwise(np.cumsum((0, *sizes)))
        places.append(np.concatenate([along[max(a - before, 0) : b + after] for a, b in spans]))
    grown = chunked._halo.with_halo(lazy, halo)
    assert grown.shape == tuple(map(len, places))
    np.testing.assert_array_equal(grown.compute(scheduler="sync"), relief[np.ix_(*places)])


def test_a_volume_gets_chunks_with_long_rows():
    store = zarr.zeros((1000,) * 3, chunks=(128,) * 3, dtype=np.uint8)
    assert chunked.gradient(store).chunksize == (128, 128, 256)


@given(cases((np.float32, np.uint8)))
def test_rainfall_is_that_of_the_whole_array(case):
    relief, lazy, options = case
    basins = chunked.rainfall(lazy, **options)
    assert basins.chunks == lazy.chunks and basins.dtype == np.int32
    assert same(basins, ncutws.rainfall(relief, **options))


@pytest.mark.parametrize("slope", [0, 1, -1])
def test_a_path_or_a_plateau_may_cross_every_chunk(slope):
    path = spiral(31)
    relief = np.where(path < 0, np.nan, slope * path).astype(np.float32)
    basins = chunked.rainfall(da.from_array(relief, (7, 5)), mask=path >= 0, connectivity=1)
    assert same(basins, path >= 0)


def test_labels_widen_when_they_must(monkeypatch):
    monkeypatch.setattr("ncutws.dask._seams.MAX_INT32_LABEL", 3)
    relief = blobs((30, 30))
    basins = chunked.rainfall(da.from_array(relief, 16))
    assert basins.dtype == basins.compute().dtype == np.int64
    assert same(basins, ncutws.rainfall(relief))
    assert same(chunked.region_graph(basins).edges, ncutws.region_graph(basins.compute()).edges)
    labels = chunked.watershed(np.float32([[0, 1, 0]]), [[2**40, 0, -5]])
    assert labels.dtype == np.int64 and labels.compute()[0, ::2].tolist() == [2**40, -5]


@given(cases(), seeds)
def test_the_graph_is_that_of_the_whole_array(case, seed):
    relief, lazy, options = case
    basins = ncutws.rainfall(relief, **options)
    image = np.random.default_rng(seed).integers(0, 256, (*relief.shape, 2), np.uint8)
    options |= {"relief": relief, "spacing": (3, 2, 1)[: relief.ndim]}
    expected = ncutws.region_graph(basins, image, **options)
    graph = chunked.region_graph(da.from_array(basins, lazy.chunks), image, **options)
    for name in "edges", "lengths", "areas", "passes":
        assert same(getattr(graph, name), getattr(expected, name)), name
    for name in "centroids", "means", "strengths":
        assert np.allclose(getattr(graph, name), getattr(expected, name), 1e-12, 1e-12), name


@fewer
@given(cases(most=2), seeds)
def test_the_watershed_is_that_of_the_whole_array(case, seed):
    relief, lazy, options = case
    rng = np.random.default_rng(seed)
    markers = rng.integers(-2, 4, relief.shape) * (rng.random(relief.shape) < 0.15)
    markers.flat[0 if options["mask"] is None else options["mask"].argmax()] = 9
    expected = ncutws.watershed(relief, markers, **options)
    assert same(chunked.watershed(lazy, markers, **options), expected)


def test_a_basin_too_large_to_split_is_refused(monkeypatch):
    monkeypatch.setattr("ncutws.dask._zones.MAX_BOX_PIXELS", 3)
    with pytest.raises(ValueError, match="too large to split"):
        chunked.watershed(np.zeros((1, 5), np.float32), [[1, 0, 0, 0, 2]])


@pytest.mark.compiled
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(
    ("shape", "chunks", "spacing"),
    [
        ((90, 101, 3), (23, 37, 1), None),
        ((30, 26), 3, (1, 2)),
        ((20, 45, 41), (9, 21, 18), (3, 1, 1)),
    ],
)
def test_gradient_and_hierarchy_have_no_seams(shape, chunks, spacing, masked):
    image, grid = blobs(shape), shape[:-1] if shape[-1] == 3 else shape
    options = {"spacing": spacing, "mask": blobs(grid, 1) > 110 if masked else None}
    lazy = da.from_array(image, chunks)
    assert same(chunked.gradient(lazy, **options), ncutws.gradient(image, **options))
    tree = chunked.build_hierarchy(lazy, **options)
    expected = ncutws.build_hierarchy(image, method="unfitted", **options)
    assert same(tree.merges, expected.merges) and np.allclose(tree.levels, expected.levels)
    assert same(tree.cut(), expected.cut())
    assert same(tree.cut(20), expected.cut(20))


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: chunked.rainfall(da.full((6, 6), np.nan, chunks=3)), ValueError, "NaN"),
        (lambda: chunked.rainfall(da.ones(5)), ValueError, "dimensions"),
        (lambda: chunked.rainfall(da.ones((0, 5))), ValueError, "empty"),
        (lambda: chunked.rainfall(da.ones((2, 2), dtype=complex)), TypeError, "real"),
        (lambda: chunked.rainfall(da.ones((2, 2)), mask=np.ones((3, 2))), ValueError, "mask has"),
        (lambda: chunked.rainfall(da.ones((2, 2)), mask=np.zeros((2, 2))), ValueError, "mask is"),
        (lambda: chunked.rainfall(da.ones((10**5,) * 2, chunks=-1)), ValueError, "rechunk"),
        (lambda: chunked.rainfall("a.zarr"), TypeError, "read_image"),
        (lambda: chunked.region_graph([[0, 0]]), ValueError, "no region"),
        (lambda: chunked.split_objects([[0, 1, 2]]), ValueError, "threshold"),
        (lambda: chunked.watershed([[1.0, 2]], [[0, 0]]), ValueError, "no markers"),
    ],
)
def test_bad_input(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


@pytest.mark.parametrize(
    "options",
    [
        {"byteorder": ">"},
        {"compression": "zlib", "tile": (16, 16)},
        {"compression": "lzw", "rowsperstrip": 5, "extratags": [(274, 3, 1, 6)]},
        {"imagej": True, "metadata": {"axes": "CYX"}},
    ],
)
def test_a_tiff_is_read_lazily_as_it_is_in_memory(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", blobs((5, 40, 50)).astype(np.uint16), **options)
    lazy = chunked.read_picture(tmp_path / "a.tif", chunk=16)
    expected = ncutws.io.read_picture(tmp_path / "a.tif")
    assert lazy.pixels.npartitions > 1 and lazy.channel_axis == expected.channel_axis
    assert same(lazy.pixels, expected.pixels)


def test_ome_zarr_gives_its_finest_level_with_channels_and_spacing(tmp_path):
    group, stack = zarr.open_group(tmp_path / "a.zarr"), blobs((1, 2, 5, 12, 14))
    group.create_array("0", data=stack)
    group.create_array("1", data=stack[..., ::2, ::2])
    scale = [{"type": "scale", "scale": [1, 1, 2, 0.5, 0.5]}]
    levels = [{"path": path, "coordinateTransformations": scale} for path in "01"]
    group.attrs["ome"] = {
        "multiscales": [{"axes": [{"name": n} for n in "tczyx"], "datasets": levels}]
    }
    picture = chunked.read_picture(tmp_path / "a.zarr")
    assert same(picture.pixels, np.moveaxis(stack[0], 0, -1))
    assert picture.options == {"mask": None, "channel_axis": -1, "spacing": (2, 0.5, 0.5)}


def test_zarr_is_written_whole_or_not_at_all(tmp_path):
    labels = da.from_array(np.arange(63).reshape(7, 9), ((1, 4, 2), (5, 4)))
    chunked.write_zarr(tmp_path / "a.zarr", labels)
    with pytest.raises(FileExistsError, match="overwrite"):
        chunked.write_zarr(tmp_path / "a.zarr", labels)
    with pytest.raises(FileExistsError, match="no Zarr store"):
        chunked.write_zarr(tmp_path, labels, overwrite=True)
    with pytest.raises(ValueError, match="NaN"):
        chunked.write_zarr(tmp_path / "a.zarr", chunked.gradient(labels * np.nan), overwrite=True)
    chunked.write_zarr(
        tmp_path / "a.zarr", chunked.read_image(tmp_path / "a.zarr") + 1, overwrite=True
    )
    assert os.listdir(tmp_path) == ["a.zarr"]
    assert same(zarr.open(tmp_path / "a.zarr", mode="r")["0"], labels + 1)


@pytest.mark.compiled
@pytest.mark.parametrize("shape", [(60, 70, 3), (20, 30, 35)])
@pytest.mark.parametrize("name", ["a.tif", "a.zarr"])
def test_the_command_reaches_it(tmp_path, shape, name, capsys):
    image = blobs(shape)
    (tifffile.imwrite if name == "a.tif" else zarr.save)(tmp_path / name, image)
    arguments = ["segment", str(tmp_path), "-o", str(tmp_path), "-n", "5", "--chunk", "16"]
    assert main(arguments) == main(arguments) == 0 and "1 already done" in capsys.readouterr().out
    labels = zarr.open(tmp_path / "a.labels.zarr", mode="r")["0"]
    assert same(labels, ncutws.segment(image, 5, method="unfitted"))
    assert ncutws.io.read_image(tmp_path / "a.overlay.jpg").ndim == 3
    assert main([*arguments, "--method", "gpb"]) == 1


@pytest.mark.compiled
def test_a_cluster_that_loses_a_worker_gives_the_same_result(tmp_path):
    distributed = pytest.importorskip("distributed")
    image, flag, main_process = blobs((120, 160)), tmp_path / "killed", os.getpid()
    tifffile.imwrite(tmp_path / "a.tif", image, compression="zlib", tile=(32, 32))
    expected = ncutws.rainfall(image)

    def read(block, block_id=None):
        if block_id == (1, 2) and not flag.exists():
            assert os.getpid() != main_process
            flag.write_text(str(os.getpid()))
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return block

    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        with distributed.Client(cluster) as client:
            before = set(client.run(os.getpid).values())
            relief = da.from_array(image, 40).map_blocks(read, meta=image[:0, :0])
            basins = chunked.rainfall(relief)
            chunked.write_zarr(tmp_path / "basins.zarr", basins)
            assert int(flag.read_text()) in before
            assert same(zarr.open(tmp_path / "basins.zarr", mode="r")["0"], expected)
            assert same(chunked.region_graph(basins).edges, ncutws.region_graph(expected).edges)
            markers = np.where(np.arange(image.size).reshape(image.shape) % 501, 0, image)
            assert same(
                chunked.watershed(da.from_array(image, 120), markers),
                ncutws.watershed(image, markers),
            )
        tasks = cluster.scheduler.n_tasks
        arguments = ["segment", tmp_path / "a.tif", "-o", tmp_path, "--chunk", 64]
        assert main([*map(str, arguments), "--scheduler", cluster.scheduler_address]) == 0
        assert cluster.scheduler.n_tasks > tasks
    labels = zarr.open(tmp_path / "a.labels.zarr", mode="r")["0"]
    assert same(labels, ncutws.segment(image, method="unfitted"))


@pytest.mark.compiled
def test_a_chunked_hierarchy_is_saved_as_one_in_memory_is(tmp_path):
    image = blobs((60, 70))
    expected = ncutws.build_hierarchy(image, method="unfitted")
    expected.save(tmp_path / "small.npz")
    chunked.build_hierarchy(da.from_array(image, 25)).save(tmp_path / "large.npz")
    tifffile.imwrite(tmp_path / "a.tif", image)
    assert main(["segment", str(tmp_path), "-o", str(tmp_path), "--dask", "--hierarchy"]) == 0
    for name in "small.npz", "large.npz", "a.hierarchy.npz":
        for kind in ncutws.Hierarchy, chunked.ChunkedHierarchy:
            tree = kind.load(tmp_path / name)
            assert same(tree.cut(7), expected.cut(7)) and same(tree.cut(), expected.cut())
            assert same(tree.tree.parents, expected.tree.parents)


@fewer
@given(cases(), st.sampled_from([1, -3, 10**12]), st.sampled_from([1, 2.5]))
def test_the_table_and_the_graph_of_any_labels(case, factor, step):
    relief, lazy, _ = case
    labels, spacing = lazy.astype(np.int64) * factor, (step, 0.5, 1)[: relief.ndim]
    image = np.random.default_rng(0).random((*relief.shape, 2))
    whole = ncutws.region_table(labels.compute(), image, spacing=spacing)
    table = chunked.region_table(labels, image, spacing=spacing)
    assert list(table) == list(whole)
    for name in table.keys() - {"orientation"}:
        np.testing.assert_allclose(table[name], whole[name], atol=1e-6, err_msg=name)
    if relief.any():
        ours, theirs = (m.region_graph(labels, spacing=spacing) for m in (chunked, ncutws))
        for name in "labels", "values", "edges", "contact_areas", "centroids":
            np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)


@fewer
@given(cases(), st.sampled_from([1, 2.5]))
def test_distances_and_objects_are_those_of_the_whole(case, step):
    relief, lazy, options = case
    spacing = (step, 1, 1)[: relief.ndim]
    for name, more in (
        ("distance_transform", {}),
        ("split_objects", {"connectivity": options["connectivity"]}),
    ):
        whole = getattr(ncutws, name)(relief > 0, spacing=spacing, **more)
        assert same(getattr(chunked, name)(lazy > 0, spacing=spacing, **more), whole)


@pytest.mark.compiled
@pytest.mark.parametrize("shape", [(200, 230), (40, 50, 60)])
def test_objects_wider_than_a_chunk(shape):
    mask = blobs(shape) > 125
    mask[:120, :120] = True
    mask[-1] = False
    assert same(chunked.split_objects(da.from_array(mask, 17)), ncutws.split_objects(mask))


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("shape", "radius", "spacing"),
    [
        ((330, 300), 9, None),
        ((330, 300), 4, (1, 1.3)),
        ((700, 650), 24, None),
        ((24, 250, 90), 9, (2, 1, 1)),
    ],
)
def test_nuclei_are_those_of_the_whole(shape, radius, spacing):
    image, _ = nuclei(shape, radius, spacing)
    mask = np.broadcast_to(np.arange(shape[-1]) > 20, shape) if radius == 4 else None
    whole = ncutws.segment_nuclei(image, spacing=spacing, mask=mask)
    lazy = da.from_array(image, (11, 101, 101)[-len(shape) :])
    assert whole.max() > 10 and same(
        chunked.segment_nuclei(lazy, spacing=spacing, mask=mask), whole
    )


def test_a_least_size_in_chunks():
    image = blobs((30, 30))
    whole = ncutws.segment(image, level=0, method="unfitted", min_size=60)
    assert same(chunked.segment(da.from_array(image, 11), level=0, min_size=60), whole)
