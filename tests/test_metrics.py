import csv
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive import metrics as naive
from PIL import Image
from scipy.io import loadmat, savemat

import ncutws
from ncutws import metrics
from ncutws.cli import main
from ncutws.metrics._matching import Sweep, count_matches
from ncutws.metrics._thinning import skeleton
from ncutws.testing.strategies import planes, reliefs, seeds

HALVES = np.repeat([[1] * 6 + [2] * 6], 10, axis=0)
LINE = metrics.boundary_map(HALVES)


@given(st.tuples(st.integers(1, 9), st.sampled_from([1, 2, 9, 63, 64, 65, 129])), seeds)
def test_thinning_is_guo_hall(shape, seed):
    rng = np.random.default_rng(seed)
    binary = rng.random(shape) < rng.choice([0.3, 0.7, 0.95])
    assert np.array_equal(skeleton(binary), naive.thin(binary))


@given(reliefs(planes, (np.int32,)))
def test_boundaries_of_labels(labels):
    assert np.array_equal(metrics.boundary_map(labels), naive.boundaries(labels))


@given(planes, seeds, st.sampled_from([0.5, 1, 1.5, 2.3, 4.337, 30]))
def test_matching_is_the_optimal_assignment_after_every_change(shape, seed, radius):
    rng = np.random.default_rng(seed)
    drawn = rng.random(shape) < rng.choice([0.1, 0.4])
    maps = [rng.random(shape) < density for density in rng.random(5) * 0.6]
    sweep = Sweep(maps, shape, radius)
    pairs, hits = np.zeros(5, np.int64), np.zeros((5, sweep.count // 8 + 1), np.uint8)
    sweep.match(drawn, pairs, hits)
    thinned = [naive.thin(binary) for binary in maps]
    ever = np.any(thinned, axis=0)
    for detected, count, bits in zip(thinned, pairs, hits, strict=True):
        matched = np.zeros(shape, bool)
        matched[ever] = np.unpackbits(bits, count=sweep.count, bitorder="little")
        best = naive.best_matching(detected, drawn, radius)
        assert count == matched.sum() == best[0]
        assert not (matched & ~detected).any()
        assert naive.best_matching(matched, drawn, radius) == best


@given(seeds)
def test_counts_ignore_the_other_thresholds(seed):
    rng = np.random.default_rng(seed)
    drawn = list(rng.random((3, 12, 12)) < 0.1)
    maps = list(rng.random((4, 12, 12)) < 0.3)
    alone = [count_matches([binary], drawn, 2.3)[0] for binary in maps]
    assert np.array_equal(count_matches(maps, drawn, 2.3), alone)


@given(st.tuples(st.integers(1, 6), st.integers(1, 6)), seeds)
def test_region_scores_follow_their_definitions(shape, seed):
    rng = np.random.default_rng(seed)
    ucm = rng.choice([0, 0.25, 0.5, 0.6, 1, 1, 1], (2 * shape[0] + 1, 2 * shape[1] + 1))
    ucm[1::2, 1::2] = 0
    truths = [rng.integers(-1, 3, shape), rng.choice([5, 10**9], shape)]
    cuts = [naive.partition(ucm, level) for level in (0.25, 0.5, 0.75)]
    expected = np.array([naive.region_measures(cut, truths) for cut in cuts])
    for result in (ucm, cuts):
        scores = metrics.region_scores([result], [truths], thresholds=3)
        found = np.column_stack([scores.covering.curve, scores.pri.curve, scores.vi.curve])
        np.testing.assert_allclose(found, expected, atol=1e-9)
        assert scores.vi.ods == pytest.approx(expected[:, 2].min(), abs=1e-9)


def test_summary_of_a_case_worked_by_hand():
    first, second = 0.8 * LINE, 0.3 * LINE
    first[:, 0] = 0.3  # a false line as long as the true one
    scores = metrics.boundary_scores([first, second], [[HALVES]] * 2, thresholds=[0.2, 0.6])
    np.testing.assert_allclose([scores.recall, scores.precision], [[1, 0.5], [2 / 3, 1]])
    assert scores.ois == 1
    assert 0.8 <= scores.ods < 0.81
    assert scores.ap == pytest.approx(0.51 * 5 / 6)
    assert scores.c_measure == pytest.approx(((0.2 * 2 / 3 + 0.6) + 0.2) / 2 / 0.8)


@pytest.mark.parametrize(
    "result",
    [
        LINE,
        LINE.astype(np.uint8),
        LINE.astype(np.uint8) * 200,
        LINE.astype(np.float16),
        LINE * 3000.0,
        HALVES,
        HALVES.astype(np.uint8),
        [HALVES * 0, HALVES],
        ncutws.Hierarchy(HALVES, [[0, 1]], [0.5]),
        lambda: HALVES,
    ],
)
def test_every_kind_of_result_is_understood(result):
    assert metrics.boundary_scores([result], [[HALVES]], thresholds=3).ods == 1


def test_workers_change_nothing():
    rng = np.random.default_rng(0)
    maps, truths = list(rng.random((4, 10, 12))), [[HALVES]] * 4
    one, two = (
        metrics.boundary_scores(maps, truths, thresholds=4, tolerance=0.1, workers=n)
        for n in (1, 2)
    )
    assert np.array_equal(one.counts, two.counts)


@pytest.mark.parametrize(
    ("results", "truths", "options", "message"),
    [
        ([], [], {}, "nothing to score"),
        ([LINE], [[HALVES]] * 2, {}, "1 results, but ground truth for 2"),
        ([LINE.T], [[HALVES]], {}, "image 0: .* does not match its ground truth"),
        ([LINE], [[]], {}, "holds no label image"),
        ([LINE], [[HALVES, HALVES.T]], {}, "one annotator"),
        ([LINE * np.nan], [[HALVES]], {}, "NaN"),
        ([np.ones((21, 25))], [[HALVES]], {}, "not 0 on its pixels"),
        ([LINE, HALVES], [[HALVES]] * 2, {}, "of one kind"),
        ([lambda: LINE * 9.0], [[HALVES]], {}, "strengths reach 9"),
        ({"a": LINE}, {"b": [HALVES]}, {}, "missing for a, b"),
        (LINE, [HALVES], {}, "one entry for each image"),
        ([LINE], [[HALVES]], {"thresholds": 0}, "thresholds must be between"),
        ([LINE], [[HALVES]], {"thresholds": [np.nan]}, "thresholds must be"),
        ([LINE], [[HALVES]], {"tolerance": -1}, "tolerance must be positive"),
        ([np.zeros((1, 400))], [[np.ones((1, 400))]], {"tolerance": 1}, "the limit is 250"),
    ],
)
def test_bad_input_is_named(results, truths, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        metrics.boundary_scores(results, truths, **options)


def test_contour_maps_have_no_regions():
    assert metrics.evaluate([LINE * 0.5], [[HALVES]], thresholds=1).regions is None
    for contours in (LINE * 0.5, LINE):
        with pytest.raises(ValueError, match="has no regions"):
            metrics.region_scores([contours], [[HALVES]])


@pytest.fixture
def dataset(tmp_path):
    """Two images laid out like BSDS500, and an empty folder for results."""
    images, truths = (tmp_path / "data" / kind / "val" for kind in ("images", "groundTruth"))
    for folder in (images, truths, tmp_path / "results"):
        folder.mkdir(parents=True)
    cell = np.empty((1, 1), object)
    cell[0, 0] = {"Segmentation": HALVES.astype(np.uint16), "Boundaries": LINE}
    for name in ("=1+1", "b.v2"):
        savemat(truths / f"{name}.mat", {"groundTruth": cell})
        Image.fromarray((HALVES * 100).astype(np.uint8)).save(images / f"{name}.png")
    (images / "Thumbs.db").touch()
    return tmp_path


def write_results(folder, suffix):
    tree = ncutws.Hierarchy(HALVES, [[0, 1]], [0.5])
    for name in ("=1+1", "b.v2"):
        path = folder / f"{name}{suffix}"
        if suffix == ".mat":
            savemat(path, {"ucm2": tree.ucm()})
        elif suffix == ".hierarchy.npz":
            tree.save(path)
        elif suffix == ".labels.tif":
            Image.fromarray(HALVES.astype(np.int32)).save(path)
        else:
            Image.fromarray(LINE.astype(np.uint16) * 40000).save(path)
        (folder / f"{name}.overlay.jpg").touch()


@pytest.mark.parametrize(
    "suffix", [".mat", ".hierarchy.npz", ".labels.tif", ".contours.png", ".png"]
)
def test_folders_of_results(dataset, suffix):
    write_results(dataset / "results", suffix)
    scores = metrics.evaluate(dataset / "results", dataset / "data/groundTruth/val", thresholds=3)
    assert scores.names == ["=1+1", "b.v2"]
    assert scores.boundaries.ods == 1
    assert suffix.endswith("png") or scores.regions.covering.ods == 1


def test_command_writes_table_csv_and_plot(dataset, capsys):
    pytest.importorskip("matplotlib")
    results = (dataset / "results").rename(dataset / "_$x^$")
    write_results(results, ".mat")
    table, plot = dataset / "scores.csv", dataset / "curve.png"
    command = ["evaluate", results, dataset, "--thresholds", 3, "--csv", table, "--plot", plot]
    assert main(list(map(str, command))) == 0
    assert capsys.readouterr().out.splitlines()[1].split()[1:4] == ["2", "1.0000", "1.0000"]
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [row["row"] for row in rows] == ["ods", "ois", *["image"] * 2, *["threshold"] * 3]
    assert rows[2]["image"] == "'=1+1"
    assert plot.read_bytes().startswith(b"\x89PNG")

    table.write_text("mine")
    assert main(list(map(str, command))) == 1
    assert table.read_text() == "mine"
    assert main([*map(str, command), "--overwrite"]) == 0


def test_command_runs_a_method(dataset, capsys):
    assert main(["evaluate", str(dataset), "--method", "gradient", "--tolerance", "0.1"]) == 0
    assert capsys.readouterr().out.splitlines()[1].split()[:3] == ["gradient", "2", "1.0000"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "b.v2.mat").unlink(), "missing the result for b.v2"),
        (lambda folder: shutil.copy(folder / "b.v2.mat", folder / "c.mat"), "extra result c.mat"),
        (lambda folder: [path.unlink() for path in folder.iterdir()], "empty"),
        (lambda folder: (folder / "b.v2.mat").write_bytes(b"x" * 200), "b.v2.mat cannot be read"),
        (lambda folder: (folder / "b.v2.mat").write_bytes(b""), "b.v2.mat cannot be read"),
        (lambda folder: savemat(folder / "b.v2.mat", {"x": 1}), "neither ucm2 nor segs"),
        (lambda folder: savemat(folder / "b.v2.mat", {"ucm2": np.eye(5)}), "b.v2: the result has"),
    ],
)
def test_command_never_skips_an_image(dataset, capsys, damage, message):
    write_results(dataset / "results", ".mat")
    damage(dataset / "results")
    assert main(["evaluate", str(dataset / "results"), str(dataset), "-q"]) == 1
    output = capsys.readouterr()
    assert message in output.err
    assert output.out == ""


