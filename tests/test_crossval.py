import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    RepeatedKFold,
    StratifiedShuffleSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from woodlib import BagOfFeatures, LeaveKTreesOut, MultiViewRandomForest
from woodlib.crossval import cross_predict
from woodlib.models import forest
from woodlib.splits import UnitFolds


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
    grown, grow = [], forest.grow
    monkeypatch.setattr(forest, "grow", lambda *args: grown.append(1) or grow(*args))

    def forests_grown(model, columns=12):
        grown.clear()
        cross_predict(model, X[:, :columns], y, LeaveKTreesOut(), trees, 1)
        return len(grown) / 10

    assert forests_grown(forest.VoteForest(10, 15, 0), columns=4) == 4
    more = [
        forests_grown(MultiViewRandomForest(3, 10, stacking=stacking, random_state=0))
        for stacking in ("oob", "average", "groups")
    ]
    assert more[:2] == [2 * 4, 0] and 0 < more[2] <= 3 * 4 * 4  # only the inner folds' forests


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


@pytest.mark.parametrize("model", [NearestCentroid(), SVC(random_state=0)])
def test_the_prediction_is_the_estimators_own(blobs, model):
    X, y, trees = blobs(species=8, signal=0.4)
    X *= np.geomspace(0.1, 10, X.shape[1])
    expected = cross_val_predict(model, X, y, groups=trees, cv=LeaveKTreesOut())
    held = cross_predict(model, X, y, LeaveKTreesOut(), trees, 1)
    assert (held.predicted == expected).all()
    assert (held.classes[held.probabilities.argmax(axis=1)] != expected).any()


@pytest.mark.parametrize(
    "cv",
    [
        RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        StratifiedShuffleSplit(4, test_size=0.5, random_state=0),
    ],
)
def test_splitters_that_test_a_row_more_than_once(blobs, cv):
    X, y, _ = blobs(signal=0.5)
    held = cross_predict(NearestCentroid(), X, y, cv, n_jobs=1)
    right = held.predicted == y[held.rows]
    by_fold = [right[held.fold == fold].mean() for fold in range(cv.get_n_splits())]
    assert by_fold == pytest.approx(cross_val_score(NearestCentroid(), X, y, cv=cv))


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_an_inner_search_holds_out_the_training_trees(blobs, in_pipeline):
    X, y, trees = blobs(trees=6, rows=3, signal=1, tree_effect=2, seed=1)
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 9]}, cv=LeaveKTreesOut())
    model = make_pipeline("passthrough", search) if in_pipeline else search
    held = cross_predict(model, X, y, LeaveKTreesOut(), trees, 1)
    for fold, (train, test) in enumerate(LeaveKTreesOut().split(X, y, trees)):
        search.fit(X[train], y[train], groups=trees[train])
        assert held.settings[fold] == search.best_params_
        assert (held.predicted[test] == search.predict(X[test])).all()


def test_a_subclass_is_fitted_by_its_own_fit(blobs):
    class Contrary(MultiViewRandomForest):
        def fit(self, X, y, groups=None):
            return super().fit(X, (y + 1) % 4, groups)

    X, y, trees = blobs(signal=4)
    held = cross_predict(Contrary(3, 20, random_state=0), X, y, LeaveKTreesOut(), trees, 1)
    assert (held.predicted == (y + 1) % 4).all()


def test_an_estimator_without_a_seed_draws_afresh(blobs):
    X, y, trees = blobs(signal=0.3)
    first, second = (
        cross_predict(RandomForestClassifier(5), X, y, LeaveKTreesOut(), trees, 1) for _ in range(2)
    )
    assert (first.probabilities != second.probabilities).any()


def test_classifiers_share_a_codebook(monkeypatch):
    rng, y = np.random.default_rng(5), np.arange(12) % 2
    X = np.array([rng.normal(size=(20 + row, 3)) for row in range(12)], object)
    calls, codewords = [], BagOfFeatures.codewords
    monkeypatch.setattr(BagOfFeatures, "codewords", lambda *a: calls.append(1) or codewords(*a))
    for last in (NearestCentroid(), KNeighborsClassifier(1)):
        model = make_pipeline(BagOfFeatures(4, random_state=0), last)
        cross_predict(model, X, y, UnitFolds(2), np.arange(12), 1)
    assert len(calls) == 2 * 12
