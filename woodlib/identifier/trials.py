"""What models say of wood that they have not seen: a new tree, species or genus."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from woodlib.crossval import Fold, cross_predict
from woodlib.errors import Unsupported
from woodlib.features.table import FeatureTable
from woodlib.models.calibration import VESSELS, situation
from woodlib.models.gaussians import fused
from woodlib.parameters import Parameters
from woodlib.splits import UnitFolds

FEATURES, EVIDENCE, ANATOMY = range(3)
_TAXON_FOLDS = 6
_FEWEST_ROWS = 2


class Kind(NamedTuple):
    """One kind of distance: its features, its estimator for one plane, and its weight."""

    table: FeatureTable
    estimator: Any
    weight: float = 1


class Trial(NamedTuple):
    distances: np.ndarray  # (queries, 2, species): in the features, and in the evidence
    species: np.ndarray
    units: np.ndarray


def held_out_distances(
    features: FeatureTable, estimator: Any, unseen: str, parameters: Parameters
) -> np.ndarray:
    """From each row to each species, by a model that had not seen its tree, species or genus.

    `unseen` is a split, `"species"` or `"genus"`. A row that cannot be held out is NaN, and a
    species that the model lacked is at infinity.
    """
    y, by_taxon = features.y, unseen in ("species", "genus")
    groups = features.groups("trees" if by_taxon else unseen)
    # A fold that took a tree from every species would lose a third or a half of a small collection,
    # and make the identifier far more modest than it need be. So each fold takes only a few.
    some_units = UnitFolds(int(np.clip(20_000 // len(y), 5, 16)), parameters.seed)
    cv = _taxon_folds(features, unseen) if by_taxon else some_units
    held = cross_predict(estimator, features.X, y, cv, groups, parameters.n_jobs, "distances")
    distances = np.full((len(y), len(held.classes)), np.nan)
    distances[held.rows] = np.where(np.isnan(held.probabilities), np.inf, held.probabilities)
    return distances


def trials(
    kinds: dict[int, Kind], unseen: str, split: str, parameters: Parameters
) -> dict[str, Trial]:
    """A trial for each `situation` that the references can stage."""
    features = kinds[FEATURES].table
    species, unit = np.unique(features.y, return_inverse=True)[1], features.groups(split)
    by_plane = {}
    for plane in features.planes:
        has = features.rows[plane].notna().to_numpy()
        distances = np.full((len(has), 3, species.max() + 1), np.nan, np.float32)
        try:
            for number, (table, estimator, weight) in kinds.items():
                if plane in table.planes:
                    some = table.only(plane).subset(has)
                    distances[has, number] = np.inf
                    held = weight * held_out_distances(some, estimator, unseen, parameters)
                    distances[:, number][np.ix_(has, np.unique(species[has]))] = held
                    distances[np.isnan(table.views[plane][:, 0, 0]), number] = np.nan
        except Unsupported:
            continue  # nothing of this plane can be held out; its answers will say so
        distances[np.isnan(distances[:, FEATURES]).any(axis=1)] = np.nan
        by_plane[plane] = distances

    staged = {}
    for names, stack in _situations(by_plane):
        tested = np.flatnonzero(~np.isnan(stack[:, :, FEATURES, 0]).any(axis=0))
        distances, truth, units = fused(stack[:, tested]), species[tested], unit[tested]
        if unseen != split:
            distances[:, FEATURES][np.isinf(stack[:, tested, FEATURES]).all(axis=0)] = np.inf
        if len(tested) >= _FEWEST_ROWS:
            staged[situation(names)] = Trial(distances, truth, units)
        # Neighbouring samples of one tree stand for a query of several images.
        if len(pairs := np.flatnonzero(units[1:] == units[:-1])) >= _FEWEST_ROWS:
            both = (distances[pairs] + distances[pairs + 1]) / 2
            staged[situation(names, several=True)] = Trial(both, truth[pairs], units[pairs])
    return staged


def _situations(by_plane: dict[str, np.ndarray]) -> Iterator[tuple[list[str], np.ndarray]]:
    """Each combination of planes, without and with the vessels: its name, and its distances."""
    for count in range(1, len(by_plane) + 1):
        for chosen in combinations(by_plane, count):
            stack = np.array([by_plane[plane] for plane in chosen])
            measured = ~np.isnan(stack[0, :, ANATOMY, 0])
            yield [*chosen, VESSELS], np.where(measured[:, None, None], stack, np.nan)
            stack[:, :, ANATOMY] = np.nan
            yield list(chosen), stack


def _taxon_folds(features: FeatureTable, rank: str) -> list[Fold]:
    """Taxa are dealt in turn, so that a species' nearest relatives stay in training."""
    taxon = features.rows.groupby(list(dict.fromkeys(["genus", rank]))).ngroup().to_numpy()
    if taxon.max() < 2:
        raise Unsupported("Without one of these taxa, nothing is left to tell apart.")
    fold = taxon % _TAXON_FOLDS
    return [(np.flatnonzero(fold != n), np.flatnonzero(fold == n)) for n in np.unique(fold)]
