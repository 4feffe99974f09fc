"""All that an identifier knows of one plane, and how it looks at an image of that plane."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from woodlib.errors import WoodlibError
from woodlib.features.upright import upright
from woodlib.identifier.answer import Reference
from woodlib.images import centre, crop_box, rescale, scale_factor, working_image
from woodlib.models.gaussians import Gaussians, nearest_of_each

MIN_SIDE = 16
MAX_SIDE = 2400  # at the working scale; a larger image is judged by its middle
THUMBNAIL_SIDE = 224
REFERENCES_SHOWN = 3


class Sighting(NamedTuple):
    """What one plane's model makes of one image."""

    name: str
    plane: str
    distances: np.ndarray  # (2, species): in the features, and in the evidence
    place: np.ndarray  # among the references
    thumbnail: bytes
    note: str


class Steps(NamedTuple):
    factor: float
    soft: bool
    side: float  # the most pixels that are kept each way, before resizing


@dataclass(frozen=True)
class View:
    resolution: float | None  # the working µm/px
    factor: float  # the reduction of every image, where resolutions are unknown
    soft: bool  # whether the references were softened, for their mixed magnifications
    cameras: list[list[float]]  # each height, width and µm/px that the references have
    references: list[dict[str, Any]]  # path, species and tree
    features: Gaussians
    evidence: Gaussians  # with a centre for each training image
    owners: np.ndarray  # their species
    axes: np.ndarray  # the whitened directions in which the species differ most
    places: np.ndarray  # of the references, along them
    thumbnails: np.ndarray  # JPEG files, end to end
    ends: np.ndarray
    field: float | None = None  # the side in µm that the references were cut to

    @property
    def judges(self) -> np.ndarray:
        """Which species have references in this plane."""
        return ~np.isnan(self.features.centres[:, 0])

    def steps(self, name: str, shape: tuple[int, ...], um_per_px: float | None) -> Steps:
        """What makes a query like the references."""
        if self.resolution is None:
            return Steps(self.factor, self.soft, math.inf)
        if um_per_px is None:
            known = self._alike(shape) or [um for *_, um in self.cameras]
            if scale_factor(min(known), max(known)) != 1:
                raise WoodlibError(
                    f"{name}: The references have from {min(known):g} to {max(known):g} µm/px, "
                    "so its own cannot be guessed. Give it with --um-per-px."
                )
            um_per_px = known[0]
        side = (self.field or math.inf) / um_per_px
        return Steps(scale_factor(um_per_px, self.resolution), self.soft, side)

    def note_on_scale(self, shape: tuple[int, ...], um_per_px: float | None) -> str:
        if self.resolution is None:
            return (
                "The references have no um_per_px, so the query's is unused." if um_per_px else ""
            )
        if um_per_px is None and not self._alike(shape):
            return (
                "The references' µm/px was assumed for an image of another size. Give --um-per-px."
            )
        return ""

    def _alike(self, shape: tuple[int, ...]) -> list[float]:
        """The µm/px of references of this size, which are taken to come from the same camera."""
        return [um for *size, um in self.cameras if sorted(size) == sorted(shape)]

    def distances(self, features: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        to_species, to_images = self.features.distances(features), self.evidence.distances(evidence)
        return np.vstack([to_species, nearest_of_each(to_images, self.owners, to_species.size)])

    def place(self, features: np.ndarray) -> np.ndarray:
        return self.features.whiten(features)[0] @ self.axes

    def nearest(self, seen: Sighting) -> list[Reference]:
        distances = np.linalg.norm(self.places - seen.place, axis=1).tolist()
        return [
            Reference(seen.name, seen.plane, distances[row], **self.references[row])
            for row in np.argsort(distances)[:REFERENCES_SHOWN]
        ]

    def thumbnail_of(self, path: str) -> bytes:
        row = [reference["path"] for reference in self.references].index(path)
        return self.thumbnails[self.ends[row - 1] if row else 0 : self.ends[row]].tobytes()


def prepare(name: str, image: np.ndarray, crop: list[float] | None, steps: Steps) -> np.ndarray:
    """Treat a query as the references were treated."""
    factor, soft, side = steps
    image = image[centre(crop_box(image.shape, crop), math.ceil(min(side, MAX_SIDE / factor)))]
    if round(min(image.shape) * factor) < MIN_SIDE:
        raise WoodlibError(
            f"{name}: Once cropped and brought to the model's scale, it is under {MIN_SIDE} "
            "pixels across. Give a larger image, or check --um-per-px."
        )
    return working_image(image, factor, soft)


def thumbnail(image: np.ndarray, side: int = THUMBNAIL_SIDE) -> bytes:
    """A small JPEG of the middle of a prepared image, upright."""
    whole = (slice(0, image.shape[0]), slice(0, image.shape[1]))
    square = upright(image[centre(whole, min(image.shape))])
    small = cv2.convertScaleAbs(rescale(square, min(1, side / len(square))).clip(0), alpha=255)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 50])[1].tobytes()
