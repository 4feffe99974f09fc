import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from woodlib import LeaveKTreesOut, MultiViewRandomForest, WoodlibError
from woodlib.errors import Unsupported
from woodlib.models.forest import VoteForest
from woodlib.splits import UnitFolds, cross_predict


def ragged_collection(seed):
    """Shuffled rows of species with 1 to 13 units, whose ids repeat between species."""
    rng = np.random.default_rng(seed)
    counts = [2, *rng.choice([1, 1, 2, 3, 5, 13], rng.integers(1, 7))]
    rows = [
        (f"species {species}", f"{unit:03}")
        for species, count in enumerate(counts)
        for unit in range(count)
        for _ in range(rng.integers(1, 5))
    ]
    return rng.permutation(rows).T


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("kind", ["trees", "folds"])
def test_units_never_straddle_and_each_is_tested_once(kind, seed):
    y, groups = ragged_collection(seed)
    splits = 2 + seed % 4
    cv = LeaveKTreesOut(1 + seed % 3, splits) if kind == "trees" else UnitFolds(splits, seed)
    units = np.char.add(y, groups)
    folds = list(cv.split(y, y, groups))
    assert len(folds) == cv.get_n_splits(y, y, groups) <= splits
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(len(y)))
        assert not set(units[train]) & set(units[test])
        assert set(y[train]) == set(y)
    testable = [row for row, name in enumerate(y) if len(set(groups[y == name])) > 1]
    assert sorted(np.concatenate([test for _, test in folds])) == testable


def test_k_trees_at_a_time_then_round_robin():
    trees = np.arange(7)
    tests = [test.tolist() for _, test in LeaveKTreesOut(2, 3).split(trees, ["a"] * 7, trees)]
    assert tests == [[0, 1, 6], [2, 3], [4, 5]]


def test_folds_are_stratified():
    y = np.repeat(list("abc"), 8)
    for _, test in UnitFolds(4).split(y, y, np.arange(24)):
        assert sorted(y[test]) == list("aabbcc")


@pytest.mark.parametrize("groups", [None, ["1", None, "2", "3"]])
def test_tree_ids_are_never_invented(groups):
    with pytest.raises(WoodlibError, match="id on every row"):
        LeaveKTreesOut().split(np.zeros(4), list("aabb"), groups)


def test_nothing_to_hold_out():
    with pytest.raises(Unsupported):
        LeaveKTreesOut().split(np.zeros(4), list("aabb"), [1, 1, 1, 1])


def test_it_works_in_scikit_learn(blobs):
    X, y, trees = blobs(signal=2)
    cv = LeaveKTreesOut()
    assert len(cross_validate(LogisticRegression(), X, y, groups=trees, cv=cv)["test_score"]) == 4
    forest = MultiViewRandomForest(forest_size=20, random_state=0)
    search = GridSearchCV(forest, {"stacking": ["oob", "average"]}, cv=cv).fit(X, y, groups=trees)
    assert search.best_score_ > 0.9


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), LogisticRegression()),
        MultiViewRandomForest(forest_size=20, random_state=0),
    ],
)
def test_cross_predict_agrees_with_scikit_learn(blobs, model):
    X, y, trees = blobs(signal=0.5)
    cv = LeaveKTreesOut()
    expected = cross_val_predict(model, X, y, groups=trees, cv=cv, method="predict_proba")
    assert cross_predict(model, X, y, cv, trees, 1).probabilities == pytest.approx(expected)


def test_trees_expose_what_samples_hide(blobs):
    X, y, trees = blobs(species=6, signal=0, tree_effect=3)
    model = KNeighborsClassifier(1)
    by_sample = cross_predict(model, X, y, UnitFolds(), np.arange(len(y)), 1)
    by_tree = cross_predict(model, X, y, LeaveKTreesOut(), trees, 1)
    assert np.mean(by_sample.predicted == y) > 0.95
    assert np.mean(by_tree.predicted == y) < 0.4


@pytest.mark.parametrize("stacking", ["oob", "groups", "average"])
def test_shuffled_labels_score_at_chance(blobs, stacking):
    X, y, _ = blobs(rows=15, signal=3)
    y = np.random.default_rng(0).permutation(y)
    model = MultiViewRandomForest(forest_size=30, stacking=stacking, random_state=0)
    held = cross_predict(model, X, y, UnitFolds(), np.arange(len(y)), 1)
    assert np.mean(held.predicted == y) == pytest.approx(0.25, abs=0.09)  # three standard errors


def test_no_forest_is_fitted_twice(blobs, monkeypatch):
    X, y, trees = blobs(seed=11)
    fits, fit = [], VoteForest.fit
    monkeypatch.setattr(VoteForest, "fit", lambda *args: fits.append(1) or fit(*args))
    for views, stacking, columns in [(1, "average", 4), (3, "oob", 12), (3, "average", 12)] * 2:
        model = MultiViewRandomForest(views, 10, stacking=stacking, random_state=0)
        cross_predict(model, X[:, :columns], y, LeaveKTreesOut(), trees, 1)
    assert len(fits) == 3 * 4


class GroupEcho(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, groups):
        self.classes_, self.settings_ = np.unique(y), {"groups": set(groups)}
        return self

    def predict_proba(self, X):
        return np.ones((len(X), len(self.classes_)))


def test_fit_gets_the_training_groups_also_inside_a_pipeline():
    model = make_pipeline(StandardScaler(), GroupEcho())
    for ids in ([1, 2, 3, 4], [1, 2, 5, 6]):
        held = cross_predict(model, np.eye(4), list("aabb"), LeaveKTreesOut(), ids, 1)
        assert held.settings == [{"groups": set(ids[1::2])}, {"groups": set(ids[::2])}]
