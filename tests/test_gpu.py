"""A GPU gives what the processor gives. Without one, these run on `simulated_gpu`."""

import contextlib
import pickle
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
import simulated_gpu
from hypothesis import given, settings
from hypothesis import strategies as st
from naive import core as naive
from numpy.testing import assert_allclose, assert_array_equal
from scenes import random_graph
from simulated_gpu import state

import ncutws
from ncutws import graph
from ncutws._core import device
from ncutws.cli.demo import still_life
from ncutws.testing import assert_same_partition
from ncutws.testing.strategies import grids, label_images, markers, masked_reliefs, seeds


def has_gpu():
    with contextlib.suppress(AttributeError, RuntimeError):
        return simulated_gpu.real.cuda.runtime.getDeviceCount() > 0
    return False


IS_REAL = has_gpu()
simulated = pytest.mark.skipif(IS_REAL, reason="looks into the stand-in")
few = settings(max_examples=60 if IS_REAL else 15)
spacings = st.sampled_from([None, (1, 1, 1.3), (2.5, 1, 1)])


@pytest.fixture(scope="module", autouse=True)
def cupy():
    with (
        contextlib.nullcontext(simulated_gpu.real) if IS_REAL else simulated_gpu.simulating() as xp
    ):
        # Small inputs then take the paths of large ones.
        rounds = mock.patch("ncutws.graph._cuda._FEW_EDGES", 2)
        with rounds, mock.patch("ncutws._core._cuda._PART", 5):
            yield xp


@pytest.fixture
def large():
    with contextlib.nullcontext() if IS_REAL else simulated_gpu.on_processor():
        yield


def up(value):
    return sys.modules["cupy"].asarray(value) if isinstance(value, np.ndarray) else value


def on_both(function, *given, **options):
    """The results on the GPU, where they must have stayed, and on the processor."""
    inputs = [*map(up, given)], {name: up(value) for name, value in options.items()}
    found = function(*inputs[0], **inputs[1])
    for sent, kept in zip(
        [*given, *options.values()], [*inputs[0], *inputs[1].values()], strict=True
    ):
        assert_array_equal(device.to_host(kept), sent)
    return found, function(*given, **options)


def assert_alike(found, expected, tolerance=1e-9):
    if isinstance(expected, ncutws.RegionGraph):
        found, expected = vars(found), vars(expected)
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        for name in expected:
            assert_alike(found[name], expected[name], tolerance)
    elif expected is None:
        assert found is None
    elif expected.dtype.kind == "f":
        assert_allclose(found.get(), expected, tolerance, tolerance, strict=True)
    else:
        assert_array_equal(found.get(), expected, strict=True)


def fitted(spacing, shape):
    return spacing and spacing[-len(shape) :]


@few
@given(masked_reliefs(dtypes=(np.float32, np.uint8, np.int64)), st.integers(1, 3))
def test_rainfall_equals_the_reference(case, connectivity):
    (relief, mask), connectivity = case, min(connectivity, case[0].ndim)
    found, expected = on_both(ncutws.rainfall, relief, mask=mask, connectivity=connectivity)
    assert_alike(found, expected)
    assert_array_equal(found.get(), naive.rainfall(relief, mask, connectivity))


@few
@given(
    masked_reliefs(),
    st.integers(1, 3),
    st.sampled_from([0, 0.7, 2]),
    spacings,
    st.sampled_from(["u1", "f4", "f8"]),
)
def test_gradient(case, channels, sigma, spacing, dtype):
    image = np.stack([np.roll(case[0], shift) for shift in range(channels)], axis=-1).astype(dtype)
    options = {"mask": case[1], "channel_axis": -1, "spacing": fitted(spacing, case[0].shape)}
    found, expected = on_both(ncutws.gradient, image, sigma, **options)
    assert_alike(found, expected, 1e-4)


def test_a_flat_image_has_no_gradient_at_all():
    assert not ncutws.gradient(up(np.full((5, 6, 3), 0.37, np.float32)), 1.3).get().any()


