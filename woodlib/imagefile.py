"""From an image file, or a slice of an .h5 file, to pixels."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import cv2
import numpy as np
import simplejpeg
from PIL import BmpImagePlugin, ExifTags, Image, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from woodlib.errors import WoodlibError, is_out_of_memory
from woodlib.pixels import Stored, as_fractions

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
_SECTOR = bytes(512)
# A JPEG's AC table: its id, 16 counts of codes, and "end of block" as the meaning of code zero.
_ZEROS_ARE_BLANK = re.compile(rb"\x10[\0-\2][\0-\4].{14}\0", re.DOTALL)


class ImageError(WoodlibError):
    """An image that cannot be read. Its arguments are the place and the cause."""

    def __str__(self) -> str:
        return ": ".join(self.args)


@contextmanager
def memory_for(name: object) -> Iterator[None]:
    """Put this round the work on one image, so that running out of memory names it."""
    try:
        yield
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        remedy = "Close other programs, lower n_jobs, or crop or reduce the image."
        raise ImageError(str(name), f"There is not enough memory for it. {remedy}") from None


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
        with memory_for(self):
            return as_fractions(levels, white)

    def read_colour(self) -> np.ndarray:
        """The image as 8-bit RGB, for display."""
        levels, white = self.levels(colour=True)
        with memory_for(self):
            levels = cv2.convertScaleAbs(levels, alpha=255 / white)
            to_rgb = cv2.COLOR_GRAY2RGB if levels.ndim == 2 else cv2.COLOR_BGR2RGB
            return cv2.cvtColor(levels, to_rgb)

    def levels(self, colour: bool = False) -> tuple[np.ndarray, int]:
        """The pixels on the file's own scale (grey, or else BGR), and the level that is white."""
        try:
            with memory_for(self):
                if self.dataset:
                    return Stored(_slice(*self)).levels(colour)
                with Path(self.path).open("rb") as file:
                    return _decode(file, colour)
        except ImageError:
            raise
        except WoodlibError as error:
            raise ImageError(str(self), str(error)) from None
        except FileNotFoundError as error:
            raise ImageError(str(self), "There is no such file. Check the path.") from error
        except OSError as error:
            cause = f"It cannot be read ({error.strerror or error}). Check the file and its path."
            raise ImageError(str(self), cause) from error


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """A PNG, JPEG, TIFF, BMP or WebP file in grey, as 2-D float32 in [0, 1].

    The image is turned as its EXIF tag says, and is white where it is transparent. A 12-bit image
    kept in 16 bits reads as its 8-bit twin does. A damaged file, a stack of pages, or more than
    `MAX_PIXELS` is a `WoodlibError`.
    """
    return ImageSource(os.fspath(path)).read()


def read_colour(path: str | os.PathLike[str]) -> np.ndarray:
    """An image file as 8-bit RGB, for display."""
    return ImageSource(os.fspath(path)).read_colour()


def _decode(file: BinaryIO, colour: bool) -> tuple[np.ndarray, int]:
    start = file.read(2)
    file.seek(0)
    if not start:
        raise WoodlibError("The file is empty. Copy or export it again.")
    if start not in (b"II", b"MM", *_HEADER_READERS):
        raise WoodlibError("It is not a PNG, JPEG, TIFF, BMP or WebP image. Export it as one.")
    if start not in _HEADER_READERS:
        from woodlib.tiff import Tiff
    with _damage_reported():
        image = _Picture(file, start) if start in _HEADER_READERS else Tiff(file)
    _check_size(image.height, image.width)
    if image.pages > 1:
        raise WoodlibError(
            f"It is a stack of {image.pages} pages. Save each as a file of its own, or merge a "
            "focus stack into one image."
        )
    with _large_turn if image.height * image.width > _LARGE else nullcontext():
        with _damage_reported():
            stored = image.decode(colour)
        return stored.levels(colour)


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # decoders answer damaged bytes with errors of every kind
        if is_out_of_memory(error):
            raise
        raise WoodlibError(_DAMAGED) from error


class _Picture:
    """A PNG, JPEG, BMP or WebP file. Pillow reads the header, and quicker decoders the pixels."""

    def __init__(self, file: BinaryIO, start: bytes) -> None:
        self.file, self.header = file, _HEADER_READERS[start](file)
        self.header_end = file.tell()
        self.width, self.height = self.header.size
        self.pages = getattr(self.header, "n_frames", 1)

    def decode(self, colour: bool) -> Stored:
        self.file.seek(0)
        data = self.file.read()
        # A JPEG stores its grey, so colour need not be decoded. The other decoders each have their
        # own formula for grey, and one picture would read differently as PNG and as TIFF.
        mode = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
        if self.header.format == "JPEG":
            grey = self._checked_jpeg(data)
            if grey is not None and not colour and self.header.mode != "CMYK":
                return Stored(grey, None, _orientation(self.header.info.get("exif", b"")))
            mode = mode if colour else cv2.IMREAD_GRAYSCALE
        elif self.header.has_transparency_data:
            mode = cv2.IMREAD_UNCHANGED  # the one mode that keeps alpha, and ignores EXIF
        pixels, kinds, blocks = cv2.imdecodeWithMetadata(np.frombuffer(data, np.uint8), flags=mode)
        if pixels is None:
            raise EOFError
        if mode != cv2.IMREAD_UNCHANGED:
            return Stored(pixels)
        exif = dict(zip(np.ravel(kinds), blocks, strict=True)).get(cv2.IMAGE_METADATA_EXIF, b"")
        if pixels.shape[2:] == (4,):
            pixels, alpha = cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR), cv2.extractChannel(pixels, 3)
        else:  # one level of grey stands for transparent, which OpenCV overlooks
            alpha = np.asarray(self.header.convert("LA"))[..., 1]
        return Stored(pixels, alpha, _orientation(bytes(exif)))

    def _checked_jpeg(self, data: bytes) -> np.ndarray | None:
        """The grey, or None if the header is too odd for a check. Damage is an error.

        A JPEG has no checksum, and OpenCV and Pillow decode on past a lost block.
        """
        scan = data[self.header_end : data.index(b"\xff\xd9", self.header_end)]
        unpadded = scan.rstrip(b"\0")
        try:
            simplejpeg.decode_jpeg_header(data)
        except (ValueError, KeyError):  # stray bytes between its segments, or a rare subsampling
            return None
        try:
            grey = simplejpeg.decode_jpeg(data, "GRAY")[..., 0]
        except ValueError as complaint:
            # Cameras pad the end with zeros or a few stray bytes, and some phones misstate the SOS.
            stray = re.search(r"(\d+) extraneous bytes before marker 0xd9", str(complaint))
            is_padded = stray and abs(int(stray[1]) - len(scan) + len(unpadded)) <= 8
            if not (is_padded or "Invalid SOS" in str(complaint)):
                raise
            grey = simplejpeg.decode_jpeg(data, "GRAY", strict=False)[..., 0]
        # A zeroed sector may decode by chance. In a sound file, it could only be a blank patch.
        if _SECTOR in unpadded and "progressive" not in self.header.info:
            tables = data[: self.header_end][-1024:]
            if not _ZEROS_ARE_BLANK.search(tables):
                raise EOFError
        return grey


def _orientation(block: bytes) -> int:
    with suppress(Exception):  # a damaged EXIF block spoils no pixel
        exif = Image.Exif()
        exif.load(block)
        return int(exif[ExifTags.Base.Orientation])
    return 1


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
