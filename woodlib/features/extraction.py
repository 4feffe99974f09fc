"""Describing many images: in parallel, one at a time in memory, and none twice."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np
import psutil

from woodlib import cache, keys
from woodlib.errors import Unsupported, some_of
from woodlib.imagefile import MAX_PIXELS, memory_for
from woodlib.parallel import better_in_threads, run_all

if TYPE_CHECKING:
    from woodlib.features.preparation import PlannedImage

_BYTES_PER_DECODED_PIXEL = 16


@dataclass(frozen=True)
class Extractor:
    """A way to describe a prepared tile, and what it asks of the images."""

    name: str
    describe: Callable[..., Any]
    resolution: float | None = None  # the µm/px that it was designed for
    min_side: int = 1
    max_pixels: int = MAX_PIXELS
    bytes_per_pixel: int = 16
    # A usual image is reduced to this many pixels across and no further, also where its
    # resolution is unknown.
    side: int | None = None
    measures: bool = False  # then `describe` takes `um_per_px` too: None but in a cross section
    frees_gil: bool = False  # for nearly all its time, so that threads do as well as processes

    def at(self, plane: str, um_per_px: float | None) -> Extractor:
        """The extractor for tiles of this plane and resolution."""
        if not self.measures:
            return self
        scale = um_per_px if plane == "transverse" else None
        return replace(self, describe=partial(self.describe, um_per_px=scale), measures=False)


@dataclass(frozen=True)
class Description:
    """What `describe` makes of each tile of an image."""

    image: PlannedImage
    describe: Callable[[np.ndarray], Any]
    entry: Path | None
    in_memory: list[Any] | None = None  # where there can be no entry

    @property
    def cache_key(self) -> Any:
        return self.entry.name if self.entry else self.in_memory

    def load(self) -> list[Any]:
        """From the cache; or computed again, if its entry was damaged or deleted."""
        tiles = self.in_memory or cache.load(self.entry)
        if tiles is None:
            with memory_for(self.image.name):
                tiles = [self.describe(tile) for tile in self.image.tiles()]
            cache.store(self.entry, tiles)
        return tiles


def extract(
    images: Sequence[PlannedImage], extractor: Extractor, n_jobs: int = -1
) -> list[Description]:
    """A description of each image, ready to load."""
    _check_sizes(images, extractor)
    recipe = keys.key(Description, extractor.describe)
    descriptions = []
    for image in images:
        parts = (recipe, image.digest, repr(image.preparation))
        entry = cache.entry("features", *parts) if recipe else None
        descriptions.append(Description(image, extractor.describe, entry))
    new = [at for at, one in enumerate(descriptions) if not (one.entry and one.entry.exists())]
    workers = min(joblib.effective_n_jobs(n_jobs), _workers_that_fit(images, extractor))
    tasks = [descriptions[at] for at in new]
    here = extractor.frees_gil or better_in_threads(len(tasks), extractor.describe)
    done = run_all(_make_ready, tasks, workers, extractor.name, threads=here, batch=8)
    for at, ready in zip(new, done, strict=True):
        descriptions[at] = ready
    return descriptions


def _make_ready(description: Description) -> Description:
    tiles = description.load()
    return description if description.entry else replace(description, in_memory=tiles)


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
