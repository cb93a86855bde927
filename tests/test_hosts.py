"""The library inside other people's programs: threads, forks, locked-down installs, long lives."""

import ast
import gc
import importlib.util
import json
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import textwrap
import threading
import tracemalloc
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from host_calls import CALLS, EXTRA_CALLS, digest, scene

import ncutws
from ncutws._core import memory
from ncutws._core import threads as _threads
from ncutws._core.threads import _process, parallel_map, using_workers

pytestmark = pytest.mark.compiled
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, /proc and affinity")

PACKAGE = Path(ncutws.__file__).parent
NAMES = [*CALLS, *filter(importlib.util.find_spec, EXTRA_CALLS)]
PATIENCE = 900  # seconds: only a hang takes this long


@pytest.fixture(scope="module")
def serial():
    with using_workers(1):
        return {name: digest(name) for name in NAMES}


def python(script, root=PACKAGE.parent, **environment):
    """Run a script in a fresh interpreter, and return its last line as JSON."""
    path = os.pathsep.join([str(root), str(Path(__file__).parent)])
    command = [sys.executable, "-c", f"import json, os, sys\n{textwrap.dedent(script)}"]
    settings = {**os.environ, "PYTHONPATH": path, **environment}
    settings = {name: str(value) for name, value in settings.items() if value is not None}
    result = subprocess.run(
        command, env=settings, cwd=root, capture_output=True, text=True, timeout=PATIENCE
    )
    assert result.returncode == 0 and not result.stderr, result.stderr
    return json.loads(result.stdout.splitlines()[-1])


def copy_package(folder):
    shutil.copytree(PACKAGE, folder / "ncutws", ignore=shutil.ignore_patterns("__pycache__"))
    return folder / "ncutws"


def test_eight_threads_get_the_serial_result(serial):
    names = [name for name in NAMES for _ in range(3)] + NAMES * 2
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        filters = list(warnings.filters)
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(digest, names, timeout=PATIENCE)) == [serial[n] for n in names]
        assert warnings.filters == filters


def test_eight_threads_may_make_the_first_calls(serial):
    script = f"""
        from concurrent.futures import ThreadPoolExecutor
        from host_calls import digest
        print(json.dumps(list(ThreadPoolExecutor(8).map(digest, {list(CALLS)}))))
    """
    assert python(script) == [serial[name] for name in CALLS]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", [pytest.param("fork", marks=linux), "spawn"])
def test_children_of_a_busy_parent_get_the_serial_result(serial, method):
    stop = threading.Event()

    def keep_busy():
        while not stop.is_set():
            digest("segment"), digest("ncut")

    for name in NAMES:  # so that there are pools to inherit
        digest(name)
    with ThreadPoolExecutor(1) as threads:
        busy = threads.submit(keep_busy)
        try:
            pool = multiprocessing.get_context(method).Pool(2)
        finally:
            stop.set()
        busy.result()
    with pool:
        assert pool.map_async(digest, NAMES).get(PATIENCE) == list(serial.values())


@linux
def test_a_fork_while_another_thread_compiles(serial):
    script = """
        import multiprocessing, threading, time, warnings
        from numba.core.compiler_lock import global_compiler_lock
        import ncutws.basins
        from host_calls import digest
        warnings.simplefilter("ignore", DeprecationWarning)
        held = threading.Event()
        def compile_slowly():
            with global_compiler_lock:
                held.set()
                time.sleep(0.3)
        threading.Thread(target=compile_slowly).start()
        held.wait()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(json.dumps(pool.apply_async(digest, ["graph"]).get(120)))
    """
    assert python(script) == serial["graph"]


def test_a_thread_may_outlive_the_main_one(serial):
    script = """
        import threading
        from host_calls import digest
        digest("graph")
        def serve():
            threading.main_thread().join()
            print(json.dumps(digest("graph")))
        threading.Thread(target=serve).start()
    """
    assert python(script) == serial["graph"]