@settings(max_examples=40)
@given(masked_reliefs(dtypes=(np.float32, np.uint8)), st.integers(1, 3), spacings, st.data())
def test_watershed(case, connectivity, spacing, data):
    (relief, mask), lines = case, data.draw(st.booleans())
    marks = data.draw(markers(relief.shape, mask) | st.none())
    options = {
        "connectivity": min(connectivity, relief.ndim),
        "spacing": fitted(spacing, relief.shape),
    }
    assert_alike(*on_both(ncutws.watershed, relief, marks, mask=mask, lines=lines, **options))


@few
@given(seeds)
def test_graphs_are_spanned_and_flooded_alike(seed):
    edges, weights, nodes = random_graph(seed)
    marked = np.random.default_rng(seed).integers(-15, 4, nodes, np.int32).clip(0)
    there = device.on_either_device("edges")
    assert_alike(*on_both(there(graph.single_linkage), edges, weights, nodes))
    (owners, pools, water), expected = on_both(there(graph.spread_labels), edges, weights, marked)
    assert_alike(owners, expected.owners)
    assert_alike(water, expected.water)
    assert_same_partition(pools.get(), expected.pools)


@few
@given(masked_reliefs(), st.integers(1, 3), spacings, seeds, st.booleans())
def test_region_graph(case, connectivity, spacing, seed, is_measured):
    (relief, mask), rng = case, np.random.default_rng(seed)
    labels = ncutws.rainfall(relief) if seed % 2 else rng.choice([3, 4, 9, 1000], relief.shape)
    image, heights = (
        (rng.integers(0, 256, (*relief.shape, 2), np.uint8), relief)
        if is_measured
        else (None, None)
    )
    options = {
        "connectivity": min(connectivity, relief.ndim),
        "spacing": fitted(spacing, relief.shape),
    }
    assert_alike(*on_both(ncutws.region_graph, labels, image, relief=heights, mask=mask, **options))


@few
@given(label_images(), spacings, seeds)
def test_region_table(labels, spacing, seed):
    image = np.random.default_rng(seed).random(labels.shape, np.float32) if seed % 2 else None
    found, expected = on_both(
        ncutws.region_table, 2 * labels - 2, image, spacing=fitted(spacing, labels.shape)
    )
    if "orientation" in expected:  # rounding turns a round region any way
        is_long = expected["axis_major_length"] > 1.001 * expected["axis_minor_length"]
        turns = found.pop("orientation").get() - expected.pop("orientation")
        assert_allclose(np.sin(turns[is_long]), 0, atol=1e-6)
    assert_alike(found, expected, 1e-6)


@few
@given(grids, spacings, seeds, st.sampled_from([0, 0.02, 0.3, 1]), st.sampled_from([2, 160]))
def test_distances_and_objects(shape, spacing, seed, holes, reach):
    mask, spacing = np.random.default_rng(seed).random(shape) >= holes, fitted(spacing, shape)
    with mock.patch.multiple("ncutws.features._cuda", REACH=reach, _ENVELOPE_VALUES=30):
        assert_alike(*on_both(ncutws.distance_transform, mask, spacing=spacing), 1e-6)
    assert_alike(*on_both(ncutws.split_objects, mask * np.uint8(255), spacing=spacing))


@pytest.mark.parametrize(
    "options", [{}, {"method": "unfitted"}, {"method": "ncut"}, {"detail": 0.05}]
)
def test_segment_and_the_hierarchy(large, options, tmp_path):
    image = still_life()[::14, ::14].copy()
    image[3, 3], mask = 0, np.arange(image.shape[1]) > np.ones(image.shape[:2])
    found, expected = on_both(ncutws.build_hierarchy, image, mask=mask, **options)
    assert_alike(found.cut(3, min_size=4), expected.cut(3, min_size=4))
    assert_array_equal(found.ucm(), found.to_host().ucm())
    assert_array_equal(found.contour_map(), pickle.loads(pickle.dumps(found)).contour_map())
    assert_array_equal(found.nodes.areas, found.to_host().nodes.areas)
    found.save(tmp_path / "tree.npz")
    assert_alike(found.basins, ncutws.Hierarchy.load(tmp_path / "tree.npz").basins)


