"""Splits that keep each unit on one side."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from woodlib.crossval import Fold
from woodlib.crossval import cross_predict as cross_predict  # also documented under this name
from woodlib.errors import Unsupported, WoodlibError

NEVER_TESTED = -1


class LeaveKTreesOut(BaseCrossValidator):
    """Each split tests the next `k` trees of every species, and leaves it at least one to train on.

    Trees beyond `max_splits` are dealt round-robin, so each is tested once. A species with one
    tree always stays in training. `groups` are tree ids, and count within their species. Trees
    go in order of their ids, unless a `random_state` shuffles them.

    >>> species, trees = list("aaabbc"), [1, 1, 2, 1, 2, 1]
    >>> [test.tolist() for _, test in LeaveKTreesOut().split(species, species, trees)]
    [[0, 1, 3], [2, 4]]
    """

    __metadata_request__split = {"groups": True}

    def __init__(self, k: int = 1, max_splits: int = 5, random_state: int | None = None) -> None:
        if k < 1 or max_splits < 2:
            raise WoodlibError("k must be at least 1, and max_splits at least 2.")
        self.k = k
        self.max_splits = max_splits
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        return iter(self._folds(y, groups))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self._folds(y, groups))

    def _folds(self, y: Any, groups: Any) -> list[Fold]:
        tested_in = np.full(np.size(y), NEVER_TESTED)
        for rows, unit, count in _units_by_species(y, groups, self.random_state):
            tested_in[rows] = unit // min(self.k, count - 1) % self.max_splits
        return _as_folds(tested_in)


class UnitFolds(BaseCrossValidator):
    """Stratified folds of whole units: the `groups` are samples, or trees, or single tiles.

    A species with one unit always stays in training. scikit-learn's `StratifiedGroupKFold` would
    test it with nothing to learn from, and score it zero.
    """

    __metadata_request__split = {"groups": True}

    def __init__(self, n_splits: int = 4, random_state: int | None = 0) -> None:
        if n_splits < 2:
            raise WoodlibError("n_splits must be at least 2.")
        self.n_splits = n_splits
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        tested_in = np.full(np.size(y), NEVER_TESTED)
        dealt = 0  # each species goes on where the last one stopped, which evens out the folds
        for rows, unit, count in _units_by_species(y, groups, self.random_state):
            tested_in[rows] = (dealt + unit) % self.n_splits
            dealt += count
        return iter(_as_folds(tested_in))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits if groups is None else len(list(self.split(X, y, groups)))


def _units_by_species(
    y: ArrayLike | None, groups: ArrayLike | None, random_state: int | None
) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    """For each species with a unit to spare: its rows, their units numbered from 0, how many."""
    import pandas as pd

    if y is None or groups is None or np.any(pd.isna(groups)):
        raise WoodlibError(
            "This split needs the species as `y`, and an id on every row as `groups`."
        )
    ids = np.asarray(groups)
    if ids.shape != np.shape(y):
        raise WoodlibError(f"There are {np.size(y)} species labels but {ids.size} group ids.")
    rng = None if random_state is None else check_random_state(random_state)
    for _, rows in sorted(pd.Series(ids).groupby(np.asarray(y)).indices.items()):
        names, unit = np.unique(ids[rows], return_inverse=True)
        if len(names) > 1:
            yield rows, unit if rng is None else rng.permutation(len(names))[unit], len(names)


def _as_folds(tested_in: np.ndarray) -> list[Fold]:
    numbers = np.unique(tested_in[tested_in != NEVER_TESTED])
    if not len(numbers):
        raise Unsupported("No species has a second tree or sample, so none can be held out.")
    return [(np.flatnonzero(tested_in != n), np.flatnonzero(tested_in == n)) for n in numbers]
