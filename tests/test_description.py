"""Axes, channels, masks and calibration, from arrays and files to every function."""

import gzip
import pickle

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
import xarray
import zarr
from PIL import Image
from scenes import DISCS, discs, finds, noisy

import ncutws
from ncutws import io
from ncutws.cli import main

compiled = pytest.mark.compiled
GROUND = noisy(np.full((*DISCS.shape, 3), 100), dtype=np.uint8)
COLOUR = np.dstack([discs(seed=seed) for seed in range(3)])
Y, X = np.indices(DISCS.shape)
FOURTH = {
    "infrared": np.dstack([GROUND, np.uint8(180) * (DISCS == 0)]),
    "saturated": np.dstack(
        [GROUND, np.where(DISCS > 0, 255, noisy(8 + 0 * X).clip(0)).astype("u1")]
    ),
    "fluorescence": np.dstack([GROUND, noisy(900 * (DISCS > 0)).clip(0)]).astype(np.uint16),
    "depth": np.dstack([GROUND / 255, 2.5 * (DISCS == 0)]),
}
MATTES = {
    "opaque": 255 + 0 * X,
    "translucent": 128 + 0 * X,
    "hard": 255 * (X > 4),
    "feathered": (5 * (X - 4)).clip(0, 255),
}


def both_readers(path, **options):
    return io.read_picture(path, **options), ncutws.dask.read_picture(path, **options)


@compiled
@pytest.mark.parametrize("kind", FOURTH)
def test_a_fourth_channel_of_data_is_kept(tmp_path, kind):
    tifffile.imwrite(tmp_path / "a.tif", FOURTH[kind], photometric="rgb")
    for image in FOURTH[kind], io.read_image(tmp_path / "a.tif"):
        assert finds(labels := ncutws.segment(image)) and labels.all()
    assert ncutws.dask.read_picture(tmp_path / "a.tif").pixels.shape[-1] == 4


@compiled
@pytest.mark.parametrize("kind", MATTES)
def test_a_matte_masks_and_is_no_channel(tmp_path, kind):
    rgba = np.dstack([COLOUR, MATTES[kind].astype(np.uint8)])
    expected = ncutws.segment(COLOUR, mask=MATTES[kind] > 0)
    tifffile.imwrite(tmp_path / "a.tif", rgba)
    for image in rgba, Image.fromarray(rgba), io.read_image(tmp_path / "a.tif"):
        assert np.array_equal(ncutws.segment(image), expected)
    assert np.array_equal(ncutws.segment(rgba / 255) > 0, expected > 0)
    assert ncutws.segment(rgba, channel_axis=-1).all()
    assert main(["segment", str(tmp_path), "-o", str(tmp_path), "--channel-axis", "-1"]) == 0
    assert io.read_image(tmp_path / "a.labels.tif").all()


@pytest.mark.parametrize("channels", [2, 4])
def test_every_channel_is_measured(channels):
    image = np.full((*DISCS.shape, channels), 255, np.uint8)
    assert f"mean_{channels - 1}" in io.region_table(DISCS, image)
    assert ncutws.region_graph(DISCS, image).means.shape == (16, channels)


@pytest.mark.parametrize(
    "shape", [(2, 20, 20), (3, 20, 20), (4, 20, 20), (40, 40, 7), (5, 2, 9, 9)]
)
def test_a_doubtful_shape_is_refused(shape):
    for function in ncutws.segment, ncutws.gradient, ncutws.dask.gradient:
        with pytest.raises(ValueError, match="channel_axis"):
            function(np.zeros(shape))


def test_other_arguments_settle_a_doubt():
    image = np.zeros((3, 20, 20))
    assert ncutws.gradient(image, spacing=(1, 1, 1)).shape == image.shape
    assert ncutws.gradient(image, mask=np.ones((20, 20))).shape == (20, 20)
    assert "mean_2" in io.region_table(np.ones((20, 20), int), image)


