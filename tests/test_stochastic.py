import functools
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive import core
from naive import markers as naive_markers
from naive import stochastic as naive
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, stats
from scipy.spatial.distance import pdist

from ncutws._core.checks import frozen
from ncutws._core.grid import Grid
from ncutws.basins._cracks import Cracks
from ncutws.stochastic import (
    _tree,
    bagging_watershed,
    improved_watershed,
    spectral_bagging_watershed,
    stochastic_watershed,
)
from ncutws.stochastic._density import sharpen
from ncutws.stochastic._improved import NoisyFlood
from ncutws.stochastic._kernels.lattice import mark_lattice
from ncutws.stochastic._kernels.noisy_flood import LEVELS, WALL
from ncutws.stochastic._lattices import random_lattices
from ncutws.stochastic._levels import Level, enlarge
from ncutws.stochastic._random import random_uint16
from ncutws.testing.strategies import masked_reliefs, seeds

METHODS = {
    "closed form": stochastic_watershed,
    "trials": functools.partial(stochastic_watershed, trials=70, sigma=1),
    "discs": functools.partial(
        stochastic_watershed, n_markers=5, trials=3, radius=(0, 2), mass="gradient"
    ),
    "improved": functools.partial(improved_watershed, trials=2),
    "bagging": functools.partial(bagging_watershed, resamples=2),
}
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


@st.composite
def distinct_reliefs(draw):
    """A relief without equal heights, and a mask."""
    relief, mask = draw(masked_reliefs())
    heights = np.random.default_rng(draw(seeds)).permutation(relief.size).reshape(relief.shape)
    return frozen(heights, np.float32), np.ones(relief.shape, bool) if mask is None else mask


def passes_of(basins, relief):
    return {pair: lowest for pair, (_, lowest, _) in core.borders(basins, relief).items()}


@given(masked_reliefs(), seeds)
def test_values_go_to_the_higher_side_of_each_crack(problem, seed):
    relief, mask = problem
    basins = core.rainfall(relief, mask).astype(np.int32)
    table = np.random.default_rng(seed).random((basins.max(),) * 2, np.float32)
    table = np.maximum(table, table.T)
    cracks = Cracks(basins, relief)
    drawn = cracks.draw(table[tuple(cracks.pairs.T)])
    assert_array_equal(drawn, naive.draw(basins, relief, lambda a, b: table[a, b]))


@pytest.mark.compiled
@pytest.mark.parametrize("shape", [(900, 500), (30, 120, 120)])
def test_cracks_on_the_seams_of_bands_are_drawn(shape):
    basins = np.arange(1, np.prod(shape) + 1, dtype=np.int32).reshape(shape)
    for slope, bare in ((1, 0), (-1, -1)):
        cracks = Cracks(basins, (slope * np.indices(shape)[0]).astype(np.float32))
        across = np.ptp(cracks.pairs, axis=1) == basins[0].size
        expected = np.ones(shape)
        expected[bare] = 0
        assert_array_equal(cracks.draw(across), expected)


@pytest.mark.parametrize("mass", _tree.MASSES)
def test_the_closed_form_counts_every_placing_of_the_markers(mass):
    relief = np.array([[0, 1, 6, 2, 3, 4, 1, 8, 5]], np.float32)
    basins = core.rainfall(relief)
    # A marker of the volume mass has a height too, and counts once the water is above it.
    heights = np.arange(8) if mass == "volume" else [0]
    weights = relief[0] / relief.sum() if mass == "gradient" else np.full(9, 1 / 9)
    places = [
        (b, z, weights[basins[0] == b].sum() / len(heights)) for b in range(1, 5) for z in heights
    ]
    expected = np.zeros(9)
    for markers in itertools.product(places, repeat=3):
        for pixel, left, right in ((5, {2}, {3}), (2, {1}, {2, 3}), (7, {1, 2, 3}, {4})):
            held = {basin for basin, height, _ in markers if height < relief[0, pixel]}
            expected[pixel] += bool(held & left and held & right) * np.prod([m[2] for m in markers])
    assert_allclose(stochastic_watershed(relief, 3, mass=mass)[0], expected, atol=1e-6)


