"""Images that are blurred, torn or nearly empty, and files that could give a species away."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from PIL import JpegImagePlugin

from woodlib.features.preparation import PlannedImage
from woodlib.images import rescale

_SIDE = 400  # at most, at which an image is judged


class Quality(NamedTuple):
    sharpness: float  # fine detail over coarse detail
    gap: float  # the share of the image that its largest empty patch takes
    reach: float  # the share of the side that this patch spans


def measure(image: PlannedImage) -> Quality:
    """Of the pixels that the features are taken from."""
    whole = image.tiles()[0]
    whole = rescale(whole, min(1, _SIDE / max(whole.shape)))
    soft, softer = (cv2.GaussianBlur(whole, (0, 0), sigma) for sigma in (1, 3))
    fine = cv2.blur(abs(whole - soft), (5, 5))
    empty = (fine < max(0.01, 0.15 * np.median(fine))) & ((soft > 0.85) | (soft < 0.05))
    patches = cv2.connectedComponentsWithStats(empty.astype(np.uint8))[2][1:].tolist()
    *_, width, height, area = max(patches, key=lambda patch: patch[-1], default=(0, 0, 0))
    reach = max(height / whole.shape[0], width / whole.shape[1])
    return Quality(fine.mean() / (abs(soft - softer).mean() + 1e-6), area / whole.size, reach)


def faults(images: pd.DataFrame) -> pd.Series:
    """What is wrong with each image, or "", from its `Quality` beside that of its species'."""
    usual = images.groupby(["plane", "species"])[["sharpness", "gap"]].transform("median")
    # Most of one species' images may be spoilt, so the other species have a say.
    by_plane = images.groupby("plane")
    sharp = np.maximum(usual["sharpness"], by_plane["sharpness"].transform("quantile", 0.25))
    gap = np.minimum(usual["gap"], by_plane["gap"].transform("quantile", 0.9))
    # Across the grain, only a tear runs from edge to edge. Along it, so does any wide vessel.
    allowed = np.where(images["reach"] > 0.8, 0.01 + gap / 2, 0.12 + 2 * gap)
    allowed[images["plane"] != "transverse"] = 0.35
    kept = images["margins"].map(lambda cut: (1 - sum(cut[:2])) * (1 - sum(cut[2:])))
    tests = {
        "blurred": images["sharpness"] < 0.55 * sharp,
        "nearly empty": (images["gap"] > 0.5) | (kept < kept.median() / 3),
        "torn or partly empty": images["gap"] > allowed,
    }
    return pd.Series(np.select(list(tests.values()), list(tests), ""), images.index)


def file_traits(images: pd.DataFrame) -> pd.DataFrame:
    """The format, size and JPEG quality of each file."""
    suffixes = images["path"].map(lambda path: Path(path).suffix.lower()[1:])
    formats = suffixes.replace({"jpg": "jpeg", "jfif": "jpeg", "tif": "tiff"}).str.upper()
    short, long = np.sort(images[["height", "width"]].to_numpy()).T
    sizes = pd.Series([f"{a} × {b}" for a, b in zip(long, short, strict=True)], images.index)
    areas = np.unique(short * long)  # those within a tenth of each other count as the commonest
    steps = np.searchsorted(areas[1:][areas[1:] > 1.1 * areas[:-1]], short * long, "right")
    return pd.DataFrame(
        {
            "file format": formats,
            "image size": sizes.groupby(steps).transform(lambda alike: alike.mode()[0]),
            "JPEG quality": images["path"][formats == "JPEG"].map(_jpeg_quality),
        },
        images.index,
    )


def _jpeg_quality(path: str) -> str | None:
    """To the nearest 5, from how libjpeg scales its usual table, whose mean is 57.6."""
    with suppress(SyntaxError, OSError, LookupError), JpegImagePlugin.JpegImageFile(path) as image:
        scale = np.mean(image.quantization[0]) / 57.6
        return str(5 * round((100 - 50 * scale if scale <= 1 else 50 / scale) / 5))
    return None
