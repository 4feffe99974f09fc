"""`cross_predict`, which every score comes from: folds that run in parallel, and are cached."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import BaseCrossValidator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from woodlib import cache, keys
from woodlib.parallel import run_all

Fold = tuple[np.ndarray, np.ndarray]
_ROWS_AT_A_TIME = 256  # an SVM holds a number for each pair of species for each row it scores


@dataclass(frozen=True)
class HeldOut:
    """What models said about rows that they had not seen, in the order of the rows.

    A row that several folds test, as those of `RepeatedKFold` do, is here once for each.
    """

    rows: np.ndarray  # positions in X
    fold: np.ndarray
    classes: np.ndarray
    predicted: np.ndarray  # by the estimator's own `predict`
    probabilities: np.ndarray  # for an estimator without any: its decision values, through softmax
    settings: list[dict[str, Any]]  # what each fold chose for itself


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

    Unlike `cross_val_predict`, it allows rows that are tested never or often, hands `groups` to
    each `fit` and inner splitter that takes them, and caches each fold. Models that grow the same
    forest or learn the same codebook share it. `method` names a method of the estimator whose
    number for each class is wanted in place of a probability.
    """
    estimator, X, y = clone(estimator), np.asarray(X), np.asarray(y)
    y = np.array(y.tolist()) if y.dtype.hasobject else y
    groups = None if groups is None else np.asarray(groups)
    folds = list(cv.split(X, y, groups) if hasattr(cv, "split") else cv)
    recipe = keys.key(_fit_and_ask, estimator, X, method)
    entries, jobs = [], []
    for train, test in folds:
        # A fold is never given the species of its test rows.
        known = (train, test, y[train], None if groups is None else groups[train])
        entries.append(cache.entry("folds", recipe, known) if recipe else None)
        jobs.append(partial(_fit_and_ask, estimator, X, method, *known))
    said = [cache.load(entry) for entry in entries]
    waiting = [number for number, found in enumerate(said) if found is None]
    tasks = [(cache.folder(), entries[number], jobs[number]) for number in waiting]
    here = not keys.same_in_every_process(_fit_and_ask, estimator)
    with warnings.catch_warnings():  # which threads cannot each do for themselves
        allow_few_rows()
        done = run_all(_run, tasks, n_jobs, "Fitting folds", threads=here)
    for number, found in zip(waiting, done, strict=True):
        said[number] = found

    classes, blocks = np.unique(y), []
    seen, predicted, values, settings = zip(*said, strict=True)
    for its_classes, its_values in zip(seen, values, strict=True):
        blocks.append(np.full((len(its_values), len(classes)), np.nan if method else 0.0))
        blocks[-1][:, np.searchsorted(classes, its_classes)] = its_values
    rows = np.concatenate([np.arange(len(y))[test] for _, test in folds])
    fold = np.repeat(np.arange(len(folds)), [len(block) for block in blocks])
    order = np.argsort(rows, kind="stable")
    named, numbers = np.concatenate(predicted)[order], np.vstack(blocks)[order]
    return HeldOut(rows[order], fold[order], classes, named, numbers, list(settings))


def fit_with_groups(estimator: Any, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None) -> Any:
    """`estimator.fit`, with `groups` for each step and splitter in it that takes them."""
    if has_fit_parameter(estimator, "groups"):
        return estimator.fit(X, y, groups=groups)
    parts = estimator.get_params().values()
    steps = [part for part in parts if hasattr(part, "fit") and has_fit_parameter(part, "groups")]
    splitters = [get_routing_for_object(part) for part in parts if hasattr(part, "get_n_splits")]
    if groups is None or not (steps or any(cv.consumes("split", ["groups"]) for cv in splitters)):
        return estimator.fit(X, y)
    with config_context(enable_metadata_routing=True):
        for step in steps:
            step.set_fit_request(groups=True)
        return estimator.fit(X, y, groups=groups)


def allow_few_rows() -> None:
    """With few rows a species, scikit-learn suspects at every fit that the arrays are mixed up."""
    warnings.filterwarnings("ignore", "The number of unique classes|Only one sample", UserWarning)


def _run(task: tuple[Path, Path | None, Callable[[], tuple[Any, ...]]]) -> tuple[Any, ...]:
    folder, entry, job = task
    with cache.sharing(folder), warnings.catch_warnings():
        allow_few_rows()
        return cache.fetch(entry, job)


def _fit_and_ask(
    estimator: Any,
    X: np.ndarray,
    method: str,
    train: np.ndarray,
    test: np.ndarray,
    y_train: np.ndarray,
    groups_train: np.ndarray | None,
) -> tuple[Any, ...]:
    model, unseen = clone(estimator), X[test]
    fit_with_groups(model, X[train], y_train, groups_train)
    batches = [unseen[at : at + _ROWS_AT_A_TIME] for at in range(0, len(unseen), _ROWS_AT_A_TIME)]
    ask = getattr(model, method) if method else partial(_probabilities, model)
    values = np.vstack([ask(batch) for batch in batches])
    if hasattr(model, "predict"):
        predicted = np.concatenate([model.predict(batch) for batch in batches])
    else:
        predicted = model.classes_[values.argmax(axis=1)]
    last = model
    while isinstance(last, Pipeline):
        last = last[-1]
    chosen = getattr(last, "settings_", getattr(last, "best_params_", {}))
    return model.classes_, predicted, values, chosen


def _probabilities(model: Any, X: np.ndarray) -> np.ndarray:
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X))
    if not hasattr(model, "decision_function"):
        return np.equal.outer(model.predict(X), model.classes_).astype(float)
    values = model.decision_function(X)
    return softmax(np.column_stack([-values, values]) if values.ndim == 1 else values, axis=1)
