"""The slow half of an answer: from one image to its distances from each species."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from woodlib.anatomy.features import anatomy
from woodlib.errors import WoodlibError
from woodlib.features.evidence import evidence
from woodlib.identifier.view import Sighting, Steps, prepare
from woodlib.imagefile import ImageSource, memory_for
from woodlib.images import scale_factor
from woodlib.parameters import Parameters
from woodlib.pixels import fractions
from woodlib.screening.scale import stated_scale

if TYPE_CHECKING:
    from woodlib.identifier.model import Identifier

Image = str | os.PathLike[str] | ImageSource | np.ndarray
OTHER_SCALES = (1.5, 1 / 1.5)  # texture shrugs off less, and more is flagged as unfamiliar
_ODD_VESSELS = 0.75  # a weighted distance in the anatomy that most true scales stay under
_NEARLY = 1.1


class Query(NamedTuple):
    name: str
    image: Image
    plane: str | None
    um_per_px: float | None


def sight_or_fault(model: Identifier, describe: Any, query: Query) -> Sighting | WoodlibError:
    """An error is returned, not raised, so that one bad image does not hide the others."""
    try:
        with memory_for(query.name):
            return _sight(model, describe, query)
    except WoodlibError as error:
        return error


def _sight(
    model: Identifier, describe: Callable[[np.ndarray], np.ndarray], query: Query
) -> Sighting:
    """Compare an image with each species, in the plane that fits it best."""
    name, image, told, given = query
    planes = Parameters().but(planes=told).planes or list(model.views)
    if absent := [plane for plane in planes if plane not in model.views]:
        raise WoodlibError(
            f"{name}: The model has no {absent[0]} plane, only {', '.join(model.views)}."
        )
    if given is not None and not 0 < given < np.inf:
        raise WoodlibError(f"{name}: um-per-px must be a positive number, as in 2.94.")
    source = image if isinstance(image, np.ndarray | ImageSource) else ImageSource(os.fspath(image))
    pixels = _grey(name, source) if isinstance(source, np.ndarray) else source.read()
    stated = None if isinstance(source, np.ndarray) else stated_scale(source.path)
    notes = []
    if given and stated and scale_factor(given, stated) != 1:
        notes.append(f"{name} states {stated:g} µm/px. The {given:g} that you gave was used.")

    @cache  # planes mostly share their scale
    def look(steps: Steps) -> tuple[np.ndarray, ...]:
        prepared = prepare(name, pixels, model.crop, steps)
        return prepared, describe(prepared), evidence(prepared, copies=False)

    def as_plane(plane: str, um_per_px: float | None) -> Sighting:
        view = model.views[plane]
        prepared, features, checks = look(view.steps(um_per_px))
        measured = anatomy(prepared, view.resolution) if view.anatomy else None
        distances = view.distances(features, checks, measured)
        said = [*notes, *view.notes_on_scale(pixels.shape, given or stated)]
        point = view.features.whiten(features)[0]
        return Sighting(name, plane, distances, point, said, source, um_per_px, measured)

    scales = {p: given or stated or model.views[p].usual_scale(name, pixels.shape) for p in planes}
    seen = min(map(as_plane, scales, scales.values()), key=lambda one: one.distances[0].min())
    if seen.um_per_px and seen.best_fit[1] > _ODD_VESSELS:
        for times in OTHER_SCALES:
            other = as_plane(seen.plane, seen.um_per_px / times)
            (overall, vessels), (before, vessels_before) = other.best_fit, seen.best_fit
            if vessels < vessels_before and overall < _NEARLY * before:
                return seen._replace(rescaled=other)
    return seen


def _grey(name: str, image: np.ndarray) -> np.ndarray:
    if image.ndim != 2 or not np.isfinite(image).all():
        raise WoodlibError(f"{name}: It must be 2-D and grey, without NaN. Use read_image.")
    return image.astype(np.float32) if image.dtype.kind == "f" else fractions(image)
