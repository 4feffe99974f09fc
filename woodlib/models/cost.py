"""The taxonomic cost of an error, and the decision that expects to cost least."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils.validation import check_is_fitted

from woodlib.crossval import fit_with_groups
from woodlib.errors import Unsupported

SAME_GENUS, SAME_FAMILY, UNRELATED = 1.0, 1.25, 1.5


def taxonomic_cost(taxonomy: pd.DataFrame) -> pd.DataFrame:
    """Eq. 1 of Rosa da Silva et al. for each pair of species.

    `taxonomy` is indexed by species, and has the columns `genus` and `family`.

    >>> taxonomy = pd.DataFrame({"genus": list("GGHJ"), "family": list("FFFK")}, list("abcd"))
    >>> taxonomic_cost(taxonomy).loc["a"].tolist()
    [0.0, 1.0, 1.25, 1.5]
    """
    if taxonomy["family"].isna().any():
        raise Unsupported("The taxonomic cost needs every species' family. Add a family column.")
    genus, family = taxonomy["genus"].to_numpy(), taxonomy["family"].to_numpy()
    shared = [np.eye(len(taxonomy), dtype=bool), genus[:, None] == genus, family[:, None] == family]
    cost = np.select(shared, [0, SAME_GENUS, SAME_FAMILY], UNRELATED)
    return pd.DataFrame(cost, taxonomy.index, taxonomy.index)


def least_cost(probabilities: ArrayLike, classes: np.ndarray, cost: pd.DataFrame) -> np.ndarray:
    """Eq. 2: for each row of probabilities over `classes`, the species of least expected cost."""
    expected = np.asarray(probabilities) @ cost.loc[classes, classes].to_numpy()
    return np.asarray(classes)[expected.argmin(axis=1)]


def h_loss(true: ArrayLike, predicted: ArrayLike, cost: pd.DataFrame) -> float:
    """The mean cost of the predictions: 0 if all are right, 1.5 if all miss the family."""
    rows, columns = (pd.Series(range(len(cost)), cost.index)[side] for side in (true, predicted))
    return float(cost.to_numpy()[rows, columns].mean())


class CostSensitive(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Any classifier with probabilities, made to predict by `least_cost`."""

    def __init__(self, estimator: Any, cost: pd.DataFrame) -> None:
        self.estimator = estimator
        self.cost = cost

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        self.estimator_ = fit_with_groups(clone(self.estimator), X, y, groups)
        self.classes_ = self.estimator_.classes_
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Minus the expected cost of each species; for two, the second's lead over the first."""
        check_is_fitted(self)
        cost = self.cost.loc[self.classes_, self.classes_].to_numpy()
        gain = -self.estimator_.predict_proba(X) @ cost
        return gain[:, 1] - gain[:, 0] if len(self.classes_) == 2 else gain

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return least_cost(self.estimator_.predict_proba(X), self.classes_, self.cost)
