"""Splits that keep each unit on one side, and the `cross_predict` that every score comes from."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import clone
from sklearn.model_selection import BaseCrossValidator
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state
from sklearn.utils.validation import has_fit_parameter

from woodlib import cache
from woodlib.errors import Unsupported, WoodlibError
from woodlib.parallel import run_all

# With few rows a species, scikit-learn asks at every fit whether the species are really numbers.
warnings.filterwarnings("ignore", "The number of unique classes is greater than 50%", UserWarning)

Fold = tuple[np.ndarray, np.ndarray]
NEVER_TESTED = -1
_ROWS_AT_A_TIME = 256  # an SVM holds a number for each pair of species for each row it scores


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


@dataclass(frozen=True)
class HeldOut:
    """What models said about rows that they had not seen, in the order of the rows."""

    rows: np.ndarray  # positions in X
    fold: np.ndarray
    classes: np.ndarray
    probabilities: np.ndarray  # for an estimator without any: its decision values, through softmax
    settings: list[dict[str, Any]]  # what each fold chose for itself

    @property
    def predicted(self) -> np.ndarray:
        return self.classes[self.probabilities.argmax(axis=1)]


def cross_predict(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    cv: BaseCrossValidator | Iterable[Fold],
    groups: ArrayLike | None = None,
    n_jobs: int = -1,
    method: str = "",
) -> HeldOut:
    """Fit a copy of `estimator` on each training fold, and pool what they say about the test folds.

    Unlike `cross_val_predict`, it allows rows that are never tested, hands `groups` to a `fit`
    that takes them, and caches each fold. The costly first stage of a model (a plane's forest,
    a codebook) is cached by itself, so models that start alike share it. `method` names a method
    of the estimator whose number for each class is wanted in place of a probability.
    """
    X, y = np.asarray(X), np.asarray(y)
    y = y.astype(str) if y.dtype.hasobject else y
    groups = None if groups is None else np.asarray(groups)
    folds = list(cv.split(X, y, groups) if isinstance(cv, BaseCrossValidator) else cv)
    first_stages, last_stage = _stages(estimator, X)
    inputs = [_stored(X[..., columns]) for _, columns in first_stages] or [_stored(X)]
    first_jobs: list[_Job] = []
    last_jobs: list[_Job] = []
    for train, test in folds:
        fold = (train, test, y[train], None if groups is None else groups[train])
        shared = [_Job(stage, [inputs[i]], *fold) for i, (stage, _) in enumerate(first_stages)]
        first_jobs += shared
        last_inputs = [job.result for job in shared] or inputs
        last_jobs.append(_Job(last_stage, last_inputs, *fold, True, method))
    for jobs, description in ((first_jobs, "Fitting stages"), (last_jobs, "Fitting folds")):
        waiting = [(_stored(job), job.result) for job in jobs if not cache.has(job.result)]
        run_all(_run, waiting, n_jobs, description)

    classes = np.unique(y)
    blocks, settings = [], []
    for job in last_jobs:
        known, probabilities, chosen = cache.load(job.result)
        blocks.append(np.zeros((len(job.test), len(classes))))
        blocks[-1][:, np.searchsorted(classes, known)] = probabilities
        settings.append(chosen)
    rows = np.concatenate([test for _, test in folds])
    number = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
    order = np.argsort(rows, kind="stable")
    return HeldOut(rows[order], number[order], classes, np.vstack(blocks)[order], settings)


def group_argument(estimator: Any, groups: ArrayLike | None) -> dict[str, Any]:
    """The keyword that hands `groups` to the estimator's `fit`, if it takes them."""
    if isinstance(estimator, Pipeline):
        return {
            f"{name}__{keyword}": groups
            for name, step in estimator.steps
            for keyword in group_argument(step, groups)
        }
    takes = hasattr(estimator, "fit") and has_fit_parameter(estimator, "groups")
    return {"groups": groups} if takes else {}


def _stages(estimator: Any, X: np.ndarray) -> tuple[list[tuple[Any, slice]], Any]:
    """Transformers, each with the columns that it reads, and the classifier of their outputs."""
    if hasattr(estimator, "stages"):
        first, last = estimator.stages(X.shape[-1])
        return [(clone(stage), columns) for stage, columns in first], clone(last)
    if isinstance(estimator, Pipeline) and X.dtype.hasobject:  # keypoints, to be made a matrix
        return [(clone(estimator[0]), slice(None))], clone(estimator[1:])
    return [], clone(estimator)


def _stored(value: Any) -> Path:
    """Workers get a path, which a cluster can hand to another worker if one dies."""
    path = cache.entry("inputs", value)
    if not cache.has(path):
        cache.store(path, value)
    return path


@dataclass(frozen=True)
class _Job:
    """One stage of one fold. It is not given the species of the test rows."""

    estimator: Any
    inputs: list[Path]
    train: np.ndarray
    test: np.ndarray
    y_train: np.ndarray
    groups_train: np.ndarray | None
    classifies: bool = False
    method: str = ""

    @cached_property
    def result(self) -> Path:
        groups = group_argument(self.estimator, self.groups_train)
        inputs = [path.name for path in self.inputs]
        fold = (self.train, self.test, self.y_train, groups)
        return cache.entry(
            "folds", _Job, self.estimator, inputs, fold, self.classifies, self.method
        )

    def compute(self) -> tuple[Any, ...]:
        parts = [self._train_and_test(cache.load(path)) for path in self.inputs]
        train, test = (np.concatenate(side, axis=-1) for side in zip(*parts, strict=True))
        model, groups = self.estimator, group_argument(self.estimator, self.groups_train)
        if not self.classifies:
            return model.fit_transform(train, self.y_train, **groups), model.transform(test)
        model.fit(train, self.y_train, **groups)
        starts = range(0, len(test), _ROWS_AT_A_TIME)
        ask = getattr(model, self.method) if self.method else partial(_probabilities, model)
        said = [ask(test[start : start + _ROWS_AT_A_TIME]) for start in starts]
        last = model[-1] if isinstance(model, Pipeline) else model
        return model.classes_, np.vstack(said), getattr(last, "settings_", {})

    def _train_and_test(self, stored: Any) -> Any:
        from_first_stage = isinstance(stored, tuple)
        return stored if from_first_stage else (stored[self.train], stored[self.test])


def _run(task: tuple[Path, Path]) -> None:
    job, result = task
    cache.fill(result, lambda: cache.load(job).compute())


def _probabilities(model: Any, X: np.ndarray) -> np.ndarray:
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X))
    values = model.decision_function(X)
    return softmax(np.column_stack([-values, values]) if values.ndim == 1 else values, axis=1)
