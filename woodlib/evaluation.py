"""From held-out predictions to scores and their differences; and which splits the data support."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from woodlib.collection import Collection
from woodlib.collection.table import SAMPLE
from woodlib.crossval import Fold, cross_predict
from woodlib.errors import Unsupported, WoodlibError, some_of
from woodlib.features.table import FeatureTable, sample_rows, units
from woodlib.methods import Method, find_method
from woodlib.models.cost import h_loss, taxonomic_cost
from woodlib.parameters import SPLITS, Parameters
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
    estimator: Any = None  # unfitted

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
        return mean_interval(self.correct, self.table, self.seed)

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
    draws = (rng.integers(len(sizes), size=(50, len(sizes))) for _ in range(BOOTSTRAP_DRAWS // 50))
    means = [sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1) for drawn in draws]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def mean_interval(values: ArrayLike, rows: pd.DataFrame, seed: int = 0) -> tuple[float, float]:
    """The 95% interval of the mean of a value for each of `rows`, by trees or else by samples."""
    unit = units(rows, "trees" if rows["tree"].notna().all() else "samples")
    return bootstrap_interval(np.asarray(values, float), unit, seed)


def difference(first: Predictions, second: Predictions) -> tuple[float, tuple[float, float]]:
    """How far `first` scores above `second` on their common rows, in points, with its interval.

    Both are redrawn together, so this is sharper than a look at whether two intervals overlap.
    """
    sides = [one.table.assign(correct=one.correct) for one in (first, second)]
    both = sides[0].merge(sides[1], on=[*SAMPLE, "tile"])
    change = 100 * (both["correct_x"].astype(float) - both["correct_y"])
    return float(change.mean()), mean_interval(change, both, first.seed)


def differences(pairs: Mapping[str, tuple[Predictions, Predictions]]) -> pd.DataFrame:
    """A row with the `difference` of each named pair."""
    rows = [difference(*pair) for pair in pairs.values()]
    table = pd.DataFrame(rows, list(pairs), ["difference", "95% interval"])
    beyond = [low > 0 or high < 0 for low, high in table["95% interval"]]
    return table.assign(**{"more than luck?": np.where(beyond, "yes", "cannot tell")})


def score_table(results: Mapping[Any, Predictions], *names: str) -> pd.DataFrame:
    """A row for each result: its key in the columns `names`, its accuracy, and its spread."""
    scores = [(r.accuracy, *r.interval, r.fold_std, len(r.table)) for r in results.values()]
    keys = pd.DataFrame(list(results), columns=list(names))
    return keys.join(pd.DataFrame(scores, columns=["accuracy", "low", "high", "fold_std", "n"]))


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


def split_faults(
    data: Collection | FeatureTable, parameters: Parameters, method: str | Method = "texture"
) -> dict[str, str]:
    """Each split that cannot score a table, or a method on a collection, with the reason."""
    faults = {}
    for split in SPLITS:
        chosen = parameters.under(split)
        try:
            rows = data.rows if isinstance(data, FeatureTable) else _rows(data, method, chosen)
            make_folds(rows, split, chosen)
        except Unsupported as error:
            faults[split] = str(error)
    return faults


def supported_splits(
    data: Collection | FeatureTable, parameters: Parameters, method: str | Method = "texture"
) -> list[str]:
    """The splits without a fault, the strictest first."""
    faults = split_faults(data, parameters, method)
    return [split for split in SPLITS if split not in faults]


def usual_splits(
    data: Collection | FeatureTable, parameters: Parameters, method: str | Method = "texture"
) -> list[str]:
    """The split that `parameters` asks for; else samples and trees if supported; else tiles."""
    faults = split_faults(data, parameters, method)
    usual = [split for split in ("samples", "trees") if split not in faults] or ["tiles"]
    chosen = [parameters.split] if parameters.split else usual
    if chosen[0] in faults:
        raise Unsupported(faults[chosen[0]])
    return chosen


def predict(
    features: FeatureTable,
    estimator: Any,
    split: str,
    parameters: Parameters,
    name: str = "",
    *,
    folds: Sequence[Fold] | None = None,
) -> Predictions:
    """Held-out predictions of any scikit-learn classifier on a table of features.

    By default every fold of the split is tested. `folds` gives some of them, or others.
    """
    rows, y = features.rows, features.y
    folds = folds or make_folds(rows, split, parameters)
    try:
        held = cross_predict(
            estimator, features.X, y, folds, features.groups(split), parameters.n_jobs
        )
    except ValueError as error:
        if isinstance(error, WoodlibError) or all(len(set(y[t])) < len(t) for t, _ in folds):
            raise
        raise Unsupported(
            f"A training fold has only one row of each species, and the classifier says: {error} "
            "Add images, or use another classifier."
        ) from error
    table = rows.iloc[held.rows].assign(fold=held.fold, predicted=held.predicted)
    taxonomy = rows.groupby("species")[["genus", "family"]].first()
    notes, unit = list(features.notes), _unit(split, parameters)
    spare = pd.Series(features.groups(split)).groupby(y).nunique() > 1
    if untested := spare.index[~spare].tolist():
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
        estimator,
    )


def predict_each(
    features: FeatureTable, estimator: Any, splits: Sequence[str], parameters: Parameters
) -> dict[str, Predictions]:
    """`predict` under each split, on the species that all of them can test."""
    results = same_rows([predict(features, estimator, split, parameters) for split in splits])
    return dict(zip(splits, results, strict=True))


def evaluate(
    collection: Collection, method: str | Method, split: str, parameters: Parameters | None = None
) -> Predictions:
    """Held-out predictions of a named method. Raises `Unsupported` before any long work."""
    parameters, method = (parameters or Parameters()).under(split), find_method(method)
    make_folds(_rows(collection, method, parameters), split, parameters)
    features = method.features(collection, parameters)
    estimator = method.estimator(parameters, len(features.planes))
    said = predict(features, estimator, split, parameters, method.name)
    # A species that lacks the method's planes altogether is untested too.
    return replace(said, taxonomy=collection.taxonomy)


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


def _rows(collection: Collection, method: str | Method, parameters: Parameters) -> pd.DataFrame:
    """The rows that the method's features would have."""
    method = find_method(method)
    method.extractor(parameters)  # refuses if what it needs is not installed
    planes = method.planes(collection, parameters)
    if absent := [plane for plane in planes if plane not in collection.planes]:
        raise Unsupported(
            f"There are no {absent[0]} images for {method.name}. "
            f"Set planes to what the collection has: {', '.join(collection.planes)}."
        )
    return sample_rows(collection, planes, parameters.augment or "", method.uses != "any")[0]
