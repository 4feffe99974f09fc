"""The first paper's experiments, as chapters 1 to 7 share them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from woodlib.book.chapter import Page
from woodlib.book.published import published
from woodlib.collection import Collection
from woodlib.errors import Unsupported
from woodlib.evaluation import Predictions, bootstrap_interval, make_folds, predict
from woodlib.features.table import FeatureTable, feature_table, sample_rows, units
from woodlib.methods import METHODS, lpq_extractor
from woodlib.models.forest import vote_shares
from woodlib.parameters import Parameters

CONCATENATIONS = {2: "two planes", 3: "three planes"}
STACKINGS = {"MVRF": "oob", "vote average": "average", "MVRF, grouped": "groups"}

Results = Mapping[Any, Predictions]


def paper_protocol(parameters: Parameters) -> Parameters:
    """Fill in the paper's split and tiling, where the reader chose none.

    >>> protocol = paper_protocol(Parameters())
    >>> protocol.split, protocol.augment
    ('tiles', 'quarters')
    """
    split = parameters.split or "tiles"
    augment = parameters.augment or ("quarters" if split == "tiles" else "whole")
    return parameters.but(split=split, augment=augment)


def lpq_features(collection: Collection, parameters: Parameters) -> FeatureTable:
    """LPQ histograms of the samples that have every plane, so that all models get the same rows.

    If fewer than two species have such a sample, the last planes are left out, and noted.
    """
    planes = collection.planes
    while len(planes) > 1 and sample_rows(collection, planes, "whole")[0]["species"].nunique() < 2:
        planes = planes[:-1]
    features = feature_table(collection, lpq_extractor(parameters), parameters, planes)
    notes = [
        f"The {plane} plane is left out: fewer than two species have it with the other planes."
        for plane in collection.planes[len(planes) :]
    ]
    return replace(features, notes=(*features.notes, *notes))


def can_hold_out(features: FeatureTable, split: str) -> bool:
    """Whether some species has a tree, a sample or a tile to spare."""
    try:
        make_folds(features.rows, split, Parameters())
    except Unsupported:
        return False
    return True


def all_planes(features: FeatureTable) -> str:
    """The name of the model that gives every plane to one forest."""
    return CONCATENATIONS.get(len(features.planes), features.planes[0])


def predict_models(
    features: FeatureTable, names: Iterable[str], split: str, parameters: Parameters
) -> dict[str, Predictions]:
    """Held-out predictions of the named models, except those that need a plane which is absent.

    A name is a plane, or one of `CONCATENATIONS` or `STACKINGS`.
    """
    planes = features.planes
    forest = METHODS["lpq-rf"].estimator(parameters, 1)
    models: dict[str, tuple[Sequence[str], Any]] = {plane: ([plane], forest) for plane in planes}
    for count in range(2, len(planes) + 1):
        models[CONCATENATIONS[count]] = planes[:count], forest
    for name, stacking in STACKINGS.items() if len(planes) > 1 else ():
        mvrf = METHODS["mvrf"].estimator(parameters, len(planes))
        models[name] = planes, mvrf.set_params(stacking=stacking)
    return {
        name: predict(features.only(*models[name][0]), models[name][1], split, parameters, name)
        for name in names
        if name in models
    }


def out_of_bag(features: FeatureTable, parameters: Parameters) -> pd.Series:
    """For each row, whether the decision trees that never drew it name its species."""
    forest = METHODS["lpq-rf"].estimator(parameters, 1).fit(features.X, features.y)
    votes = vote_shares(forest.oob_votes_, len(forest.classes_))
    return pd.Series(np.unique(features.y)[votes.argmax(axis=1)] == features.y)


def difference(
    first: pd.Series, second: pd.Series, like: Predictions, scale: float = 100
) -> tuple[float, tuple[float, float]]:
    """The mean of `first - second` over the rows of `like`, and its interval, in percentage points.

    Both are redrawn together, so this is sharper than a look at whether two intervals overlap.
    """
    rows = like.table
    change = scale * (first.astype(float) - second.astype(float)).loc[rows.index]
    unit = units(rows, "trees" if rows["tree"].notna().all() else "samples")
    return float(change.mean()), bootstrap_interval(change.to_numpy(), unit, like.seed)


def differences(pairs: Mapping[str, tuple[Predictions, Predictions]]) -> pd.DataFrame:
    """How far the first of each pair scores above the second, on the same rows."""
    rows = [difference(first.correct, second.correct, first) for first, second in pairs.values()]
    table = pd.DataFrame(rows, list(pairs), ["difference", "95% interval"])
    beyond = [low > 0 or high < 0 for low, high in table["95% interval"]]
    return table.assign(**{"more than luck?": np.where(beyond, "yes", "not shown")})


def score_table(results: Results, *names: str) -> pd.DataFrame:
    """A row for each result: its key in the columns `names`, its accuracy, and its spread."""
    scores = [
        (one.accuracy, *one.interval, one.fold_std, len(one.table)) for one in results.values()
    ]
    keys = pd.DataFrame(list(results), columns=list(names))
    return keys.join(pd.DataFrame(scores, columns=["accuracy", "low", "high", "fold_std", "n"]))


def beside_published(results: Results, table: int, models: Sequence[str]) -> pd.DataFrame:
    """Accuracy ± std of `results`, keyed by tiling and model, over those of the paper's `table`."""
    values, spreads = published("rosa", table), published("rosa", table, "std")
    rows = {}
    for tiling in values.index:
        rows[tiling, "here"] = {
            model: f"{one.accuracy:.2f} ± {one.fold_std:.2f}"
            for (its_tiling, model), one in results.items()
            if its_tiling == tiling
        }
        rows[tiling, "published"] = {
            model: f"{values.loc[tiling, model]:.2f} ± {spreads.loc[tiling, model]:.2f}"
            for model in values
        }
    index = pd.MultiIndex.from_tuples(rows, names=["tiling", "figures"])
    return pd.DataFrame(rows.values(), index).reindex(columns=list(dict.fromkeys(models)))