@linux
@pytest.mark.parametrize("limit", ["workers", "affinity"])
def test_one_core_means_one_thread_and_leaves_the_host_alone(serial, limit):
    script = f"""
        import multiprocessing, threading, time
        if {limit == "affinity"}:
            os.sched_setaffinity(0, {{min(os.sched_getaffinity(0))}})
        import numpy, scipy.linalg
        from host_calls import CALLS, digest
        from ncutws._core.threads import using_workers
        from threadpoolctl import threadpool_info
        def blas():
            return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
        before, state = blas(), numpy.random.get_state()[1].tolist()
        time.sleep(0.5)  # BLAS's threads spin for a moment after they start
        elsewhere = time.process_time() - time.thread_time()
        with using_workers({1 if limit == "workers" else None}):
            results = [digest(name) for name in CALLS]
        print(json.dumps({{
            "results": results,
            "threads": [thread.name for thread in threading.enumerate()],
            "idle": time.process_time() - time.thread_time() - elsewhere < 0.02,
            "unchanged": [blas() == before, numpy.random.get_state()[1].tolist() == state],
            "start method": multiprocessing.get_start_method(allow_none=True),
        }}))
    """
    assert python(script) == {
        "results": [serial[name] for name in CALLS],
        "threads": ["MainThread"],
        "idle": True,
        "unchanged": [True, True],
        "start method": None,
    }


def test_a_thousand_calls_leak_neither_memory_nor_threads(serial):
    image = scene(24, 32)
    relief = ncutws.gradient(image)
    calls = [
        lambda: ncutws.segment(image),
        lambda: ncutws.segment_ncut(image, max_depth=1),
        lambda: ncutws.watershed(relief),
        lambda: ncutws.stochastic_watershed(relief, 5),
        lambda: ncutws.draw.outlines(image, ncutws.rainfall(relief)),
    ]

    def held_after(rounds):
        for call in calls * rounds:
            call()
        for name in NAMES:
            digest(name)
        gc.collect()
        files = len(os.listdir("/proc/self/fd")) if sys.platform == "linux" else 0
        others = sum(not thread.name.startswith("ncutws_") for thread in threading.enumerate())
        return np.array([tracemalloc.get_traced_memory()[0], files, others])

    held_after(1)
    tracemalloc.start()
    try:
        grown, files, threads = np.diff([held_after(rounds) for rounds in (10, 200, 200)], axis=0).T
    finally:
        tracemalloc.stop()
    # A leak shows in both runs. A table that doubles, such as Dask's cache of keys, shows in one.
    assert grown.min() < 100_000 and files.sum() <= 0 and threads.sum() <= 0
    assert (
        sum(thread.name.startswith("ncutws_") for thread in threading.enumerate()) <= os.cpu_count()
    )


def test_a_call_keeps_nothing_while_other_callers_fill_the_pool():
    image, release = scene(400, 420).copy(), threading.Event()
    _process.offer(lambda: release.wait(PATIENCE), os.cpu_count())
    try:
        with using_workers(2):
            arrays = [image, ncutws.gradient(image), *parallel_map(np.zeros, [1, 2])]
        watched = list(map(weakref.ref, arrays))
        del image, arrays
        assert [array() is None for array in watched] == [True] * 4
    finally:
        release.set()


def test_an_install_with_nowhere_to_write(tmp_path):
    package = copy_package(tmp_path)
    # A file where a folder is wanted stops root too, which permissions do not.
    for folder in [path.parent for path in package.rglob("__init__.py")]:
        (folder / "__pycache__").touch()
    home = package / "__pycache__/home"
    files = set(tmp_path.rglob("*"))
    script = """
        import ncutws
        print(json.dumps([ncutws.__file__, ncutws.rainfall([[0, 1, 0.0]]).tolist()]))
    """
    found = python(script, tmp_path, HOME=home, XDG_CACHE_HOME=home, NUMBA_CACHE_DIR=None)
    assert found == [str(package / "__init__.py"), [[1, 1, 2]]]
    assert set(tmp_path.rglob("*")) == files


def test_an_upgrade_never_runs_stale_code(tmp_path):
    kernels = copy_package(tmp_path) / "basins/_kernels"
    helper = "from ncutws._core.jit import inline\n@inline\ndef value():\n    return {}\n"
    (kernels / "caller.py").write_text(
        "from ncutws._core.jit import kernel\nfrom ncutws.basins._kernels.helper import value\n"
        "@kernel\ndef call(x):\n    return x + value()\n"
    )

    def install(value):
        (kernels / "helper.py").write_text(helper.format(value))
        os.utime(kernels / "helper.py", (0, 0))  # as reproducible builds have it

    def run(between=""):
        script = f"""
            from ncutws.basins._kernels.caller import call
            {between}
            print(json.dumps([call(0), len(call.stats.cache_hits)]))
        """
        return python(script, tmp_path, PYTHONDONTWRITEBYTECODE=1, NUMBA_CACHE_DIR=None)

    install(1)
    assert [run(), run()] == [[1, 0], [1, 1]]
    install(2)
    # This one is upgraded while it runs, and must not file its old code under the new version.
    assert run(f"open({str(kernels / 'helper.py')!r}, 'w').write({helper.format(3)!r})") == [2, 0]
    assert run() == [3, 0]
    (entry,) = kernels.glob("__pycache__/caller.*.nbc")
    entry.write_bytes(entry.read_bytes()[:100])
    assert run() == [3, 0]


