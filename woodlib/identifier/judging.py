"""The quick half of an answer: what the sightings of one specimen add up to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from woodlib.errors import some_of
from woodlib.identifier.answer import Answer, Candidate, Claim, Taxon, Verdict
from woodlib.identifier.verdict import CANNOT_TELL, CONSISTENT, INCONSISTENT, Limits
from woodlib.identifier.view import Sighting
from woodlib.models.calibration import VESSELS, situation
from woodlib.models.gaussians import fused, pooled

if TYPE_CHECKING:
    from woodlib.identifier.model import Identifier

_DISSENT = 0.02  # an image disagrees if it gives the specimen's best genus less than this
_MOST_DISSENTERS = 1 / 3


class Weighed(NamedTuple):
    """Some sightings, taken together."""

    distances: np.ndarray  # to each species
    texture: np.ndarray  # the same without the anatomy, from the mean of the images
    probabilities: np.ndarray
    in_set: np.ndarray
    strangeness: np.ndarray  # in the features, and in the evidence
    wanted: str  # the situation
    used: str  # the nearest one that was calibrated


def answer(
    model: Identifier, sightings: Sequence[Sighting], level: float, claim: str | None
) -> Answer:
    planes = [seen.plane for seen in sightings]
    weighed = _weigh(model, sightings, level)
    probabilities, in_set = weighed.probabilities.copy(), weighed.in_set
    # A plane cannot rule out a species that has no references in it. The other planes may.
    judges = np.array([model.views[plane].judges for plane in planes]).T
    for has in np.unique(judges[~judges.all(axis=1)], axis=0):
        alike, able = (judges == has).all(axis=1), list(compress(sightings, has))
        in_set[alike] |= _weigh(model, able, level).in_set[alike] if able else True
    unjudged = judges.sum(axis=1) == 0
    if unjudged.any():  # nothing was learned about these, so they keep their even chance
        probabilities *= (1 - unjudged.mean()) / probabilities[~unjudged].sum()
        probabilities[unjudged] = 1 / len(model.species)
    order = np.lexsort((weighed.distances, unjudged, -probabilities.round(12)))
    in_set[order[0]], unfamiliar = True, bool(weighed.strangeness.max() > 1)

    notes = model.notes + list(dict.fromkeys(note for seen in sightings for note in seen.notes))
    if weighed.used != weighed.wanted:
        notes.append(
            "The references could not try the model on such a choice of images and planes."
        )
    if unjudged.any():
        notes.append(
            f"Without {' or '.join(dict.fromkeys(planes))} references, these species can be "
            f"neither judged nor ruled out: {some_of(compress(model.species, unjudged))}."
        )
    dissenters = _dissenters(model, sightings, order[0])
    divided = len(dissenters) >= _MOST_DISSENTERS * len(sightings)
    rescaled = _rescaled(sightings)

    limits = model.limits.get(weighed.wanted, Limits({}, {}, {}))
    [rank] = limits.verdicts(
        weighed.distances[None], weighed.texture[None], probabilities[None], model.taxa
    )
    rank = "" if unfamiliar or divided or rescaled else str(rank)
    if rank == "species" and model.species[order[0]] in model.untested:
        rank = "genus"  # one tree cannot show where a species ends
    verdict = Verdict(rank, model.names(rank)[order[0]]) if rank else Verdict(None, None)

    judged, also_fit = None, []
    if claim is not None:
        doubts = [weighed, *([_weigh(model, rescaled, level)] if rescaled else [])]
        # Neither another camera nor a mixed bag of images says anything against a claim.
        void = np.array(~judges.all(axis=1))
        void |= divided or weighed.strangeness[1] > 1 and not rescaled
        results = partial(_claim_results, model, limits, doubts, rank, void)
        judged, by_species = _judge_claim(model, claim, results, notes), results("species")
        fitting = [
            i
            for i in order
            if by_species[i] != INCONSISTENT and (in_set[i] or by_species[i] == CONSISTENT)
        ]
        also_fit = [model.species[i] for i in fitting if model.species[i] != judged.name]
    chosen = [model.species[index] for index in order if in_set[index]]
    measured = model.held_out == "trees" and weighed.used == weighed.wanted and not unfamiliar
    return Answer(
        verdict=verdict,
        claim=judged,
        also_fit=also_fit,
        error_rates=limits.error_rates,
        disagreeing=dissenters,
        suggested_um_per_px=rescaled[0].um_per_px if rescaled else None,
        images=[seen.name for seen in sightings],
        candidates=[Candidate(model.species[i], float(probabilities[i])) for i in order],
        set=chosen,
        unfamiliar=unfamiliar,
        references=[near for seen in sightings for near in model.views[seen.plane].nearest(seen)],
        planes=planes,
        level=level,
        coverage=level if measured and chosen[0] not in model.untested else None,
        strangeness=float(weighed.strangeness.max()),
        genus=None if unfamiliar else _likeliest(model.genera, probabilities),
        family=None if unfamiliar else _likeliest(model.families, probabilities),
        notes=notes,
        sightings=list(sightings),
    )


def _weigh(model: Identifier, sightings: Sequence[Sighting], level: float) -> Weighed:
    by_plane: dict[str, list[Sighting]] = {}
    for seen in sightings:
        by_plane.setdefault(seen.plane, []).append(seen)
    planes, several = list(by_plane), len(sightings) > len(by_plane)
    # Images of one tree share its oddities, so they are averaged, not counted as witnesses.
    stack = np.array([pooled([seen.distances for seen in some]) for some in by_plane.values()])
    measured = any(not np.isnan(seen.distances[2, 0]) for seen in sightings)
    if measured and situation([*planes, VESSELS]) in model.calibrations:
        planes.append(VESSELS)
    else:
        stack[:, 2] = 0
    wanted = situation(planes, several)
    fallbacks = [wanted, situation(planes), situation(planes[:1]), *model.calibrations]
    used = next(name for name in fallbacks if name in model.calibrations)
    distances = fused(stack)
    probabilities, in_set, strangeness = model.calibrations[used].judge(distances[None], level)
    scatter = np.mean([model.views[plane].scatter(some) for plane, some in by_plane.items()])
    texture = stack[:, 0].mean(axis=0) - scatter
    return Weighed(distances[0], texture, probabilities[0], in_set[0], strangeness[0], wanted, used)


def _dissenters(
    model: Identifier, sightings: Sequence[Sighting], best: int
) -> list[dict[str, str]]:
    """The images that, each by itself, all but rule out the genus that the specimen is nearest."""
    found, kin = [], model.taxa["genus"] == model.taxa["genus"][best]
    for seen in sightings if len(sightings) > 1 else []:
        alone = _weigh(model, [seen], 0.5)
        chances = model.calibrations[alone.used].probabilities(alone.distances)
        even_chance = kin.mean()
        if model.views[seen.plane].judges[best] and chances[kin].sum() < min(
            _DISSENT, even_chance / 2
        ):
            found.append({"image": seen.name, "species": model.species[chances.argmax()]})
    return found


def _rescaled(sightings: Sequence[Sighting]) -> list[Sighting]:
    """The sightings at another scale, if most of those with vessels suggest the same one."""
    measured = [seen for seen in sightings if not np.isnan(seen.distances[2, 0])]
    for finer in (True, False):
        some = [
            seen.rescaled
            for seen in measured
            if seen.rescaled and ((seen.rescaled.um_per_px or 0) < (seen.um_per_px or 0)) == finer
        ]
        if len(some) > len(measured) / 2:
            return some
    return []


def _claim_results(
    model: Identifier, limits: Limits, doubts: list[Weighed], rank: str, void: np.ndarray, of: str
) -> list[str]:
    """What claiming each species, or each one's genus, would give.

    It cannot be told where a species of the taxon is `void`, or where the `doubts` differ.
    """
    taxon = model.taxa[of]
    said = np.array(
        [limits.claims(one.distances[None], np.array([rank]), model.taxa, of)[0] for one in doubts]
    )[:, taxon]
    unsure = np.isin(taxon, taxon[void]) | (said != said[0]).any(axis=0)
    return np.where(unsure, CANNOT_TELL, said[0]).tolist()


def _judge_claim(
    model: Identifier, claim: str, results: Callable[[str], list[str]], notes: list[str]
) -> Claim:
    from woodlib.collection.names import name_key

    for rank in ("species", "genus"):
        keys = [name_key(name) for name in model.names(rank)]
        if (
            typed := name_key(claim).removesuffix(".").removesuffix(" spp").removesuffix(" sp")
        ) in keys:
            return Claim(model.names(rank)[keys.index(typed)], results(rank)[keys.index(typed)])
    near = get_close_matches(claim, [*model.species, *model.genera], n=1, cutoff=0.8)
    notes.append(
        f"The model holds no species or genus called {claim!r}, so it cannot test that claim."
        + "".join(f" It does hold {name}." for name in near)
    )
    return Claim(claim, CANNOT_TELL)


def _likeliest(taxa: list[str] | None, probabilities: np.ndarray) -> Taxon | None:
    if taxa is None:
        return None
    names, numbers = np.unique(taxa, return_inverse=True)
    sums = np.bincount(numbers, probabilities)
    return Taxon(str(names[sums.argmax()]), min(1.0, float(sums.max())))