@compiled
def test_images_of_every_class_are_understood(tmp_path):
    picture, bands = Image.fromarray(COLOUR), np.moveaxis(COLOUR, -1, 0)
    tifffile.imwrite(tmp_path / "a.tif", COLOUR[..., :2], photometric="minisblack")
    shuffled = picture.quantize(64).remap_palette(np.random.default_rng(0).permutation(64).tolist())
    for image in (
        COLOUR[..., :1],
        COLOUR[..., :2],
        io.read_image(tmp_path / "a.tif"),
        shuffled,
        *map(picture.convert, ("CMYK", "LA", "HSV")),
        xarray.DataArray(bands, dims=("band", "y", "x")),
        xarray.DataArray(bands[np.newaxis, :1], dims=("time", "band", "lat", "lon")),
        xarray.DataArray(COLOUR),
    ):
        assert finds(ncutws.segment(image))
    assert ncutws.segment(discs()[np.newaxis]).tolist() == [ncutws.segment(discs()).tolist()]


def test_an_xarray_brings_its_spacing_time_and_fill_value():
    values = np.random.default_rng(0).random((2, 5, 6, 7))
    values[0, 0, 0, 0] = -9999
    coordinates = {"z": 3 * np.arange(5), "y": np.arange(6), "x": np.arange(7)}
    image = xarray.DataArray(values, coordinates, ("time", "z", "y", "x"), attrs={"nodata": -9999})
    expected = [ncutws.gradient(v, mask=v >= 0, spacing=(3, 1, 1)) for v in values]
    assert np.array_equal(ncutws.gradient(image), expected)
    np.testing.assert_allclose(ncutws.dask.gradient(image.chunk(4)).compute(), expected)


@compiled
@pytest.mark.parametrize("axes", ["TYX", "TZYX", "TZCYX"])
def test_a_time_lapse_is_segmented_frame_by_frame(tmp_path, axes):
    shape = [{"T": 3, "Z": 5, "C": 2, "Y": 40, "X": 48}[axis] for axis in axes]
    movie = noisy(100 + 80 * (np.indices(shape)[-1] > 10 + 9 * np.indices(shape)[0]), 0, "u1")
    metadata = {"axes": axes, "unit": "um", "spacing": 2, "finterval": 30}
    tifffile.imwrite(tmp_path / "a.tif", movie, imagej=True, resolution=(2, 2), metadata=metadata)
    picture, spacing = io.read_picture(tmp_path / "a.tif"), (2, 0.5, 0.5)[axes == "TYX" :]
    options = {"spacing": spacing, "channel_axis": 1 if "C" in axes else None}
    expected = np.array([ncutws.segment(frame, **options) for frame in movie])
    assert np.array_equal(ncutws.segment(io.read_image(tmp_path / "a.tif")), expected)
    assert np.array_equal(ncutws.segment(picture.pixels, **picture.options), expected)
    with pytest.raises(ValueError, match="time-lapse"):
        ncutws.build_hierarchy(picture)

    command = ["segment", str(tmp_path / "a.tif"), "-o", str(tmp_path)]
    assert main([*command, "--table", "--geojson", "--contours", "--hierarchy"]) == 0
    with tifffile.TiffFile(tmp_path / "a.labels.tif") as tiff:
        assert tiff.series[0].axes == axes.replace("C", "")
        assert np.array_equal(tiff.asarray(), expected)
    written = io.read_picture(tmp_path / "a.labels.tif")
    assert (written.spacing, written.unit, written.time.interval) == (spacing, "um", 30)
    last = ncutws.Hierarchy.load(tmp_path / "a.hierarchy-t0002.npz")
    assert np.array_equal(last.cut(), expected[2])
    assert io.region_table(expected, picture)["frame"].tolist() == [0, 0, 1, 1, 2, 2]

    assert main([*command, "--dask"]) == 0 and not list(tmp_path.glob("*.npz"))
    written = ncutws.dask.read_picture(tmp_path / "a.labels.zarr")
    assert (written.spacing, written.time) == (spacing, (30, "second"))
    assert np.array_equal(written.pixels.compute(), ncutws.segment(picture, method="unfitted"))


def test_three_lengths_turn_frames_into_slices(tmp_path):
    stack = np.random.default_rng(0).random((5, 6, 7), np.float32)
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "TYX"})
    found = ncutws.gradient(io.read_image(tmp_path / "a.tif"), spacing=(1, 1, 1))
    assert np.array_equal(found, ncutws.gradient(stack))


