"""The `Identifier`. To start at once, this side imports neither scikit-learn nor pandas."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property, partial
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from woodlib.errors import WoodlibError, some_of
from woodlib.features import deep
from woodlib.features.evidence import evidence
from woodlib.identifier import storage
from woodlib.identifier.answer import Answer, Candidate, Taxon
from woodlib.identifier.view import Sighting, Steps, View, prepare, thumbnail
from woodlib.imagefile import ImageSource, memory_for
from woodlib.methods import IDENTIFYING, METHODS, Method
from woodlib.models.calibration import Calibration, Verdict, situation
from woodlib.models.gaussians import Gaussians, pooled
from woodlib.parallel import run_all
from woodlib.parameters import Parameters

if TYPE_CHECKING:
    from woodlib.collection import Collection

Image = str | os.PathLike[str] | ImageSource | np.ndarray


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

    @classmethod
    def train(
        cls,
        data: Collection | str | os.PathLike[str],
        method: str | Method = "texture",
        parameters: Parameters | None = None,
    ) -> Identifier:
        """Fit `texture` or `deep` to a collection, and calibrate it on held-out trees."""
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
                parts = {name: Gaussians(**view[name]) for name in ("features", "evidence")}
                stored["views"][plane] = View(**view | parts)
            for name, calibration in stored["calibrations"].items():
                stored["calibrations"][name] = Calibration(**calibration)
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
    ) -> Answer:
        """One answer for an image, or for several images of one specimen.

        An image is a path, or a grey array. `plane` and `um_per_px` are one value for all, or one
        for each. By default an image is taken for the plane that fits it best, at the
        references' magnification.
        """
        return self.answer(self.look(images, plane, um_per_px), level)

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
        planes = [self._planes(name) for name in _for_each(plane, len(listed), "plane")]
        scales = _for_each(um_per_px, len(listed), "um-per-px")
        if not all(um is None or 0 < um < math.inf for um in scales):
            raise WoodlibError("um-per-px must be a positive number, as in 2.94.")
        names = [
            f"image {number}" if isinstance(image, np.ndarray) else str(image)
            for number, image in enumerate(listed, 1)
        ]
        queries = list(zip(names, listed, planes, scales, strict=True))
        sight = partial(self._sight_or_fault, self._describe)
        seen: list[Any] = run_all(sight, queries, n_jobs, "Identifying", threads=True)
        if faults := [str(fault) for fault in seen if isinstance(fault, WoodlibError)]:
            raise WoodlibError("\n".join(faults))
        return seen

    def answer(self, sightings: Sequence[Sighting], level: float = 0.9) -> Answer:
        """The quick half of `identify`: what the sightings of one specimen add up to."""
        if not sightings:
            raise WoodlibError("There is no image to identify. Give at least one.")
        if not 0 < level < 1:
            raise WoodlibError(f"The level cannot be {level:g}. Give a fraction, such as 0.9.")
        planes = [seen.plane for seen in sightings]
        distances, (probabilities, in_set, strangeness), used, wanted = self._judge(
            sightings, level
        )
        # A plane cannot rule out a species that has no references in it. The other planes may.
        judges = np.array([self.views[plane].judges for plane in planes]).T
        for has in np.unique(judges[~judges.all(axis=1)], axis=0):
            alike, able = (judges == has).all(axis=1), list(compress(sightings, has))
            in_set[alike] |= self._judge(able, level)[1].in_set[alike] if able else True
        unjudged = judges.sum(axis=1) == 0
        if unjudged.any():  # nothing was learned about these, so they keep their even chance
            probabilities *= (1 - unjudged.mean()) / probabilities[~unjudged].sum()
            probabilities[unjudged] = 1 / len(self.species)
        order = np.lexsort((distances, unjudged, -probabilities.round(12)))
        in_set[order[0]], unfamiliar = True, bool(strangeness > 1)

        notes = self.notes + list(dict.fromkeys(seen.note for seen in sightings if seen.note))
        if unjudged.any():
            notes.append(
                f"Without {' or '.join(dict.fromkeys(planes))} references, these species can be "
                f"neither judged nor ruled out: {some_of(compress(self.species, unjudged))}."
            )
        if used != wanted:
            notes.append(f"The references could not calibrate such a query ({wanted}).")
        chosen = [self.species[index] for index in order if in_set[index]]
        measured = self.held_out == "trees" and used == wanted and not unfamiliar
        measured &= chosen[0] not in self.untested
        return Answer(
            images=[seen.name for seen in sightings],
            candidates=[Candidate(self.species[i], float(probabilities[i])) for i in order],
            set=chosen,
            unfamiliar=unfamiliar,
            references=[
                found for seen in sightings for found in self.views[seen.plane].nearest(seen)
            ],
            planes=planes,
            level=level,
            coverage=level if measured else None,
            strangeness=float(strangeness),
            genus=None if unfamiliar else _likeliest(self.genera, probabilities),
            family=None if unfamiliar else _likeliest(self.families, probabilities),
            notes=notes,
            thumbnails=[seen.thumbnail for seen in sightings],
        )

    @property
    def notes(self) -> list[str]:
        """What limits every answer of this model."""
        notes = []
        if self.simulated:
            notes.append("The references are simulated: the model says nothing about real wood.")
        if self.held_out != "trees":
            notes.append(
                f"No {self.group_name} could be held out, so the model was calibrated on "
                f"{self.held_out}. On a new {self.group_name} it is too sure, and its sets promise "
                "nothing."
            )
        elif self.untested:
            notes.append(
                f"No coverage was measured for species with one {self.group_name}: "
                f"{some_of(self.untested)}."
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

    def __repr__(self) -> str:
        return f"<Identifier: {self.summary().splitlines()[0]}>"

    def _judge(
        self, sightings: Sequence[Sighting], level: float
    ) -> tuple[np.ndarray, Verdict, str, str]:
        """The distance to each species and the verdict; the calibration used, and that wanted."""
        by_plane: dict[str, list[np.ndarray]] = {}
        for seen in sightings:
            by_plane.setdefault(seen.plane, []).append(seen.distances)
        # Images of one tree share its oddities, so they are averaged, not counted as witnesses.
        distances = pooled([np.mean(some, axis=0) for some in by_plane.values()])
        planes = list(by_plane)
        wanted = situation(planes, several=len(sightings) > len(planes))
        fallbacks = [wanted, situation(planes), situation(planes[:1]), *self.calibrations]
        used = next(name for name in fallbacks if name in self.calibrations)
        verdict = self.calibrations[used].judge(distances[None], level)
        return distances[0], Verdict(*(part[0] for part in verdict)), used, wanted

    def _planes(self, name: Any) -> Sequence[str]:
        """The planes that an image may show."""
        planes = Parameters(planes=name).planes or list(self.views)
        if absent := [plane for plane in planes if plane not in self.views]:
            raise WoodlibError(f"The model has no {absent[0]} plane, only {', '.join(self.views)}.")
        return planes

    @cached_property
    def _describe(self) -> Callable[[np.ndarray], np.ndarray]:
        if self.network and deep.identity() != self.network:
            raise WoodlibError(
                f"The model was trained with other weights than those in {deep.weights()}. "
                "Point WOODLIB_DINOV2 at those, or train it again."
            )
        return partial(METHODS[self.method].extractor(Parameters()).describe, copies=False)

    def _sight_or_fault(self, describe: Any, query: tuple[Any, ...]) -> Sighting | WoodlibError:
        """An error is returned, not raised, so that all bad images are named at once."""
        try:
            with memory_for(query[0]):
                return self._sight(describe, *query)
        except WoodlibError as error:
            return error

    def _sight(
        self, describe: Any, name: str, image: Image, planes: list[str], um_per_px: float | None
    ) -> Sighting:
        """Compare an image with each species, in that of `planes` which fits it best."""
        pixels = _pixels(name, image)

        @cache  # planes mostly share their scale
        def look(steps: Steps) -> tuple[np.ndarray, np.ndarray, bytes]:
            prepared = prepare(name, pixels, self.crop, steps)
            return describe(prepared), evidence(prepared, copies=False), thumbnail(prepared)

        sightings = []
        for plane in planes:
            view = self.views[plane]
            features, checks, picture = look(view.steps(name, pixels.shape, um_per_px))
            distances = view.distances(features, checks)
            note = view.note_on_scale(pixels.shape, um_per_px)
            sightings.append(Sighting(name, plane, distances, view.place(features), picture, note))
        return min(sightings, key=lambda seen: seen.distances[0].min())

    def _check(self) -> None:
        sizes = {len(self.genera), len(self.families or self.species), len(self.species)}
        for view in self.views.values():
            sizes.add(len(view.features.centres))
        if len(sizes) > 1 or self.method not in IDENTIFYING or not self.calibrations:
            raise ValueError("the parts do not fit together")
        self.summary()


def _for_each(values: Any, count: int, option: str) -> list[Any]:
    values = [values] if np.ndim(values) == 0 else list(values)
    if len(values) not in (1, count):
        raise WoodlibError(
            f"There are {count} images and {len(values)} values of {option}. "
            "Give one for all, or one for each."
        )
    return values * (count // len(values))


def _pixels(name: str, image: Image) -> np.ndarray:
    if not isinstance(image, np.ndarray):
        return (image if isinstance(image, ImageSource) else ImageSource(os.fspath(image))).read()
    if image.ndim != 2 or not np.isfinite(image).all():
        raise WoodlibError(f"{name}: It must be 2-D and grey, without NaN. Use read_image.")
    return image.astype(np.float32)


def _likeliest(taxa: list[str] | None, probabilities: np.ndarray) -> Taxon | None:
    if taxa is None:
        return None
    names, numbers = np.unique(taxa, return_inverse=True)
    sums = np.bincount(numbers, probabilities)
    return Taxon(str(names[sums.argmax()]), min(1.0, float(sums.max())))
