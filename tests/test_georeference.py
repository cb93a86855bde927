"""GeoTIFFs, as GDAL writes them and as it reads what comes of them."""

import json

import numpy as np
import pytest
import rasterio
import rasterio.features
import xarray
from rasterio.control import GroundControlPoint
from scenes import DISCS, discs, finds

import ncutws
from ncutws import io
from ncutws.cli import main

pytestmark = pytest.mark.compiled
NORTH_UP = rasterio.Affine(30, 0, 500_000, 0, -30, 4_000_000)
OUTSIDE = np.indices(DISCS.shape).sum(axis=0) < 30


def write(path, bands, point=False, mask=None, **profile):
    profile = {"crs": "EPSG:32618", "transform": NORTH_UP} | profile
    with rasterio.open(
        path, "w", "GTiff", 256, 256, len(bands), dtype=bands.dtype, **profile
    ) as file:
        file.write(bands)
        file.update_tags(AREA_OR_POINT="Point" if point else "Area")
        if mask is not None:
            file.write_mask(mask)
            file.build_overviews([2, 4])
    return path


def segmented(path, *options):
    assert main(["segment", str(path), "-o", str(path.parent), *options]) == 0
    return ncutws.dask.read_image(next(path.parent.glob("*.labels.*"))).compute()


@pytest.mark.parametrize("options", [[], ["--dask"]])
@pytest.mark.parametrize(
    ("dtype", "nodata", "count"),
    [("u1", 0, 3), ("i2", -32768, 1), ("f4", -3.4028234e38, 1), ("f4", np.nan, 5), ("u1", None, 3)],
)
def test_what_gdal_masks_gets_zero(tmp_path, dtype, nodata, count, options):
    bands = np.array([discs(dtype, seed) for seed in range(count)])
    bands[:, OUTSIDE] = nodata or 0
    bands[0, 200, 200] = 0
    mask = ~OUTSIDE if nodata is None else None
    labels = segmented(write(tmp_path / "a.tif", bands, nodata=nodata, mask=mask), *options)
    with rasterio.open(tmp_path / "a.tif") as source:
        assert np.array_equal(labels > 0, source.dataset_mask() > 0) and finds(labels)
    assert np.array_equal(ncutws.segment(io.read_image(tmp_path / "a.tif")) == 0, OUTSIDE)


@pytest.mark.parametrize("interleave", ["pixel", "band"])
def test_gdals_default_alpha_is_a_band(tmp_path, interleave):
    bands = np.uint8([100 + 0 * DISCS] * 3 + [180 * (DISCS == 0)])
    assert finds(segmented(write(tmp_path / "a.tif", bands, interleave=interleave)))


@pytest.mark.parametrize(
    "profile",
    [
        {},
        {"point": True},
        {"transform": rasterio.Affine(28, -10, 500_000, -10, -28, 4_000_000), "point": True},
        {"crs": "EPSG:4326", "transform": rasterio.Affine(0.01, 0, 8, 0, -0.007, 47)},
        {"crs": "+proj=sinu +R=6371007.181 +units=m"},
    ],
)
def test_labels_and_outlines_lie_on_their_source(tmp_path, profile):
    labels = segmented(write(tmp_path / "a.tif", discs()[np.newaxis], **profile), "--geojson")
    outlines = json.loads((tmp_path / "a.regions.geojson").read_text())
    with (
        rasterio.open(tmp_path / "a.tif") as source,
        rasterio.open(tmp_path / "a.labels.tif") as new,
    ):
        assert new.crs == source.crs and new.transform.almost_equals(source.transform)
        assert np.array_equal(new.read(1), labels) and new.nodata == 0
        assert rasterio.CRS.from_user_input(outlines["crs"]["properties"]["name"]) == source.crs
        shapes = [(each["geometry"], each["properties"]["label"]) for each in outlines["features"]]
        painted = rasterio.features.rasterize(shapes, labels.shape, transform=source.transform)
    assert np.array_equal(painted, labels)
    x, y = np.transpose(shapes[0][0]["coordinates"][0])
    assert x[:-1] @ y[1:] > x[1:] @ y[:-1]  # anticlockwise


def test_control_points_are_kept_and_applied(tmp_path):
    corners = [(0, 0), (0, 256), (256, 0)]
    points = [
        GroundControlPoint(row, col, 500_000 + 30 * col, 4_000_000 - 30 * row)
        for row, col in corners
    ]
    segmented(
        write(tmp_path / "a.tif", discs()[np.newaxis], transform=None, gcps=points), "--geojson"
    )
    with rasterio.open(tmp_path / "a.labels.tif") as new:
        assert [(p.x, p.y) for p in new.gcps[0]] == [(p.x, p.y) for p in points]
    ground = json.loads((tmp_path / "a.regions.geojson").read_text())["features"][0]
    bounds = 500_000, 3_992_320, 507_680, 4_000_000
    assert rasterio.features.bounds(ground) == pytest.approx(bounds, abs=1e-3)


def test_a_crop_or_an_xarray_passes_on_its_place(tmp_path):
    crop = io.read_image(write(tmp_path / "a.tif", discs()[np.newaxis]))[64:, 128:]
    centres = {"y": 3_998_065 - 30 * np.arange(192), "x": 503_855 + 30 * np.arange(128)}
    reference = xarray.DataArray(0, attrs={"crs_wkt": rasterio.CRS.from_epsg(32618).to_wkt()})
    labelled = xarray.DataArray(np.asarray(crop), centres | {"spatial_ref": reference}, ("y", "x"))
    for image in crop, labelled:
        io.write_labels(tmp_path / "labels.tif", ncutws.segment(image), like=image)
        with rasterio.open(tmp_path / "labels.tif") as new:
            assert new.transform == rasterio.Affine(30, 0, 503_840, 0, -30, 3_998_080)
            assert new.crs.to_epsg() == 32618