def test_a_part_of_an_image_keeps_its_own_mask_and_spacing(tmp_path):
    stack = np.random.default_rng(0).random((6, 8, 8), np.float32)
    stack[:, 0, :3] = np.nan
    metadata = {"axes": "ZYX", "spacing": 3, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata=metadata)
    image = io.read_image(tmp_path / "a.tif")
    for derive, spacing in [
        (lambda a: a[::2, ::-1], (6, 1, 1)),
        (lambda a: a[..., 1], (3, 1)),
        (lambda a: 2 * a.astype(float), (3, 1, 1)),
        (lambda a: pickle.loads(pickle.dumps(a[2])), None),
    ]:
        plain = derive(stack)
        expected = ncutws.gradient(plain, mask=~np.isnan(plain), spacing=spacing)
        assert np.array_equal(ncutws.gradient(derive(image)), expected)
    with pytest.raises(ValueError, match="NaN"):  # a mask that no longer fits is not applied
        ncutws.gradient(image.swapaxes(1, 2))


@pytest.mark.parametrize("table", ["miniswhite", "palette"])
def test_imagejs_display_tables_are_left_aside(tmp_path, table):
    colours = np.tile(np.arange(256, dtype=np.uint16)[::-1] * 256, (3, 1))
    options = {"photometric": table, "colormap": colours if table == "palette" else None}
    tifffile.imwrite(
        tmp_path / "a.tif", discs(), description="ImageJ=1.54f", metadata=None, **options
    )
    for picture in both_readers(tmp_path / "a.tif"):
        assert np.array_equal(np.asarray(picture.pixels), discs())


@compiled
@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("more", [[], ["--dask"]])
@pytest.mark.parametrize(
    ("palette", "inside"),
    [([255] * 3 + [200, 0, 0], 1), ([0] * 3 + [9] * 3, 1), ([9] * 3 + [0] * 3, 0)],
)
def test_an_indexed_mask(tmp_path, suffix, more, palette, inside):
    mask = Image.fromarray(np.uint8(X > 60))
    mask.putpalette(palette)
    mask.save(path := tmp_path / f"mask.{suffix}")
    io.write_image(tmp_path / "a.png", discs())
    assert main(["segment", str(tmp_path), "-o", str(tmp_path), "--mask", str(path), *more]) == 0
    labels = ncutws.dask.read_image(next(tmp_path.glob("a.labels.*"))).compute()
    assert np.array_equal(labels > 0, (X > 60) == inside)


@pytest.mark.parametrize(("magic", "top"), [("P6", 65535), ("P5", 4095), ("P2", 4095), ("P3", 200)])
def test_pnm_keeps_its_values(tmp_path, magic, top):
    values = np.resize(np.array([10, 120], ">u2"), (4, 5, 3) if magic in "P3 P6" else (4, 5))
    body = (
        values.astype(">u2").tobytes() if magic > "P4" else " ".join(map(str, values.flat)).encode()
    )
    (tmp_path / "a").write_bytes(f"{magic}\n# note\n5 4\n{top}\n".encode() + body)
    assert np.array_equal(io.read_image(tmp_path / "a"), values)


def test_grey_jpeg_2000_keeps_its_values(tmp_path):
    values = discs(np.uint16) * 10
    (tmp_path / "a").write_bytes(imagecodecs.jpeg2k_encode(values, bitspersample=12))
    assert np.array_equal(io.read_image(tmp_path / "a"), values)


@pytest.mark.parametrize("kind", ["aperio", "aperio with its transform", "subsampled"])
def test_ycbcr_becomes_rgb(tmp_path, kind):
    rgb = Image.new("RGB", (16, 16), (230, 170, 200))
    luma, blue, red = (ycbcr := np.asarray(rgb.convert("YCbCr")))[0, 0]
    options = {"shape": ycbcr.shape, "dtype": "u1", "metadata": None}
    if kind == "subsampled":
        data = imagecodecs.packbits_encode(bytes([luma, luma, blue, red] * 128))
        options |= {"photometric": "ycbcr", "compression": "packbits"}
    else:
        mct = kind != "aperio"
        data = imagecodecs.jpeg2k_encode(
            np.asarray(rgb) if mct else ycbcr, codecformat="j2k", mct=mct
        )
        options |= {"photometric": "rgb", "compression": 33003, "tile": (16, 16)}
    tifffile.imwrite(tmp_path / "a.tif", iter([data]), **options)
    if kind == "subsampled":
        with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
            tiff.pages.first.tags["YCbCrSubSampling"].overwrite((2, 1))
    for picture in both_readers(tmp_path / "a.tif"):
        assert abs(np.asarray(picture.pixels) - np.asarray(rgb, int)).max() <= 3


