import functools
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from naive import fitted as naive
from scenes import assert_labelling
from scipy import ndimage, special
from skimage import color, data

import ncutws
from ncutws._core.image import Image, as_image
from ncutws.basins._kernels.rainfall import open_diagonals
from ncutws.cli.demo import still_life
from ncutws.features._colour import to_lab
from ncutws.features._gaussian import smooth
from ncutws.features._pyramid import shrink
from ncutws.methods.default import enlargement, stages
from ncutws.methods.default._kernels import features as columns
from ncutws.methods.default._kernels.seeds import sink_seeds
from ncutws.methods.default.combiner import TABLE, Combiner
from ncutws.methods.default.cues import cue_rows
from ncutws.methods.default.features import CHROMA_GAIN, calm_chroma, extract_features
from ncutws.methods.default.stages import Stages
from ncutws.testing import assert_nests, assert_same_partition
from ncutws.testing.strategies import label_images, masked_reliefs, planes, reliefs, seeds


def coloured(relief, seed):
    palette = np.random.default_rng(seed).integers(0, 256, (100, 3), np.uint8)
    return palette[relief.astype(int)]


def test_lab_is_the_standard_one():
    image = np.random.default_rng(0).integers(0, 256, (12, 12, 3), np.uint8)
    image[0, 0], image[3, 3] = 0, 255
    expected = color.rgb2lab(image) / 100 * [1, CHROMA_GAIN, CHROMA_GAIN]
    np.testing.assert_allclose(to_lab(as_image(image), CHROMA_GAIN), expected, atol=1e-3)


@given(masked_reliefs(planes), seeds)
def test_the_features_equal_the_reference(case, seed):
    image = as_image(coloured(case[0], seed), mask=case[1])
    _, basins, regions = extract_features(image)
    assert_labelling(basins, case[1], connectivity=1)
    lab = calm_chroma(to_lab(image, CHROMA_GAIN)).pixels
    soft = smooth(Image(lab, 1, 0, 1, None), 1)
    lights = [lab[..., 0], soft.pixels[..., 0], smooth(soft, 3**0.5).pixels[..., 0]]
    for node in range(basins.max()):
        region = basins == node + 1
        y, x = np.nonzero(region)
        found = regions.moments[node, [columns.AREA, columns.ROW_COLUMN, 1, 2, 3]]
        np.testing.assert_allclose(found, [len(y), y @ x, *lab[region].sum(0)], atol=1e-3)
        expected = naive.histograms(region, lab, lights)
        np.testing.assert_allclose(regions.histograms[node], expected, atol=2e-3)
    sums = naive.border_sums(basins, lights[0])
    assert list(map(tuple, regions.edges)) == sorted(sums)
    lengths, steps = np.reshape([sums[edge] for edge in sorted(sums)], (-1, 2)).T
    np.testing.assert_array_equal(regions.lengths, lengths)
    found = regions.borders[:, 0]  # stretched by up to the root of two on a diagonal
    assert (found >= abs(steps) - 1e-4).all() and (found <= 1.42 * abs(steps) + 1e-4).all()


@given(reliefs(planes))
def test_opening_diagonals_equals_the_reference(relief):
    expected = naive.open_diagonals(relief)
    open_diagonals(relief, np.empty(relief.shape[1], np.int32))
    np.testing.assert_array_equal(relief, expected)


@given(reliefs(planes), seeds)
def test_cues_equal_the_reference(relief, seed):
    image = as_image(coloured(relief, seed))
    _, basins, regions = extract_features(image)
    assume(len(edges := regions.edges))
    table = Stages(regions).cues()
    cues = {name: table[rows] for name, rows in cue_rows(0).items()}
    crests = regions.borders[:, columns.CREST] / regions.lengths
    scores, areas = crests / (crests + 0.03), np.bincount(basins.ravel())[1:]
    close = functools.partial(np.testing.assert_allclose, atol=3e-3)
    close(cues["continuity"], naive.continuations(edges, scores))

    own = regions.histograms / areas[:, None]
    mixed = naive.diffused(own, edges, regions.lengths * ((1 - scores) ** 2 + 0.02), areas)
    close(cues["histograms"], naive.histogram_cues(own, edges))
    close(cues["diffusion"], naive.histogram_cues(mixed, edges))

    lab = calm_chroma(to_lab(image, CHROMA_GAIN)).pixels
    soft = smooth(Image(lab, 1, 0, 1, None), 1)
    planes = lab, soft.pixels[..., 0], ncutws.gradient(soft, 0)
    outlines = [(edges == node).any(axis=1) * regions.lengths for node in range(len(areas))]
    traits = np.array(
        [
            naive.traits(basins == node + 1, *planes, (lengths.sum(), lengths @ scores))
            for node, lengths in enumerate(outlines)
        ]
    )
    votes = regions.histograms[:, 56:64]
    grain = votes @ np.exp(1j * np.arange(8) * np.pi / 4) / (votes.sum(axis=1) + 0.05 * areas)
    sides = np.array([sorted(edge, key=areas.__getitem__) for edge in edges]).T
    expected = np.column_stack([traits, abs(grain)]).T[:, sides].reshape(-1, len(edges))
    close(np.concatenate([cues["shape"], cues["colour"], cues["texture"]]), expected)
    direction = regions.borders[:, columns.DIRECTION :] @ [1, -1j] / regions.lengths
    close(cues["alignment"], (grain[sides] * direction).real)


