"""What models say of wood that they have not seen: a new tree, species or genus."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from woodlib.crossval import Fold, cross_predict
from woodlib.errors import Unsupported
from woodlib.features.table import FeatureTable
from woodlib.identifier.verdict import Trial
from woodlib.models.calibration import VESSELS
from woodlib.models.gaussians import fused, pooled
from woodlib.parameters import Parameters
from woodlib.splits import UnitFolds

FEATURES, EVIDENCE, ANATOMY, OF_MEAN = range(4)
_TAXON_FOLDS = 12


class Kind(NamedTuple):
    """One kind of distance: its features, its estimator for one plane, and its weight."""

    table: FeatureTable
    estimator: Any
    weight: float = 1


def held_out_distances(
    features: FeatureTable, estimator: Any, unseen: str, parameters: Parameters
) -> tuple[np.ndarray, np.ndarray]:
    """To each species, from each row and from the mean of its tree, by a model that lacked them.

    `unseen` is a split, `"species"` or `"genus"`. A row that cannot be held out is NaN, and a
    species that the model lacked is at infinity.
    """
    X, y, by_taxon = features.X, features.y, unseen in ("species", "genus")
    unit = features.groups("trees" if by_taxon else unseen)
    # A fold that took a tree from every species would lose a third or a half of a small collection,
    # and make the identifier far more modest than it need be. So each fold takes only a few.
    some_units = UnitFolds(int(np.clip(20_000 // len(y), 5, 16)), parameters.seed)
    folds = _taxon_folds(features, unseen) if by_taxon else some_units.split(X, y, unit)

    # The trees' means follow the rows. They are tested with them, and never trained on.
    order, (_, first, sizes) = np.argsort(unit), np.unique(unit, True, return_counts=True)
    sums = np.add.reduceat(X[order, :1], sizes.cumsum() - sizes)
    means = np.broadcast_to(sums / sizes[:, None, None].astype("f4"), (len(sums), *X.shape[1:]))
    cv = [(train, np.r_[test, len(y) + np.unique(unit[test])]) for train, test in folds]
    every = np.concatenate([X, means]), np.r_[y, y[first]]
    held = cross_predict(
        estimator, *every, cv, np.r_[unit, unit[first]], parameters.n_jobs, "distances"
    )
    distances = np.full((len(y) + len(first), len(held.classes)), np.nan)
    distances[held.rows] = np.where(np.isnan(held.probabilities), np.inf, held.probabilities)
    return distances[: len(y)], distances[len(y) + unit]


def trials(
    kinds: dict[int, Kind], unseen: str, split: str, parameters: Parameters
) -> dict[tuple[str, ...], Trial]:
    """A trial for each combination of planes that can be staged, without and with the vessels."""
    features = kinds[FEATURES].table
    species, unit = np.unique(features.y, return_inverse=True)[1], features.groups(split)
    by_plane = {}
    for plane in features.planes:
        try:
            by_plane[plane] = _of_plane(kinds, plane, species, unseen, parameters)
        except Unsupported:
            continue  # nothing of this plane can be held out; its answers will say so
    staged = {}
    for names, stack in _combinations(by_plane):
        tested = ~np.isnan(stack[:, :, FEATURES, 0]).any(axis=0)
        stack = stack[:, tested]
        both, alone, of_mean = (
            fused(stack[:, :, :OF_MEAN]),
            pooled(list(stack[:, :, FEATURES])),
            pooled(list(stack[:, :, OF_MEAN])),
        )
        if unseen != split:  # what was left out is not middling, but out of reach
            lacking = np.isinf(stack[:, :, FEATURES]).all(axis=0)
            both[:, FEATURES][lacking] = alone[lacking] = of_mean[lacking] = np.inf
        if tested.sum() > 1:
            staged[names] = Trial(both, alone, of_mean, species[tested], unit[tested])
    return staged


def _of_plane(
    kinds: dict[int, Kind], plane: str, species: np.ndarray, unseen: str, parameters: Parameters
) -> np.ndarray:
    """For each row, kind of distance and species. NaN is what a row lacks."""
    has = kinds[FEATURES].table.rows[plane].notna().to_numpy()
    distances = np.full((len(has), 4, species.max() + 1), np.nan, np.float32)
    for number, (table, estimator, weight) in kinds.items():
        if plane in table.planes:
            held = held_out_distances(table.only(plane).subset(has), estimator, unseen, parameters)
            for place, values in zip(
                [number, OF_MEAN][: 1 + (number == FEATURES)], held, strict=False
            ):
                distances[has, place] = np.inf
                distances[:, place][np.ix_(has, np.unique(species[has]))] = weight * values
            distances[np.isnan(table.views[plane][:, 0, 0]), number] = np.nan
    distances[np.isnan(distances[:, FEATURES]).any(axis=1)] = np.nan
    return distances


def _combinations(by_plane: dict[str, np.ndarray]) -> Iterator[tuple[tuple[str, ...], np.ndarray]]:
    for count in range(1, len(by_plane) + 1):
        for chosen in combinations(by_plane, count):
            stack = np.array([by_plane[plane] for plane in chosen])
            measured = ~np.isnan(stack[0, :, ANATOMY, 0])
            with_vessels = np.where(measured[:, None, None], stack, np.nan)
            stack[:, :, ANATOMY] = np.nan
            yield from {chosen: stack, (*chosen, VESSELS): with_vessels}.items()


def _taxon_folds(features: FeatureTable, rank: str) -> list[Fold]:
    """Taxa are dealt in turn, so that a species' nearest relatives stay in training."""
    taxon = features.rows.groupby(list(dict.fromkeys(["genus", rank]))).ngroup().to_numpy()
    if taxon.max() < 2:
        raise Unsupported("Without one of these taxa, nothing is left to tell apart.")
    fold = taxon % _TAXON_FOLDS
    return [(np.flatnonzero(fold != n), np.flatnonzero(fold == n)) for n in np.unique(fold)]
