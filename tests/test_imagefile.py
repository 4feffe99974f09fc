import io
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from woodlib.errors import WoodlibError
from woodlib.imagefile import MAX_PIXELS, read_colour, read_image

Y, X = np.mgrid[:48, :64]
RGB = np.dstack([4 * X, 5 * Y, 128 + 100 * np.sin(X / 9)]).astype(np.uint8)
LUMA = RGB @ np.array([0.299, 0.587, 0.114]) / 255
GREY = np.rint(255 * LUMA).astype(np.uint8)
GREY16, RGB16 = GREY.astype(np.uint16), RGB.astype(np.uint16)
PLANAR = {"photometric": "rgb", "planarconfig": "separate"}
WOOD = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (240, 320), np.uint8), (3, 3), 0)


def composite(*primaries):
    tables = [np.outer(np.arange(3) == at, np.arange(256)).astype(np.uint8) for at in primaries]
    metadata = {"axes": "CYX", "mode": "composite", **({"LUTs": tables} if tables else {})}
    return {"imagej": True, "metadata": metadata}


TIFFS = {
    "16-bit": (GREY16 * 257, {"byteorder": ">"}),
    "12-bit": (GREY16 * 16, {}),
    "12-bit colour": (RGB16 * 16, {}),
    "8 bits in 16": (GREY16, {}),
    "14-bit, stated": (GREY16 * 64, {"extratags": [(281, "H", 1, 16383)]}),
    "signed": (GREY.astype(np.int16) * 16, {}),
    "float": (LUMA, {}),
    "float to 255": (GREY.astype(np.float32), {}),
    "float colour": (RGB.astype(np.float32) / 255, {"photometric": "rgb"}),
    "negative": (255 - GREY, {"photometric": "miniswhite"}),
    "negative 16-bit": (65535 - GREY16 * 257, {"photometric": "miniswhite"}),
    "planar": (np.moveaxis(RGB, 2, 0), PLANAR),
    "planar 16-bit": (np.moveaxis(RGB16 * 257, 2, 0), PLANAR),
    "planar 16-bit LZW": (np.moveaxis(RGB16 * 257, 2, 0), {**PLANAR, "compression": "lzw"}),
    "ImageJ composite": (np.moveaxis(RGB16 * 257, 2, 0), composite()),
    "ImageJ composite, blue first": (np.moveaxis(RGB16[..., [2, 0, 1]], 2, 0), composite(2, 0, 1)),
    "packed 12-bit": (GREY16 * 16, {"bitspersample": 12}),
    "tiled BigTIFF": (RGB, {"bigtiff": True, "tile": (16, 16), "compression": "zlib"}),
    "on its side": (np.rot90(GREY), {"extratags": [(274, "H", 1, 6)]}),
}


def encoded(kind, pixels=RGB, **options):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, kind, **options)
    return stream.getvalue()


@pytest.mark.parametrize("form", TIFFS)
def test_tiff_forms_read_alike(tmp_path, form):
    pixels, options = TIFFS[form]
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    image = read_image(tmp_path / "a.tif")
    assert image.dtype == np.float32
    np.testing.assert_allclose(image, LUMA, atol=1.5 / 255)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("Ipê 楠.png", "RGBA", {}),
        ("a.png", "LA", {}),
        ("a.BMP", "RGB", {}),
        ("a.webp", "RGB", {"lossless": True}),
        ("a.tif", "RGB", {"compression": "tiff_lzw"}),
        ("a.jpg", "CMYK", {"quality": 98}),
        ("a.JPG", "RGB", {"quality": 98, "progressive": True}),
    ],
)
def test_other_forms_read_alike(tmp_path, name, mode, options):
    Image.fromarray(RGB).convert(mode).save(tmp_path / name, **options)
    np.testing.assert_allclose(read_image(tmp_path / name), LUMA, atol=3 / 255)


