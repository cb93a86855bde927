import gc
import weakref

import numpy as np
import pytest
from command import names
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms
from scipy import ndimage

import ncutws
from ncutws import cut_out
from ncutws.cli import main
from ncutws.cutout import _kernels as kernels

BOX = 22, 36, 104, 122


def scene(zoom=1):
    """A disc of two colours on a ground of two, beside a decoy."""
    rows, columns = np.indices((128 * zoom, 192 * zoom)) / zoom
    truth = np.hypot(rows - 63, columns - 79) < 35
    image = np.where((rows > 80)[..., None], (70, 120, 60), (130, 160, 210))
    image[truth | (np.hypot(rows - 40, columns - 160) < 14)] = 220, 60, 40
    image[truth & (rows > 60)] = 235, 150, 40
    noise = np.random.default_rng(0).normal(0, 4, image.shape)
    return (image + noise).astype(np.uint8), truth


def strokes(background=True):
    marks = np.zeros((128, 192), np.uint8)
    marks[45:85, 78:81] = 1
    marks[10:13, 20:170] = marks[115:118, 30:150] = 2 * background
    return marks


def overlap(found, truth):
    return (found & truth).sum() / (found | truth).sum()


PROMPTS = {
    "scribbles": {"scribbles": strokes()},
    "object strokes": {"scribbles": strokes(False)},
    "box": {"box": BOX},
    "clicks": {"points": [(50, 79), (80, 79)]},
    "mix": {"box": BOX, "points": [(50, 79, 1), (26, 40, 2)], "scribbles": strokes()},
}


@pytest.mark.compiled
@pytest.mark.parametrize("prompt", PROMPTS.values(), ids=PROMPTS)
def test_each_prompt_finds_the_whole_object_in_any_encoding(prompt):
    image, truth = scene()
    found = cut_out(image, **prompt)
    assert found.dtype == bool and overlap(found, truth) > 0.97
    assert overlap(cut_out(image, tree=ncutws.build_hierarchy(image), **prompt), truth) > 0.97
    assert overlap(cut_out(image * 1e-3 - 5, workers=1, **prompt), found) > 0.99
    assert (
        overlap(cut_out(np.dstack([image, image[..., ::-1]]), channel_axis=-1, **prompt), truth)
        > 0.9
    )


@pytest.mark.compiled
def test_the_border_is_placed_at_full_size():
    image, truth = scene(10)
    wrong = cut_out(image, box=10 * np.array(BOX)) != truth
    assert not ndimage.binary_erosion(wrong, np.ones((3, 3))).any()


@given(st.integers(0, 2**16), st.sampled_from([(1, 1), (1, 9), (12, 14)]), st.booleans())
def test_marks_the_box_and_the_mask_are_obeyed(seed, shape, has_box):
    rng = np.random.default_rng(seed)
    image, mask = rng.integers(0, rng.integers(1, 4), shape), rng.random(shape) < 0.9
    marks = rng.choice(3, shape, p=(0.9, 0.05, 0.05)) * mask
    marks[0, 0] = mask[0, 0] = 1
    marks[6:][marks[6:] == 1] = 0
    found = cut_out(image, marks, (0, 0, 6, 20) if has_box else None, mask=mask)
    assert found[marks == 1].all() and not found[(marks == 2) | ~mask].any()
    assert not has_box or not found[6:].any()


@pytest.mark.compiled
def test_a_tree_remembers_nothing_of_the_image_and_is_freed():
    image, _ = scene()
    tree, flat = ncutws.build_hierarchy(image), np.zeros_like(image)
    cut_out(image, box=BOX, tree=tree)
    twin = ncutws.Hierarchy(tree.basins, tree.merges, tree.levels)
    np.testing.assert_array_equal(*(cut_out(flat, box=BOX, tree=each) for each in (tree, twin)))
    reference = weakref.ref(tree)
    del tree
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        ({}, "nothing is marked"),
        ({"scribbles": np.zeros((8, 9)), "points": []}, "nothing is marked"),
        ({"points": [(1, 1, 2)]}, "only the background"),
        ({"points": [(8, 1)]}, "outside the image"),
        ({"points": [(np.nan, 1)]}, "outside the image"),
        ({"points": [(1, 1, 0)]}, "not with 0"),
        ({"points": [(1, 1, 1, 1)]}, "rows of"),
        ({"box": (2, 2, 2, 5)}, "is empty"),
        ({"box": (20, 2, 30, 5)}, "outside the image"),
        ({"box": (1, 2, 3)}, "four numbers"),
        ({"scribbles": np.ones((9, 8))}, "scribbles has shape"),
        ({"scribbles": np.full((8, 9), 255)}, "not with 255"),
        ({"points": (0, 1), "mask": np.eye(8, 9)}, "outside the mask"),
        ({"points": (0, 1), "tree": ncutws.Hierarchy([[1]], [], [])}, "tree has shape"),
    ],
)
def test_bad_prompts_are_named(prompt, cause):
    with pytest.raises(ValueError, match=cause):
        cut_out(np.eye(8, 9), **prompt)


