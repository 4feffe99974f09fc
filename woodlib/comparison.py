"""Several methods under several splits, as `woodlib evaluate` reports and saves them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from woodlib.collection import Collection, load_collection
from woodlib.errors import Unsupported, WoodlibError
from woodlib.evaluation import Predictions, evaluate, same_rows, split_faults
from woodlib.files import publishing, write_csv
from woodlib.methods import DEFAULT, find_method
from woodlib.parameters import Parameters

FILES = ("predictions.csv", "species.csv", "scores.csv", "scores.json")
_MOST_WARNINGS = 10
_SHOWN = {
    "balanced_accuracy": "balanced",
    "genus_accuracy": "genus",
    "family_accuracy": "family",
    "top3": "top 3",
    "h_loss": "H-loss",
}


@dataclass(frozen=True)
class Comparison:
    collection: Collection
    results: list[Predictions]
    skipped: list[str]
    group_name: str = "tree"

    @cached_property
    def scores(self) -> list[dict[str, Any]]:
        return [r.scores() | {"simulated": self.collection.simulated} for r in self.results]

    @property
    def notes(self) -> list[str]:
        """All that a reader of the scores should know, each thing once."""
        notes = [str(problem) for problem in self.collection.problems[:_MOST_WARNINGS]]
        if (more := len(self.collection.problems) - _MOST_WARNINGS) > 0:
            notes.append(f"`woodlib check` lists {more} more warnings.")
        if self.collection.simulated:
            notes.append("This wood is simulated: the scores are no evidence about real wood.")
        if self.group_name != "tree":
            notes.append(f"The trees split holds out one {self.group_name} at a time.")
        notes += self.skipped
        for result in self.results:
            notes += result.notes
            scales = [f"{plane} {um:g}" for plane, um in result.resolution.items() if um]
            if scales:
                notes.append(f"{result.method} worked at these µm/px: {', '.join(scales)}.")
        return list(dict.fromkeys(notes))

    def as_text(self) -> str:
        shown = [
            {name: scores[name] for name in ("method", "split", "n", "accuracy")}
            | {"95% interval": "{:.3f}-{:.3f}".format(*scores["interval"])}
            | {short: scores[name] for name, short in _SHOWN.items() if scores[name] is not None}
            for scores in self.scores
        ]
        table = pd.DataFrame(shown).to_string(index=False, float_format="{:.3f}".format)
        return "\n".join([table, "", *(f"- {note}" for note in self.notes)]).rstrip()

    def write(self, folder: Path) -> None:
        runs = {(result.method, result.split): result for result in self.results}
        predictions = {run: r.table.assign(correct=r.correct) for run, r in runs.items()}
        by_species = {
            run: r.by_species().reindex(r.taxonomy.index).fillna({"n": 0}).astype({"n": int})
            for run, r in runs.items()
        }
        names = ["method", "split"]
        every = pd.concat(predictions, names=names).reset_index(names)
        write_csv(every, folder / "predictions.csv")
        write_csv(pd.concat(by_species, names=names).reset_index(), folder / "species.csv")
        scores = pd.DataFrame(self.scores).drop(columns=["settings", "notes", "resolution"])
        scores[["interval_low", "interval_high"]] = scores.pop("interval").tolist()
        for column in ("planes", "untested_species"):
            scores[column] = scores[column].map("; ".join)
        write_csv(scores, folder / "scores.csv")
        (folder / "scores.json").write_text(json.dumps(self.scores, indent=2), "utf-8")


def compare(
    parameters: Parameters,
    methods: Sequence[str] | None = None,
    splits: Sequence[str] | None = None,
) -> Comparison:
    """Score `methods` on `parameters.data`, and write the results if `parameters.out` is set.

    A default split that the data cannot support is skipped with a note. One that is asked for
    is an error, raised before any long work.
    """
    methods = [find_method(name).name for name in dict.fromkeys(methods or [DEFAULT])]
    asked = list(dict.fromkeys(str(parameters.but(split=name).split) for name in splits or []))
    if parameters.data is None:
        raise WoodlibError("There is no collection to score. Set the parameter data.")
    collection = load_collection(
        parameters.data, family=parameters.family, n_jobs=parameters.n_jobs
    )
    plan, skipped = _plan(collection, methods, asked, parameters)
    comparison = Comparison(collection, [], skipped, parameters.group_name)
    if parameters.out is None:
        return replace(comparison, results=_run(collection, plan, parameters))
    with publishing(parameters.out, FILES) as draft:
        comparison = replace(comparison, results=_run(collection, plan, parameters))
        comparison.write(draft)
    return comparison


def _plan(
    collection: Collection, methods: list[str], asked: list[str], parameters: Parameters
) -> tuple[dict[str, list[str]], list[str]]:
    plan, skipped, faults = {}, [], list[str]()
    wanted = asked or ["trees", "samples"]
    for method in methods:
        reasons = split_faults(collection, parameters, method)
        plan[method] = [split for split in wanted if split not in reasons]
        failed = [split for split in wanted if split in reasons]
        skipped += [f"Skipped the {split} split. {reasons[split]}" for split in failed]
        if asked or not plan[method]:
            faults += [reasons[split] for split in failed]
    if faults:
        raise Unsupported(f"{collection.source}: " + "\n".join(dict.fromkeys(faults)))
    return plan, skipped


def _run(
    collection: Collection, plan: dict[str, list[str]], parameters: Parameters
) -> list[Predictions]:
    results: list[Predictions] = []
    for method, splits in plan.items():
        said = {split: evaluate(collection, method, split, parameters) for split in splits}
        if "trees" in said and "samples" in said:
            said["trees"], said["samples"] = same_rows([said["trees"], said["samples"]])
        results += said.values()
    return results