def test_kernels_import_only_what_their_cache_follows():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if not isinstance(node, ast.ImportFrom) or not node.module.startswith("ncutws"):
                continue
            if "_kernels" in str(path.relative_to(PACKAGE)):
                followed = node.module == "ncutws._core.jit" or "._kernels" in node.module
                assert followed and node.col_offset == 0, path
            else:
                assert node.module != "ncutws._core.jit", f"{path} compiles outside _kernels"


@pytest.mark.parametrize(
    "move",
    [
        "del numba.core.caching.Cache._load_overload",
        "del numba.core.runtime.rtsys",
        "del numba.core.caching.CacheImpl.filename_base",
        "del numba.core.compiler_lock.global_compiler_lock",
        "del numba.core.cpu._options_mixin._nrt, numba.core.cpu._options_mixin.no_cfunc_wrapper",
    ],
)
def test_it_works_when_a_private_name_of_numba_moves(move):
    script = f"""
        import numba, numpy
        numba.njit(lambda: 1)()
        {move}
        from ncutws.basins import find_borders
        print(json.dumps(find_borders(numpy.int32([[1, 2, 3]]), 3).edges.tolist()))
    """
    assert python(script) == [[0, 1], [1, 2]]


@pytest.mark.parametrize("name", ["_adj", "_node", "_atlas", "_nodes"])
def test_the_drop_in_works_when_a_private_name_of_networkx_moves(tmp_path, name):
    import networkx

    unused = shutil.ignore_patterns("__pycache__", "tests")
    shutil.copytree(Path(networkx.__file__).parent, tmp_path / "networkx", ignore=unused)
    for path in tmp_path.rglob("*.py"):
        path.write_bytes(re.sub(rb"\b%s\b" % name.encode(), b"_moved", path.read_bytes()))
    script = f"""
        sys.path.insert(0, {str(tmp_path)!r})
        import numpy
        from ncutws.skimage import graph
        labels, image = numpy.array([[0, 1, 2]]), numpy.array([[[0] * 3, [1] * 3, [9] * 3]])
        rag = graph.rag_mean_color(image, labels)
        print(json.dumps([len(rag[1]), graph.cut_threshold(labels, rag, 5).tolist()]))
    """
    assert python(script) == [2, [[0, 0, 1]]]


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/a/b", {"a/cpu.max": "100000 100000", "a/b/cpu.max": "max 100000"}, 1),
        (
            "3:cpu,cpuacct:/x",
            {"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"},
            3,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_threads_stay_within_a_cpu_quota(tmp_path, monkeypatch, groups, files, cores):
    for name, text in {"../../../proc/self/cgroup": groups, **files}.items():
        path = (tmp_path / "sys/fs/cgroup" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(_threads, "cpu_quota", lambda read=_threads.cpu_quota: read(str(tmp_path)))
    assert _threads.worker_count() == (cores or 64)


def test_scratch_memory_is_used_again_only_when_its_last_view_is_gone():
    view = memory.empty((300, 400), np.float32)[5:].T.view(np.int32)
    address = view.ctypes.data - 5 * 1600
    other = memory.empty((300, 400), np.float32)
    assert not np.shares_memory(view, other)
    view[:] = 7
    del other, view
    again = memory.zeros(120_001, np.int32)
    assert again.ctypes.data == address and not again.any()


def test_blas_is_limited_and_restored_by_whichever_thread():
    script = """
        import numpy
        from concurrent.futures import ThreadPoolExecutor
        from ncutws._core.threads import serial_blas
        from threadpoolctl import threadpool_info
        def count():
            return max(pool["num_threads"] for pool in threadpool_info())
        other, seen = ThreadPoolExecutor(1), [count()]
        with serial_blas():
            seen.append(count())
        other.submit((first := serial_blas()).__enter__).result()
        seen.append(count())
        with serial_blas():
            other.submit(first.__exit__, None, None, None).result()
            seen.append(count())
        print(json.dumps([*seen, count()]))
    """
    before, *during, after = python(script)
    assert during == [1, 1, 1] and after == before
