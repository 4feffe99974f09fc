"""How each image of a collection is brought to the working scale before it is described."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from woodlib.collection import Collection
from woodlib.collection.scan import digest_of
from woodlib.errors import Unsupported, WoodlibError, some_of
from woodlib.features.magnification import NOTICEABLE, coarsest_usual, giveaway, odd_ones
from woodlib.imagefile import ImageSource
from woodlib.images import (
    GRIDS,
    SAME_RESOLUTION,
    centre,
    crop_box,
    scale_factor,
    tiles,
    working_image,
)
from woodlib.parameters import Parameters
from woodlib.pixels import as_fractions
from woodlib.screening.marks import box_within


@dataclass(frozen=True)
class Preparation:
    """All that happens to one image between its file and its tiles."""

    box: tuple[slice, slice]  # the part of the file's pixels that is used
    factor: float
    augment: str = "whole"
    random_state: int = 0
    soft: bool = False  # among images of mixed magnification
    field: float | None = None  # the side in µm that `box` was held to, among those too

    def tiles(self, image: np.ndarray) -> list[np.ndarray]:
        working = working_image(image[self.box], self.factor, self.soft, self.random_state)
        return tiles(working, self.augment, self.random_state)

    @property
    def tile_shape(self) -> tuple[int, int]:
        height, width = (
            round((span.stop - span.start) * self.factor) // count
            for span, count in zip(self.box, GRIDS[self.augment], strict=True)
        )
        return height, width


@dataclass(frozen=True)
class PlannedImage:
    name: str
    digest: str
    source: ImageSource
    pixels: int  # in the file
    preparation: Preparation

    def tiles(self) -> list[np.ndarray]:
        levels, white = self.source.levels()
        if digest_of(levels, white) != self.digest:  # its features would pass for the old image's
            raise WoodlibError(
                f"{self.name} has changed since the collection was loaded. Load it again."
            )
        # Where no resampling needs fractions, 8-bit pixels are quicker to stretch as they are.
        steps = self.preparation
        as_is = levels.dtype == np.uint8 and steps.factor == 1 and not steps.soft
        return steps.tiles(levels if as_is else as_fractions(levels, white))


class PlanePlan(NamedTuple):
    images: list[PlannedImage]  # in table order
    resolution: float | None  # the working µm/px
    notes: list[str]


def working_resolution(
    images: pd.DataFrame, own: float | None, asked: float | None = None
) -> float | None:
    """The µm/px for one plane's images: the method's `own`, unless they are coarser."""
    if images["um_per_px"].isna().all():
        if asked:
            raise WoodlibError(
                f"resolution={asked:g} needs the images' own. Add an um_per_px column to the "
                "manifest, or leave resolution out."
            )
        return None
    coarsest = coarsest_usual(images)
    if asked and asked < coarsest * (1 - SAME_RESOLUTION):
        name = images.loc[images["um_per_px"] == coarsest, "name"].iloc[0]
        raise WoodlibError(
            f"{name} has {coarsest:g} µm/px, and a collection is never enlarged. "
            f"Give a resolution of at least {coarsest:g}, not {asked:g}."
        )
    return asked or max(coarsest, own or 0)


def common_margins(images: pd.DataFrame) -> tuple[float, ...]:
    """What all of a plane's images lose, so that the cut for a mark cannot give a species away."""
    margins = pd.DataFrame(images["margins"].tolist())
    usual = margins.groupby(images["species"].to_numpy()).quantile(0.8, "lower").to_numpy()
    common = usual.max(axis=0)
    for ends in (slice(0, 2), slice(2, 4)):
        # With marks on both sides, little may be common: then only the size is, and not the place.
        if common[ends].sum() > 2 / 3:
            common[ends] = usual[:, ends].sum(axis=1).max() / 2
    return tuple(common.tolist())


def plan_plane(
    collection: Collection,
    plane: str,
    parameters: Parameters,
    own_resolution: float | None,
    shrink: float = 1,
    side: int | None = None,
) -> PlanePlan:
    """A plan for each image of the plane."""
    part = collection.subset(collection.table["plane"] == plane)
    images = part.table
    if images.empty:
        raise Unsupported(
            f"{collection.source} has no {plane} images. "
            f"Set planes to what it has: {', '.join(collection.planes)}."
        )
    shapes = images[["height", "width"]].to_numpy().tolist()
    if parameters.crop:
        boxes = [crop_box(shape, parameters.crop) for shape in shapes]
    else:
        common = common_margins(images)
        boxes = [
            box_within(*image, common) for image in zip(shapes, images["margins"], strict=True)
        ]
    if side:
        own_resolution, reduction = _keeping(side, images, boxes, own_resolution)
        shrink *= reduction
    resolution = working_resolution(images, own_resolution, parameters.resolution)
    notes, soft, field = [], False, None
    if resolution and (odd := odd_ones(images)).any():
        listed = some_of(f"{one.name} ({one.um_per_px:g})" for one in images[odd].itertuples())
        note = (
            f"{odd.sum()} of the {len(images)} {plane} images differ from the usual "
            f"{images['um_per_px'][~odd].median():g} µm/px: {listed}. "
        )
        if giveaway(images) <= NOTICEABLE:
            note += (
                "Their magnification cannot move a score noticeably, so they were only rescaled."
            )
        else:
            field = _common_field(images, boxes)
            scales = zip(boxes, images["um_per_px"], strict=True)
            boxes = [centre(box, math.ceil(field / um_per_px)) for box, um_per_px in scales]
            note += (
                "So that magnification cannot give a species away, no image keeps more than its "
                f"central {field:.0f} µm"
            )
            # Reduced threefold or more, an image keeps no trace of its own pixels.
            soft = coarsest_usual(images) > resolution * shrink / 3
            note += ", and all were softened alike and given the same faint noise." if soft else "."
        notes.append(note)
    augment = parameters.augment or "whole"
    planned = []
    for image, source, box in zip(images.itertuples(), part.sources(), boxes, strict=True):
        factor = float(scale_factor(image.um_per_px, resolution) / shrink)
        # Where there is noise, each image gets its own.
        seed = parameters.seed + int(image.digest[:8], 16) if soft or augment == "ogrn" else 0
        preparation = Preparation(box, factor, augment, seed, soft, field)
        pixels = image.height * image.width
        planned.append(PlannedImage(image.name, image.digest, source, pixels, preparation))
    return PlanePlan(planned, resolution and resolution * shrink, notes)


def _keeping(
    side: int, images: pd.DataFrame, boxes: list[tuple[slice, slice]], own: float | None
) -> tuple[float | None, float]:
    """The resolution, or else the reduction, that leaves a usual image `side` pixels across."""
    worthwhile = 1.25  # a smaller reduction would blur, and save little
    shorter = np.array([min(span.stop - span.start for span in box) for box in boxes])
    if images["um_per_px"].isna().any():
        reduction = float(np.median(shorter)) / side
        return None, reduction if reduction > worthwhile else 1
    resolution = min(own or np.inf, float(np.median(shorter * images["um_per_px"])) / side)
    return round(resolution, 3) if resolution > worthwhile * coarsest_usual(images) else None, 1


def _common_field(images: pd.DataFrame, boxes: list[tuple[slice, slice]]) -> float:
    """The side in µm of a usual image of the species that has the smallest ones."""
    sides = [max(span.stop - span.start for span in box) for box in boxes] * images["um_per_px"]
    return float(sides.groupby(images["species"]).median().min())
