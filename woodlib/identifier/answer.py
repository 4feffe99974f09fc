"""What the identifier says about an image or a specimen, as JSON and as text."""

from dataclasses import asdict, dataclass, field
from typing import Any

from woodlib.errors import some_of

SHOWN = 5  # candidates, in text and on the page
UNFAMILIAR = (
    "UNFAMILIAR: not identified. The wood, the camera or the scale is unlike the references."
)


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


@dataclass(frozen=True)
class Answer:
    """`candidates` ranks every species. `set` holds those that cannot be ruled out at `level`.

    `coverage` repeats `level` where such sets were calibrated on unseen trees. It is None where
    they were not, and for an unfamiliar picture, whose probabilities are flattened.
    """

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
    thumbnails: list[bytes] = field(repr=False, compare=False)  # of the images, as JPEG

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "thumbnails"}

    @property
    def headline(self) -> str:
        best = self.candidates[0]
        if self.unfamiliar:
            return UNFAMILIAR
        if best.probability >= self.level:
            return f"{best.species} ({percent(best.probability)})"
        ranks = {"genus": self.genus, "family": self.family}
        wider = [f"{rank} {t.name} ({percent(t.probability)})" for rank, t in ranks.items() if t]
        return f"Perhaps {best.species} ({percent(best.probability)}); " + ", ".join(wider)

    @property
    def set_line(self) -> str:
        if self.unfamiliar:
            return f"Least unlike it, with no promise: {some_of(self.set)}."
        if self.coverage is None:
            return f"Set, with no measured coverage: {some_of(self.set, 30)}."
        return f"{100 * self.level:g}% set: {some_of(self.set, 30)}."

    def as_text(self) -> str:
        lines = [self.headline, self.set_line]
        if not self.unfamiliar:
            lines += [f"{percent(c.probability):>6}  {c.species}" for c in self.candidates[:SHOWN]]
        lines.append("Nearest references:")
        lines += [f"  {reference.path} ({reference.species})" for reference in self.references]
        named = map("{} ({})".format, self.images, self.planes)
        return "\n  ".join([", ".join(named), *lines])


def percent(probability: float) -> str:
    """Never 0% or 100%, which no collection can vouch for.

    >>> percent(0.999), percent(0.5), percent(0.001)
    ('>99%', '50%', '<1%')
    """
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"
