"""Many specimens at once: from files, folders or a manifest to an answer for each."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from woodlib.errors import WoodlibError
from woodlib.identifier.answer import Answer
from woodlib.identifier.looking import Query
from woodlib.identifier.model import Identifier, for_each
from woodlib.identifier.view import Sighting

TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")


@dataclass
class Specimen:
    name: str
    queries: list[Query]
    claim: str | None = None


@dataclass(frozen=True)
class Case:
    """A specimen's answer, if any of its images could be judged, and why the others could not."""

    specimen: Specimen
    answer: Answer | None
    errors: list[str]

    def as_json(self) -> dict[str, Any]:
        if self.answer:
            said = self.answer.as_json()
        else:
            said = {
                one.name: [] if "list" in str(one.type) else None for one in fields(Answer)[:-1]
            }
            said |= {"verdict": {"rank": None, "name": None}}
            said |= {"images": [query.name for query in self.specimen.queries]}
            if self.specimen.claim:
                said["claim"] = {"name": self.specimen.claim, "result": "cannot tell"}
        return {"specimen": self.specimen.name, **said, "errors": self.errors}

    def as_text(self) -> str:
        named = [f"{self.specimen.name}:"] * (self.specimen.name != self.specimen.queries[0].name)
        lines = [self.answer.as_text()] if self.answer else []
        return "\n".join([*named, *lines, *(f"Not judged: {error}" for error in self.errors)])


def gather(
    inputs: Sequence[str],
    planes: Sequence[str] | None = None,
    scales: Sequence[float] | None = None,
    claim: str | None = None,
    together: bool = False,
) -> list[Specimen]:
    """The specimens among images, folders and manifests. Options fill a manifest's gaps."""
    specimens = []
    for text in inputs:
        path = Path(text).expanduser()
        if path.is_dir() or path.suffix.lower() in TABLES:
            from woodlib.identifier.sheets import read_specimens

            specimens += read_specimens(path)
        else:
            specimens.append(Specimen(text, [Query(text, text, None, None)]))
    count = sum(len(specimen.queries) for specimen in specimens)
    given = zip(for_each(planes, count, "plane"), for_each(scales, count, "um-per-px"), strict=True)
    for specimen in specimens:
        specimen.claim = specimen.claim or claim
        specimen.queries = [
            query._replace(plane=query.plane or plane, um_per_px=query.um_per_px or um_per_px)
            for query, (plane, um_per_px) in zip(specimen.queries, given, strict=False)
        ]
    return [joined("all images together", specimens)] if together else specimens


def joined(name: str, parts: Sequence[Specimen]) -> Specimen:
    claims = list(dict.fromkeys(part.claim for part in parts if part.claim))
    if len({claim.casefold() for claim in claims}) > 1:
        raise WoodlibError(
            f"One specimen, {name}, has several claims: {', '.join(claims)}. Give it one."
        )
    queries = [query for part in parts for query in part.queries]
    return Specimen(name, queries, claims[0] if claims else None)


def judge(
    model: Identifier, specimens: Sequence[Specimen], level: float = 0.9, n_jobs: int = -1
) -> list[Case]:
    seen = iter(model.look_at([query for one in specimens for query in one.queries], n_jobs))
    cases = []
    for specimen in specimens:
        own = [next(seen) for _ in specimen.queries]
        sightings = [one for one in own if isinstance(one, Sighting)]
        answer = model.answer(sightings, level, specimen.claim) if sightings else None
        cases.append(
            Case(specimen, answer, [str(one) for one in own if isinstance(one, Exception)])
        )
    return cases