@pytest.mark.parametrize("kind", ["snapshot", "positions", "heif"])
def test_separate_images_are_listed_and_chosen(tmp_path, kind):
    path, shape = tmp_path / "a.ome.tif", (32, 32)
    if kind == "heif":
        stills = [Image.new("L", shape, value) for value in (100, 200)]
        content = pillow_heif.from_pillow(stills[0])
        content.add_from_pillow(stills[1])
        content.save(path)
    elif kind == "positions":
        planes = np.uint8([100, 200]).repeat(32 * 32).reshape(2, *shape)
        tifffile.imwrite(path, planes, ome=False, metadata={"axes": "RYX"})
    else:
        with tifffile.TiffWriter(path) as writer:
            writer.write(np.full((64, 64), 100, np.uint8))
            writer.write(np.full(shape := (6, 32, 32), 200, np.uint8), metadata={"axes": "ZYX"})
    with pytest.raises(ValueError, match=r"2 separate images \(0: .*series="):
        io.read_image(path)
    for picture in both_readers(path, series=1):
        assert picture.shape == shape and abs(np.asarray(picture.pixels).mean() - 200) < 2


def test_a_series_in_another_file_is_read_from_that_file(tmp_path):
    images = "".join(
        f'<Image ID="Image:{i}"><Pixels ID="Pixels:{i}" DimensionOrder="XYCZT" Type="uint8" '
        'SizeX="8" SizeY="8" SizeC="1" SizeZ="5" SizeT="1"><Channel SamplesPerPixel="1"/>'
        f'<TiffData IFD="0" PlaneCount="5"><UUID FileName="{i}.ome.tif">urn:uuid:{i}</UUID>'
        "</TiffData></Pixels></Image>"
        for i in range(2)
    )
    for i in range(2):
        xml = f'<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{i}">{images}</OME>'  # noqa: E501
        stack = np.full((5, 8, 8), 100 * (i + 1), np.uint8)
        tifffile.imwrite(tmp_path / f"{i}.ome.tif", stack, description=xml, metadata=None)
    for picture in both_readers(tmp_path / "0.ome.tif", series=1):
        assert (np.asarray(picture.pixels) == 200).all()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("NIfTI", bytes(344) + b"n+1\0"),
        ("NIfTI", gzip.compress(bytes(344) + b"n+1\0", mtime=0)),
        ("MRC", bytes(208) + b"MAP "),
        ("DICOM", bytes(128) + b"DICM"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named(tmp_path, name, content):
    (tmp_path / "a").write_bytes(content + bytes(1000))
    with pytest.raises(ValueError, match=f"{name} files.*array"):
        io.read_image(tmp_path / "a")


@compiled
@pytest.mark.parametrize("bad", [np.inf, -np.inf, np.nan])
@pytest.mark.parametrize("more", [[], ["--dask"], ["--table"]])
def test_what_is_not_finite_in_a_file_is_left_out(tmp_path, bad, more):
    image = discs(np.float32)
    image[1, 1] = bad
    tifffile.imwrite(tmp_path / "a.tif", image)
    assert main(["segment", str(tmp_path), "-o", str(tmp_path), *more]) == 0
    labels = ncutws.dask.read_image(next(tmp_path.glob("a.labels.*"))).compute()
    assert finds(labels) and np.array_equal(labels > 0, np.isfinite(image))


def ome_sizes(size, unit):
    sizes = {
        f"PhysicalSize{axis}": size * step for axis, step in zip("ZYX", (4, 1, 1), strict=True)
    }
    return {"ome": True, "metadata": {"axes": "ZYX", **sizes, **{f"{k}Unit": unit for k in sizes}}}


@pytest.mark.parametrize(
    "options",
    [
        ome_sizes(5000, "Å"),
        ome_sizes(500_000, "pm"),
        ome_sizes(5e-6, "dm"),
        {  # as Micro-Manager has it
            "description": "ImageJ=1.53\nimages=5\nslices=5\nunit=um\nspacing=2.0",
            "resolution": (20000, 20000),
            "resolutionunit": "centimeter",
            "metadata": None,
        },
    ],
)
def test_a_stacks_spacing_in_any_unit(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((5, 8, 8), np.uint8), **options)
    assert io.read_picture(tmp_path / "a.tif").spacing == pytest.approx((2, 0.5, 0.5))


@pytest.mark.parametrize(
    ("options", "spacing"),
    [
        ({"description": "Aperio Image Library v11\n8x8|MPP = 0.4990"}, (0.499, 0.499)),
        ({"resolution": (40000, 40000), "resolutionunit": "centimeter"}, (0.25, 0.25)),
        ({"resolution": (118, 118), "resolutionunit": "centimeter"}, None),
    ],
)
def test_a_slides_spacing(tmp_path, options, spacing):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 8, 3), np.uint8), metadata=None, **options)
    assert io.read_picture(tmp_path / "a.tif").spacing == spacing


