import io
import pickle
import re
import struct
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps

from ncutws import gradient, segment
from ncutws.io import TooLargeError, read_image, read_picture, region_table


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)


def difference(first, second):
    return np.abs(first.astype(float) - second).mean()


def test_the_sample_files_have_the_stated_shape_and_type(shared):
    text = (shared / "formats/CREDITS.md").read_text()
    rows = re.findall(r"^\| (\S+) \| [^|]+ \| \(([\d, ]+)\) \| ([^|]+) \|", text, re.MULTILINE)
    assert len(rows) == 40
    for name, shape, dtypes in rows:
        image = read_image(shared / "formats" / name)
        assert str(image.shape) == f"({shape})" and image.dtype.name in dtypes, name
        assert image.flags.writeable and image.flags.c_contiguous and image.dtype.isnative, name


def test_the_sample_files_show_what_a_viewer_shows(shared):
    unread_by_pillow = {"shapes_lzw_predictor3.tif", "RGB_8__29x100.heif"}
    for path in (shared / "formats").iterdir():
        if path.suffix in (".md", ".txt") or path.name in unread_by_pillow:
            continue
        with open(path, "rb") as file:
            shown = ImageOps.exif_transpose(Image.open(file))
        image = read_picture(path).pixels
        image = image[0] if image.ndim == 4 else image
        if not shown.mode.startswith("I"):
            shown = shown.convert("RGBA").convert("RGB" if image.ndim == 3 else "L")
            image = image >> 8 if image.dtype == np.uint16 else image
        image = image * 255 if image.dtype == bool else image
        assert difference(image, np.asarray(shown)) < 1.5, path.name


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "tif", "jpg", "webp"])
def test_orientation(tmp_path, orientation, suffix):
    path, exif = tmp_path / f"a.{suffix}", Image.Exif()
    exif[274] = orientation
    Image.fromarray(noise(5, 8, 3)).save(path, exif=exif)
    with open(path, "rb") as file:
        assert np.array_equal(read_image(path), ImageOps.exif_transpose(Image.open(file)))


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP", "JPEG2000", "PPM"])
def test_the_content_decides_the_format(tmp_path, kind):
    Image.fromarray(noise(5, 8, 3)).save(tmp_path / "é x.JPG", kind)
    assert np.array_equal(read_image(tmp_path / "é x.JPG"), noise(5, 8, 3))


def test_a_phone_jpeg_gives_its_main_picture(tmp_path):
    main, second = Image.new("RGB", (16, 8), "red"), Image.new("RGB", (16, 8), "blue")
    main.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[second])
    with open(tmp_path / "a.jpg", "ab") as file:
        file.write(b"a motion photo's video")
    assert difference(read_image(tmp_path / "a.jpg"), np.asarray(main)) < 2
    main.save(tmp_path / "b.jpg", exif=b"Exif\0\0garbled!")
    assert read_image(tmp_path / "b.jpg").shape == (8, 16, 3)


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "tif", "avif"])
def test_every_frame_is_read(tmp_path, suffix):
    frames = [Image.new("RGB", (16, 8), colour) for colour in ("red", "green", "blue")]
    frames[0].save(tmp_path / f"a.{suffix}", save_all=True, append_images=frames[1:])
    assert difference(read_picture(tmp_path / f"a.{suffix}").pixels, np.stack(frames)) < 3


def test_deep_colour_is_kept(tmp_path):
    image = noise(16, 16, 3, dtype=np.uint16)
    for encode in imagecodecs.png_encode, imagecodecs.jpeg2k_encode:
        (tmp_path / "a").write_bytes(encode(image))
        assert np.array_equal(read_image(tmp_path / "a"), image)
    (tmp_path / "a").write_bytes(imagecodecs.avif_encode(image >> 6, 100, bitspersample=10))
    assert difference(read_image(tmp_path / "a"), image >> 6) < 2
    flat = np.full((16, 16, 3), 40000, np.uint16)
    pillow_heif.from_bytes("RGB;16", (16, 16), flat.tobytes()).save(tmp_path / "a.heic")
    assert difference(read_image(tmp_path / "a.heic"), flat) < 300


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("channels", [2, 4])
def test_transparent_pixels_are_outside_the_mask(tmp_path, suffix, channels):
    image = noise(5, 8, channels)
    image[..., -1] = np.arange(8)
    Image.fromarray(image).save(tmp_path / f"a.{suffix}")
    picture = read_picture(tmp_path / f"a.{suffix}")
    assert np.array_equal(picture.mask, image[..., -1] > 0) and picture.shape == (5, 8)
    assert np.array_equal(read_image(tmp_path / f"a.{suffix}"), image)
    assert np.array_equal(
        segment(read_image(tmp_path / f"a.{suffix}"), method="unfitted") > 0, picture.mask
    )