def test_outliers_alpha_and_thick_slices():
    rng = np.random.default_rng(0)
    stack = rng.normal(100, 2, (4, 16, 16)).astype(np.float32)
    stack[1, 4:11, 5:12] += 60
    stack[2, 1, 1] = 1e6
    assert_alike(*on_both(ncutws.segment, stack, 2, spacing=(4, 1, 1)))
    bands = np.stack([stack[1], 1000 * stack[2]], axis=-1)
    assert_alike(*on_both(ncutws.segment, bands, 2, channel_axis=-1))
    rgba = np.dstack([stack[1]] * 3 + [np.tri(16, k=8) * 255]).astype(np.uint8)
    assert_alike(*on_both(ncutws.gradient, rgba), 1e-5)


def test_what_the_host_does_comes_back_too():
    relief = np.random.default_rng(0).random((6, 7))
    assert_alike(*on_both(ncutws.rainfall, relief, periodic=True))
    assert_alike(*on_both(ncutws.region_graph, ncutws.rainfall(relief), periodic=(True, False)))
    found, expected = on_both(ncutws.build_hierarchy, relief, contours=relief)
    assert_alike(found.cut(2), expected.cut(2))


def test_a_hierarchy_keeps_its_own_basins():
    basins = up(np.int32([[1, 2, 3]]))
    tree = ncutws.Hierarchy(basins, up(np.int32([[1, 2], [0, 1]])), [0.2, 0.7])
    basins[...] = 1
    assert tree.cut(2).get().tolist() == [[1, 2, 2]]


def blobs(shape, seed=0):
    noise = np.random.default_rng(seed).random(shape, np.float32)
    return ncutws.gradient(noise, 3, channel_axis=None)


@pytest.mark.compiled
@pytest.mark.parametrize("shape", [(700, 900), (50, 70, 90)])
def test_large_inputs(large, shape):
    relief, rng = blobs(shape), np.random.default_rng(0)
    marks, mask = rng.integers(-4000, 9, shape).clip(0), relief > np.median(relief)
    assert_alike(*on_both(ncutws.rainfall, relief))
    assert_alike(*on_both(ncutws.watershed, relief, marks))
    assert_alike(*on_both(ncutws.watershed, (relief / relief.max() * 40).astype(np.uint8), marks))
    assert_alike(*on_both(ncutws.region_graph, ncutws.rainfall(relief), relief, relief=relief))
    assert_alike(*on_both(ncutws.split_objects, mask))
    assert_alike(*on_both(ncutws.distance_transform, marks != 8), 1e-6)
    first, second = (ncutws.region_table(up(mask * 1), up(relief)) for _ in range(2))
    assert_alike(first, ncutws.region_table(mask * 1, relief), 1e-7)
    assert all((first[name] == second[name]).all() for name in first)


@pytest.mark.compiled
@pytest.mark.parametrize("method", ["default", "unfitted"])
def test_a_large_picture_gets_the_same_regions(large, method):
    image = np.kron(still_life(), np.ones((4, 4, 1), np.uint8))
    found, expected = on_both(ncutws.segment, image, 7, method=method)
    assert ncutws.metrics.region_scores([found.get()], [[expected]]).covering.ods > 0.99


@simulated
@pytest.mark.compiled
def test_only_small_tables_come_to_the_host(large):
    relief = blobs((900, 1000))
    marks = np.random.default_rng(0).integers(-9000, 9, relief.shape).clip(0)
    relief, marks, image = map(up, (relief, marks, np.kron(still_life(), np.ones((9, 9, 1), "u1"))))
    for call, pixels in (
        (lambda: ncutws.watershed(relief, marks), relief.size),
        (lambda: ncutws.region_graph(ncutws.rainfall(relief), relief, relief=relief), 100),
        (lambda: ncutws.segment(image), image.size),
    ):
        state.downloads.clear()
        call()
        assert 0 < max(state.downloads) < pixels


@simulated
def test_work_follows_the_device_and_stream_of_the_caller(cupy):
    with cupy.cuda.Device(1):
        relief = up(np.eye(4))
    state.launches.clear()
    with cupy.cuda.Stream(5):
        assert ncutws.watershed(relief).device.id == 1
    assert state.launches == {(1, 5)}
    with pytest.raises(ValueError, match="relief is on GPU 1, mask is on GPU 0"):
        ncutws.rainfall(relief, mask=up(np.eye(4)))