@given(distinct_reliefs(), seeds)
def test_one_trial_is_a_marker_watershed(problem, seed):
    relief, mask = problem
    tree, rng = (
        _tree.span_basins(relief, mask, Grid.of(relief.shape, None), "surface"),
        np.random.default_rng(seed),
    )
    marked = rng.integers(len(tree.masses), size=4)
    # One pixel can be the pass of several borders; the tree's choice among those is as good as any.
    chosen = {tuple(edge): rank for rank, edge in enumerate(tree.merges.tolist())}
    passes = passes_of(tree.basins, relief)
    borders = {pair: (height, chosen.get(pair, np.inf)) for pair, height in passes.items()}
    labels = naive.graph_watershed(borders, {basin: basin for basin in marked})

    pairs, trial = frozen(np.array(list(borders)).reshape(-1, 2), np.int32), rng.integers(64)
    markers = np.column_stack([np.full(4, trial), marked, 0 * marked]), np.empty((0, 3), int)
    apart = _tree.run_trials(tree, pairs, markers, 64)
    assert apart.tolist() == [labels.get(a) != labels.get(b) for a, b in borders]


@pytest.mark.compiled
@pytest.mark.parametrize("mass", _tree.MASSES)
@pytest.mark.parametrize("shape", [(30, 40), (10, 12, 14)])
def test_trials_converge_to_the_closed_form_on_the_tree_and_exceed_it_elsewhere(mass, shape):
    rng, trials = np.random.default_rng(0), 4000
    relief, mask = frozen(rng.random(shape, np.float32) ** 4), rng.random(shape) < 0.9
    tree = _tree.span_basins(relief, mask, Grid.of(shape, None), mass)
    throw = _tree.point_markers(tree)
    found = _tree.simulate(tree, tree.merges, throw, (20, trials, 0), np.random.default_rng, abs)
    low, high = stats.binom.interval(1 - 1e-5, trials, _tree.cut_probabilities(tree, 20))
    assert ((low <= np.rint(found * trials)) & (np.rint(found * trials) <= high)).all()
    assert found.max() > 0.1

    density = functools.partial(stochastic_watershed, relief, 20, mass=mass, mask=mask)
    assert (density(trials, 0) >= density() - 0.03).all()


@given(distinct_reliefs(), st.sampled_from([0.5, 1, 2.3, 50]), seeds)
def test_a_disc_marks_and_joins_the_basins_that_it_covers(problem, radius, seed):
    relief, mask = problem
    tree, spacing = (
        _tree.span_basins(relief, mask, Grid(relief.shape), "surface"),
        (2, 1, 1)[: relief.ndim],
    )
    rng = np.random.default_rng(seed)
    centre = np.zeros(relief.shape, bool)
    centre.flat[rng.choice(np.flatnonzero(mask))] = True
    placed, links = _tree.disc_markers(
        tree, centre, (radius, radius), Grid(relief.shape, 1, spacing)
    )(rng, np.array([7]))
    disc = ndimage.distance_transform_edt(~centre, spacing) <= radius
    assert sorted(placed[:, 1] + 1) == np.unique(tree.basins[disc & mask]).tolist()
    pairs = frozen(links[:, 1:], np.int32)
    placed[:, 0] = links[:, 0] = 0
    assert not _tree.run_trials(tree, pairs, (placed, links), 1).any()


def test_discs_fade_a_strip_that_is_narrower_than_they_are():
    relief = np.zeros((1, 400), np.float32)
    relief[0, [100, 294, 300]] = 1
    density = functools.partial(stochastic_watershed, relief, 30, 128, 0)
    points, discs = density(), density(radius=8)
    assert points[0, [294, 300]].min() > 0.25 > discs[0, [294, 300]].min()


@each_method
@given(masked_reliefs())
def test_densities_are_probabilities_and_ignore_what_is_masked(method, problem):
    relief, mask = problem
    density = method(relief, mask=mask, rng=0)
    assert density.dtype == np.float32 and density.shape == relief.shape
    assert ((density >= 0) & (density <= 1)).all()
    if mask is not None:
        assert not density[~mask].any()
        assert_array_equal(method(np.where(mask, relief, np.nan), mask=mask, rng=0), density)


@each_method
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (13, 21), (3, 4, 5)])
@pytest.mark.parametrize("height", [0, 0.3, -7])
def test_a_constant_relief_has_no_contours(method, shape, height):
    assert not method(np.full(shape, height, np.float32)).any()


