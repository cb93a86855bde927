import json

import numpy as np
import pytest
import shapely
from command import save
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from ncutws import io


def shapes(labels, tolerance):
    features = io.to_geojson(labels, tolerance=tolerance)["features"]
    return {f["properties"]["label"]: shapely.geometry.shape(f["geometry"]) for f in features}


@given(st.integers(0, 2**16), st.sampled_from([0, 1, 2]), st.sampled_from([0.5, 1, 3, 50]))
def test_outlines_stay_close_valid_and_without_gap_or_overlap(seed, sigma, tolerance):
    rng = np.random.default_rng(seed)
    labels = ndimage.gaussian_filter(rng.random((4, 19, 23)), (0, sigma, sigma)).argmax(axis=0)
    labels += seed % 2
    exact, simple = shapes(labels, 0), shapes(labels, tolerance)
    assert simple.keys() == exact.keys()
    for label, shape in simple.items():
        assert shape.is_valid
        assert shapely.hausdorff_distance(shape, exact[label], 0.2) <= tolerance + 1e-9
    total = sum(shape.area for shape in simple.values())
    assert shapely.union_all(list(simple.values())).area == pytest.approx(total)
    assert not labels.all() or total == labels.size


def test_a_disc_needs_few_vertices():
    labels = 1 + (np.hypot(*np.ogrid[-150:150, -150:150]) < 120)
    exact, simple = (shapely.get_num_coordinates(shapes(labels, each)[2]) for each in (0, 1.5))
    assert simple < exact / 10


def test_the_command_redoes_outlines_for_another_tolerance(run, out, tmp_path):
    photo, sizes = save(tmp_path / "a.png"), []
    for option in ["--geojson"], ["--simplify", 3]:
        assert run(photo, "-n", 12, *option) == 0
        features = json.loads((out / "a.regions.geojson").read_text())["features"]
        sizes.append(len(str([feature["geometry"] for feature in features])))
    assert sizes[1] < 0.7 * sizes[0]
