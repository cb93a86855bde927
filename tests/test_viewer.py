"""The viewer, in a real headless browser, which is the `chromium` on the PATH."""

import shutil

import numpy as np
import pytest
from command import names, save
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import ncutws
from ncutws import io
from ncutws.cli import main
from ncutws.cli.demo import still_life

pytestmark = pytest.mark.compiled

MARKUP = '<img src=x onerror=alert(1)><!--<script>$data & "co" \'.png'
_SETTLE = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
_PIXELS = """(canvas) => Array.from(
    new Uint32Array(canvas.getContext("2d").getImageData(0, 0, 160, 120).data.buffer))"""


@pytest.fixture(scope="module")
def browser():
    if (program := shutil.which("chromium")) is None:
        pytest.skip("needs chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    problems = []

    def opened(path, **device):
        page = browser.new_page(offline=True, **device)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog))
        page.on("request", lambda asked: asked.url.startswith("http") and problems.append(asked))
        page.goto(path.as_uri())
        expect(page.frames[-1].locator("#status")).to_contain_text("Click a region")
        return page

    yield opened
    for context in browser.contexts:
        context.close()
    assert not problems


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    image, mask = still_life()[::3, ::3], np.ones((120, 160), bool)
    mask[:, 10:14] = False
    tree, path = ncutws.build_hierarchy(image, mask=mask), tmp_path_factory.mktemp("v") / "a.html"
    io.write_html(path, tree, image)
    return image, tree, path


def place(page, row, column):
    """Where a pixel of the scene is on the screen, while it is fitted."""
    box = page.locator("#overlay").bounding_box()
    scale = min(box["width"] / 160, box["height"] / 120)
    return (
        box["x"] + box["width"] / 2 + (column + 0.5 - 80) * scale,
        box["y"] + box["height"] / 2 + (row + 0.5 - 60) * scale,
    )


def download(page, button):
    with page.expect_download() as waiting:
        page.click(button)
    return np.asarray(Image.open(waiting.value.path())), waiting.value.suggested_filename


def test_regions_at_any_level_are_pythons(visit, scene):
    image, tree, path = scene
    page = visit(path)
    assert page.input_value("#count") == str(tree.cut().max())
    page.add_style_tag(content="main { flex: none; width: 160px; height: 120px }")
    page.select_option("#style", "colours")
    cuts = [{"level": level} for level in (0, 0.03, 0.2, 0.6, 1)] + [{"n_regions": 9}]
    for cut in cuts:
        page.fill("#level" if "level" in cut else "#count", str(*cut.values()))
        page.locator("#count").blur()
        page.evaluate(_SETTLE)
        labels = tree.cut(**cut)
        assert page.input_value("#count") == str(labels.max())
        shown = np.uint32(page.locator("#overlay").evaluate(_PIXELS)).view(np.uint8)
        expected = ncutws.draw.mean_colors(image, labels)
        np.testing.assert_array_equal(shown.reshape(120, 160, 4)[..., :3], expected)


def test_clicks_add_and_remove_regions_and_the_downloads_are_pythons(visit, scene):
    image, tree, path = scene
    page, coarse, fine = visit(path), tree.cut(), tree.cut(level=0.01)
    for pixel in (70, 40), (60, 88), (85, 125), (85, 125), (50, 12):
        page.mouse.click(*place(page, *pixel))
    page.fill("#level", "0.01")
    page.mouse.click(*place(page, 70, 40))
    node = tree.nodes.cut(level=0.01)[70, 40]
    expect(page.locator("#status")).to_contain_text(f"Region {node}: {tree.nodes.areas[node]:,} px")
    expected = np.isin(coarse, coarse[[70, 60], [40, 88]]) & (fine != fine[70, 40])
    mask, name = download(page, "#save-mask")
    assert name == "a.mask.png"
    np.testing.assert_array_equal(mask[..., 0], 255 * expected)
    cutout, _ = download(page, "#save-cutout")
    np.testing.assert_array_equal(cutout, np.dstack([image, mask[..., 0]]) * expected[..., None])


def test_keys_alone_zoom_move_and_select(visit, scene):
    _, tree, path = scene
    page = visit(path)
    page.focus("#overlay")
    for key in ["+"] * 4 + ["ArrowLeft"] * 90 + ["ArrowUp"] * 70 + ["]", "Enter"]:
        page.keyboard.press(key)
    labels = tree.cut(level=tree.default_level + 0.02)
    np.testing.assert_array_equal(
        download(page, "#save-mask")[0][..., 0] > 0, labels == labels[0, 0]
    )


def test_on_a_phone_everything_fits_and_a_tap_selects(visit, scene):
    _, tree, path = scene
    page = visit(path, viewport={"width": 360, "height": 640}, has_touch=True, is_mobile=True)
    for control in page.locator("button, input, select, canvas").all():
        box = control.bounding_box()
        assert box["x"] + box["width"] <= 360 and box["y"] + box["height"] <= 640
    page.touchscreen.tap(*place(page, 70, 40))
    labels = tree.cut()
    np.testing.assert_array_equal(
        download(page, "#save-mask")[0][..., 0] > 0, labels == labels[70, 40]
    )


def test_markup_in_a_name_stays_text_also_in_a_notebook(visit, scene, tmp_path):
    image, tree, _ = scene
    title = "</script></title></iframe>" + MARKUP
    viewer = io.to_html(tree, image, title=title)
    assert len(repr(viewer)) < 50
    for name, text in ("alone", viewer), ("cell", "<meta charset=utf-8>" + viewer._repr_html_()):
        (path := tmp_path / f"{name}.html").write_text(text, "utf-8")
        frame = visit(path).frames[-1]
        assert frame.inner_text("h1") == frame.title() == title
        assert frame.locator("img").count() == 0


def test_each_command_writes_one(visit, run, out, tmp_path):
    photo = save(tmp_path / MARKUP)
    assert run(photo, "--html", "-n", 3) == main(["view", str(photo), "-o", str(tmp_path)]) == 0
    assert main(["demo", "-o", str(tmp_path)]) == 0
    name = f"{photo.stem}.viewer.html"
    assert visit(out / name).input_value("#count") == "3"
    assert visit(tmp_path / name).inner_text("h1") == MARKUP
    assert int(visit(tmp_path / "ncutws-demo.html").input_value("#count")) > 4


def test_volumes_and_huge_pictures_are_refused(run, out, tmp_path, capsys):
    volume = np.random.default_rng(0).integers(0, 9, (6, 20, 20))
    with pytest.raises(ValueError, match="one slice"):
        io.write_html(tmp_path / "a.html", ncutws.build_hierarchy(volume), volume)
    io.write_labels(tmp_path / "stack.tif", volume)
    Image.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    for name, cause in ("stack.tif", "one slice"), ("huge.png", "64,000,000 pixels"):
        assert main(["view", str(tmp_path / name), "-o", str(out)]) == 1
        assert run(tmp_path / name, "--html") == 1
        assert capsys.readouterr().err.count(cause) == 2
    assert not names(out)
