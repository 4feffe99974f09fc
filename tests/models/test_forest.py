import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from woodlib.models.decision_tree import LEAF, descend, grow, ranks_of
from woodlib.models.forest import NO_VOTE, VoteForest, accuracy_by_forest_size


@pytest.mark.parametrize("seed", [*range(10), 40])  # the last has over 8,192 rows
def test_the_root_split_is_scikit_learns(blobs, seed):
    X, y, _ = blobs(species=7, rows=3 + 9 * seed, seed=seed)
    X = X.round(1).astype(np.float32)  # many ties
    rng = np.random.default_rng(seed)
    draws = rng.poisson(1, len(y))
    columns = X.T.copy()
    feature, threshold, target, _ = grow(
        columns, ranks_of(columns), y.astype("u4"), draws, X.shape[1], rng
    )
    theirs = DecisionTreeClassifier(max_depth=1).fit(X, y, sample_weight=draws).tree_
    assert (feature[0], threshold[0]) == (theirs.feature[0], pytest.approx(theirs.threshold[0]))
    assert (descend(X, feature, threshold, target) == y)[draws > 0].all()
    assert (feature == LEAF).sum() == (feature != LEAF).sum() + 1


def test_the_forest_agrees_with_scikit_learns():
    X, y = load_digits(return_X_y=True)
    ours = VoteForest(200, random_state=0).fit(X[:900], y[:900])
    theirs = RandomForestClassifier(200, oob_score=True, random_state=0).fit(X[:900], y[:900])
    assert np.mean(ours.predict(X[900:]) == theirs.predict(X[900:])) > 0.97
    sure = [model.predict_proba(X[900:]).max(axis=1).mean() for model in (ours, theirs)]
    assert sure[0] == pytest.approx(sure[1], abs=0.01)
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_, abs=0.012)
    out_of_bag = accuracy_by_forest_size(ours.oob_votes_, y[:900])[-1]
    assert out_of_bag == pytest.approx(theirs.oob_score_, abs=0.015)
    assert np.mean(ours.oob_votes_ != NO_VOTE) == pytest.approx(1 / np.e, abs=0.01)


def test_a_smaller_forest_is_the_start_of_a_larger(blobs):
    X, y, _ = blobs(signal=0.4)
    small, large = (VoteForest(size, random_state=3).fit(X[::2], y[::2]) for size in (7, 20))
    curve = accuracy_by_forest_size(large.votes(X[1::2]), y[1::2])
    assert curve[6] == small.score(X[1::2], y[1::2])


def test_rows_that_cannot_be_parted_take_the_majority():
    forest = VoteForest(50, random_state=0).fit(np.zeros((20, 3)), ["a"] * 3 + ["b"] * 17)
    assert forest.predict([[0, 0, 0]]) == ["b"]