@pytest.mark.parametrize("shape", [(3, 8, 9), (4, 8, 9), (8, 9, 3), (2, 8, 4)])
def test_a_grey_stack_is_not_colour(tmp_path, shape):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:  # one series for each slice
        for plane in noise(*shape):
            writer.write(plane)
    tifffile.imwrite(tmp_path / "b.tif", noise(*shape), photometric="minisblack")
    for name in "a.tif", "b.tif":
        picture = read_picture(tmp_path / name)
        assert picture.channel_axis is None and np.array_equal(picture.pixels, noise(*shape))
        assert gradient(read_image(tmp_path / name)).shape == shape


@pytest.mark.parametrize("channels", [2, 3, 4, 5])
@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_hyperstacks_give_channels_and_spacing(tmp_path, channels, kind):
    stack = noise(3, channels, 6, 7, dtype=np.uint16)
    metadata = {"axes": "ZCYX", "spacing": 2, "unit": "um"}
    if kind == "ome":
        metadata = {"axes": "ZCYX", "PhysicalSizeZ": 2000, "PhysicalSizeZUnit": "nm"}
        metadata |= {"PhysicalSizeY": 0.5, "PhysicalSizeX": 0.25}
    options = {kind: True, "photometric": "minisblack", "resolution": (4, 2)}
    tifffile.imwrite(tmp_path / "a.tif", stack, metadata=metadata, **options)
    picture = read_picture(tmp_path / "a.tif")
    assert np.array_equal(picture.pixels, np.moveaxis(stack, 1, -1))
    assert picture.options == {"mask": None, "channel_axis": -1, "spacing": (2, 0.5, 0.25)}


@pytest.mark.parametrize("shape", [(3, 8, 9), (4, 8, 9), (2, 4, 8, 9)])
def test_planes_that_tifffile_took_for_rgb_are_all_channels(tmp_path, shape):
    tifffile.imwrite(tmp_path / "a.tif", noise(*shape), photometric="rgb", planarconfig="separate")
    picture = read_picture(tmp_path / "a.tif")
    assert picture.alpha is None and picture.stored_channel_axis == len(shape) - 3
    assert np.array_equal(picture.pixels, np.moveaxis(noise(*shape), -3, -1))


@pytest.mark.parametrize("channels", [(), (3,)])
def test_a_picture_of_several_bands_is_read_whole(tmp_path, channels):
    pixels = noise(500, 601, *channels)
    Image.fromarray(pixels).save(tmp_path / "a.bmp")
    assert np.array_equal(read_image(tmp_path / "a.bmp"), pixels)


def test_imagejs_escaped_units_are_understood(tmp_path):
    metadata = {"axes": "ZYX", "spacing": 500, "unit": "\\u00B5m", "zunit": "nm"}
    tifffile.imwrite(tmp_path / "a.tif", noise(2, 6, 7), imagej=True, metadata=metadata)
    picture = read_picture(tmp_path / "a.tif")
    assert (picture.spacing, picture.unit) == ((0.5, 1, 1), "µm")


def test_fluorescence_channels_stay_marked_as_channels(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(4, 6, 7), imagej=True, metadata={"axes": "CYX"})
    image = read_image(tmp_path / "a.tif")
    for kept in image, image[1:, ::2], image / 2, pickle.loads(pickle.dumps(image)):
        assert "mean_3" in region_table(np.ones(kept.shape[:2], int), kept)
        assert segment(kept).shape == kept.shape[:2]
    assert segment(image[..., 0]).shape == (6, 7) and np.isscalar(image.max())


