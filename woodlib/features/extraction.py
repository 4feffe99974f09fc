"""Describing many images: in parallel, one at a time in memory, and none twice."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import psutil

from woodlib import cache
from woodlib.errors import Unsupported, some_of
from woodlib.features.preparation import PlannedImage
from woodlib.imagefile import MAX_PIXELS
from woodlib.parallel import run_all

_BYTES_PER_DECODED_PIXEL = 16


@dataclass(frozen=True)
class Extractor:
    """A way to describe a prepared tile, and what it asks of the images."""

    name: str
    describe: Callable[[np.ndarray], Any]
    resolution: float | None = None  # the µm/px that it was designed for
    min_side: int = 1
    max_pixels: int = MAX_PIXELS
    bytes_per_pixel: int = 16
    # A usual image is reduced to this many pixels across and no further, also where its
    # resolution is unknown.
    side: int | None = None


def extract(images: Sequence[PlannedImage], extractor: Extractor, n_jobs: int = -1) -> list[Path]:
    """For each image, the cache entry that lists a description of each of its tiles."""
    _check_sizes(images, extractor)
    recipe = cache.key(_describe, extractor.describe)
    entries = [cache.entry("features", recipe, image.digest, image.preparation) for image in images]
    waiting = {
        entry: (image, extractor.describe, entry)
        for image, entry in zip(images, entries, strict=True)
        if not cache.has(entry)
    }
    workers = min(joblib.effective_n_jobs(n_jobs), _workers_that_fit(images, extractor))
    run_all(_describe, list(waiting.values()), workers, extractor.name, threads=True, batch=8)
    return entries


def _describe(task: tuple[PlannedImage, Callable[[np.ndarray], Any], Path]) -> None:
    image, describe, entry = task
    if not cache.has(entry):  # another run may have got there meanwhile
        cache.store(entry, [describe(tile) for tile in image.tiles()])


def _check_sizes(images: Sequence[PlannedImage], extractor: Extractor) -> None:
    shapes = {image.name: image.preparation.tile_shape for image in images}
    faults = []
    if small := [name for name, shape in shapes.items() if min(shape) < extractor.min_side]:
        faults.append(
            f"{some_of(small)}: smaller, once cropped, rescaled and tiled, than the "
            f"{extractor.min_side}-pixel window that {extractor.name} needs. "
            "Remove them, or use a smaller window, crop or resolution."
        )
    if large := [name for name, shape in shapes.items() if math.prod(shape) > extractor.max_pixels]:
        faults.append(
            f"{some_of(large)}: larger than the {extractor.max_pixels / 1e6:g} megapixels that "
            f"{extractor.name} takes. Give um_per_px so that they are reduced, or crop them."
        )
    if faults:
        raise Unsupported("\n".join(faults))


def _workers_that_fit(images: Sequence[PlannedImage], extractor: Extractor) -> int:
    need = max(
        image.pixels * _BYTES_PER_DECODED_PIXEL
        + math.prod(image.preparation.tile_shape) * extractor.bytes_per_pixel
        for image in images
    )
    return max(1, int(psutil.virtual_memory().available / 2 / need))
