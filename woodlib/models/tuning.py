"""Classifiers whose settings the second paper leaves open, chosen inside the training fold."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import ParameterGrid
from sklearn.svm import SVC
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from woodlib.errors import Unsupported, WoodlibError
from woodlib.splits import UnitFolds

_MOST_ROWS_FOR_A_KERNEL_MATRIX = 6000  # 290 MB


class Tuned(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """`estimator` with the settings from `grid` that get most rows right on held-out `groups`.

    Unlike `GridSearchCV` it insists on groups, and pools its three inner folds, which differ in
    size. Where no group can be spared the estimator keeps its own settings. `settings_` records
    the outcome.
    """

    def __init__(
        self, estimator: Any, grid: Mapping[str, Sequence[Any]], random_state: int | None = 0
    ) -> None:
        self.estimator = estimator
        self.grid = grid
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        if groups is None:
            raise WoodlibError("Tuning holds out whole trees or samples: call fit(X, y, groups).")
        rows, species = validate_data(self, X, y)
        try:
            folds = list(UnitFolds(3, self.random_state).split(rows, species, groups))
        except Unsupported:
            folds = []

        def right(settings: dict[str, Any]) -> int:
            model = clone(self.estimator).set_params(**settings)
            try:
                said = [model.fit(rows[a], species[a]).predict(rows[b]) for a, b in folds]
            except ValueError:  # such as more neighbours than a small fold has rows
                return -1
            return sum(np.sum(one == species[b]) for one, (_, b) in zip(said, folds, strict=True))

        fixed = {name: self.estimator.get_params()[name] for name in self.grid}
        chosen = max(ParameterGrid(self.grid), key=right) if folds else fixed
        self.settings_ = {**chosen, "tuned": bool(folds)}
        self.estimator_ = clone(self.estimator).set_params(**chosen).fit(rows, species)
        self.classes_ = self.estimator_.classes_
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self.estimator_.predict(X)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self.estimator_.decision_function(X)


class RbfSvm(ClassifierMixin, BaseEstimator):
    """An RBF `SVC` for standardised features, whose gamma is `sharpness` over their number.

    The kernel comes from one matrix product where that fits in memory, which is much faster than
    libsvm's own loop.
    """

    def __init__(self, C: float = 10, sharpness: float = 0.25) -> None:
        self.C = C
        self.sharpness = sharpness

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, species = validate_data(self, X, y, dtype=np.float64)
        small = len(rows) <= _MOST_ROWS_FOR_A_KERNEL_MATRIX
        gamma = self.sharpness / rows.shape[1]
        self.svm_ = SVC(C=self.C, gamma=gamma, kernel="precomputed" if small else "rbf")
        self.rows_ = rows if small else None
        self.classes_ = self.svm_.fit(self._inputs(rows), species).classes_
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        inputs = self._inputs(X)
        return self.svm_.decision_function(inputs)

    def predict(self, X: ArrayLike) -> np.ndarray:
        inputs = self._inputs(X)
        return self.svm_.predict(inputs)

    def _inputs(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return rows if self.rows_ is None else rbf_kernel(rows, self.rows_, self.svm_.gamma)