@pytest.mark.parametrize("marked", [0, 1])
@pytest.mark.parametrize("steps", [(1, 2, 4), (8, 1)])
def test_thumbnails_and_pyramids_are_not_pages(tmp_path, marked, steps):
    image = noise(64, 96, 3)
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for step in steps:
            writer.write(image[::step, ::step], subfiletype=marked * (step > 1), metadata=None)
    assert np.array_equal(read_image(tmp_path / "a.tif"), image)


def test_unrelated_images_must_be_chosen_from(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(noise(20, 30))
        writer.write(noise(25, 11))
    with pytest.raises(ValueError, match="2 separate images"):
        read_image(tmp_path / "a.tif")
    assert read_image(tmp_path / "a.tif", series=1).shape == (25, 11)
    with pytest.raises(ValueError, match="series is 2"):
        read_image(tmp_path / "a.tif", series=2)


@pytest.mark.parametrize("mode", ["CMYK", "YCbCr", "LAB", "P", "JPEG"])
def test_tiff_colour_spaces_become_rgb(tmp_path, mode):
    image = Image.new("RGB", (16, 16), (204, 102, 51))
    if mode == "JPEG":
        tifffile.imwrite(tmp_path / "a.tif", np.asarray(image), compression="jpeg")
    else:
        image.convert(mode).save(tmp_path / "a.tif")
    assert difference(read_image(tmp_path / "a.tif"), np.asarray(image)) < 2


def test_white_is_zero_is_inverted(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(5, 6), photometric="miniswhite")
    assert np.array_equal(read_image(tmp_path / "a.tif"), 255 - noise(5, 6))


def test_a_raw_file_does_not_pass_for_its_preview(tmp_path):
    tifffile.imwrite(tmp_path / "a.dng", noise(8, 8, 3), extratags=[(50706, 1, 4, (1, 4, 0, 0))])
    with pytest.raises(ValueError, match="raw camera file"):
        read_image(tmp_path / "a.dng")


STACKS = {
    "plain": {},
    "bare": {"metadata": None},
    "deflate": {"compression": "zlib", "metadata": None},
    "imagej": {"imagej": True},
    "one header": {"imagej": True, "truncate": True},
    "ome": {"ome": True},
}


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "BMP", "TIFF", *STACKS])
@pytest.mark.parametrize("kept", [0, 0.002, 0.3, 0.7])
def test_a_truncated_file_is_refused_by_name(tmp_path, kind, kept):
    encoded = io.BytesIO()
    if kind in STACKS:
        tifffile.imwrite(encoded, noise(6, 40, 50), **STACKS[kind])
    else:
        Image.fromarray(noise(40, 50, 3)).save(encoded, kind)
    data = encoded.getvalue()
    (tmp_path / "cut.img").write_bytes(data[: int(kept * len(data))])
    with pytest.raises(ValueError, match=r"cut\.img: .*(damaged|truncated)"):
        read_image(tmp_path / "cut.img")


def test_size_is_refused_from_the_header(tmp_path):
    data = bytearray(imagecodecs.png_encode(noise(4, 4)))
    data[16:24] = struct.pack(">II", 30000, 30000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(TooLargeError, match=r"30000 x 30000.*dask"):
        read_image(tmp_path / "a.png")
    tifffile.imwrite(tmp_path / "a.tif", noise(5, 6, 7))
    assert read_image(tmp_path / "a.tif", max_pixels=210).size == 210
    with pytest.raises(TooLargeError):
        read_image(tmp_path / "a.tif", max_pixels=209)


def test_pillows_own_limit_neither_applies_nor_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    Image.fromarray(noise(40, 50, 3)).save(tmp_path / "a.jpg")
    assert read_image(tmp_path / "a.jpg").shape == (40, 50, 3) and Image.MAX_IMAGE_PIXELS == 10
    image = noise(400, 500, 3)  # several bands
    Image.fromarray(image).save(tmp_path / "a.bmp")
    assert np.array_equal(read_image(tmp_path / "a.bmp"), image) and Image.MAX_IMAGE_PIXELS == 10
