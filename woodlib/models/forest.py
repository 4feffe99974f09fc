"""Breiman's random forest, with leaves that hold one vote.

It grows the same kind of decision tree as scikit-learn's `RandomForestClassifier`. That one keeps
a number for every species in every node and visits them all at every candidate split, so its time
and memory grow with the number of species. Here neither does.
"""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from woodlib import cache
from woodlib.errors import WoodlibError
from woodlib.models.decision_tree import descend, grow, ranks_of

NO_VOTE = -1


class VoteForest(ClassifierMixin, BaseEstimator):
    """A random forest of `forest_size` fully grown Gini trees, each on a bootstrap sample.

    `max_features` is the number of features tried at each split: a number, `"sqrt"`, `"log2"`,
    or None for all. The first decision trees of a forest are those of any smaller one with the
    same `random_state`, so one forest gives the whole curve of accuracy against forest size.

    After `fit`, `oob_votes_` is as `votes(X)` on the training rows, but holds `NO_VOTE` where
    a decision tree trained on the row. `feature_importances_` is the mean decrease in impurity.

    >>> VoteForest(50, random_state=0).fit([[0], [1], [8], [9]], list("aabb")).predict([[7]]).item()
    'b'
    """

    def __init__(
        self,
        forest_size: int = 500,
        max_features: int | str | None = "sqrt",
        random_state: int | None = None,
    ) -> None:
        self.forest_size = forest_size
        self.max_features = max_features
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, species = validate_data(self, X, y, dtype=np.float32, order="C")
        check_classification_targets(species)
        self.classes_, labels = np.unique(species, return_inverse=True)
        grown = cache.shared(clone(self)._grow, rows, labels)
        self.nodes_, self.oob_votes_, self.feature_importances_ = grown
        return self

    def votes(self, X: ArrayLike) -> np.ndarray:
        """Each decision tree's vote on each row, as a position in `classes_`."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        return np.column_stack([descend(rows, *nodes) for nodes in self.nodes_])

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return vote_shares(self.votes(X), len(self.classes_))

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _grow(self, rows: np.ndarray, labels: np.ndarray) -> tuple[list, np.ndarray, np.ndarray]:
        n, width = rows.shape
        tried = self._features_per_split(width)
        columns = np.ascontiguousarray(rows.T)
        known = columns, ranks_of(columns), labels.astype(np.uint32)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        all_nodes, importance = [], np.zeros(width)
        oob_votes = np.empty((n, self.forest_size), np.min_scalar_type(-1 - labels.max()))
        for number in range(self.forest_size):
            draws = np.bincount(rng.integers(n, size=n), minlength=n)
            *nodes, decrease = grow(*known, draws, tried, rng)
            all_nodes.append(nodes)
            oob_votes[:, number] = np.where(draws, NO_VOTE, descend(rows, *nodes))
            importance += decrease / (decrease.sum() or 1)
        return all_nodes, oob_votes, importance / (importance.sum() or 1)

    def _features_per_split(self, width: int) -> int:
        named = {"sqrt": math.isqrt(width), "log2": max(1, int(math.log2(width))), None: width}
        tried = named.get(self.max_features, self.max_features)  # type: ignore[arg-type]
        if not isinstance(tried, int | np.integer) or tried < 1 or self.forest_size < 1:
            raise WoodlibError(
                "forest_size must be a positive whole number, and max_features one too, "
                f"or 'sqrt', 'log2' or None. Got {self.forest_size!r} and {self.max_features!r}."
            )
        return min(int(tried), width)


def vote_shares(votes: np.ndarray, n_classes: int) -> np.ndarray:
    """Each row's vote frequencies. A row that got no vote says nothing: its shares are equal.

    >>> vote_shares(np.array([[0, 1, 1, 1], [NO_VOTE] * 4]), 2)
    array([[0.25, 0.75],
           [0.5 , 0.5 ]])
    """
    counts = np.array([np.bincount(row[row != NO_VOTE], minlength=n_classes) for row in votes])
    counts[counts.sum(axis=1) == 0] = 1
    return counts / counts.sum(axis=1, keepdims=True)


def accuracy_by_forest_size(votes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The accuracy of the first 1, 2, 3… decision trees, over the rows that have a vote by then.

    `labels` are positions in the forest's `classes_`.
    """
    counts = np.zeros((len(votes), max(int(votes.max()), labels.max()) + 1), np.int32)
    accuracy = np.full(votes.shape[1], np.nan)
    for number, column in enumerate(votes.T):
        voting = np.flatnonzero(column != NO_VOTE)
        counts[voting, column[voting]] += 1
        if (heard := counts.any(axis=1)).any():
            accuracy[number] = np.mean((counts.argmax(axis=1) == labels)[heard])
    return accuracy
