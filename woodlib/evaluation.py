"""From held-out predictions to scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from woodlib.collection import Collection
from woodlib.crossval import Fold, cross_predict
from woodlib.errors import Unsupported, some_of
from woodlib.features.table import FeatureTable, sample_rows, units
from woodlib.methods import find_method
from woodlib.models.cost import h_loss, taxonomic_cost
from woodlib.parameters import Parameters
from woodlib.splits import LeaveKTreesOut, UnitFolds

BOOTSTRAP_DRAWS = 2000


@dataclass(frozen=True)
class Predictions:
    """What one method said under one split.

    `table` has the tested rows of a `FeatureTable`, under their positions there, with `fold` and
    `predicted`. `probabilities` has the same rows, and a column for each species.
    """

    method: str
    split: str
    table: pd.DataFrame
    probabilities: pd.DataFrame
    taxonomy: pd.DataFrame
    planes: tuple[str, ...]
    resolution: dict[str, float | None]
    augment: str
    settings: list[dict[str, Any]]  # what each fold chose for itself
    notes: tuple[str, ...]
    seed: int

    @property
    def correct(self) -> pd.Series:
        return self.table["predicted"] == self.table["species"]

    @property
    def accuracy(self) -> float:
        return float(self.correct.mean())

    @property
    def fold_std(self) -> float:
        """The standard deviation of accuracy over the folds, as the first paper gives it."""
        return float(self.correct.groupby(self.table["fold"]).mean().std(ddof=0))

    @property
    def interval(self) -> tuple[float, float]:
        """95% of a bootstrap of whole trees, or else of samples."""
        unit = "trees" if self.table["tree"].notna().all() else "samples"
        return bootstrap_interval(self.correct.to_numpy(), units(self.table, unit), self.seed)

    @property
    def untested_species(self) -> list[str]:
        return sorted(set(self.taxonomy.index) - set(self.table["species"]))

    def accuracy_at(self, rank: str) -> float | None:
        """The share of predictions in the right `genus` or `family`; None if those are unknown."""
        names = self.taxonomy[rank]
        if names.isna().any():
            return None
        return float((self.table["predicted"].map(names) == self.table[rank]).mean())

    def top(self, n: int) -> float:
        """The share with the truth among the first `n`: the prediction, then by probability.

        Tied species share the places that are left. One without any probability has no place.
        """
        values, rows = self.probabilities.to_numpy(copy=True), np.arange(len(self.table))
        place = self.probabilities.columns.get_indexer
        values[rows, place(self.table["predicted"])] = np.inf
        truth = values[rows, place(self.table["species"])][:, None]
        ahead, tied = (values > truth).sum(axis=1), (values == truth).sum(axis=1)
        return float((((n - ahead) / tied).clip(0, 1) * (truth[:, 0] > 0)).mean())

    def by_species(self) -> pd.DataFrame:
        """The number of predictions and the accuracy of each tested species."""
        return self.correct.groupby(self.table["species"]).agg(n="size", accuracy="mean")

    def confusion(self) -> pd.DataFrame:
        """Counts, with a row for each true species and a column for each predicted one."""
        counts = pd.crosstab(self.table["species"], self.table["predicted"])
        return counts.reindex(self.taxonomy.index, fill_value=0).reindex(
            columns=self.taxonomy.index.rename("predicted"), fill_value=0
        )

    def of_species(self, species: Any) -> "Predictions":
        """Only the predictions for rows of these species."""
        keep = self.table["species"].isin(species)
        return replace(self, table=self.table[keep], probabilities=self.probabilities[keep])

    def scores(self) -> dict[str, Any]:
        """Every score, as `woodlib evaluate --json` gives them."""
        true, said = self.table["species"], self.table["predicted"]
        family = self.accuracy_at("family")
        return {
            "method": self.method,
            "split": self.split,
            "planes": list(self.planes),
            "n": len(self.table),
            "accuracy": self.accuracy,
            "interval": list(self.interval),
            "fold_std": self.fold_std,
            "balanced_accuracy": float(self.by_species()["accuracy"].mean()),
            "genus_accuracy": self.accuracy_at("genus"),
            "family_accuracy": family,
            "top3": self.top(3),
            "h_loss": None if family is None else h_loss(true, said, taxonomic_cost(self.taxonomy)),
            "untested_species": self.untested_species,
            "augment": self.augment,
            "resolution": self.resolution,
            "settings": self.settings,
            "notes": list(self.notes),
        }


def bootstrap_interval(values: np.ndarray, unit: np.ndarray, seed: int = 0) -> tuple[float, float]:
    """The 95% interval of the mean of `values`, from redrawing whole units, numbered from 0."""
    sums, sizes = np.bincount(unit, values), np.bincount(unit)
    rng = np.random.default_rng(seed)
    draws = (rng.integers(len(sizes), size=len(sizes)) for _ in range(BOOTSTRAP_DRAWS))
    means = [sums[drawn].sum() / sizes[drawn].sum() for drawn in draws]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def make_folds(rows: pd.DataFrame, split: str, parameters: Parameters) -> list[Fold]:
    """The training and test positions of each fold, or `Unsupported` with the reason."""
    species = rows["species"].to_numpy(str)
    if len(names := np.unique(species)) < 2:
        found = f"only one species, {names[0]}," if len(names) else "no sample"
        raise Unsupported(f"There is {found} with the images needed. Scores need two species.")
    groups = units(rows, split)
    if groups.max() + 1 == len(names):
        remedy = {"trees": "--split samples", "samples": "--split tiles"}.get(
            split, "--augment quarters"
        )
        raise Unsupported(
            f"Every species has one {_unit(split, parameters)} only, so none can be held out. "
            f"Add more, or use {remedy} for an optimistic score."
        )
    trees = LeaveKTreesOut(parameters.k_trees)
    splitter = trees if split == "trees" else UnitFolds(parameters.folds or 4, parameters.seed)
    return list(splitter.split(species, species, groups))


def predict(
    features: FeatureTable, estimator: Any, split: str, parameters: Parameters, name: str = ""
) -> Predictions:
    """Held-out predictions of any scikit-learn classifier on a table of features."""
    rows = features.rows
    folds = make_folds(rows, split, parameters)
    held = cross_predict(
        estimator, features.X, features.y, folds, features.groups(split), parameters.n_jobs
    )
    table = rows.iloc[held.rows].assign(fold=held.fold, predicted=held.predicted)
    taxonomy = rows.groupby("species")[["genus", "family"]].first()
    notes, unit = list(features.notes), _unit(split, parameters)
    if untested := sorted(set(taxonomy.index) - set(table["species"])):
        notes.append(
            f"{len(untested)} of the {len(taxonomy)} species cannot be tested on an unseen "
            f"{unit}, having only one, and served in training only: {some_of(untested, 30)}."
        )
    if any(chosen.get("tuned") is False for chosen in held.settings):
        notes.append(f"Some folds had no {unit} to spare for tuning, and used fixed settings.")
    if split != "trees" and rows["tree"].isna().any():
        notes.append("Without tree ids this score is optimistic: a tree may be on both sides.")
    return Predictions(
        name or type(estimator).__name__,
        split,
        table,
        pd.DataFrame(held.probabilities, table.index, held.classes),
        taxonomy,
        features.planes,
        features.resolution,
        features.augment,
        held.settings,
        tuple(notes),
        parameters.seed,
    )


def evaluate(
    collection: Collection, method: str, split: str, parameters: Parameters | None = None
) -> Predictions:
    """Held-out predictions of a named method. Raises `Unsupported` before any long work."""
    parameters = _for_split(parameters, split)
    check_support(collection, method, split, parameters)
    definition = find_method(method)
    features = definition.features(collection, parameters)
    estimator = definition.estimator(parameters, len(features.planes))
    said = predict(features, estimator, split, parameters, method)
    # A species that lacks the method's planes altogether is untested too.
    return replace(said, taxonomy=collection.taxonomy)


def check_support(collection: Collection, method: str, split: str, parameters: Parameters) -> None:
    """Raise `Unsupported` if the collection cannot score this method under this split."""
    parameters = _for_split(parameters, split)
    definition = find_method(method)
    definition.extractor(parameters)  # refuses if what it needs is not installed
    planes = definition.planes(collection, parameters)
    if absent := [plane for plane in planes if plane not in collection.planes]:
        raise Unsupported(
            f"There are no {absent[0]} images for {method}. "
            f"Set planes to what the collection has: {', '.join(collection.planes)}."
        )
    rows, _ = sample_rows(collection, planes, parameters.augment or "", definition.uses != "any")
    make_folds(rows, split, parameters)


def same_rows(results: Sequence[Predictions]) -> list[Predictions]:
    """Keep the species that all of `results` tested, so that their gap is leakage alone."""
    common = set.intersection(*(set(result.table["species"]) for result in results))
    trimmed = []
    for result in results:
        if extra := sorted(set(result.table["species"]) - common):
            note = (
                f"To match the score beside it, the {result.split} score leaves out "
                f"{len(extra)} species that the other cannot test: {some_of(extra, 30)}."
            )
            result = replace(result.of_species(common), notes=(*result.notes, note))
        trimmed.append(result)
    return trimmed


def _unit(split: str, parameters: Parameters) -> str:
    return parameters.group_name if split == "trees" else split.removesuffix("s")


def _for_split(parameters: Parameters | None, split: str) -> Parameters:
    chosen = (parameters or Parameters()).but(split=split)
    return chosen.but(augment=chosen.augment or ("quarters" if split == "tiles" else "whole"))
