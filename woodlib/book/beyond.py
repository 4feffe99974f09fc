"""The experiments of chapters 11 and 12: changed queries, fewer trees, and identifiers on trial."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from woodlib import cache
from woodlib.collection import Collection
from woodlib.errors import Unsupported
from woodlib.evaluation import check_support, make_folds
from woodlib.features.evidence import jpeg
from woodlib.features.preparation import PlannedImage
from woodlib.features.table import FeatureTable
from woodlib.features.upright import turn
from woodlib.identifier import Identifier
from woodlib.identifier.view import Sighting
from woodlib.images import rescale, stretch
from woodlib.parallel import one_thread
from woodlib.parameters import SPLITS, Parameters
from woodlib.splits import Fold

Change = Callable[[np.ndarray], np.ndarray]
MOST_FOLDS = 4


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


CHANGES: dict[str, Change] = {
    "as is": lambda image: image,
    "mirrored": lambda image: np.fliplr(image),
    "turned 90°": lambda image: np.rot90(image),
    "turned 10°": lambda image: turn(image, 10),
    "scaled 0.9": lambda image: rescale(image, 0.9),
    "JPEG 75": jpeg,
    "blurred": lambda image: blur(image, 1.2),
}


def possible_splits(collection: Collection, method: str, parameters: Parameters) -> list[str]:
    """The splits under which the collection can score the method, the strictest first."""
    possible = []
    for split in SPLITS:
        try:
            check_support(collection, method, split, parameters)
            possible.append(split)
        except Unsupported:
            continue
    return possible


def spread_over(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many of `rows`, evenly spaced.

    >>> spread_over(np.arange(10), 4)
    array([0, 3, 6, 9])
    """
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


def changed_features(
    features: FeatureTable, rows: np.ndarray, change: Change, describe: Change
) -> np.ndarray:
    """`describe` of the rows' images of the first plane, after a `change`. The result is cached."""
    chosen = features.rows.iloc[rows]
    images = [features.images[name] for name in chosen[features.planes[0]]]
    return cache.remember(_changed, images, chosen["tile"].tolist(), change, describe)


def _changed(
    images: list[PlannedImage], tiles: list[int], change: Change, describe: Change
) -> np.ndarray:
    pixels = (image.tiles()[tile] for image, tile in zip(images, tiles, strict=True))
    with one_thread():
        return np.array([describe(stretch(change(image))) for image in pixels])


def folds_with_trees(rows: pd.DataFrame, count: int, of: int, same_total: bool) -> list[Fold]:
    """Each fold tests one tree of each species, and trains on the `count` trees that follow it.

    Every species must have at least `of` trees. With `same_total`, the training trees share
    between them as many rows as the first of them has.
    """
    tree = rows.groupby("species")["tree"].rank(method="dense").to_numpy() - 1
    within_tree = rows.groupby(["species", "tree"]).cumcount()
    folds = []
    for tested in range(of):
        after = pd.Series(np.where(tree < of, (tree - tested) % of, -1), rows.index)
        train = after.between(1, count)
        if same_total:
            turns = (within_tree * of + after)[train].groupby(rows["species"]).rank()
            budget = (after == 1).groupby(rows["species"]).transform("sum")
            train = turns.reindex(rows.index) <= budget
        folds.append((np.flatnonzero(train), np.flatnonzero(after == 0)))
    return folds


class Trial(NamedTuple):
    """An identifier, images that it has never seen, and what it made of each."""

    identifier: Identifier
    unseen: Collection
    sightings: list[Sighting]


def trials(collection: Collection, split: str, parameters: Parameters) -> list[Trial]:
    """Train a whole identifier in each of the first folds of a one-plane collection. Cached."""
    return cache.remember(
        _trials, collection.subset(collection.table.index >= 0), split, parameters.but(out=None)
    )


def _trials(collection: Collection, split: str, parameters: Parameters) -> list[Trial]:
    done = []
    for train, test in make_folds(collection.table, split, parameters)[:MOST_FOLDS]:
        known, unseen = (
            collection.subset(collection.table.index.isin(rows)) for rows in (train, test)
        )
        identifier = Identifier.train(known, "texture", parameters)
        sightings = identifier.look(unseen.sources(), None, resolutions(unseen), parameters.n_jobs)
        done.append(Trial(identifier, unseen, sightings))
    return done


def resolutions(collection: Collection) -> list[float] | None:
    return collection.table["um_per_px"].tolist() if collection.has_resolution else None


def after_change(trial: Trial, change: Change, most: int = 40) -> Trial:
    """The trial again, on some of its images, changed. The result is cached."""
    rows = trial.unseen.table.index
    some = trial.unseen.subset(rows.isin(spread_over(rows.to_numpy(), most)))
    return Trial(
        trial.identifier, some, cache.remember(_look_again, trial.identifier, some, change)
    )


def _look_again(identifier: Identifier, some: Collection, change: Change) -> list[Sighting]:
    scales: Sequence[float | None] = resolutions(some) or [None] * len(some)
    pairs = zip(some.sources(), scales, strict=True)
    return [identifier.look(change(source.read()), None, um)[0] for source, um in pairs]


def outcomes(tried: Sequence[Trial], level: float = 0.9) -> pd.DataFrame:
    """A row for each unseen image: what was said, and whether it was right."""
    rows = []
    for identifier, unseen, sightings in tried:
        for image, seen in zip(unseen.table.itertuples(), sightings, strict=True):
            answer = identifier.answer([seen], level)
            best = answer.candidates[0]
            rows.append(
                {
                    "name": image.name,
                    "species": image.species,
                    "predicted": best.species,
                    "correct": best.species == image.species,
                    "confidence": best.probability,
                    "covered": image.species in answer.set,
                    "set size": len(answer.set),
                    "flagged": answer.unfamiliar,
                    "strangeness": answer.strangeness,
                }
            )
    return pd.DataFrame(rows)
