import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from woodlib import WoodlibError
from woodlib.models.tuning import RbfSvm, Tuned


def test_the_svm_is_scikit_learns(blobs):
    X, y, _ = blobs(signal=0.5)
    ours = RbfSvm(C=10, sharpness=0.6).fit(X[::2], y[::2])
    theirs = SVC(C=10, gamma=0.05).fit(X[::2], y[::2])
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X), abs=1e-3)


def test_inner_folds_hold_out_the_groups(blobs):
    # One neighbour finds the row's own tree; only many find the species of an unseen one.
    X, y, trees = blobs(trees=12, rows=3, signal=2, tree_effect=4, width=8, seed=1)
    model = Tuned(KNeighborsClassifier(), {"n_neighbors": [1, 25]})
    assert model.fit(X, y, np.arange(len(y))).settings_ == {"n_neighbors": 1, "tuned": True}
    assert model.fit(X, y, trees).settings_ == {"n_neighbors": 25, "tuned": True}


def test_without_a_group_to_spare_the_fixed_settings_are_recorded(blobs):
    X, y, trees = blobs(trees=1)
    model = Tuned(KNeighborsClassifier(3), {"n_neighbors": [1, 9]})
    assert model.fit(X, y, trees).settings_ == {"n_neighbors": 3, "tuned": False}
    with pytest.raises(WoodlibError, match="groups"):
        model.fit(X, y)


def test_a_setting_that_a_small_fold_cannot_take_is_passed_over(blobs):
    X, y, trees = blobs(species=2, trees=2, rows=2)
    model = Tuned(KNeighborsClassifier(), {"n_neighbors": [9, 1]}).fit(X, y, trees)
    assert model.settings_["n_neighbors"] == 1
