import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

from woodlib.errors import WoodlibError
from woodlib.imagefile import MAX_PIXELS, read_colour, read_image

Y, X = np.mgrid[:48, :64]
RGB = np.dstack([4 * X, 5 * Y, 128 + 100 * np.sin(X / 9)]).astype(np.uint8)
LUMA = RGB @ np.array([0.299, 0.587, 0.114]) / 255
GREY = np.rint(255 * LUMA).astype(np.uint8)
GREY16, RGB16 = GREY.astype(np.uint16), RGB.astype(np.uint16)
PLANAR = {"photometric": "rgb", "planarconfig": "separate"}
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
