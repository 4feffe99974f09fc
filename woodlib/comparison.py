"""Several methods under several splits, as `woodlib evaluate` reports and saves them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from woodlib.collection import Collection, load_collection
from woodlib.collection.table import SAMPLE
from woodlib.errors import Unsupported, WoodlibError
from woodlib.evaluation import Predictions, difference, evaluate, predict, same_rows, split_faults
from woodlib.features.table import FeatureTable
from woodlib.files import publishing, write_csv
from woodlib.methods import DEFAULT, find_method
from woodlib.own_features import read_features, shrunken_lda
from woodlib.parameters import Parameters

FILES = ("predictions.csv", "species.csv", "scores.csv", "scores.json")
OWN = "features"  # the method's name for a table of one's own
_FOR_IMAGES = ("planes", "resolution", "crop", "augment", "forest_size", "codebook_size")
_MOST_WARNINGS = 10
_SHOWN = {
    "balanced_accuracy": "balanced",
    "genus_accuracy": "genus",
    "family_accuracy": "family",
    "top3": "top 3",
    "h_loss": "H-loss",
}

Sources = dict[str, Collection | FeatureTable]  # what each method is scored on


@dataclass(frozen=True)
class Comparison:
    collection: Collection | None  # a table of features needs none
    results: list[Predictions]
    skipped: list[str]
    simulated: bool
    group_name: str = "tree"

    @cached_property
    def scores(self) -> list[dict[str, Any]]:
        return [r.scores() | {"simulated": self.simulated} | self._gain(r) for r in self.results]

    def _gain(self, result: Predictions) -> dict[str, Any]:
        """How far `result` scores above the first method of its split, on their common rows."""
        first = next(one for one in self.results if one.split == result.split)
        common = len(first.table.merge(result.table, on=[*SAMPLE, "tile"]))
        if first is result or first.augment != result.augment or not common:
            return dict.fromkeys(["difference", "difference_interval", "difference_n"])
        points, interval = difference(result, first)
        return {
            "difference": points / 100,
            "difference_interval": [end / 100 for end in interval],
            "difference_n": common,
        }

    @property
    def notes(self) -> list[str]:
        """All that a reader of the scores should know, each thing once."""
        problems = self.collection.problems if self.collection else ()
        notes = [str(problem) for problem in problems[:_MOST_WARNINGS]]
        if (more := len(problems) - _MOST_WARNINGS) > 0:
            notes.append(f"`woodlib check` lists {more} more warnings.")
        if self.simulated:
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
        firsts = {result.split: result.method for result in reversed(self.results)}
        gains = [
            "{method} against {}, by {split}: {difference:+.3f} (95% interval {:+.3f} to {:+.3f}) "
            "on {difference_n} rows.\n".format(firsts[s["split"]], *s["difference_interval"], **s)
            for s in self.scores
            if s["difference_n"]
        ]
        table += "\n\n" * bool(gains) + "".join(gains).rstrip()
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
        for column, name in (("interval", "interval"), ("difference_interval", "difference")):
            ends = [interval or [None, None] for interval in scores.pop(column)]
            scores[[f"{name}_low", f"{name}_high"]] = ends
        for column in ("planes", "untested_species"):
            scores[column] = scores[column].map("; ".join)
        write_csv(scores, folder / "scores.csv")
        (folder / "scores.json").write_text(json.dumps(self.scores, indent=2), "utf-8")


def compare(
    parameters: Parameters,
    methods: Sequence[str] | None = None,
    splits: Sequence[str] | None = None,
    features: Path | None = None,
) -> Comparison:
    """Score `methods` on `parameters.data`, and write the results if `parameters.out` is set.

    `features` is a table of one's own to score after them, or alone. A default split that the data
    cannot support is skipped with a note. One that is asked for is an error, before any long work.
    """
    methods = methods or ([] if features else [DEFAULT])
    methods = [find_method(name).name for name in dict.fromkeys(methods)]
    asked = list(dict.fromkeys(str(parameters.but(split=name).split) for name in splits or []))
    if not methods and (unused := [name for name in _FOR_IMAGES if getattr(parameters, name)]):
        raise WoodlibError(f"{unused[0]} has no effect on a table of features. Leave it out.")
    sources: Sources = {}
    collection = None
    if parameters.data is not None:
        collection = load_collection(
            parameters.data, family=parameters.family, n_jobs=parameters.n_jobs
        )
        sources = dict.fromkeys(methods, collection)
    elif methods:
        raise WoodlibError("There is no collection to score. Give DATA, or --features alone.")
    simulated = collection is not None and collection.simulated
    if features:
        sources[OWN] = table = read_features(features, collection, parameters.family)
        simulated |= "simulated" in table.rows
    plan, skipped = _plan(sources, asked, parameters, collection.source if collection else features)
    comparison = Comparison(collection, [], skipped, simulated, parameters.group_name)
    if parameters.out is None:
        return replace(comparison, results=_run(sources, plan, parameters))
    with publishing(parameters.out, FILES) as draft:
        comparison = replace(comparison, results=_run(sources, plan, parameters))
        comparison.write(draft)
    return comparison


def _plan(
    sources: Sources, asked: list[str], parameters: Parameters, place: Path | None
) -> tuple[dict[str, list[str]], list[str]]:
    plan, skipped, faults = {}, [], list[str]()
    wanted = asked or ["trees", "samples"]
    for method, data in sources.items():
        reasons = split_faults(data, parameters, method)
        plan[method] = [split for split in wanted if split not in reasons]
        failed = [split for split in wanted if split in reasons]
        skipped += [f"Skipped the {split} split. {reasons[split]}" for split in failed]
        if asked or not plan[method]:
            faults += [reasons[split] for split in failed]
    if faults:
        raise Unsupported(f"{place}: " + "\n".join(dict.fromkeys(faults)))
    return plan, skipped


def _run(sources: Sources, plan: dict[str, list[str]], parameters: Parameters) -> list[Predictions]:
    def score(method: str, split: str) -> Predictions:
        if isinstance(data := sources[method], FeatureTable):
            return predict(data, shrunken_lda(), split, parameters, method)
        return evaluate(data, method, split, parameters)

    results: list[Predictions] = []
    for method, splits in plan.items():
        said = {split: score(method, split) for split in splits}
        if "trees" in said and "samples" in said:
            said["trees"], said["samples"] = same_rows([said["trees"], said["samples"]])
        results += said.values()
    return results