@pytest.mark.compiled
@each_method
@pytest.mark.parametrize("shape", [(420, 400), (50, 60, 60)])
def test_one_seed_gives_one_result_on_any_number_of_threads(method, shape):
    relief = np.random.default_rng(0).integers(9, size=shape).astype(np.float32)
    density = method(relief, rng=1, workers=1)
    assert_array_equal(density, method(relief, rng=1, workers=3))
    assert (method is stochastic_watershed) == np.array_equal(density, method(relief, rng=2))


@pytest.mark.compiled
@pytest.mark.parametrize("method", [stochastic_watershed, improved_watershed, bagging_watershed])
@pytest.mark.parametrize(("shape", "spacing"), [((96, 120), None), ((20, 48, 48), (2.5, 1, 1))])
@pytest.mark.parametrize("scale", [1, 1e300, 1e-200])
def test_a_faint_ring_stands_out_from_noise(method, shape, spacing, scale):
    offsets = (np.indices(shape).T - np.array(shape) / 2) * (spacing or 1)
    from_ring = np.abs(np.linalg.norm(offsets, axis=-1).T - 0.35 * shape[1])
    relief = np.exp(-(from_ring**2) / 8) + 0.3 * np.random.default_rng(0).random(shape)
    relief = (relief * scale).astype(np.float32 if scale == 1 else np.float64)
    density = method(relief, rng=0, spacing=spacing)
    assert (from_ring[density > 0.8 * density.max()] < 3).mean() > 0.95
    lines = density > 0.4 * density.max()
    assert ndimage.binary_dilation(lines, iterations=3)[from_ring < 1].mean() > 0.95