@pytest.mark.parametrize(
    ("kind", "case"), [("ucm2", "test_1"), ("png", "test_2"), ("segs", "test_4")]
)
def test_agrees_with_the_benchmarks_samples(shared, kind, case):
    samples = shared / "bsds500" / "samples"
    scores = metrics.evaluate(samples / kind, samples / "groundTruth", thresholds=5)

    def agrees(found, name, columns, tolerance):
        expected = np.loadtxt(samples / case / f"eval_{name}.txt")[..., columns]
        np.testing.assert_allclose(found, expected, atol=tolerance, rtol=0)

    lines, regions = scores.boundaries, scores.regions
    agrees([lines.ods, lines.ois, lines.ap], "bdry", [3, 6, 7], 3e-4)
    agrees(np.column_stack([lines.recall, lines.precision]), "bdry_thr", [1, 2], 1e-3)
    agrees(lines.per_image[:, 3], "bdry_img", 4, 3e-3)
    if kind != "png":
        covering, pri, vi = regions.covering, regions.pri, regions.vi
        agrees([covering.ods, covering.ois, regions.best_covering], "cover", [1, 2, 3], 1e-5)
        agrees([pri.ods, pri.ois, vi.ods, vi.ois], "RI_VOI", [1, 2, 4, 5], 1e-5)


def test_boundaries_are_those_that_bsds500_stores(shared):
    for path in metrics.bsds500(shared / "bsds500" / "samples")[1].values():
        for labels, cell in zip(
            metrics.read_truth(path), loadmat(path)["groundTruth"].flat, strict=True
        ):
            assert np.array_equal(metrics.boundary_map(labels), cell["Boundaries"][0, 0])


@pytest.mark.parametrize("values", [(1, 2, 4), (0, 255, 255), (7, 300, 9000)])
def test_labels_with_any_values_score_one_against_themselves(tmp_path, values):
    regions = np.pad(np.kron([[1, 2]], np.ones((30, 20), int)), 15)
    labels = np.array(values, np.min_scalar_type(max(values)))[regions]
    assert metrics.boundary_scores([labels], [[labels]]).ods == 1
    Image.fromarray(labels).save(tmp_path / "a.png")
    scores = metrics.evaluate(tmp_path, tmp_path)
    assert scores.boundaries.ods == scores.regions.covering.ods == 1
