"""From an image file, or a slice of an .h5 file, to pixels."""

import os
import threading
import zlib
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import cv2
import numpy as np
from PIL import BmpImagePlugin, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from woodlib.errors import WoodlibError

MAX_PIXELS = 120_000_000
SUFFIXES = (".bmp", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")

# Not `Image.open`: it has a pixel limit of its own, which can only be lifted for the whole process.
_HEADER_READERS: dict[bytes, Any] = {
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"\x89P": PngImagePlugin.PngImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"RI": WebPImagePlugin.WebPImageFile,
}
_DAMAGED = "It is damaged, cut short, or in a rare encoding. Copy it again, or export it as PNG."
# Threads decode larger images one at a time, so that memory does not grow with their number.
_LARGE = 25_000_000
_large_turn = threading.Lock()

# OpenCV would print each private tag of a microscope's TIFF, and each fault that we report anyway.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_FATAL)


class ImageError(WoodlibError):
    """An image that cannot be read. Its arguments are the place and the cause."""

    def __str__(self) -> str:
        return ": ".join(self.args)


class ImageSource(NamedTuple):
    """Where an image is: a file, or number `index` of a `dataset` in an .h5 file."""

    path: str
    dataset: str = ""
    index: int = 0  # type: ignore[assignment]

    def __str__(self) -> str:
        return f"{self.path}, {self.dataset}[{self.index}]" if self.dataset else str(self.path)

    def read(self) -> np.ndarray:
        """The image in grey, as 2-D float32 in [0, 1]."""
        levels, white = self.levels()
        return np.divide(levels, white, dtype=np.float32)

    def read_colour(self) -> np.ndarray:
        """The image as 8-bit RGB, for display."""
        levels, white = self.levels(colour=True)
        levels = cv2.convertScaleAbs(levels, alpha=255 / white)
        return cv2.cvtColor(levels, cv2.COLOR_GRAY2RGB if levels.ndim == 2 else cv2.COLOR_BGR2RGB)

    def levels(self, colour: bool = False) -> tuple[np.ndarray, int]:
        """The pixels on the file's own scale (grey, or else BGR), and the level that is white."""
        try:
            if self.dataset:
                return _on_scale(_slice(*self), colour)
            with Path(self.path).open("rb") as file:
                return _decode(file, colour)
        except WoodlibError as error:
            raise ImageError(str(self), str(error)) from None
        except FileNotFoundError as error:
            raise ImageError(str(self), "There is no such file. Check the path.") from error
        except OSError as error:
            cause = f"It cannot be read ({error.strerror or error}). Check the file and its path."
            raise ImageError(str(self), cause) from error


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """A PNG, JPEG, TIFF, BMP or WebP file in grey, as 2-D float32 in [0, 1].

    The image is turned as its EXIF tag says. A 12-bit image kept in 16 bits reads as its 8-bit
    twin does. A damaged file, a stack of pages, or more than `MAX_PIXELS` is a `WoodlibError`.
    """
    return ImageSource(os.fspath(path)).read()


def read_colour(path: str | os.PathLike[str]) -> np.ndarray:
    """An image file as 8-bit RGB, for display."""
    return ImageSource(os.fspath(path)).read_colour()


class _Header(NamedTuple):
    height: int
    width: int
    pages: int
    # The rest is for TIFF.
    white: int = 0  # where the file states it
    page: int = 0  # the picture, if a thumbnail comes first
    negative: bool = False  # OpenCV undoes this only at 8 bits
    planar: bool = False  # OpenCV scrambles separate colour planes above 8 bits


def _decode(file: BinaryIO, colour: bool) -> tuple[np.ndarray, int]:
    header = _header(file)
    _check_size(header.height, header.width)
    if header.pages > 1:
        raise WoodlibError(
            f"It is a stack of {header.pages} pages. Save each as a file of its own, or merge a "
            "focus stack into one image."
        )
    with _large_turn if header.height * header.width > _LARGE else nullcontext():
        try:
            pixels = _pixels(file, header, colour)
        except (cv2.error, ValueError, LookupError, ImportError, zlib.error):
            pixels = None
        if pixels is None:
            raise WoodlibError(_DAMAGED)
        levels, white = _on_scale(pixels, colour, header.white)
        return (white - levels if header.negative else levels), white


def _pixels(file: BinaryIO, header: _Header, colour: bool) -> np.ndarray | None:
    header_end = file.tell()
    file.seek(0)
    if header.planar:
        import tifffile

        return np.dstack(tuple(tifffile.imread(file, key=header.page)[2::-1]))
    data = file.read()
    is_jpeg = data.startswith(b"\xff\xd8")
    if is_jpeg and data.rfind(b"\xff\xd9") < header_end:
        return None  # no end mark: a broken copy that was padded with zeros would decode
    # A JPEG stores its grey, so colour need not be decoded. The other decoders each have their
    # own formula for grey, and one picture would read differently as PNG and as TIFF.
    mode = cv2.IMREAD_GRAYSCALE if is_jpeg and not colour else cv2.IMREAD_ANYCOLOR
    buffer, mode = np.frombuffer(data, np.uint8), mode | cv2.IMREAD_ANYDEPTH
    if header.page:
        return cv2.imdecodemulti(buffer, mode, range=(header.page, header.page + 1))[1][0]
    return cv2.imdecode(buffer, mode)


def _header(file: BinaryIO) -> _Header:
    start = file.read(2)
    file.seek(0)
    if not start:
        raise WoodlibError("The file is empty. Copy or export it again.")
    if start not in (b"II", b"MM", *_HEADER_READERS):
        raise WoodlibError("It is not a PNG, JPEG, TIFF, BMP or WebP image. Export it as one.")
    try:
        if start not in _HEADER_READERS:
            return _tiff_header(file)
        image = _HEADER_READERS[start](file)
        return _Header(image.height, image.width, getattr(image, "n_frames", 1))
    except Exception:  # parsers answer damaged bytes with errors of every kind
        raise WoodlibError(_DAMAGED) from None


def _tiff_header(file: BinaryIO) -> _Header:
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        pages: list[Any] = list(tiff.pages)
        main = max(pages, key=lambda page: page.imagewidth * page.imagelength)
        # The others are thumbnails, or the levels of a pyramid.
        large = [page for page in pages if page.imagewidth > 0.55 * main.imagewidth]
        count = sum(not page.is_reduced for page in large)
        is_grey, is_deep = main.photometric < 2, main.bitspersample > 8
        channels = main.samplesperpixel - any(main.extrasamples) if is_grey else 1
        return _Header(
            int(main.imagelength),
            int(main.imagewidth),
            pages=max(count, channels, (tiff.imagej_metadata or {}).get("images", 1)),
            white=int(np.max(main.tags.valueof("MaxSampleValue", 0))),
            page=pages.index(main),
            negative=is_deep and main.photometric == 0,
            planar=is_deep and not is_grey and main.planarconfig == 2,
        )


def _slice(path: str, dataset: str, index: int) -> np.ndarray:
    import h5py

    with h5py.File(path) as file:
        try:
            stack = file[dataset]
            _check_size(*stack.shape[1:3])
            return stack[index]
        except LookupError:
            raise WoodlibError("The file has no such image. Load the collection again.") from None


def _check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise WoodlibError(
            f"It is {width} × {height} pixels, past the limit of {MAX_PIXELS // 10**6} "
            "megapixels. Crop or reduce it."
        )


def _on_scale(pixels: np.ndarray, colour: bool, stated_white: int = 0) -> tuple[np.ndarray, int]:
    white = 255 if pixels.dtype == np.uint8 else _white(pixels, stated_white)
    measured = pixels.dtype not in (np.uint8, np.uint16)
    if measured:
        pixels = pixels.astype(np.float32, copy=False)
    if pixels.ndim == 3 and not colour:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    return (pixels.clip(0, white, out=pixels) if measured else pixels), white


def _white(pixels: np.ndarray, stated: int) -> int:
    """Files seldom say how many bits the camera filled, so the brightest pixel has to."""
    peak = float(pixels.max())
    if pixels.dtype.kind == "u" and 255 < stated < 65535 and peak <= stated:
        return stated
    # Sharpening and resampling push floating-point pixels a little past both ends.
    slack = 0.25 if pixels.dtype.kind == "f" else 0
    least = 0 if pixels.dtype.kind == "u" else float(pixels.min())
    for white in (1, 255, 4095, 65535):
        if peak <= white * (1 + slack):
            if least >= -white * slack:
                return white
            break
    raise WoodlibError(
        f"Its values run from {pixels.min():g} to {peak:g}, so black and white are unknown. "
        "Export it with 8 or 16 bits."
    )
