"""All that an identifier knows of one plane, and how it looks at an image of that plane."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from woodlib.errors import WoodlibError
from woodlib.features.upright import upright
from woodlib.identifier.answer import Reference
from woodlib.imagefile import ImageSource
from woodlib.images import as_jpeg, centre, crop_box, rescale, scale_factor, working_image
from woodlib.models.gaussians import Gaussians, nearest_of_each
from woodlib.screening.marks import wood_box

MIN_SIDE = 16
MAX_SIDE = 2400  # at the working scale; a larger image is judged by its middle
THUMBNAIL_SIDE = 224
REFERENCES_SHOWN = 3


class Sighting(NamedTuple):
    """What one plane's model makes of one image."""

    name: str
    plane: str
    distances: np.ndarray  # (3, species): in the features, the evidence and the anatomy (or NaN)
    point: np.ndarray  # its whitened features
    notes: list[str]
    source: ImageSource | np.ndarray
    um_per_px: float | None  # as given, stated or assumed
    measured: np.ndarray | None  # its anatomy features
    rescaled: "Sighting | None" = None  # the image at a scale that suits its vessels better

    @property
    def best_fit(self) -> tuple[float, float]:
        """The least distance in all the features, and in the anatomy alone."""
        return float((self.distances[0] + self.distances[2]).min()), float(self.distances[2].min())


class Steps(NamedTuple):
    """What makes a query like the references."""

    factor: float
    soft: bool
    side: float  # the most pixels that are kept each way, before resizing
    margins: tuple[float, ...] | None


@dataclass(frozen=True)
class View:
    resolution: float | None  # the working µm/px
    factor: float  # the reduction of every image, where resolutions are unknown
    soft: bool  # whether the references were softened, for their mixed magnifications
    cameras: list[list[float]]  # each height, width and µm/px that the references have
    references: list[dict[str, Any]]  # path, species, tree, and the thumbnail's width in µm
    features: Gaussians
    evidence: Gaussians  # with a centre for each training image
    owners: np.ndarray  # their species
    axes: np.ndarray  # the whitened directions in which the species differ most
    places: np.ndarray  # of the references, along them
    thumbnails: np.ndarray  # JPEG files, end to end
    ends: np.ndarray
    # Format 1 has none of the following.
    field: float | None = None  # the side in µm that the references were cut to
    margins: list[float] | None = None  # the fractions that all lost, for the marks on some
    samples_a_tree: float = 1
    anatomy: Gaussians | None = None  # with its weight in it
    ranges: np.ndarray | None = None  # by species and character: least tree, greatest, how many

    @property
    def judges(self) -> np.ndarray:
        """Which species have references in this plane."""
        return ~np.isnan(self.features.centres[:, 0])

    def usual_scale(self, name: str, shape: tuple[int, ...]) -> float | None:
        """The µm/px to assume for a query that has none."""
        known = self._alike(shape) or [um for *_, um in self.cameras]
        if known and scale_factor(min(known), max(known)) != 1:
            raise WoodlibError(
                f"{name}: The references have from {min(known):g} to {max(known):g} µm/px, "
                "so its own cannot be guessed. Give it with --um-per-px."
            )
        return known[0] if known else None

    def steps(self, um_per_px: float | None) -> Steps:
        margins = None if self.margins is None else tuple(self.margins)
        if self.resolution is None or um_per_px is None:
            return Steps(self.factor, self.soft, math.inf, margins)
        side = (self.field or math.inf) / um_per_px
        return Steps(scale_factor(um_per_px, self.resolution), self.soft, side, margins)

    def notes_on_scale(self, shape: tuple[int, ...], um_per_px: float | None) -> list[str]:
        if self.resolution is None and um_per_px:
            return ["The references have no um_per_px, so the query's is unused."]
        if self.resolution and not um_per_px and not self._alike(shape):
            return [
                "The references' µm/px was assumed for an image of another size. Give --um-per-px."
            ]
        return []

    def _alike(self, shape: tuple[int, ...]) -> list[float]:
        """The µm/px of references of this size, which are taken to come from the same camera."""
        return [um for *size, um in self.cameras if sorted(size) == sorted(shape)]

    def distances(
        self, features: np.ndarray, evidence: np.ndarray, measured: np.ndarray | None
    ) -> np.ndarray:
        to_species, to_images = self.features.distances(features), self.evidence.distances(evidence)
        by_anatomy = np.full_like(to_species, np.nan)
        if self.anatomy and measured is not None and not np.isnan(measured[0]):
            by_anatomy = self.anatomy.distances(measured[None])
        nearest = nearest_of_each(to_images, self.owners, to_species.size)
        return np.vstack([to_species, nearest, by_anatomy])

    def scatter(self, sightings: Sequence[Sighting]) -> float:
        """How much nearer to every species the mean of these images lies than they do.

        More images than a reference tree has gain no more: the limits were not tried on such means.
        """
        if len(sightings) < 2:
            return 0.0
        variance = np.var([seen.point for seen in sightings], axis=0, ddof=1).mean()
        return float(variance * (1 - 1 / min(len(sightings), self.samples_a_tree)))

    def nearest(self, seen: Sighting, species: str | None = None) -> list[Reference]:
        """The references that are most like an image: of one species, or of any."""
        distances = np.linalg.norm(self.places - seen.point @ self.axes, axis=1)
        rows = [
            r for r in np.argsort(distances) if species in (None, self.references[r]["species"])
        ]
        return [
            Reference(seen.name, seen.plane, float(distances[row]), **self.references[row])
            for row in rows[:REFERENCES_SHOWN]
        ]

    def thumbnail_of(self, path: str) -> bytes:
        row = [reference["path"] for reference in self.references].index(path)
        return self.thumbnails[self.ends[row - 1] if row else 0 : self.ends[row]].tobytes()


def prepare(name: str, image: np.ndarray, crop: list[float] | None, steps: Steps) -> np.ndarray:
    """Treat a query as the references were treated."""
    factor, soft, side, margins = steps
    box = crop_box(image.shape, crop) if margins is None else wood_box(image, margins)
    image = image[centre(box, math.ceil(min(side, MAX_SIDE / factor)))]
    if round(min(image.shape) * factor) < MIN_SIDE:
        raise WoodlibError(
            f"{name}: Once cropped and brought to the model's scale, it is under {MIN_SIDE} "
            "pixels across. Give a larger image, or check --um-per-px."
        )
    return working_image(image, factor, soft)


def thumbnail(image: np.ndarray, side: int = THUMBNAIL_SIDE) -> tuple[bytes, int]:
    """A small JPEG of the middle of a prepared image, upright, and how many pixels that spans."""
    whole = (slice(0, image.shape[0]), slice(0, image.shape[1]))
    square = upright(image[centre(whole, min(image.shape))])
    small = cv2.convertScaleAbs(rescale(square, min(1, side / len(square))).clip(0), alpha=255)
    return as_jpeg(small, 50), len(square)