def ome_zarr(group, stack):
    axes = [{"name": "t", "type": "time"}, {"name": "stain", "type": "channel"}]
    units = {"z": "nanometer", "y": "micrometer", "x": "micrometer"}
    axes += [{"name": name, "type": "space", "unit": unit} for name, unit in units.items()]
    own, shared = (
        [{"type": "scale", "scale": s}] for s in ([1, 1, 2000, 1, 1], [1, 1, 1, 0.5, 0.5])
    )
    own.append({"type": "translation", "translation": [0, 0, 0, 20, 40]})
    level = {"path": "0", "coordinateTransformations": own}
    group.create_array("0", data=stack)
    group.attrs["multiscales"] = [
        {"axes": axes, "datasets": [level], "coordinateTransformations": shared}
    ]


@compiled
@pytest.mark.parametrize("more", [[], ["--channel-axis", "1"]])
@pytest.mark.parametrize("wrapped", [False, True])
def test_ome_zarr_in_and_out(tmp_path, wrapped, more):
    from ome_zarr.io import parse_url
    from ome_zarr.reader import Label, Reader

    root, stack = (
        zarr.open_group(tmp_path / "a.zarr", zarr_format=2),
        discs()[:60].reshape(1, 2, 6, 32, 40),
    )
    if wrapped:
        root.attrs["bioformats2raw.layout"] = 3
        root.create_group("OME")
    ome_zarr(root.create_group("0") if wrapped else root, stack)
    assert main(["segment", str(tmp_path), "-o", str(tmp_path), *more]) == 0
    node = next(iter(Reader(parse_url(tmp_path / "a.labels.zarr"))()))
    assert (
        node.first(Label) and [axis["unit"] for axis in node.metadata["axes"]] == ["micrometer"] * 3
    )
    scale, shift = node.metadata["coordinateTransformations"][0]
    assert (scale["scale"], shift["translation"]) == ([2, 0.5, 0.5], [0, 10, 20])
    expected = ncutws.segment(stack[0], channel_axis=0, spacing=(2, 0.5, 0.5))
    assert np.array_equal(node.data[0].compute(), expected)


@pytest.mark.parametrize("version", [2, 3])
def test_a_store_that_xarray_wrote(tmp_path, version):
    coordinates = {"y": 30.0 * np.arange(256), "x": 30.0 * np.arange(256)}
    image = xarray.DataArray(np.moveaxis(COLOUR, -1, 0), coordinates, ("band", "y", "x"), "scene")
    image.to_zarr(tmp_path / "a.zarr", zarr_format=version, consolidated=False)
    picture = ncutws.dask.read_picture(tmp_path / "a.zarr")
    assert np.array_equal(picture.pixels.compute(), COLOUR) and picture.spacing == (30, 30)


@compiled
def test_a_bare_store_in_doubt_needs_its_channel_axis(tmp_path, capsys):
    zarr.save(tmp_path / "a.zarr", np.moveaxis(COLOUR, -1, 0))
    command = ["segment", str(tmp_path), "-o", str(tmp_path)]
    assert main(command) == 1 and "channel_axis" in capsys.readouterr().err
    assert main([*command, "--channel-axis", "0"]) == 0
    assert finds(ncutws.dask.read_image(tmp_path / "a.labels.zarr").compute())


@pytest.mark.parametrize(
    ("name", "axes", "spacing"),
    [
        ("depth_MMStack.ome.tif", "ZYX", (2, 0.5, 0.5)),
        ("four_channels.lsm", "ZYXC", (2, 0.2, 0.2)),
        ("slide.svs", "YXC", (0.499, 0.499)),
        ("time_lapse.tif", "TYX", (0.5, 0.5)),
    ],
)
def test_instruments_own_files(shared, name, axes, spacing):
    for picture in both_readers(shared / "faults" / name):
        assert (picture.axes, picture.spacing, picture.alpha) == (axes, spacing, None)
