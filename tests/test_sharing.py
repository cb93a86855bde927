"""Work that many threads share gives what one thread gives, on graphs rich in ties."""

import contextlib
import threading
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scenes import random_graph

import ncutws
from ncutws import graph
from ncutws._core import grouping, threads
from ncutws._core.threads import parallel_map, using_workers
from ncutws.graph import _large_linkage
from ncutws.testing import assert_same_partition
from ncutws.testing.strategies import markers, masked_reliefs, seeds

workers = st.integers(3, 9)


@contextlib.contextmanager
def sharing(count):
    """As if the input were large."""
    with mock.patch.multiple(threads, _MANY_ITEMS=1, _LEAST_SHARE=1), using_workers(count):
        yield


@given(seeds, workers)
def test_the_spanning_forest_and_its_sums(seed, count):
    edges, weights, nodes = random_graph(seed)
    values = np.random.default_rng(seed).random(nodes)

    def results():
        kept = graph.single_linkage(edges, weights, nodes)
        sides = graph.side_sums(graph.merge_roots(edges[kept], nodes), values)
        return (
            kept,
            np.sort(sides, axis=0),
            graph.merge_children(edges[kept], nodes),
            graph.lowest_common_ancestors(edges[kept], nodes, edges),
            *graph.components(edges[: len(edges) // 3], nodes),
            grouping.minimum_by(edges[:, 0], weights, nodes),
        )

    expected = results()
    with sharing(count):
        for found, wanted in zip(results(), expected, strict=True):
            assert_array_equal(found, wanted)


@given(seeds)
def test_side_sums_equal_the_reference(seed):
    edges, weights, nodes = random_graph(seed)
    merges, groups = edges[graph.single_linkage(edges, weights, nodes)], np.arange(nodes)
    values = np.random.default_rng(seed).integers(0, 99, nodes)
    for ends, sides in zip(
        merges, graph.side_sums(graph.merge_roots(merges, nodes), values).T, strict=True
    ):
        assert sorted(sides) == sorted(values[groups == groups[end]].sum() for end in ends)
        groups[groups == groups[ends[0]]] = groups[ends[1]]


@given(seeds, workers)
def test_spreading_labels(seed, count):
    edges, weights, nodes = random_graph(seed)
    marked = np.random.default_rng(seed).integers(-15, 4, nodes, np.int32).clip(0)
    expected = graph.spread_labels(edges, weights, marked)
    with sharing(count):
        found = graph.spread_labels(edges, weights, marked)
    assert_array_equal(found.owners, expected.owners)
    assert_array_equal(found.water, expected.water)
    assert_same_partition(found.pools, expected.pools)


@given(seeds, workers, st.sampled_from([np.float32, np.float64, np.int32]))
def test_sorting(seed, count, dtype):
    rng = np.random.default_rng(seed)
    weights = (rng.integers(-3, 9, 700) + rng.integers(0, 2, 700) * 1e-12).astype(dtype)
    with sharing(count):
        assert_array_equal(grouping.ascending(weights), weights.argsort(kind="stable"))


@given(masked_reliefs(), workers, st.data())
def test_whole_calls(case, count, data):
    relief, mask = case
    marks = data.draw(markers(relief.shape, mask))

    def results():
        with mock.patch.multiple(_large_linkage, _LARGE_GRAPH=0, _SPECK=2, _NODES_LEFT=3):
            tree = ncutws.build_hierarchy(relief, method="unfitted", mask=mask, channel_axis=None)
        flooded = ncutws.watershed(relief, marks, mask=mask)
        return flooded, ncutws.stochastic_watershed(relief, 5, mask=mask), tree.merges, tree.levels

    expected = results()
    with sharing(count):
        for found, wanted in zip(results(), expected, strict=True):
            assert_array_equal(found, wanted)


@given(seeds)
def test_rounds_merge_across_the_weakest_border_at_its_mean(seed):
    """Replays the merges. Within a round, a group's borders are as they were at its start."""
    rng = np.random.default_rng(seed)
    regions = ncutws.region_graph(rng.permutation(42).reshape(6, 7) + 1, connectivity=1)
    edges, count = regions.edges, len(regions.edges)
    weights, lengths = rng.random(count), rng.integers(1, 5, count)
    with mock.patch.multiple(_large_linkage, _LARGE_GRAPH=0, _SPECK=0, _NODES_LEFT=12):
        merges, means = _large_linkage.link_basins(edges, weights, lengths, regions.areas)
    groups, made = np.arange(42), 0
    while 42 - made > 12:
        table = np.zeros((2, 42, 42))
        for one, other in groups[edges].T, groups[edges].T[::-1]:
            np.add.at(table, (slice(None), one, other), [weights * lengths, lengths])
        borders = np.where(table[1] * (1 - np.eye(42)), table[0] / table[1].clip(1), np.inf)
        weakest = np.sort(borders.min(axis=1)[np.unique(groups)]).round(12)
        expected = np.unique(weakest[weakest < weakest[len(weakest) // 2]])
        taken = merges[made : made + len(expected)]
        np.testing.assert_allclose(np.sort(means[made : made + len(expected)]), expected)
        np.testing.assert_allclose(np.sort(borders[*groups[taken].T]), expected)
        made += len(expected)
        groups = graph.components(merges[:made], 42)[0]
    assert made and len(merges) == 41


@pytest.mark.compiled
def test_large_inputs_on_sixteen_workers():
    rng = np.random.default_rng(0)
    image = rng.random((900, 1000), np.float32)
    marks, bytes_ = rng.integers(-3000, 9, image.shape).clip(0), (image * 40).astype(np.uint8)
    for call in (
        lambda: ncutws.watershed(image, marks),
        lambda: ncutws.watershed(bytes_, marks),
        lambda: ncutws.stochastic_watershed(image, mass="gradient"),
        lambda: ncutws.segment(np.tile(image, (2, 2)), 50, method="unfitted"),
        lambda: ncutws.segment(np.tile(image, (2, 2)), 50),
        lambda: ncutws.split_objects(image > 0.4),
    ):
        with using_workers(1):
            expected = call()
        with using_workers(16):
            assert_array_equal(call(), expected)


def test_an_error_in_a_helper_reaches_the_caller_after_all_have_stopped():
    caller, failed, running = threading.current_thread(), threading.Event(), []

    def work(item):
        running.append(item)
        try:
            if threading.current_thread() is not caller:
                failed.set()
                raise KeyError(item)
            assert failed.wait(900)
        finally:
            running.remove(item)

    with using_workers(2), pytest.raises(KeyError):
        parallel_map(work, range(9))
    assert not running