def test_tensors_give_tensors(monkeypatch):
    image = np.random.default_rng(0).random((6, 7), np.float32)
    if IS_REAL:
        torch = pytest.importorskip("torch")
        tensor = torch.tensor(image, device="cuda", requires_grad=True)
    else:
        monkeypatch.setitem(sys.modules, "torch", torch := simulated_gpu.torch)
        tensor = torch.Tensor(up(image))
    state.launches.clear()
    labels, tree = ncutws.rainfall(tensor), ncutws.build_hierarchy(tensor, method="unfitted")
    regions = ncutws.region_graph(labels, tensor)
    results = labels, tree.cut(2, min_size=2), regions.edges, ncutws.region_table(labels)["area"]
    assert all(isinstance(each, torch.Tensor) and each.is_cuda for each in results)
    assert_array_equal(labels.cpu().numpy(), ncutws.rainfall(image))
    assert ncutws.normalized_cut(regions.to_host()).shape == image.shape
    assert IS_REAL or state.launches == {(0, 9)}


def test_numpy_input_stays_on_the_host():
    with mock.patch("ncutws._core.gpu.launch", side_effect=AssertionError):
        assert type(ncutws.watershed(np.eye(4))) is np.ndarray


def test_bad_input_is_named():
    relief = up(np.eye(4))
    with pytest.raises(ValueError, match="relief is on GPU 0, markers is on the host"):
        ncutws.watershed(relief, np.eye(4))
    with pytest.raises(ValueError, match="relief contains NaN"):
        ncutws.rainfall(up(np.full((2, 2), np.nan)))
    with pytest.raises(ValueError, match=r"mask has shape \(2, 2\)"):
        ncutws.rainfall(relief, mask=up(np.eye(2)))
    with pytest.raises(TypeError, match=r"relief is on a GPU.*copy it to NumPy"):
        ncutws.stochastic_watershed(relief)
    with pytest.raises(TypeError, match=r"graph.to_host\(\)"):
        ncutws.normalized_cut(ncutws.region_graph(ncutws.rainfall(relief)))
    with pytest.raises(TypeError, match=r"tree.to_host\(\)"):
        ncutws.io.to_html(ncutws.build_hierarchy(relief), np.eye(4))


def test_too_little_memory_is_named(cupy, monkeypatch):
    relief = up(np.zeros((1000, 1000), np.uint8))
    with contextlib.ExitStack() as stack:
        if IS_REAL:
            (pool := cupy.get_default_memory_pool()).free_all_blocks()
            stack.callback(pool.set_limit, pool.get_limit())
            pool.set_limit(pool.total_bytes() + 1000)
        monkeypatch.setattr(state, "room", 1_000_000)
        with pytest.raises(MemoryError, match=r"GPU 0 has too little.*\(1000, 1000\)"):
            ncutws.rainfall(relief)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "ncutws._core.gpu")
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    with pytest.raises(ImportError, match=r"ncutws\[cuda\]"):
        ncutws.rainfall(up(np.eye(4)))


@simulated
@pytest.mark.compiled
@pytest.mark.skipif(simulated_gpu.real is None, reason="needs the cuda extra")
def test_every_kernel_that_ran_above_compiles_for_cuda():
    """The simulator types nothing. NVIDIA's compiler needs no device."""
    ncutws.rainfall(up(np.eye(4)))
    script = """if True:
        import importlib, os, pickle, sys, types
        del os.environ["NUMBA_ENABLE_CUDASIM"]
        from ncutws._core import gpu
        from numba.cuda import compile_ptx, dispatcher
        dispatcher.get_current_device = lambda: types.SimpleNamespace(compute_capability=(9, 0))
        for ((module, name), _), example in pickle.load(sys.stdin.buffer).items():
            entry = gpu.compiled(getattr(importlib.import_module(module), name))
            signature = tuple(map(entry.typeof_pyval, (1, example)))
            code, _ = compile_ptx(entry.py_func, signature, cc=(9, 0))
            print(name, ".entry" in code)
    """
    result = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(state.examples), capture_output=True
    )
    assert result.returncode == 0, result.stderr.decode()
    assert result.stdout.decode().count("True") == len(state.examples)