def test_lossless_formats_give_the_very_same_pixels(tmp_path):
    for name in ("a.png", "a.tif", "a.bmp"):
        Image.fromarray(RGB).save(tmp_path / name)
        np.testing.assert_array_equal(read_image(tmp_path / name), read_image(tmp_path / "a.png"))
        np.testing.assert_array_equal(read_colour(tmp_path / name), RGB)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RGB)).save(tmp_path / "a.jpg", quality=98, exif=exif)
    np.testing.assert_allclose(read_image(tmp_path / "a.jpg"), LUMA, atol=3 / 255)


@pytest.mark.parametrize(
    ("pixels", "white"),
    [(GREY // 32, 255), (GREY16 * 25, 65535), (GREY16 * 3, 4095), (GREY16 * 0, 1)],
    ids=["8-bit", "16-bit", "12-bit", "black"],
)
def test_dark_images_stay_dark(tmp_path, pixels, white):
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    np.testing.assert_allclose(read_image(tmp_path / "a.tif"), pixels / white, atol=1e-6)


def test_float_overshoot_is_clipped_and_not_taken_for_another_scale(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.array([[-0.05, 0.5, 1.1]], np.float32))
    assert read_image(tmp_path / "a.tif").tolist() == [[0, 0.5, 1]]


@pytest.mark.parametrize("order", [1, -1])
def test_a_thumbnail_page_is_harmless(tmp_path, order):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for pixels, reduced in [(RGB, 0), (RGB[::4, ::4], 1)][::order]:
            tiff.write(pixels, subfiletype=reduced)
    np.testing.assert_array_equal(read_colour(tmp_path / "a.tif"), RGB)


@pytest.mark.parametrize(
    "options",
    [
        {"photometric": "minisblack"},
        {"photometric": "minisblack", "planarconfig": "separate"},
        {"imagej": True, "truncate": True},
    ],
)
def test_a_stack_is_refused(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([GREY] * 5), **options)
    with pytest.raises(WoodlibError, match="a.tif: It is a stack of 5 pages"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("kind", ["jpeg", "png", "tiff", "bmp", "webp"])
def test_a_file_cut_short_anywhere_is_refused(tmp_path, kind):
    whole = encoded(kind)
    for length in (2, 9, 30, len(whole) // 2, len(whole) - 40):
        (tmp_path / "a").write_bytes(whole[:length])
        with pytest.raises(WoodlibError, match="cut short"):
            read_image(tmp_path / "a")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not a PNG"),
        (encoded("jpeg")[:-200] + bytes(200), "cut short"),
        (encoded("tiff", np.full((4, 4), np.nan, np.float32)), "black and white are unknown"),
        (encoded("tiff", np.full((4, 4), -500, np.float32)), "black and white are unknown"),
        (None, "no such file"),
    ],
    ids=["empty", "web page", "padded", "NaN", "negative", "missing"],
)
def test_the_refusal_names_the_file_and_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(WoodlibError, match=f"a.jpg: .*{cause}"):
        read_image(tmp_path / "a.jpg")


@pytest.mark.parametrize(("side", "cause"), [(10_000, "cut short"), (60_000, "past the limit")])
def test_the_pixel_limit_is_judged_from_the_header(tmp_path, side, cause):
    assert MAX_PIXELS >= 10**8
    png = encoded("png", GREY)
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    claim = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    (tmp_path / "a.png").write_bytes(claim)
    with pytest.raises(WoodlibError, match=cause):
        read_image(tmp_path / "a.png")


def test_importing_it_leaves_the_heavy_libraries_alone():
    code = "import sys, woodlib.imagefile; print({'pandas', 'h5py', 'tifffile'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize("filling", [b"", bytes(4096), b"\xff" * 4096], ids=["cut", "0", "ff"])
def test_a_jpeg_with_a_lost_block_is_refused(tmp_path, options, filling):
    whole = encoded("jpeg", WOOD, quality=95, **options)
    for at in range(4096, len(whole) - 8192, 4096):
        (tmp_path / "a.jpg").write_bytes(whole[:at] + filling + whole[at + 4096 :])
        for read in (read_image, read_colour):
            with pytest.raises(WoodlibError, match="a.jpg: It is damaged"):
                read(tmp_path / "a.jpg")


@pytest.mark.parametrize("optimize", [False, True])
def test_no_zeroed_sector_of_a_jpeg_passes(tmp_path, optimize):
    whole = encoded("jpeg", WOOD, quality=95, optimize=optimize)
    for at in range(1024, len(whole) - 1024, 128):
        (tmp_path / "a.jpg").write_bytes(whole[:at] + bytes(512) + whole[at + 512 :])
        with pytest.raises(WoodlibError, match="damaged"):
            read_image(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    "quirk",
    [
        lambda jpeg: jpeg,
        lambda jpeg: jpeg + bytes(2000),
        lambda jpeg: jpeg[:-2] + bytes(2000) + jpeg[-2:],
        lambda jpeg: jpeg[:-2] + b"\1\2\3\4\5\6\7" + jpeg[-2:],
        lambda jpeg: jpeg.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1),
        lambda jpeg: jpeg.replace(b"JFIF\0\1", b"JFIF\0\2", 1),
        lambda jpeg: jpeg.replace(b"\1\1\0\0\x3f\0", b"\1\1\0\0\0\0", 1),
    ],
    ids=["none", "trailer", "padding", "stray end", "stray in header", "revision", "SOS"],
)
def test_a_cameras_quirks_and_a_blank_half_are_no_damage(tmp_path, quirk):
    jpeg = encoded("jpeg", np.vstack([np.full((9000, 320), 255, np.uint8), WOOD]), optimize=True)
    assert bytes(512) in jpeg
    (tmp_path / "a.jpg").write_bytes(quirk(jpeg))
    expected = np.divide(Image.open(io.BytesIO(jpeg)), 255, dtype="f4")
    np.testing.assert_array_equal(read_image(tmp_path / "a.jpg"), expected)


@pytest.mark.parametrize("mode", ["L", "P", "CMYK"])
@pytest.mark.parametrize("compression", ["tiff_lzw", "tiff_adobe_deflate"])
def test_a_compressed_tiff_with_a_lost_block_is_refused(tmp_path, mode, compression):
    Image.fromarray(WOOD).convert(mode).save(tmp_path / "a.tif", compression=compression)
    whole = (tmp_path / "a.tif").read_bytes()
    (tmp_path / "a.tif").write_bytes(whole[:8192] + bytes(4096) + whole[12288:])
    with pytest.raises(WoodlibError, match="damaged"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("order", [1, -1])
def test_a_large_overview_is_not_taken_for_the_scan(tmp_path, order):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for pixels, reduced in [(RGB, 0), (WOOD, 1)][::order]:
            tiff.write(pixels, subfiletype=reduced)
    np.testing.assert_array_equal(read_colour(tmp_path / "a.tif"), RGB)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_applied_alike(tmp_path, orientation):
    stored = Image.fromarray(GREY)
    exif = stored.getexif()
    exif[274] = orientation
    expected = np.asarray(ImageOps.exif_transpose(stored)) / 255
    tiled = {"tile": (16, 16), "extratags": [(274, "H", 1, orientation)]}
    palette = np.tile(np.arange(256, dtype=np.uint16) * 257, (3, 1))
    tifffile.imwrite(tmp_path / "tiled.tif", GREY, **tiled)
    tifffile.imwrite(tmp_path / "palette.tif", GREY, colormap=palette, **tiled)
    stored.save(tmp_path / "a.jpg", quality=100, exif=exif)
    stored.convert("RGBA").save(tmp_path / "a.png", exif=exif)
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(read_image(path), expected, atol=1.5 / 255, err_msg=path.name)


def test_transparent_pixels_are_white_in_every_format(tmp_path):
    alpha = np.select([X < 10, X < 20], [0, 128], 255).astype(np.uint8)
    rgba, opacity = np.dstack([RGB, alpha]), alpha / 255
    for name in ("a.png", "a.tif", "a.webp"):
        Image.fromarray(rgba).save(tmp_path / name, lossless=True)
        Image.fromarray(rgba).convert("LA").save(tmp_path / f"grey-{name}", lossless=True)
    cv2.imwrite(tmp_path / "deep.png", rgba[..., [2, 1, 0, 3]].astype(np.uint16) * 257)
    tifffile.imwrite(tmp_path / "deep.tif", rgba.astype(np.uint16) * 257)
    multiplied = np.dstack([np.rint(RGB * opacity[..., None]).astype(np.uint8), alpha])
    tifffile.imwrite(tmp_path / "multiplied.tif", multiplied, extrasamples=["assocalpha"])
    expected = LUMA * opacity + 1 - opacity
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(read_image(path), expected, atol=1.5 / 255, err_msg=path.name)


@pytest.mark.parametrize(("mode", "key"), [("L", 0), ("P", 0), ("RGB", (0, 0, 0))])
def test_a_transparent_colour_is_white(tmp_path, mode, key):
    Image.fromarray(GREY * (X > 9)).convert(mode).save(tmp_path / "a.png", transparency=key)
    expected = np.where(X > 9, GREY / 255, 1)
    np.testing.assert_allclose(read_image(tmp_path / "a.png"), expected, atol=1e-6)


def test_a_composite_in_other_colours_is_a_stack(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([GREY16] * 3), **composite(0, 1, 1))
    with pytest.raises(WoodlibError, match="stack of 3"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("form", ["12-bit", "12-bit colour", "8 bits in 16", "14-bit, stated"])
@pytest.mark.parametrize("level", [20_000, 65535])
def test_a_hot_pixel_darkens_nothing(tmp_path, form, level):
    pixels, options = TIFFS[form]
    pixels, expected = pixels.copy(), LUMA.copy()
    pixels[5, 5], expected[5, 5] = level, 1
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    np.testing.assert_allclose(read_image(tmp_path / "a.tif"), expected, atol=1.5 / 255)


@pytest.mark.parametrize(
    "exhaust",
    [
        lambda *_, **__: np.empty(2**60, np.uint8),
        lambda *_, **__: cv2.resize(GREY, (2**29, 2**29), interpolation=cv2.INTER_NEAREST),
    ],
    ids=["NumPy", "OpenCV"],
)
@pytest.mark.parametrize("step", ["imdecodeWithMetadata", "cvtColor"])
def test_running_out_of_memory_names_the_image(tmp_path, monkeypatch, exhaust, step):
    Image.fromarray(RGB).save(tmp_path / "a.png")
    monkeypatch.setattr(cv2, step, exhaust)
    with pytest.raises(WoodlibError, match=r"^\S*a.png: There is not enough memory"):
        read_image(tmp_path / "a.png")


def test_private_tags_are_read_in_silence_and_opencvs_log_is_left_alone(tmp_path):
    tags = {"extratags": [(65000, "s", 0, "microscope")]}
    tifffile.imwrite(tmp_path / "a.tif", RGB, **tags)
    tifffile.imwrite(tmp_path / "b.tif", GREY, colormap=np.zeros((3, 256), np.uint16), **tags)
    code = (
        "import sys, cv2; level = cv2.utils.logging.getLogLevel; before = level();"
        "from woodlib.imagefile import read_image; [*map(read_image, sys.argv[1:])];"
        "print(level() == before)"
    )
    ran = subprocess.run([sys.executable, "-c", code, *tmp_path.iterdir()], capture_output=True)
    assert (ran.stdout.strip(), ran.stderr) == (b"True", b"")


@pytest.mark.parametrize("options", [{}, {"compression": "jpeg"}, {"compression": "lzw"}])
def test_a_tiff_that_ends_within_its_pixels_is_refused(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", WOOD, **options)
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:-2000])
    with pytest.raises(WoodlibError, match="cut short"):
        read_image(tmp_path / "a.tif")
