"""The multi-view random forest of Rosa da Silva et al. (2022)."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from woodlib.errors import Unsupported, WoodlibError, suggest
from woodlib.models.forest import VoteForest, vote_shares
from woodlib.splits import UnitFolds, group_argument

STACKINGS = ("oob", "groups", "average")


class MultiViewRandomForest(ClassifierMixin, BaseEstimator):
    """One random forest for each view, and a logistic regression that stacks their votes.

    The columns of `X` are the views side by side. `views` is their number, if they are equally
    wide, or else their widths. `stacking` says which votes the stacker learns from:

    - `"oob"`: out-of-bag votes, as in the paper.
    - `"groups"`: votes of forests that saw nothing of the row's tree. Needs `fit(X, y, groups)`.
    - `"average"`: none. The votes are averaged, so that one view is a plain random forest.

    >>> X = np.repeat([[0, 5], [1, 6], [8, 0], [9, 1]], 3, axis=0)
    >>> model = MultiViewRandomForest(views=2, forest_size=50, random_state=0)
    >>> model.fit(X, list("aaaaaabbbbbb")).predict([[7, 2]]).item()
    'b'
    """

    def __init__(
        self,
        views: int | Sequence[int] = 3,
        forest_size: int = 500,
        max_features: int | str | None = 15,
        stacking: str = "oob",
        random_state: int | None = None,
    ) -> None:
        self.views = views
        self.forest_size = forest_size
        self.max_features = max_features
        self.stacking = stacking
        self.random_state = random_state

    def stages(self, n_features: int) -> tuple[list[tuple[Any, slice]], Any]:
        """Each view's voter with its columns, and the stacker. `cross_predict` caches each."""
        if self.stacking not in STACKINGS:
            raise WoodlibError(f"Unknown stacking. {suggest(self.stacking, STACKINGS)}")
        views = self.views
        widths = [n_features // views for _ in range(views)] if isinstance(views, int) else views
        if sum(widths) != n_features or min(widths) < 1:
            raise WoodlibError(
                f"n_features = {n_features} does not divide into views = {views}. "
                "Give the number of equal views, or the width of each."
            )
        forest = VoteForest(self.forest_size, self.max_features, self.random_state)
        voter = OutOfGroupVotes(forest) if self.stacking == "groups" else OutOfBagVotes(forest)
        columns = [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
        # Unscaled votes are so small that the default penalty would flatten the regression.
        regression = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
        stacker = VoteAverage() if self.stacking == "average" else regression
        return [(clone(voter), view) for view in columns], stacker

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        rows, species = validate_data(self, X, y)
        self.voters_, self.stacker_ = self.stages(rows.shape[1])
        votes = [
            voter.fit_transform(rows[:, view], species, **group_argument(voter, groups))
            for voter, view in self.voters_
        ]
        self.classes_ = self.stacker_.fit(np.hstack(votes), species).classes_
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False)
        votes = [voter.transform(rows[:, view]) for voter, view in self.voters_]
        return self.stacker_.predict_proba(np.hstack(votes))

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class OutOfBagVotes(TransformerMixin, BaseEstimator):
    """A forest's vote frequencies. A training row hears only decision trees that never saw it."""

    def __init__(self, forest: VoteForest) -> None:
        self.forest = forest

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.forest_ = clone(self.forest).fit(X, y)
        return self

    def fit_transform(self, X: ArrayLike, y: ArrayLike) -> np.ndarray:
        self.fit(X, y)
        return vote_shares(self.forest_.oob_votes_, len(self.forest_.classes_))

    def transform(self, X: ArrayLike) -> np.ndarray:
        return self.forest_.predict_proba(X)


class OutOfGroupVotes(OutOfBagVotes):
    """As `OutOfBagVotes`, but a training row hears only forests that saw nothing of its group.

    A species with one group has none to spare, and keeps its out-of-bag votes.
    """

    def fit(self, X: Any, y: Any, groups: ArrayLike | None = None) -> Self:
        return super().fit(X, y)

    def fit_transform(self, X: Any, y: Any, groups: ArrayLike | None = None) -> np.ndarray:
        if groups is None:
            raise WoodlibError("Stacking on groups needs them: call fit(X, y, groups).")
        votes = super().fit_transform(X, y)
        try:
            folds = list(UnitFolds(4, self.forest.random_state).split(X, y, groups))
        except Unsupported:
            folds = []
        for train, test in folds:
            votes[test] = clone(self.forest).fit(X[train], y[train]).predict_proba(X[test])
        return votes


class VoteAverage(ClassifierMixin, BaseEstimator):
    """The mean of several views' vote frequencies."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return X.reshape(len(X), -1, len(self.classes_)).mean(axis=1)
