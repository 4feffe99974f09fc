import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from woodlib import MultiViewRandomForest, WoodlibError
from woodlib.models.forest import VoteForest, vote_shares
from woodlib.models.tuning import RbfSvm


@parametrize_with_checks([MultiViewRandomForest(1, 15), VoteForest(15), RbfSvm()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def own_votes_that_the_stacker_saw(model, X, y, groups=None):
    """The mean share that rows got for their own species, in each view."""
    model.fit(X, y, groups)
    scaler, seen = model.stacker_[0], model.stacker_[-1].seen_
    votes = scaler.inverse_transform(seen).reshape(len(y), -1, len(model.classes_))
    return votes[np.arange(len(y)), :, y].mean(axis=0)


@pytest.fixture
def watched_stacker(monkeypatch):
    fit = LogisticRegression.fit

    def watch(self, X, y):
        self.seen_ = X
        return fit(self, X, y)

    monkeypatch.setattr(LogisticRegression, "fit", watch)


@pytest.mark.parametrize("forest_size", [2, 60])
def test_the_stacker_never_sees_an_in_bag_vote(blobs, watched_stacker, forest_size):
    # On pure noise an in-bag vote is always right, and any other is right by chance.
    X, y, _ = blobs(rows=20, signal=0)
    model = MultiViewRandomForest(3, forest_size, random_state=0)
    assert own_votes_that_the_stacker_saw(model, X, y) == pytest.approx([0.25] * 3, abs=0.06)


def test_grouped_stacking_hears_nothing_from_the_rows_tree(blobs, watched_stacker):
    X, y, trees = blobs(species=6, width=30, signal=0, tree_effect=4)
    models = {
        s: MultiViewRandomForest(3, 40, stacking=s, random_state=0) for s in ("oob", "groups")
    }
    assert own_votes_that_the_stacker_saw(models["oob"], X, y, trees).min() > 0.55
    assert own_votes_that_the_stacker_saw(models["groups"], X, y, trees).max() < 0.3
    with pytest.raises(WoodlibError, match="groups"):
        models["groups"].fit(X, y)


def test_a_row_that_was_never_out_of_bag_gets_equal_shares(blobs):
    X, y, _ = blobs()
    votes = vote_shares(VoteForest(1, random_state=0).fit(X, y).oob_votes_, 4)
    assert set(votes.ravel()) == {0, 0.25, 1}
    assert votes.sum(axis=1) == pytest.approx(1)


def test_views_that_each_know_half_make_a_whole():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=300)
    X = rng.normal(0, 0.1, (300, 5))
    X[:, 0] += y % 2
    X[:, 4] += y // 2
    model = MultiViewRandomForest([2, 3], 50, random_state=0).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.95
    with pytest.raises(WoodlibError, match="does not divide"):
        MultiViewRandomForest(2).fit(X, y)
