"""What held-out models say of each tree's label, and of each image's plane."""

import numpy as np
import pandas as pd

from woodlib.crossval import HeldOut, cross_predict
from woodlib.features.table import FeatureTable
from woodlib.methods import METHODS
from woodlib.parameters import Parameters

FOLDS = 10


def judge_labels(features: FeatureTable, parameters: Parameters) -> pd.DataFrame:
    """For each tree (without tree ids, each sample), how it looks to a model that never saw it.

    `rival` is the nearest other species, and `doubt` is the distance to its own species over the
    distance to that one. A species' only tree has nothing of its own to be near, so it is given
    the distance that trees usually have. `right` is the share of its samples named rightly.
    """
    rows, unit = features.rows, _units(features)
    held = _held_out(features.X, features.y, unit, len(features.planes), parameters)
    distances = pd.DataFrame(held.probabilities, columns=held.classes).groupby(unit).median()
    judged = rows.assign(right=held.predicted == features.y, unit=unit).groupby("unit")
    trees = judged[["species", "tree", "sample"]].first()
    is_own = np.equal.outer(trees["species"].to_numpy(str), held.classes)
    own, others = distances.where(is_own).min(axis=1), distances.mask(is_own).fillna(np.inf)
    return trees.assign(
        rival=others.idxmin(axis=1),
        doubt=own.fillna(own.median()) / others.min(axis=1).clip(lower=1e-9),
        right=judged["right"].mean().where(own.notna()),
        images=[some[list(features.planes)].stack().dropna().tolist() for _, some in judged],
    ).sort_values("doubt", ascending=False, kind="stable")


def judge_planes(features: FeatureTable, parameters: Parameters) -> dict[str, str]:
    """The images that seem to show another plane, and what each looks like."""
    names = features.rows[list(features.planes)].stack().dropna()
    rows, planes = (names.index.get_level_values(level).to_numpy() for level in (0, 1))
    unit = _units(features)[rows]
    if len(features.planes) == 1:  # no other plane can be learned, but its images stand apart
        held = _held_out(features.X, features.y, unit, 1, parameters)
        nearest = pd.Series(np.nanmin(held.probabilities, axis=1))
        usual = nearest.groupby(features.y).transform("median").clip(lower=nearest.median())
        return dict.fromkeys(names[(nearest > 4 * usual).to_numpy()], "unlike all the others")
    X = np.array([features.views[plane][row] for row, plane in zip(rows, planes, strict=True)])
    held = _held_out(X, planes.astype(str), unit, 1, parameters)
    distances = pd.DataFrame(held.probabilities)
    own = distances.where(np.equal.outer(planes, held.classes)).min(axis=1)
    # Tangential and radial faces can be much alike, so a near miss says nothing.
    clear = (own > 1.5 * distances.min(axis=1)).to_numpy()
    return dict(zip(names[clear], held.predicted[clear].tolist(), strict=True))


def _units(features: FeatureTable) -> np.ndarray:
    return features.groups("trees" if features.rows["tree"].notna().all() else "samples")


def _held_out(
    X: np.ndarray, y: np.ndarray, unit: np.ndarray, n_planes: int, parameters: Parameters
) -> HeldOut:
    """Distances to each class. Unlike a score's folds, these hold out a species' only tree too."""
    fold = unit % FOLDS  # a species' units have consecutive numbers, so they are dealt round
    folds = [(np.flatnonzero(fold != at), np.flatnonzero(fold == at)) for at in np.unique(fold)]
    estimator = METHODS["texture"].estimator(parameters, n_planes)
    return cross_predict(estimator, X, y, folds, None, parameters.n_jobs, "distances")
