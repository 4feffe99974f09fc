"""What a collection holds and what it can test, as `woodlib check` prints it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from woodlib.collection.labels import LABELS
from woodlib.collection.problems import Problem, counted, errors_in, warning
from woodlib.collection.table import SAMPLE, Collection
from woodlib.errors import some_of

_MOST_FINDINGS = 30


@dataclass(frozen=True, eq=False)
class Report:
    """The audit of a collection. If it is not `ok`, the counts are of the images that were read."""

    collection: Collection
    first_row: int | None = None  # the manifest's number for the first row of the table
    findings: tuple[Problem, ...] = ()  # of a review, for the curator to judge

    @property
    def ok(self) -> bool:
        return not errors_in(self.collection.problems)

    @property
    def problems(self) -> list[Problem]:
        """The errors, then the warnings, what cannot be tested, and the findings."""
        found = sorted(self.collection.problems, key=lambda problem: problem.severity)
        limits = [warning(self.collection.source, limit) for limit in self.limits]
        return [*found, *limits, *self.findings]

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return self.collection.summary()

    def _species_with_one(self, unit: str) -> list[str]:
        if unit == "trees" and not self.collection.has_trees:
            return []
        return self._summary.index[self._summary[unit] == 1].tolist()

    @cached_property
    def limits(self) -> list[str]:
        """The species and samples that some score has to leave out."""
        limits = [
            f"{len(alone)} of the {len(self._summary)} species cannot be tested on an unseen "
            f"{unit}, having only one: {', '.join(alone)}."
            for unit in ("tree", "sample")
            if (alone := self._species_with_one(f"{unit}s"))
        ]
        table = self.collection.table
        samples = table.groupby(SAMPLE, dropna=False).ngroup()
        for plane in self.collection.planes:
            lacking = table[~samples.isin(samples[table["plane"] == plane])].drop_duplicates(SAMPLE)
            if len(lacking):
                limits.append(
                    f"There is no {plane} image in {counted(len(lacking), 'sample')}, which methods"
                    f" that need that plane leave out: see {some_of(lacking['name'], most=5)}."
                )
        return limits

    @property
    def tests(self) -> list[str]:
        """What can be scored."""
        collection, total = self.collection, len(self._summary)
        trees, samples = (total - len(self._species_with_one(u)) for u in ("trees", "samples"))
        return [
            f"On unseen trees: {trees} of the {total} species."
            if collection.has_trees
            else "On unseen trees: nothing, for want of tree ids. Other scores will be optimistic.",
            f"On unseen samples: {samples} of the {total} species."
            + ("" if samples else " Only the tiles split applies."),
            f"Planes together: {'yes' if len(collection.planes) > 1 else 'no, there is only one'}.",
            f"By family: {'yes' if collection.has_families else 'no, for want of families'}.",
        ]

    @property
    def counts(self) -> str:
        facts = self.as_json()
        return ", ".join(
            counted(facts[key], key if key == "species" else key[:-1])
            for key in ("images", "samples", "trees", "species")
            if facts[key] is not None
        )

    def as_json(self) -> dict[str, Any]:
        """Plain values, ready for `json.dumps`."""
        collection = self.collection
        first = collection.table[["name", *LABELS, "height", "width"]].head(1).astype(object)
        example = first.where(first.notna(), None).to_dict("records")
        return {
            "images": len(collection),
            "samples": int(self._summary["samples"].sum()),
            "trees": int(self._summary["trees"].sum()) if collection.has_trees else None,
            "species": len(self._summary),
            "planes": list(collection.planes),
            "problems": [problem._asdict() for problem in self.problems],
            "ok": self.ok,
            "simulated": collection.simulated,
            "species_with_one_tree": self._species_with_one("trees"),
            "species_with_one_sample": self._species_with_one("samples"),
            "example": example[0] if example else None,
        }

    def as_text(self) -> str:
        facts, found = self.as_json(), self.collection.problems
        sections: dict[str, list[str]] = {}
        if facts["images"]:
            sections[f"{self.collection.source}{' (simulated)' * facts['simulated']}"] = [
                self.counts,
                f"Planes: {', '.join(facts['planes'])}",
            ]
            place = f"Row {self.first_row}" if self.first_row else "The first image"
            sections[f"{place} was read as"] = [
                f"{label:10} {'(unknown)' if value is None else value}"
                for label, value in facts["example"].items()
            ]
            sections["What can be tested"] = self.tests + self.limits
        sections["Warnings"] = [str(one) for one in found if one.severity == "warning"]
        sections["For you to judge"] = [str(one) for one in self.findings[:_MOST_FINDINGS]]
        if (more := len(self.findings) - _MOST_FINDINGS) > 0:
            sections["For you to judge"].append(f"The page has {more:,} more.")
        sections["Errors"] = [str(one) for one in errors_in(found)]
        verdict = "No errors."
        if not self.ok:
            verdict = f"{counted(len(sections['Errors']), 'error')} to mend before it can be used."
        blocks = ["\n  ".join([title, *lines]) for title, lines in sections.items() if lines]
        return "\n\n".join([*blocks, verdict])