@given(distinct_reliefs(), seeds)
def test_a_noisy_flood_reaches_each_pixel_from_a_marker_that_gets_there_first(problem, seed):
    relief, mask = problem
    rng = np.random.default_rng(seed)
    levels = frozen(np.pad(np.where(mask, relief, WALL), 1, constant_values=WALL), np.uint16)
    noise, amplitude = random_uint16(rng, levels.shape), LEVELS // 100
    trial, marked = NoisyFlood(levels), np.zeros(relief.shape, bool)
    marked.flat[rng.integers(relief.size, size=4)] = True
    lines, marked = trial.run(marked, noise.reshape(-1), amplitude), np.pad(marked, 1)

    labels, inside = trial.state.reshape(levels.shape).clip(0), levels != WALL
    noisy = np.where(marked, 0, levels + noise.astype(int) * amplitude // 2**16)
    lowest = naive_markers.flood_levels(noisy, marked, inside, 1)
    assert_array_equal(labels > 0, np.isfinite(lowest))
    for label in range(1, labels.max() + 1):
        own = labels == label
        assert_array_equal(naive_markers.flood_levels(noisy, marked, own, 1)[own], lowest[own])
    assert_array_equal(lines, naive.draw(labels, levels, lambda *_: 1))


@pytest.mark.parametrize(
    ("shape", "spacing", "nearest"),
    [
        ((300, 200), (1, 1), (2 / 3**0.5 * 1000) ** (1 / 2)),
        ((20, 60, 50), (3, 1, 1), 3**0.5 / 2 * 6000 ** (1 / 3)),
        ((1, 60000), (1, 1), 1000),
        ((2, 30000), (1, 1), 0),
    ],
)
def test_lattices_have_the_density_and_the_distances_asked_for(shape, spacing, nearest):
    rng = np.random.default_rng(0)
    lattices = list(map(np.argwhere, random_lattices(shape, spacing, 0.001, [rng] * 200)))
    assert np.mean([len(points) for points in lattices]) == pytest.approx(60, rel=0.05)
    assert_allclose(np.concatenate(lattices).mean(axis=0) + 0.5, np.array(shape) / 2, rtol=0.05)
    if nearest:
        assert pdist(lattices[0] * spacing).min() == pytest.approx(nearest, abs=3.5)


@given(st.tuples(*[st.integers(1, 9)] * 3), seeds)
def test_every_point_of_a_lattice_marks_its_voxel(shape, seed):
    rng = np.random.default_rng(seed)
    basis, origin = 2.5 * np.linalg.qr(rng.normal(size=(3, 3)))[0], rng.random(3)
    marks = np.zeros(shape, bool)
    mark_lattice(basis, origin, np.array([[-7, -7], [7, 7]]), marks)
    assert_array_equal(marks, naive.lattice_voxels(basis, origin, 7, shape))


@pytest.mark.parametrize("masked", [False, True])
def test_a_reduction_averages_a_random_half_of_each_block(masked):
    # Powers of two, so that a sum tells which pixels it holds.
    relief = frozen(np.tile(2.0 ** np.arange(4).reshape(2, 2), (30, 31))[:, :-1], np.float32)
    mask = frozen(relief != 2) if masked else None
    draws = random_uint16(np.random.default_rng(0), relief.shape)
    reduced = Level(relief, mask, 2, (1, 1)).reduce(draws)
    sums, counts = np.unique(2 * reduced[:, :-1], return_counts=True)
    assert sums.tolist() == ([5, 9, 12] if masked else [3, 5, 6, 9, 10, 12])
    assert stats.chisquare(counts).pvalue > 0.001
    assert set(reduced[:, -1]) == {1, 4}


@pytest.mark.parametrize(("shape", "block"), [((9, 14), (4, 4)), ((3, 7, 12), (1, 2, 6))])
def test_enlarging_interpolates_between_the_centres_of_blocks(shape, block):
    coarse = np.random.default_rng(0).random(-(np.array(shape) // -np.array(block)), np.float32)
    result = np.zeros(shape, np.float32)
    enlarge(coarse, block, result)
    zoomed = ndimage.zoom(coarse, block, order=1, mode="nearest", grid_mode=True)
    assert_allclose(result, zoomed[tuple(map(slice, shape))], atol=1e-6)


@pytest.mark.parametrize("mass", _tree.MASSES)
def test_layers_of_one_relief_keep_their_own_markers(mass):
    # In one row no pixel is the pass of two borders, so there is one spanning tree.
    rows = np.random.default_rng(0).random((2, 1, 60), np.float32)
    layers, mask = [rows[0], 0 * rows[0], 3 * rows[1]], np.arange(60)[np.newaxis] != 40

    def chances(parts):
        stack, inside = (
            np.concatenate([np.pad(part, [(0, 1), (0, 0)]) for part in each])
            for each in (parts, [mask] * len(parts))
        )
        tree = _tree.span_basins(frozen(stack), frozen(inside), Grid(stack.shape), mass, len(parts))
        return _tree.cut_probabilities(tree, 3)

    alone = np.concatenate([chances([part]) for part in layers])
    assert_allclose(np.sort(chances(layers)), np.sort(alone), atol=1e-6)


def test_sharpening_keeps_crests_but_not_round_a_dent_in_a_slope():
    density = np.array([[0, 3, 6, 4.5, 9, 6, 0, 3, 0]], np.float32)
    assert_allclose(sharpen(density, None), [[0, 1, 2, 1.5, 9, 2, 0, 3, 0]], rtol=1e-6)


@pytest.mark.compiled
def test_spectral_bagging_outlines_a_square():
    image = 0.1 * np.random.default_rng(0).random((80, 80, 3))
    image[20:60, 20:60] += (0.8, 0.2, 0.4)
    density = spectral_bagging_watershed(image, rng=0)
    assert 0 <= density.min() < density.max() <= 1
    assert abs(density[40, :40].argmax() - 20) <= 2 and density[30:50, 30:50].max() < 0.05
    assert not spectral_bagging_watershed(np.ones((20, 20))).any()


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (stochastic_watershed, {"n_markers": 0}, "n_markers"),
        (stochastic_watershed, {"n_markers": 10**9, "trials": 1}, "n_markers"),
        (stochastic_watershed, {"trials": -1}, "trials"),
        (stochastic_watershed, {"mass": "weight"}, "mass"),
        (stochastic_watershed, {"radius": 2}, "no closed form"),
        (stochastic_watershed, {"radius": (3, 2), "trials": 5}, "radius"),
        (stochastic_watershed, {"sigma": -1}, "sigma"),
        (improved_watershed, {"n_markers": -3}, "n_markers"),
        (improved_watershed, {"trials": 0}, "trials"),
        (improved_watershed, {"noise": -1}, "noise"),
        (bagging_watershed, {"resamples": 0}, "resamples"),
        (bagging_watershed, {"scales": (2, 4)}, "weights"),
        (bagging_watershed, {"scales": (0,), "weights": (1,)}, "scale"),
        (bagging_watershed, {"scales": (2,), "weights": (0,)}, "weights"),
        (spectral_bagging_watershed, {"n_markers": 0}, "n_markers"),
    ],
)
def test_bad_input_is_named(method, options, message):
    with pytest.raises(ValueError, match=message):
        method(np.eye(4), **options)
