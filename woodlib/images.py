"""Preparing a grey image: crop, rescale, stretch, and cut into tiles."""

from collections.abc import Sequence

import cv2
import numpy as np

from woodlib.errors import WoodlibError, suggest
from woodlib.imagefile import read_image as read_image
from woodlib.pixels import fractions

GRIDS = {"whole": (1, 1), "halves": (2, 1), "quarters": (2, 2), "ogrn": (2, 2)}  # rows, columns
# Resolutions this close count as one: resampling would change an image more than it mends.
SAME_RESOLUTION = 0.02
# Reducing an image averages its sensor noise away, which shows how far it was reduced. Among
# mixed magnifications, this much fresh noise drowns the difference.
EVEN_NOISE = 0.01
_LEVELS = 2**16


def stretch(image: np.ndarray, saturation: float = 0.01) -> np.ndarray:
    """Spread the grey levels over [0, 1], saturating that share of the pixels at each end.

    >>> stretch(np.array([[0.2, 0.3, 0.4]]), saturation=0).round(2)
    array([[0. , 0.5, 1. ]], dtype=float32)
    """
    image = np.asarray(image)
    if image.dtype == np.uint8:  # the same result, from stretching 256 levels in place of pixels
        levels = np.arange(256, dtype=np.float32) / 255
        counts = cv2.calcHist([image], [0], None, [256], [0, 256])
        return cv2.LUT(image, _spread(levels, levels, counts, saturation))
    image = image.astype(np.float32, copy=False)
    # A histogram finds both percentiles several times as fast as a partial sort. Over [0, 1], its
    # bins are exactly the levels of an 8-bit or 16-bit file.
    low, high = min(float(image.min()), 0), max(float(image.max()), 1)
    if not np.isfinite(high - low):
        raise WoodlibError("The image holds NaN or infinite values. Replace them first.")
    half = (high - low) / (_LEVELS - 1) / 2
    counts = cv2.calcHist([image], [0], None, [_LEVELS], [low - half, high + half])
    return _spread(image, np.linspace(low, high, _LEVELS, dtype=np.float32), counts, saturation)


def _spread(
    values: np.ndarray, levels: np.ndarray, counts: np.ndarray, saturation: float
) -> np.ndarray:
    below = np.cumsum(counts, dtype=np.float64)
    for tail in (int(saturation * below[-1]), 0):  # if nearly blank, keep what little there is
        low, high = levels[np.searchsorted(below, [tail + 1, below[-1] - tail])]
        if low < high:
            spread = values - low
            spread *= 1 / (high - low)
            return np.clip(spread, 0, 1, out=spread)
    return np.zeros_like(values)


def rescale(image: np.ndarray, factor: float) -> np.ndarray:
    """Resize by `factor`. Reducing averages over each new pixel's area, as a sensor would."""
    if factor == 1:
        return image
    size = [max(1, round(side * factor)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR)


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def as_jpeg(levels: np.ndarray, quality: int) -> bytes:
    """The JPEG file of an 8-bit image, grey or RGB."""
    ordered = levels[..., ::-1] if levels.ndim == 3 else levels
    return cv2.imencode(".jpg", ordered, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def rescale_softly(image: np.ndarray, factor: float) -> np.ndarray:
    """Reduce by `factor`, to a blur of σ = 1 new pixel whatever the factor.

    After `rescale`, the finest detail still shows how far an image was reduced, and LPQ can read
    the magnification from it. After this it cannot.
    """
    sigma = np.sqrt(1 / min(factor, 1) ** 2 - 1 / 12)  # a pixel's own width gives the 1/12
    size = [max(1, round(side * factor)) for side in image.shape[1::-1]]
    return cv2.resize(blur(image, sigma), size, interpolation=cv2.INTER_LANCZOS4)


def working_image(
    image: np.ndarray, factor: float, soft: bool = False, random_state: int = 0
) -> np.ndarray:
    """Rescale and stretch. `soft` also hides the magnification that the image was taken at."""
    working = stretch((rescale_softly if soft else rescale)(image, factor))
    if soft:
        rng = np.random.default_rng(random_state)
        working += EVEN_NOISE * rng.standard_normal(working.shape, np.float32)
        working.clip(0, 1, out=working)
    return working


def scale_factor(um_per_px: float, resolution: float | None) -> float:
    """The resizing that brings an image to `resolution`; 1 if that is unknown or as good as met."""
    factor = um_per_px / resolution if resolution else 1.0
    return 1.0 if abs(factor - 1) <= SAME_RESOLUTION else factor


def crop_box(shape: Sequence[int], margins: Sequence[float] | None) -> tuple[slice, slice]:
    """The rows and columns left inside top, bottom, left and right `margins`.

    A margin is in pixels, or a fraction of the side if it is below 1.

    >>> crop_box((100, 200), (0.1, 0, 30, 0))
    (slice(10, 100, None), slice(30, 200, None))
    """
    height, width = shape[:2]
    top, bottom, left, right = (
        round(margin * side if margin < 1 else margin)
        for margin, side in zip(margins or [0] * 4, (height, height, width, width), strict=True)
    )
    return slice(top, max(top, height - bottom)), slice(left, max(left, width - right))


def centre(box: tuple[slice, slice], side: int) -> tuple[slice, slice]:
    """The middle of `box`, at most `side` pixels each way."""
    spare = [max(0, span.stop - span.start - side) for span in box]
    rows, columns = (
        slice(span.start + cut // 2, span.stop - (cut + 1) // 2)
        for span, cut in zip(box, spare, strict=True)
    )
    return rows, columns


def tiles(image: np.ndarray, augment: str = "whole", random_state: int = 0) -> list[np.ndarray]:
    """The tiles of one of the first paper's four data sets, in reading order.

    `ogrn` cuts quarters and leaves the first Original, smooths the second with a Gaussian (σ = 1),
    Rotates the third by 90°, and adds salt-and-pepper Noise (5%) to the fourth.

    >>> [tile.shape for tile in tiles(np.zeros((10, 8)), "halves")]
    [(5, 8), (5, 8)]
    """
    if augment not in GRIDS:
        raise WoodlibError(f"There is no tiling {augment!r}. {suggest(augment, GRIDS)}")
    image = fractions(image)
    rows, columns = GRIDS[augment]
    height, width = image.shape[0] // rows, image.shape[1] // columns
    cut = [
        image[row * height : (row + 1) * height, column * width : (column + 1) * width]
        for row in range(rows)
        for column in range(columns)
    ]
    if augment == "ogrn":
        from skimage.filters import gaussian
        from skimage.util import random_noise

        noisy = random_noise(cut[3], "s&p", rng=random_state, amount=0.05).astype(image.dtype)
        cut[1:] = gaussian(cut[1], sigma=1), np.rot90(cut[2]), noisy
    return cut
