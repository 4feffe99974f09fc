"""Finding the picture among a TIFF's pages, and decoding it."""

from typing import Any, BinaryIO

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

from woodlib.pixels import FLIPS, Stored

_GREYS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_CHECKABLE = (COMPRESSION.LZW, COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE, COMPRESSION.PACKBITS)


class Tiff:
    """The size and the number of pictures come from the header alone."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.tiff = file, TiffFile(file)
        every: list[Any] = list(self.tiff.pages)
        # An overview of the slide is flagged as reduced, and may be larger than the scan.
        full = [page for page in every if not (page.is_reduced or page.is_mask)] or every
        self.page = page = max(full, key=lambda page: page.imagewidth * page.imagelength)
        self.height, self.width = int(page.imagelength), int(page.imagewidth)
        imagej = self.tiff.imagej_metadata or {}
        self.composite = _rgb_channels(imagej) if page.samplesperpixel == 1 else []
        counts = (
            # The others are thumbnails, or the levels of a pyramid.
            sum(other.imagewidth > 0.55 * self.width for other in full),
            page.samplesperpixel - any(page.extrasamples) if page.photometric in _GREYS else 1,
            imagej.get("images", 1),
        )
        self.pages = 1 if self.composite else max(counts)

    def decode(self, colour: bool) -> Stored:
        page, bits = self.page, self.page.bitspersample
        if np.add(page.dataoffsets, page.databytecounts).max() > self.tiff.filehandle.size:
            raise EOFError
        orientation = int(page.tags.valueof("Orientation", 1))
        if self.composite:
            channels = self.tiff.asarray().reshape(3, self.height, self.width)
            bgr = np.dstack([channels[at] for at in reversed(self.composite)])
            return Stored(bgr, None, orientation)
        is_plain = page.photometric in (*_GREYS, PHOTOMETRIC.RGB)
        if not is_plain or page.compression == COMPRESSION.OJPEG or page.dtype == bool:
            return Stored(self._rendered(orientation), None, orientation)
        samples = np.atleast_3d(page.asarray(maxworkers=1))
        if page.axes.startswith("S"):
            samples = np.moveaxis(samples, 0, 2)
        white = int(np.max(page.tags.valueof("MaxSampleValue", 0)))
        white *= white < 65535  # which programs write whatever the camera filled
        if bits < 8:
            samples = samples * (255 // (2**bits - 1))
        elif 8 < bits < 16:
            samples, white = samples << 16 - bits, 65535
        is_grey = page.photometric in _GREYS
        extra = page.extrasamples[0] if page.extrasamples else EXTRASAMPLE.UNSPECIFIED
        return Stored(
            samples[..., 0] if is_grey else _bgr(samples),
            samples[..., 1 if is_grey else 3] if extra else None,
            orientation,
            white,
            negative=page.photometric == PHOTOMETRIC.MINISWHITE,
            premultiplied=extra == EXTRASAMPLE.ASSOCALPHA,
        )

    def _rendered(self, orientation: int) -> np.ndarray:
        """A palette, CMYK, YCbCr, Lab or black-and-white page as BGR, by libtiff."""
        from imagecodecs import tiff_decode

        page = self.page
        # libtiff renders on past damage, so the data are tried first.
        if page.compression in _CHECKABLE and not page.is_subsampled:
            page.asarray(maxworkers=1)
        self.file.seek(0)
        rgba = tiff_decode(self.file.read(), index=page.index, asrgb=True)
        # libtiff does the flips of an orientation but not its turn, so they are undone.
        return _bgr(np.flip(rgba, FLIPS.get(orientation, ())))


def _bgr(samples: np.ndarray) -> np.ndarray:
    return np.dstack([samples[..., channel] for channel in (2, 1, 0)])


def _rgb_channels(imagej: dict[str, Any]) -> list[int]:
    """The red, green and blue page, if this is how ImageJ keeps a 48-bit colour image."""
    if [imagej.get(key) for key in ("mode", "images", "channels")] != ["composite", 3, 3]:
        return []
    if "LUTs" not in imagej:
        return [0, 1, 2]
    shown = np.array(imagej["LUTs"])[..., -1] > 0  # the primaries in each channel's colour
    is_rgb = (shown.sum(axis=0) == 1).all() and (shown.sum(axis=1) == 1).all()
    return shown.argmax(axis=0).tolist() if is_rgb else []