def save_results(page: Page, results: Results, name: str, *keys: str) -> None:
    """Save every prediction of `results`, and their scores unrounded."""
    tables = {key: one.table.assign(correct=one.correct) for key, one in results.items()}
    every = pd.concat(tables, names=list(keys)).reset_index(list(keys))
    page.predictions(every.reset_index(drop=True), name)
    page.predictions(score_table(results, *keys), f"{name}-scores")


def say_notes(page: Page, results: Iterable[Predictions], but: Sequence[str] = ()) -> None:
    """Say once what `results` left out, `but` for the notes that the page has shown already."""
    for note in dict.fromkeys(note for one in results for note in one.notes):
        if note not in but:
            page.say("**Note.** {note}", note=note)


def say_findings(page: Page, findings: Sequence[str]) -> None:
    """List what an audit found, in the page's word for a held-out group."""
    words = {"unseen trees": f"unseen {page.groups}", "unseen tree,": f"unseen {page.group},"}
    items = {
        f"item{number}": re.sub("|".join(words), lambda found: words[found[0]], finding)
        for number, finding in enumerate(findings)
    }
    page.say("\n".join(f"- {{{name}}}" for name in items), **items)


def say_protocol(page: Page, result: Predictions) -> None:
    """Say how a result was scored, and how far to trust it."""
    verdict = {
        "tiles": "**The scores are optimistic:** rows are dealt into folds at random.",
        "samples": "**The scores are optimistic:** a {group} may be on both sides of a split.",
        "trees": "No {group} is on both sides of a split.",
    }
    page.say(
        "This page uses the **{split}** split, with {folds:#fold} and {n:#prediction}. "
        + (
            "Images are **whole**. "
            if result.augment == "whole"
            else "The tiling is **{tiling}**. "
        )
        + verdict[result.split],
        split=result.split,
        folds=result.table["fold"].nunique(),
        n=len(result.table),
        tiling=result.augment,
    )
    say_notes(page, [result])