@given(reliefs(planes), planes, seeds)
def test_shrinking_takes_box_means(relief, shape, seed):
    image, shape = coloured(relief, seed), tuple(np.minimum(shape, relief.shape).tolist())
    small = shrink(as_image(image), shape)
    np.testing.assert_allclose(small.pixels, naive.box_means(image, shape), atol=1e-2)


@given(reliefs(planes), seeds)
def test_seeds_sink_the_relief_and_win_their_basins_by_majority(relief, seed):
    rng = np.random.default_rng(seed)
    marks = rng.choice(np.array([0, 1, 1, 2], np.int32), relief.shape)
    large = np.kron(relief, np.ones((3, 3), np.float32))
    rows, across = (np.arange(3 * side, dtype=np.uintp) // 3 for side in relief.shape)
    expected = np.where(marks[np.ix_(rows, across)] != 0, -1, large)
    sink_seeds((0, len(large) * -(-len(across) // 4)), large, marks, rows, across, 4)
    np.testing.assert_array_equal(large, expected)

    basins = rng.integers(1, 4, large.shape, np.int32)
    for node, winner in enumerate(enlargement._seed_basins(marks, basins, 3)):
        _, ones, twos = np.bincount(marks[basins[1::3, 1::3] == node + 1], minlength=3)
        assert winner in (
            {0} if ones + twos == 0 else {1, 2} if ones == twos else {1 + (twos > ones)}
        )


@given(masked_reliefs(planes), seeds, st.sampled_from([None, 0.05]))
def test_cuts_are_connected_and_nest_at_any_working_scale(case, seed, detail):
    grow = np.ones((1, 1) if detail is None else (3, 4), int)
    image = coloured(np.kron(case[0], grow), seed)
    mask = None if case[1] is None else np.kron(case[1], grow) > 0
    tree = ncutws.build_hierarchy(image, mask=mask, detail=detail)
    finer, fewest = tree.basins, tree.n_basins - len(tree.merges)
    for count in np.unique(np.linspace(fewest, tree.n_basins, 6, dtype=int))[::-1]:
        labels = tree.cut(count)
        assert labels.max() == count
        assert_labelling(labels, mask, connectivity=1)
        assert_nests(finer, labels)
        finer = labels


@pytest.mark.compiled
@pytest.mark.parametrize("shape", [(64, 64), (300, 400, 3), (900, 1200)])
def test_noise_is_one_region(shape):
    rng = np.random.default_rng(5)
    assert ncutws.segment(rng.random(shape)).max() == 1
    assert ncutws.segment(rng.normal(size=shape)).max() == 1


@pytest.mark.compiled
@pytest.mark.parametrize("noise", [0, 12])
def test_borders_of_a_large_drawing_lie_on_its_curves(noise):
    y, x = np.ogrid[:1800, :2400]
    depth = 600 + 90 * np.sin(5 * np.arctan2(y - 900, x - 1200)) - np.hypot(y - 900, x - 1200)
    image = np.where(depth > 0, 170, 90) + np.random.default_rng(0).normal(0, noise, depth.shape)
    labels = ncutws.segment(image.astype(np.uint8))
    assert labels.max() == 2
    assert np.mean(abs(depth[:, 1:][labels[:, 1:] != labels[:, :-1]]) < 1.5) > 0.97


@pytest.mark.compiled
def test_detail_finds_small_structures():
    y, x = np.ogrid[:1600, :2000]
    dots = np.hypot(y % 200 - 100, x % 200 - 100) < 6
    image = 0.3 + 0.4 * dots + np.random.default_rng(0).normal(0, 0.03, dots.shape)
    labels = ncutws.segment(image, detail=4)
    assert len({labels[0, 0], *labels[100::200, 100::200].flat}) == 81
    assert labels.max() < 90


@pytest.mark.compiled
def test_a_small_mask_in_a_large_image_is_segmented_at_its_own_scale():
    image, mask = np.zeros((1500, 2000), np.uint8), np.zeros((1500, 2000), bool)
    image[700:828, 900:1028], mask[700:828, 900:1028] = data.camera()[::4, ::4], True
    labels = ncutws.segment(image, mask=mask)
    np.testing.assert_array_equal(
        labels[700:828, 900:1028], ncutws.segment(data.camera()[::4, ::4])
    )


def test_scores_on_bsds500_val(shared):
    images, truths = ncutws.metrics.bsds500(shared / "bsds500", "val")
    trees = [ncutws.build_hierarchy(ncutws.io.read_image(path)) for path in images.values()]
    truths = [ncutws.metrics.read_truth(path) for path in truths.values()]
    thresholds = np.linspace(0.15, 0.3, 7)
    assert ncutws.metrics.boundary_scores(trees, truths, thresholds=thresholds).ods >= 0.735
    assert ncutws.metrics.region_scores([tree.cut() for tree in trees], truths).covering.ods >= 0.62


def test_the_table_is_small():
    assert TABLE.stat().st_size < 100_000


@given(seeds)
def test_the_stages_and_their_blend_equal_the_reference(seed):
    rng = np.random.default_rng(seed)
    _, _, regions = extract_features(as_image(rng.integers(0, 256, (32, 32, 3), np.uint8)))
    assume(len(regions) > 20)
    left, chance = (20, 12, 6, 3, 0), rng.random((5, len(regions), len(regions)))

    def score(stage, groups):
        """A random number for each pair of groups, which are known by their first basins."""
        firsts = np.array([np.flatnonzero(groups == group)[0] for group in groups])
        return (chance + chance.transpose(0, 2, 1))[stage, *firsts[regions.edges].T] / 2

    with mock.patch.object(stages, "REGIONS_LEFT", [4 * count for count in left]):
        found = Stages(regions)
        while not found.finished:
            scores = np.zeros((len(found.regions),) * 2)
            ends = np.sort(found.groups[regions.edges], axis=1)
            scores[*ends.T] = score(found.stage, found.groups)
            found.advance(scores[*found.regions.edges.T])
    tree = ncutws.Hierarchy([np.arange(1, len(regions) + 1)], *found.result())
    steps = naive.merge_in_stages(regions.edges, regions.lengths, len(regions), score, left)
    np.testing.assert_allclose(tree.levels[-19:], [level for _, level in steps], atol=1e-5)
    for count, (groups, _) in zip(range(19, 0, -1), steps, strict=True):
        assert_same_partition(tree.cut(count)[0], groups + 1)


@pytest.mark.compiled
def test_the_default_method_on_a_generated_image_stays_as_it_is():
    tree = ncutws.build_hierarchy(still_life())
    np.testing.assert_allclose(
        tree.levels[::-1][:8], [0.964, 0.955, 0.946, 0.943, 0.932, 0.891, 0.578, 0.092], atol=0.03
    )
    assert np.sort(np.bincount(tree.cut().ravel()))[-6:] == pytest.approx(
        [5251, 12092, 17217, 19150, 40773, 77364], rel=0.01
    )


@given(label_images(planes), seeds)
def test_a_basin_is_seeded_inside_or_else_at_its_lowest(labels, seed):
    relief = np.random.default_rng(seed).integers(0, 3, labels.shape).astype(np.float32)
    found = enlargement._insides(labels, relief, labels.max())
    for label in range(1, labels.max() + 1):
        basin = labels == label
        inside = ndimage.binary_erosion(basin, np.ones((3, 3)), border_value=1)
        expected = inside if inside.any() else basin & (relief == relief[basin].min())
        np.testing.assert_array_equal(found == label, expected)


@given(seeds, st.integers(0, 40), st.sampled_from([8, 24]))
def test_a_combiner_equals_its_formula(seed, count, units):
    rng = np.random.default_rng(seed)
    shapes = (units, 5), (units, 1), units, 1, (5, count)
    hidden, shift, output, bias, cues = (rng.standard_normal(each, np.float32) for each in shapes)
    expected = special.expit(output @ np.maximum(hidden @ cues + shift, 0) + bias)
    np.testing.assert_allclose(Combiner(hidden, shift, output, bias)(cues), expected, atol=1e-5)
