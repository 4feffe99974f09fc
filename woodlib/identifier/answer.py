"""What the identifier says about an image or a specimen, as JSON and as text."""

import csv
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from woodlib.errors import some_of

SHOWN = 5  # candidates, in text and on the page
UNFAMILIAR = (
    "UNFAMILIAR: not identified. The wood, the camera or the scale is unlike the references."
)
ERRORS = {
    "false_verdict_on_held_species": "a false verdict on a species that the model holds",
    "false_verdict_on_absent_species": "a false verdict on a species that it lacks",
    "true_claim_called_inconsistent": "a true claim called inconsistent",
    "claim_of_another_genus_called_consistent": "a claim from another genus called consistent",
    "claim_of_a_relative_called_consistent": "a false claim within the genus called consistent",
}
_RESULTS = {
    "consistent": "The wood is consistent with the claim that it is {}.",
    "inconsistent": "The wood is inconsistent with the claim that it is {}.",
    "cannot tell": "The model cannot tell whether the wood is {}, as claimed.",
}


@dataclass(frozen=True)
class Verdict:
    """The finest name that allows for species which the model lacks. Both are None for none."""

    rank: str | None
    name: str | None


@dataclass(frozen=True)
class Claim:
    name: str
    result: str  # consistent, inconsistent or cannot tell


@dataclass(frozen=True)
class Candidate:
    species: str
    probability: float


@dataclass(frozen=True)
class Taxon:
    """The likeliest genus or family, with the summed probability of its species."""

    name: str
    probability: float


@dataclass(frozen=True)
class Reference:
    """A training image that resembles the query."""

    query: str  # the image that it resembles
    plane: str
    distance: float
    path: str  # within the collection
    species: str
    tree: str | None
    width: float | None = None  # of its picture in the model, in µm


@dataclass(frozen=True)
class Answer:
    """`verdict` is the answer. `candidates` ranks the species that the model holds, and `set` has
    those that cannot be ruled out at `level`.

    `coverage` repeats `level` where such sets were calibrated on unseen trees. It is None where
    they were not, and for an unfamiliar picture, whose probabilities are flattened.
    """

    verdict: Verdict
    claim: Claim | None
    also_fit: list[str]  # with a claim: the other held species that would fit too
    error_rates: dict[str, float]  # measured in training; see `ERRORS`
    disagreeing: list[dict[str, str]]  # each such image, and the species that it is nearest
    suggested_um_per_px: float | None  # if the vessels suit that scale better
    images: list[str]
    candidates: list[Candidate]
    set: list[str]
    unfamiliar: bool
    references: list[Reference]
    planes: list[str]
    level: float
    coverage: float | None
    strangeness: float  # above 1 is unfamiliar
    genus: Taxon | None
    family: Taxon | None
    notes: list[str]
    sightings: list[Any] = field(repr=False, compare=False)

    def as_json(self) -> dict[str, Any]:
        plain = asdict(replace(self, sightings=[]))
        del plain["sightings"]
        return plain

    @property
    def headline(self) -> str:
        """The verdict, in a plain sentence."""
        rank, name = self.verdict.rank, str(self.verdict.name)
        common = _common_names().get(name.split()[0])
        if rank == "species":
            return f"Probably {name}{f', {common}' if common else ''}."
        if rank == "genus":
            kind = f"{common} ({name})" if common else f"of the genus {name}"
            return f"Probably {kind}. The species cannot be told."
        if rank == "family":
            return f"Probably of the family {name}. The genus cannot be told."
        return UNFAMILIAR if self.unfamiliar else "No name can be given with confidence."

    @property
    def findings(self) -> list[str]:
        """What follows the verdict: the claim, and what is amiss with the images."""
        lines = []
        if self.claim:
            lines.append(_RESULTS[self.claim.result].format(self.claim.name))
        if self.also_fit:
            lines.append(f"Other species in the model that would fit: {some_of(self.also_fit)}.")
        if self.disagreeing:
            listed = (f"{one['image']} (nearest {one['species']})" for one in self.disagreeing)
            lines.append(
                f"These images disagree with the whole: {some_of(listed, 30)}. "
                "Are all of one piece of wood?"
            )
        if self.suggested_um_per_px:
            lines.append(
                f"The vessels suggest another scale, near {self.suggested_um_per_px:.2g} µm/px. "
                "Check the scale: if it is right, the species may be one that the model lacks."
            )
        return lines

    @property
    def ranking_title(self) -> str:
        return f"Among the {len(self.candidates)} species that this model holds"

    @property
    def set_line(self) -> str:
        if self.unfamiliar:
            return f"Least unlike it, with no promise: {some_of(self.set)}."
        if self.coverage is None:
            return f"Set, with no measured coverage: {some_of(self.set, 30)}."
        return f"{100 * self.level:g}% set: {some_of(self.set, 30)}."

    def as_text(self) -> str:
        lines = [self.headline, *self.findings]
        if self.claim and self.error_rates:
            lines.append("Error rates in training:")
            lines += [
                f"{percent(rate):>6}  {ERRORS[name]}" for name, rate in self.error_rates.items()
            ]
        if not self.unfamiliar:
            lines.append(f"{self.ranking_title}:")
            lines += [f"{percent(c.probability):>6}  {c.species}" for c in self.candidates[:SHOWN]]
        lines.append(self.set_line)
        lines.append("Nearest references:")
        nearest = sorted(self.references, key=lambda reference: reference.distance)
        lines += list(dict.fromkeys(f"  {one.path} ({one.species})" for one in nearest))[:3]
        named = map("{} ({})".format, self.images, self.planes)
        return "\n  ".join([", ".join(named), *lines])


@cache
def _common_names() -> dict[str, str]:
    with Path(__file__).with_name("common_names.csv").open(encoding="utf-8", newline="") as file:
        return dict(csv.reader(file))  # type: ignore[arg-type]


def percent(probability: float) -> str:
    """Never 0% or 100%, which no collection can vouch for.

    >>> percent(0.999), percent(0.5), percent(0.001)
    ('>99%', '50%', '<1%')
    """
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"
