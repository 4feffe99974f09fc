"""The multi-view random forest of Rosa da Silva et al. (2022)."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from woodlib.errors import Unsupported, WoodlibError, suggest
from woodlib.models.forest import VoteForest, vote_shares
from woodlib.splits import UnitFolds

STACKINGS = ("oob", "groups", "average")


class MultiViewRandomForest(ClassifierMixin, BaseEstimator):
    """One random forest for each view, and a logistic regression that stacks their votes.

    The columns of `X` are the views side by side. `views` is their number, if they are equally
    wide, or else their widths. `stacking` says which votes the stacker learns from:

    - `"oob"`: out-of-bag votes, as in the paper.
    - `"groups"`: votes of forests that saw nothing of the row's tree. Needs `fit(X, y, groups)`.
    - `"average"`: none. The votes are averaged.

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

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        if self.stacking not in STACKINGS:
            raise WoodlibError(f"Unknown stacking. {suggest(self.stacking, STACKINGS)}")
        if self.stacking == "groups" and groups is None:
            raise WoodlibError("Stacking on groups needs them: call fit(X, y, groups).")
        rows, species = validate_data(self, X, y)
        views = self._views(rows)
        forest = VoteForest(self.forest_size, self.max_features, self.random_state)
        self.forests_ = [clone(forest).fit(view, species) for view in views]
        self.classes_ = self.forests_[0].classes_
        if self.stacking == "average":
            return self

        # A training row hears only the decision trees that never saw it.
        votes = [vote_shares(one.oob_votes_, len(self.classes_)) for one in self.forests_]
        if self.stacking == "groups":
            with suppress(Unsupported):  # a species with one group keeps its out-of-bag votes
                for train, test in UnitFolds(4, self.random_state).split(rows, species, groups):
                    for view, heard in zip(views, votes, strict=True):
                        stranger = clone(forest).fit(view[train], species[train])
                        heard[test] = stranger.predict_proba(view[test])
        # Unscaled votes are so small that the default penalty would flatten the regression.
        self.stacker_ = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
        self.stacker_.fit(np.hstack(votes), species)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        views = self._views(validate_data(self, X, reset=False))
        votes = [one.predict_proba(view) for one, view in zip(self.forests_, views, strict=True)]
        if self.stacking == "average":
            return np.mean(votes, axis=0)
        return self.stacker_.predict_proba(np.hstack(votes))

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _views(self, rows: np.ndarray) -> list[np.ndarray]:
        views, n_features = self.views, rows.shape[1]
        widths = [n_features // views for _ in range(views)] if isinstance(views, int) else views
        if sum(widths) != n_features or min(widths) < 1:
            raise WoodlibError(
                f"n_features = {n_features} does not divide into views = {views}. "
                "Give the number of equal views, or the width of each."
            )
        return np.split(rows, np.cumsum(widths)[:-1], axis=1)
