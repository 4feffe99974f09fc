"""From pixels as they are stored to pixels as they are meant: upright, opaque, on a known scale."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from woodlib.errors import WoodlibError

# The axes that each EXIF or TIFF orientation flips. Those from 5 up are transposed first.
FLIPS = {2: (1,), 3: (0, 1), 4: (0,), 5: (), 6: (1,), 7: (0, 1), 8: (0,)}
_HOT_SHARE = 1e-4  # of the pixels may lie above white


class Stored(NamedTuple):
    pixels: np.ndarray  # grey or BGR
    alpha: np.ndarray | None = None
    orientation: int = 1
    white: int = 0  # where the file states it
    negative: bool = False
    premultiplied: bool = False

    def levels(self, colour: bool) -> tuple[np.ndarray, int]:
        """The pixels on their own scale (grey, or else BGR), and the level that is white."""
        pixels, white = self.pixels, white_level(self.pixels, self.white)
        if pixels.dtype not in (np.uint8, np.uint16):
            pixels = pixels.astype(np.float32, copy=False)
        if self.negative:
            pixels = white - pixels.clip(0, white)
        # An alpha that is the same everywhere is padding, which some programs fill with zeros.
        if self.alpha is not None and self.alpha.min() < self.alpha.max():
            pixels = self._on_white(pixels, self.alpha / np.float32(white_level(self.alpha)), white)
        if pixels.ndim == 3 and not colour:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
        if pixels.dtype != np.uint8:
            pixels = pixels.clip(0, white)
        if self.orientation in FLIPS:
            turned = cv2.transpose(pixels) if self.orientation >= 5 else pixels
            pixels = np.flip(turned, FLIPS[self.orientation])
        return np.ascontiguousarray(pixels), white

    def _on_white(self, pixels: np.ndarray, opacity: np.ndarray, white: int) -> np.ndarray:
        """Where there is no wood, a slide is white. What lies under the alpha is arbitrary."""
        if pixels.ndim == 3:
            opacity = opacity[..., None]
        shown = (pixels if self.premultiplied else pixels * opacity) + white * (1 - opacity)
        if pixels.dtype.kind == "u":
            shown = shown.round().clip(0, white)
        return shown.astype(pixels.dtype)


def white_level(pixels: np.ndarray, stated: int = 0) -> int:
    """Files seldom say how many bits the camera filled, so the brightest pixels have to."""
    if pixels.dtype == np.uint8:
        return 255
    least, peak = float(pixels.min()), float(pixels.max())
    # Sharpening and resampling push floating-point pixels a little past both ends.
    slack = 0.25 if pixels.dtype.kind == "f" else 0
    hot = max(_HOT_SHARE * pixels.size, pixels[:1, :1].size)

    def holds(white: int) -> bool:
        top = white * (1 + slack)
        return peak <= top or int(np.count_nonzero(pixels > top)) <= hot

    if pixels.dtype.kind == "u" and stated > 255 and holds(stated):
        return stated
    white = next(filter(holds, (1, 255, 4095, 65535)), 0)
    if white and least >= -white * slack and np.isfinite(peak):
        return white
    raise WoodlibError(
        f"Its values run from {least:g} to {peak:g}, so black and white are unknown. "
        "Export it with 8 or 16 bits."
    )


def as_fractions(levels: np.ndarray, white: int) -> np.ndarray:
    return np.divide(levels, white, dtype=np.float32)


def fractions(image: ArrayLike) -> np.ndarray:
    """A grey array of any type as float32, with 1 for white, as if it had been read from a file.

    >>> fractions(np.array([[0, 51, 255]], np.uint8))
    array([[0. , 0.2, 1. ]], dtype=float32)
    """
    pixels = np.asarray(image)
    if pixels.ndim != 2:
        raise WoodlibError(f"A grey image is 2-D, not of shape {pixels.shape}. Use read_image.")
    if (white := white_level(pixels)) == 1:
        return pixels.astype(np.float32, copy=False)
    return as_fractions(pixels, white).clip(0, 1)