@given(st.integers(0, 2**16), st.integers(1, 9))
def test_kernels_equal_their_references(seed, count):
    rng = np.random.default_rng(seed)
    edges = np.argwhere(np.triu(rng.random((count, count)) < 0.4, 1)).astype(np.int32, order="C")
    costs = rng.integers(0, 3, (len(edges), 2)).astype(np.float32)
    start = rng.choice([0, 9, 9], (count, 2)).astype(np.float32)
    expected, found, sums = start.copy(), start.copy(), np.zeros_like(start)
    steps = [
        (*ends, cost)
        for pair, cost in zip(edges, costs, strict=True)
        for ends in (pair, pair[::-1])
    ]
    for source, target, cost in steps * count:
        through = max(expected[source, 0], cost[0]), expected[source, 1] + cost[1]
        expected[target] = np.minimum(expected[target], through)
    kernels.shorten_paths(edges, costs, found)
    np.testing.assert_array_equal(found, expected)

    kernels.add_neighbours(edges, costs, start, sums)
    for source, target, cost in steps:
        sums[target] -= cost * start[source]
    assert not sums.any()

    spans, lines = np.sort(rng.integers(0, 6, (count, 2)).astype(np.int32)), np.zeros(5, np.float32)
    kernels.raise_lines(spans, start[:, 0].copy(), lines)
    crosses = (spans[:, :1] <= np.arange(5)) & (np.arange(5) < spans[:, 1:])
    np.testing.assert_array_equal(lines, (crosses * start[:, :1]).max(axis=0))


@pytest.mark.compiled
def test_the_matte_recovers_a_soft_edge_without_a_fringe():
    alpha = (140.5 - np.hypot(*np.ogrid[-200:200, -170:230])).clip(0, 1)[..., None]
    image = np.uint8(alpha * (230, 40, 40) + (1 - alpha) * (20, 220, 20))
    found = ncutws.draw.cutout(image, alpha[..., 0] > 0.5)
    assert np.abs(found[..., 3:] / 255 - alpha).max() < 0.25
    assert np.abs(found[found[..., 3] > 0][:, :3] - np.array([230, 40, 40])).max() < 25
    assert not found[found[..., 3] == 0].any()


@pytest.mark.compiled
def test_the_command_writes_alpha_and_replaces_nothing_unasked(tmp_path, out, capsys):
    (image, truth), photo = scene(), tmp_path / "a.png"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(image).save(photo, icc_profile=profile)
    Image.fromarray(strokes()).save(tmp_path / "marks.png")

    def run(*arguments):
        return main(["cutout", *map(str, (photo, *arguments))])

    assert run("--box", *BOX, "-o", out) == run("--box", "22,36,104,122", "-o", out) == 0
    written = Image.open(out / "a.cutout.png")
    assert written.info["icc_profile"] == profile
    assert overlap(np.asarray(written)[..., 3] > 127, truth) > 0.97
    assert run("--point", "40,160", "--not", "50,79", "-o", out) == 0
    assert names(out) == ["a.cutout-2.png", "a.cutout.png"]
    again = "--scribbles", tmp_path / "marks.png", "-o"
    for arguments, cause in [
        ((*again, out / "a.cutout.png"), "--force"),
        ((*again, photo, "--force"), "is an input"),
        ((*again, out / "a.jpg"), ".png file"),
        ((), "say where"),
    ]:
        assert run(*arguments) == 1 and cause in capsys.readouterr().err
    assert run(*again, out / "a.cutout.png", "--force") == 0
