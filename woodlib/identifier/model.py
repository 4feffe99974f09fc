"""The `Identifier`. To start at once, this side imports neither scikit-learn nor pandas."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from woodlib.errors import WoodlibError, some_of
from woodlib.features import deep
from woodlib.identifier import judging, storage
from woodlib.identifier.answer import Answer
from woodlib.identifier.looking import Image, Query, sight_or_fault
from woodlib.identifier.verdict import RANKS, Limits, Taxa, numbered
from woodlib.identifier.view import Sighting, View
from woodlib.imagefile import ImageSource
from woodlib.methods import DEFAULT, IDENTIFYING, METHODS, Method
from woodlib.models.calibration import Calibration
from woodlib.models.gaussians import Gaussians
from woodlib.parallel import better_in_threads, run_all
from woodlib.parameters import Parameters

if TYPE_CHECKING:
    from woodlib.collection import Collection


@dataclass(frozen=True, repr=False)
class Identifier:
    """Names the species of new images, with calibrated doubt. Make one with `train` or `load`."""

    method: str
    network: str  # the digest of the weights, for `deep`
    species: list[str]
    genera: list[str]
    families: list[str] | None
    crop: list[float] | None
    simulated: bool
    held_out: str  # what calibration held out: trees, or else samples or tiles
    group_name: str
    untested: list[str]  # species with none to spare
    score: dict[str, Any]  # as `woodlib evaluate --json` gives it
    views: dict[str, View]  # by plane
    calibrations: dict[str, Calibration]  # by `situation`
    # Format 1 has none of these.
    limits: dict[str, Limits] = field(default_factory=dict)  # by `situation`
    made: dict[str, Any] = field(default_factory=dict)  # when, by what, and from what
    one_pass: bool = False  # for `deep`: whether the network sees an image once, or either way up

    @classmethod
    def train(
        cls,
        data: Collection | str | os.PathLike[str],
        method: str | Method = DEFAULT,
        parameters: Parameters | None = None,
    ) -> Identifier:
        """Fit `combined`, `texture` or `deep`, and calibrate it on held-out trees and taxa."""
        from woodlib.identifier.training import fit

        return cls(**fit(data, method, parameters or Parameters()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, atomically. It replaces an earlier model, and nothing else."""
        storage.write(Path(path), asdict(self))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Identifier:
        stored = storage.read(Path(path))
        try:
            for plane, view in stored["views"].items():
                parts = {
                    k: Gaussians(**view[k])
                    for k in ("features", "evidence", "anatomy")
                    if view.get(k)
                }
                stored["views"][plane] = View(**view | parts)
            for name, calibration in stored["calibrations"].items():
                stored["calibrations"][name] = Calibration(**calibration)
            for name, limits in stored.get("limits", {}).items():
                stored["limits"][name] = Limits(**limits)
            identifier = cls(**stored)
            identifier._check()
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise storage.damaged(Path(path)) from error
        return identifier

    def identify(
        self,
        images: Image | Sequence[Image],
        plane: str | Sequence[str] | None = None,
        um_per_px: float | Sequence[float] | None = None,
        level: float = 0.9,
        claim: str | None = None,
    ) -> Answer:
        """One answer for an image, or for several images of one specimen.

        An image is a path, or a grey array. `plane` and `um_per_px` are one value for all, or one
        for each. By default an image is taken for the plane that fits it best, at the scale that
        its file states or else at the references'. `claim` is a species or a genus to test.
        """
        return self.answer(self.look(images, plane, um_per_px), level, claim)

    def look(
        self,
        images: Image | Sequence[Image],
        plane: str | Sequence[str] | None = None,
        um_per_px: float | Sequence[float] | None = None,
        n_jobs: int = -1,
    ) -> list[Sighting]:
        """The slow half of `identify`: the distances from each image to each species."""
        single = isinstance(images, ImageSource | str | os.PathLike | np.ndarray)
        listed: list[Any] = [images] if single else list(images)  # type: ignore[arg-type]
        planes = for_each(plane, len(listed), "plane")
        scales = for_each(um_per_px, len(listed), "um-per-px")
        names = [
            f"image {number}" if isinstance(image, np.ndarray) else str(image)
            for number, image in enumerate(listed, 1)
        ]
        seen: list[Any] = self.look_at(list(map(Query, names, listed, planes, scales)), n_jobs)
        if faults := [str(fault) for fault in seen if isinstance(fault, WoodlibError)]:
            raise WoodlibError("\n".join(faults))
        return seen

    def look_at(self, queries: Sequence[Query], n_jobs: int = -1) -> list[Sighting | WoodlibError]:
        """As `look`, with the error in the place of an image that cannot be judged."""
        sight = partial(sight_or_fault, self, self._describe)
        here = bool(self.network) or better_in_threads(len(queries), sight_or_fault)
        return run_all(sight, queries, n_jobs, "Identifying", threads=here, batch=32)

    def answer(
        self, sightings: Sequence[Sighting], level: float = 0.9, claim: str | None = None
    ) -> Answer:
        """The quick half of `identify`: what the sightings of one specimen add up to."""
        if not sightings:
            raise WoodlibError("There is no image to identify. Give at least one.")
        if not 0 < level < 1:
            raise WoodlibError(f"The level cannot be {level:g}. Give a fraction, such as 0.9.")
        return judging.answer(self, sightings, level, claim)

    def names(self, rank: str) -> list[str]:
        """Each species' own name, genus or family."""
        return dict(zip(RANKS, (self.species, self.genera, self.families), strict=True))[rank] or []

    @cached_property
    def taxa(self) -> Taxa:
        return numbered(self.species, self.genera, self.families)

    @property
    def notes(self) -> list[str]:
        """What limits every answer of this model."""
        notes = []
        if self.simulated:
            notes.append("The references are simulated: the model says nothing about real wood.")
        if self.held_out != "trees":
            notes.append(
                f"No {self.group_name} could be held out, so the model was calibrated on "
                f"{self.held_out}. On a new {self.group_name} it is too sure."
            )
        elif self.untested:
            notes.append(
                f"How often the model errs is unmeasured for species with one {self.group_name}: "
                f"{some_of(self.untested)}."
            )
        if not self.made:
            notes.append(
                "This model is of format 1, and was never tried on species that it lacks. So it "
                "gives no verdict, tests no claim and measures no vessels. Train it again."
            )
        elif not any(limits.verdict for limits in self.limits.values()):
            notes.append(
                "The references are too few to try the model on species that it lacks, so it gives "
                f"no verdict. That takes three genera and nine {self.group_name}s, with their ids."
            )
        if absent := sorted(set(self.score["untested_species"]) - set(self.species)):
            notes.append(
                f"The model has no images of {some_of(absent)} in its planes, so it can neither "
                "name nor rule out such wood."
            )
        return notes

    def summary(self) -> str:
        """What the model holds, and how it scored."""
        unit = f"{self.group_name}s" if self.held_out == "trees" else self.held_out
        low, high = self.score["interval"]
        scales = [
            plane + (f" at {view.resolution:g} µm/px" if view.resolution else "")
            for plane, view in self.views.items()
        ]
        lines = [
            f"{self.method} model of {len(self.species)} species: {', '.join(scales)}.",
            f"Accuracy on unseen {unit}: {self.score['accuracy']:.3f} "
            f"(95% interval {low:.3f}-{high:.3f}, n = {self.score['n']}).",
        ]
        return "\n".join([*lines, *(f"- {note}" for note in self.notes + self.score["notes"])])

    def info(self) -> dict[str, Any]:
        """What the model holds, when and from what it was made, and how it scored."""
        trees = self.made.get("trees") or [None] * len(self.species)
        families: list[Any] = self.families or [None] * len(self.species)
        held = zip(self.species, self.genera, families, trees, strict=True)
        return {
            "format": storage.FORMAT if self.made else 1,
            "method": self.method,
            "made": {name: value for name, value in self.made.items() if name != "trees"} or None,
            "simulated": self.simulated,
            "planes": {plane: view.resolution for plane, view in self.views.items()},
            "species": [dict(zip((*RANKS, "trees"), one, strict=True)) for one in held],
            "score": self.score,
            "error_rates": {name: limits.error_rates for name, limits in self.limits.items()},
            "notes": self.notes,
        }

    def info_text(self) -> str:
        facts, lines = self.info(), self.summary().splitlines()
        made = "Made on {date} by woodlib {woodlib}, from {images} images of {collection}."
        lines.insert(
            1, made.format(**self.made) if self.made else "Format 1 records no date or source."
        )
        lines.append("Species:")
        for one in facts["species"]:
            about = [one["family"], one["trees"] and f"{self.group_name}s: {one['trees']}"]
            lines.append(f"  {'; '.join(filter(None, [one['species'], *about]))}")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Identifier: {self.summary().splitlines()[0]}>"

    @cached_property
    def _describe(self) -> Callable[[np.ndarray], np.ndarray]:
        if self.network and deep.identity() != self.network:
            raise WoodlibError(
                f"The model was trained with other weights than those in {deep.weights()}. "
                "Point WOODLIB_DINOV2 at those, or train it again."
            )
        if self.network and not self.one_pass:
            return partial(deep.both_ends, network=self.network)
        return partial(METHODS[self.method].extractor(Parameters()).describe, copies=False)

    def _check(self) -> None:
        sizes = {len(self.genera), len(self.families or self.species), len(self.species)}
        for view in self.views.values():
            sizes.add(len(view.features.centres))
        if len(sizes) > 1 or self.method not in IDENTIFYING or not self.calibrations:
            raise ValueError("the parts do not fit together")
        self.summary()


def for_each(values: Any, count: int, option: str) -> list[Any]:
    values = [values] if np.ndim(values) == 0 else list(values)
    if len(values) not in (1, count):
        raise WoodlibError(
            f"There are {count} images and {len(values)} values of {option}. "
            "Give one for all, or one for each."
        )
    return values * (count // len(values))
